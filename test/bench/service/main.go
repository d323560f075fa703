// Command service measures `weir serve`, as shipped, beside its peers.
//
// WEIR_BENCH_RATELIMIT and WEIR_BENCH_GUBERNATOR name binaries of
// envoyproxy/ratelimit and gubernator. Without one, its rows are measured
// against a gRPC server that does nothing, and have no goal.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
)

var (
	rounds = flag.Int("rounds", 3, "measured rounds, after one to warm up")
	scale  = flag.Int("calls", 12_800, "calls in one round")
	only   = flag.String("only", "", "a regular expression that picks rows by name; the flood of keys is named flood")
	idle   = flag.String("idle", "", "be the server that does nothing, on this address")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	if *idle != "" {
		return serveIdle(*idle)
	}
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	servers, err := startServers()
	defer servers.close()
	if err != nil {
		return err
	}
	for _, table := range []comparisons{goals(servers), shapes(servers)} {
		if err := table.print(wanted); err != nil {
			return err
		}
	}
	if err := servers.printStoreFailures(); err != nil {
		return err
	}
	if wanted.MatchString("flood") {
		return flood(servers)
	}
	return nil
}
