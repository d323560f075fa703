package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/valkey"
)

const patience = 30 * time.Second

// server is one contender's process, on loopback.
type server struct {
	name string
	// pids are the server's and its store's.
	pids     []int
	protocol protocol
	conns    [2]*grpc.ClientConn
	http     string
}

// servers are all the contenders. A peer that was not given is nil.
type servers struct {
	onValkey, inMemory, idle *server
	ratelimitStock, guber    *server
	// ratelimit holds the best tuning for calls with that many limits.
	ratelimit map[int]*server

	dir, weir string
	cleanup   []func()
}

func startServers() (s *servers, err error) {
	s = &servers{weir: os.Getenv("WEIR_BINARY")}
	if s.dir, err = os.MkdirTemp("", "weir-bench"); err != nil {
		return s, err
	}
	s.cleanup = append(s.cleanup, func() { _ = os.RemoveAll(s.dir) })
	if s.weir == "" {
		if s.weir, err = rig.BuildWeir(); err != nil {
			return s, err
		}
	}
	for _, w := range allWork {
		if err := cmp.Or(w.writeWeirRules(filepath.Join(s.dir, "rules")),
			w.asPeerSees().writeRatelimitConfig(filepath.Join(s.dir, "ratelimit", "config"))); err != nil {
			return s, err
		}
	}
	if s.onValkey, err = s.startWeirOnValkey(); err != nil {
		return s, err
	}
	if s.inMemory, err = s.startWeir("memory"); err != nil {
		return s, err
	}
	if s.idle, err = s.startIdle(); err != nil {
		return s, err
	}
	return s, s.startPeers()
}

func (s *servers) close() {
	for i := len(s.cleanup) - 1; i >= 0; i-- {
		s.cleanup[i]()
	}
}

// start runs a server with no environment but the one given, and waits for its port.
func (s *servers) start(started *server, address string, command *exec.Cmd, env ...string) (*server, error) {
	log, err := os.CreateTemp(s.dir, "log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	command.Env, command.Stdout, command.Stderr = append([]string{"HOME=" + s.dir}, env...), log, log
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", started.name, err)
	}
	s.cleanup = append(s.cleanup, func() {
		_ = command.Process.Signal(syscall.SIGKILL)
		_ = command.Wait()
	})
	started.pids = append([]int{command.Process.Pid}, started.pids...)
	if err := await(func() error { return canConnect(address) }); err != nil {
		logged, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s does not listen: %w\n%s", started.name, err, logged)
	}
	for i := range started.conns {
		if started.conns[i], err = grpc.NewClient("passthrough:///"+address, grpc.WithNoProxy(),
			grpc.WithTransportCredentials(insecure.NewCredentials())); err != nil {
			return nil, err
		}
	}
	return started, nil
}

func canConnect(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func await(condition func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := condition(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *servers) startValkey(config ...string) (*valkey.Server, error) {
	store, err := valkey.Launch(valkey.Options{Config: config})
	if err == nil {
		s.cleanup = append(s.cleanup, store.Close)
	}
	return store, err
}

func (s *servers) startWeirOnValkey() (*server, error) {
	store, err := s.startValkey()
	if err != nil {
		return nil, err
	}
	weir, err := s.startWeir(store.URL())
	if err == nil {
		weir.pids = append(weir.pids, store.PID())
	}
	return weir, err
}

func (s *servers) startWeir(store string, env ...string) (*server, error) {
	weir, address := &server{name: "Weir", protocol: weirProtocol, http: rig.FreeAddress()}, rig.FreeAddress()
	return s.start(weir, address, exec.Command(s.weir, "serve",
		"--store", store, "--rules", filepath.Join(s.dir, "rules"), "--grpc", address, "--http", weir.http), env...)
}

func (s *servers) startIdle() (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	address := rig.FreeAddress()
	return s.start(&server{name: "gRPC doing nothing", protocol: idleProtocol}, address, exec.Command(self, "-idle", address), tunedRuntime...)
}

type idleService struct{}

func (idleService) ShouldRateLimit(context.Context, *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	return &rlsv3.RateLimitResponse{OverallCode: rlsv3.RateLimitResponse_OK}, nil
}

// serveIdle is tuned too, so it shows what grpc-go itself costs.
func serveIdle(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	idle := grpc.NewServer(grpc.NumStreamWorkers(96))
	rlsv3.RegisterRateLimitServiceServer(idle, idleService{})
	return idle.Serve(listener)
}

var storeFailures = regexp.MustCompile(`(?m)^weir_store_failures_total\S+ (\S+)$`)

// printStoreFailures owns up to decisions that were cheap because they missed the store.
func (s *servers) printStoreFailures() error {
	response, err := http.Get("http://" + s.onValkey.http + "/metrics")
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	total := 0.0
	for _, match := range storeFailures.FindAllSubmatch(metrics, -1) {
		count, err := strconv.ParseFloat(string(match[1]), 64)
		if err != nil {
			return err
		}
		total += count
	}
	fmt.Printf("Limits that Weir decided by onStoreFailure in these runs: %.0f.\n\n", total)
	return nil
}
