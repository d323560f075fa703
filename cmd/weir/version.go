package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/weir-dev/weir/pkg/rules"
)

// version is set by release builds, with -ldflags "-X main.version=0.1.0".
var version string

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// RulesFormat is the version of rules.json that this build writes.
	RulesFormat int `json:"rulesFormat"`
}

func currentBuild() build {
	module := ""
	if info, found := debug.ReadBuildInfo(); found {
		module = info.Main.Version
	}
	return build{
		Version: cmp.Or(version, module, "(devel)"), Go: runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, RulesFormat: rules.FormatVersion,
	}
}

func newVersionCommand() *cobra.Command {
	var format outputFormat
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  weir version -o json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b := currentBuild()
			if format.json {
				return printJSON(cmd, b)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "weir %s (%s, %s)\n", b.Version, b.Go, b.Platform)
			return err
		},
	}
	format.add(cmd, "text")
	return cmd
}
