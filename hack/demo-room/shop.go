package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/crowd"
	"github.com/weir-dev/weir/test/rig/nginx"
	"github.com/weir-dev/weir/test/rig/valkey"
)

const manifest = `apiVersion: weir.dev/v1alpha1
kind: WaitingRoom
metadata: {name: orders, namespace: shop}
spec:
  target: {dataPlane: Nginx, name: edge}
  when: [{attribute: path, operator: Prefix, values: [/sellers]}]
  admit: {visitors: 50, period: 1s}
  perKey:
    key: [path.2]
    admit: {visitors: 5, period: 1s}
  sessionDuration: 30s
  page:
    title: The spring sale is busy
    message: We let shoppers in by turn, so that checkout stays quick for everyone.
`

const httpConf = `include rules/shop/weir-nginx-edge/http.conf;
server {
  listen %s;
  include rules/shop/weir-nginx-edge/server.conf;
  location /sellers {
    include rules/shop/weir-nginx-edge/room.conf;
    default_type text/plain;
    return 200 "You are in. After 30 seconds away you are a new visitor again.\n";
  }
}`

// shop is the running programs.
type shop struct {
	url     string
	closers []func() error
}

func (s *shop) open(ctx context.Context) error {
	weir, err := rig.BuildWeir()
	if err != nil {
		return err
	}
	store, err := valkey.Launch(valkey.Options{})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { store.Close(); return nil })
	proxy, err := nginx.New()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, proxy.Close)

	site, behind := rig.FreeAddress(), rig.FreeAddress()
	render := exec.Command(weir, "render", "-f", "-", "--out", proxy.Path("rules"), "--server-http", behind)
	render.Stdin = strings.NewReader(manifest)
	if out, err := render.CombinedOutput(); err != nil {
		return fmt.Errorf("weir render: %w\n%s", err, out)
	}
	server := exec.Command(weir, "serve", "--store", store.URL(), "--rules", proxy.Path("rules"),
		"--http", behind, "--grpc", "127.0.0.1:0", "--log-level", "error")
	server.Stderr = os.Stderr
	// Ctrl-C reaches the demo alone, which then stops the server.
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := server.Start(); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait()) })
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		reply, err := crowd.NewVisitor("http://" + behind).Get("/readyz")
		return err == nil && reply.Code == 200, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for weir serve: %w", err)
	}
	s.url = "http://" + site
	if err := proxy.Configure(nginx.Config{HTTP: fmt.Sprintf(httpConf, site)}); err != nil {
		return err
	}
	return proxy.Start()
}

func (s *shop) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
