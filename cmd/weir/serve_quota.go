package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weir-dev/weir/internal/server"
	"github.com/weir-dev/weir/internal/server/quotas"
)

func init() {
	serveExtensions = append(serveExtensions, func(flags *pflag.FlagSet) server.Extension {
		webhook := flags.String("quota-webhook", "", "a `URL` that gets a POST when a quota runs out (default $WEIR_QUOTA_WEBHOOK)")
		return func(host *server.Host) error {
			return quotas.Install(host, strings.TrimSpace(cmp.Or(*webhook, os.Getenv("WEIR_QUOTA_WEBHOOK"))))
		}
	})
}
