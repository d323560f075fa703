package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/weir-dev/weir/internal/server"
	"github.com/weir-dev/weir/internal/server/limits"
)

func init() {
	serveExtensions = append(serveExtensions, func(flags *pflag.FlagSet) server.Extension {
		timeout := flags.Duration("store-timeout", limits.DefaultStoreTimeout, "how long a limit waits for the store before onStoreFailure applies")
		return func(host *server.Host) error {
			if *timeout <= 0 {
				return usageError{fmt.Errorf("--store-timeout: %s is not above zero", *timeout)}
			}
			return limits.Install(host, *timeout)
		}
	})
}
