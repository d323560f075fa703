package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/valkey"
)

// The others do the most for each CPU-second with one thread and a roomy heap.
var tunedRuntime = []string{"GOGC=800", "GOMAXPROCS=1"}

func (s *servers) startPeers() (err error) {
	if binary := os.Getenv("WEIR_BENCH_RATELIMIT"); binary != "" {
		if err := s.startRatelimits(binary); err != nil {
			return err
		}
	}
	if binary := os.Getenv("WEIR_BENCH_GUBERNATOR"); binary != "" {
		s.guber, err = s.startGubernator(binary)
	}
	return err
}

// startRatelimits starts the peer three times. It pipelines across calls only on
// a Cluster (one node will do), which is best for one limit; there it sends each
// key apart, so for four a plain server is best.
func (s *servers) startRatelimits(binary string) error {
	var stores [3]*valkey.Server
	var err error
	for i, config := range [][]string{{"cluster-enabled yes", "cluster-announce-ip 127.0.0.1", "cluster-port " + freePort()}, nil, nil} {
		if stores[i], err = s.startValkey(config...); err != nil {
			return err
		}
	}
	if err := ownAllSlots(stores[0]); err != nil {
		return fmt.Errorf("forming a Cluster: %w", err)
	}
	tuning := slices.Concat(tunedRuntime, []string{"REDIS_POOL_SIZE=1"})
	s.ratelimit = map[int]*server{}
	if s.ratelimit[1], err = s.startRatelimit("ratelimit, tuned", binary, stores[0],
		slices.Concat(tuning, []string{"REDIS_TYPE=cluster", "REDIS_PIPELINE_WINDOW=500us", "LOCAL_CACHE_SIZE_IN_BYTES=16777216"})...); err != nil {
		return err
	}
	if s.ratelimit[4], err = s.startRatelimit("ratelimit, tuned", binary, stores[1], tuning...); err != nil {
		return err
	}
	s.ratelimitStock, err = s.startRatelimit("ratelimit, defaults", binary, stores[2])
	return err
}

func ownAllSlots(store *valkey.Server) error {
	cli, err := rig.FindTool("valkey-cli")
	if err != nil {
		return err
	}
	do := func(words ...string) ([]byte, error) {
		return exec.Command(cli, append([]string{"-u", "redis://" + store.Address, "CLUSTER"}, words...)...).Output()
	}
	if _, err := do("ADDSLOTSRANGE", "0", "16383"); err != nil {
		return err
	}
	return await(func() error {
		info, err := do("INFO")
		if err == nil && !strings.Contains(string(info), "cluster_state:ok") {
			return errors.New(string(info))
		}
		return err
	})
}

// startRatelimit keeps the peer on loopback, and from sending statistics or traces.
func (s *servers) startRatelimit(name, binary string, store *valkey.Server, tuning ...string) (*server, error) {
	port := freePort()
	return s.start(&server{name: name, protocol: ratelimitProtocol, pids: []int{store.PID()}}, "127.0.0.1:"+port, exec.Command(binary),
		append([]string{
			"HOST=127.0.0.1", "PORT=" + freePort(), "DEBUG_HOST=127.0.0.1", "DEBUG_PORT=" + freePort(), "GRPC_HOST=127.0.0.1", "GRPC_PORT=" + port,
			"USE_STATSD=false", "TRACING_ENABLED=false", "RUNTIME_ROOT=" + s.dir, "RUNTIME_SUBDIRECTORY=ratelimit", "RUNTIME_WATCH_ROOT=false",
			"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + store.Address,
		}, tuning...)...)
}

// startGubernator turns discovery and tracing off. Without discovery, version
// 2.19 knows no peer to own a key, so the binary must call SetPeers with itself.
func (s *servers) startGubernator(binary string) (*server, error) {
	address := rig.FreeAddress()
	return s.start(&server{name: "gubernator, tuned", protocol: gubernatorProtocol}, address, exec.Command(binary), append([]string{
		"GUBER_GRPC_ADDRESS=" + address, "GUBER_HTTP_ADDRESS=" + rig.FreeAddress(), "GUBER_PEER_DISCOVERY_TYPE=none",
		"GUBER_CACHE_SIZE=200000", "GUBER_INSTANCE_ID=bench", "OTEL_TRACES_EXPORTER=none", "OTEL_TRACES_SAMPLER=always_off",
	}, tunedRuntime...)...)
}

func freePort() string {
	_, port, _ := net.SplitHostPort(rig.FreeAddress())
	return port
}
