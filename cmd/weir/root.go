package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The names under which kubectl finds a plugin, and the plugin's completion.
const (
	pluginName           = "kubectl-weir"
	pluginCompletionName = "kubectl_complete-weir"
)

var services = []string{"agent", "operator", "serve"}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Rate limits, waiting rooms and outbound quotas for Kubernetes",
		Example: `  weir advise > policy.yaml
  weir simulate -f policy.yaml --log access.log
  weir explain -f policy.yaml -H 'x-account: ann' https://shop.example/api
  weir validate -f policy.yaml`,
		Version:       currentBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(&cobra.Group{ID: "tools", Title: "Tools:"}, &cobra.Group{ID: "services", Title: "Services:"})
	for _, newCommand := range subcommands {
		command := newCommand()
		if command.GroupID = "tools"; slices.Contains(services, command.Name()) {
			command.GroupID = "services"
		}
		root.AddCommand(command)
	}
	root.AddCommand(newVersionCommand())
	// Left alone, a misspelt shell prints the help and succeeds, and the user's profile then runs that text.
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	completion.RunE = func(*cobra.Command, []string) error {
		return usageError{errors.New("name the shell: bash, zsh, fish or powershell")}
	}
	root.InitDefaultHelpCmd()
	help, _, err := root.Find([]string{"help"})
	cobra.CheckErr(err)
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
	switch strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") {
	case pluginCompletionName:
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	case pluginName:
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl weir"}
		spellAsPlugin(root)
	}
	return root
}

// noArguments is for a command without subcommands, where cobra's "unknown command" misleads.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; does it lack a flag, or the flag before it a value?", args[0])
	}
	return nil
}

// spellAsPlugin makes the examples work where no program is named weir.
func spellAsPlugin(command *cobra.Command) {
	command.Example = strings.ReplaceAll(command.Example, " weir ", " kubectl weir ")
	for _, child := range command.Commands() {
		spellAsPlugin(child)
	}
}

// offerChoices makes completion offer a flag's values.
func offerChoices[T ~string](cmd *cobra.Command, flag string, choices []T) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}
