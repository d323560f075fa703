package main

import (
	"github.com/spf13/pflag"

	"github.com/weir-dev/weir/internal/server"
	"github.com/weir-dev/weir/internal/server/rooms"
)

func init() {
	serveExtensions = append(serveExtensions, func(*pflag.FlagSet) server.Extension { return rooms.Install })
}
