package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-dev/weir/internal/manifest"
	"github.com/weir-dev/weir/internal/plan"
)

func init() { subcommands = append(subcommands, newValidateCommand) }

type validation struct {
	Valid    int               `json:"valid"`
	Problems manifest.Problems `json:"problems"`
}

func newValidateCommand() *cobra.Command {
	var (
		files   fileFlags
		format  outputFormat
		options plan.OfflineOptions
	)
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Give the API server's and the operator's verdict on manifests, offline",
		Long: `Validate applies the CRDs' own schema and CEL rules, and then compiles each
target as the operator would. Objects of other kinds are passed over.`,
		Example: `  weir validate -f policy.yaml
  kustomize build overlays/prod | weir validate -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plans, err := files.plan(cmd, options)
			problems, refused := errors.AsType[manifest.Problems](err)
			if err != nil && (!refused || !format.json) {
				return err
			}
			result := validation{Problems: append(manifest.Problems{}, problems...)}
			for _, target := range plans {
				result.Valid += len(target.Set.Policies) + len(target.Set.Rooms) + len(target.Set.Quotas)
			}
			if !format.json {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), result.summary())
				return err
			}
			if err = printJSON(cmd, result); err == nil && refused {
				return exitCode(exitRefused)
			}
			return err
		},
	}
	files.add(cmd)
	format.add(cmd, "text")
	addIstioRootFlag(cmd.Flags(), &options.IstioRootNamespace)
	return cmd
}

func (v validation) summary() string {
	switch v.Valid {
	case 0:
		return "The input holds no RateLimitPolicy, WaitingRoom or OutboundQuota."
	case 1:
		return "1 manifest is valid."
	}
	return fmt.Sprintf("%d manifests are valid.", v.Valid)
}
