package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/kube"
	"github.com/weir-dev/weir/test/rig/nginx"
)

const (
	namespace = "shop"
	patience  = time.Minute
)

const httpConf = `include weir/current/http.conf;
server {
  listen %s;
  include weir/current/server.conf;
  location / { empty_gif; }
}`

// stage is the running programs.
type stage struct {
	cluster *kube.Cluster
	address string // nginx's
	closers []func() error
}

func (s *stage) open(ctx context.Context) (err error) {
	heading("Starting kube-apiserver, the operator, and nginx under the agent")
	if s.cluster, err = kube.Launch(); err != nil {
		return err
	}
	s.closers = append(s.closers, s.cluster.Stop)
	for _, args := range [][]string{
		{"apply", "-k", rig.Path("config", "crd")},
		{"wait", "--for=condition=Established", "crd", "--all"},
		{"create", "namespace", namespace},
	} {
		if _, err := s.cluster.Kubectl("", args...); err != nil {
			return err
		}
	}
	if err := s.startWeir("operator", "--kubeconfig", s.cluster.Kubeconfig, "--namespace", "default"); err != nil {
		return err
	}
	return s.startNginx(ctx)
}

func (s *stage) startNginx(ctx context.Context) error {
	proxy, err := nginx.New()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, proxy.Close)
	s.address = rig.FreeAddress()
	if err := proxy.Configure(nginx.Config{HTTP: fmt.Sprintf(httpConf, s.address)}); err != nil {
		return err
	}
	agent := []string{"agent", "--kubeconfig", s.cluster.Kubeconfig, "--configmap", namespace + "/weir-nginx-edge", "--to", proxy.Path("weir"), "--"}
	if err := s.startWeir(append(agent, proxy.Command()...)...); err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		connection, err := net.Dial("tcp", s.address)
		return err == nil && connection.Close() == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for nginx: %w", err)
	}
	fmt.Printf("The API server is at %s and nginx at http://%s/\n", s.cluster.Config.Host, s.address)
	return nil
}

// startWeir shows the program's log only if it fails.
func (s *stage) startWeir(args ...string) error {
	weir, err := rig.BuildWeir()
	if err != nil {
		return err
	}
	var log bytes.Buffer
	process := exec.Command(weir, args...)
	process.Stdout, process.Stderr = &log, &log
	// Ctrl-C reaches the demo alone, which then stops the programs in order.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := process.Start(); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		if err := errors.Join(process.Process.Signal(syscall.SIGTERM), process.Wait()); err != nil {
			return fmt.Errorf("weir %s: %w\n%s", args[0], err, &log)
		}
		return nil
	})
	return nil
}

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
