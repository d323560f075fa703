package main

import "github.com/spf13/cobra"

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Rate limits, waiting rooms and outbound quotas for Kubernetes",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand())
	}
	return root
}
