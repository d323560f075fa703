// Command weir is the operator, the decision service, the nginx agent and the
// offline tools, in one binary.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

const (
	exitRefused = 1
	exitUsage   = 2
)

// subcommands is filled by each command's own file.
var subcommands []func() *cobra.Command

// usageError is a mistake in the command line that only the command can see.
type usageError struct{ error }

// exitCode ends the program with that code and no further message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() {
	os.Exit(run(context.Background(), newRootCommand()))
}

func run(ctx context.Context, root *cobra.Command) int {
	// Whatever fails before a command's own code starts is wrong usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, silent := errors.AsType[exitCode](err); silent {
		return int(code)
	}
	root.PrintErrln("Error:", err)
	if _, usage := errors.AsType[usageError](err); usage || !started {
		root.PrintErrf("Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitRefused
}
