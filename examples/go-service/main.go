// Command go-service is a small shop whose limits come from RateLimitPolicies.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/weir-dev/weir/pkg/httpattr"
	"github.com/weir-dev/weir/pkg/limiter"
	"github.com/weir-dev/weir/pkg/limiter/valkeystore"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/pkg/valkeyconn"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var proxies []netip.Prefix
	for text := range strings.FieldsSeq(os.Getenv("TRUSTED_PROXIES")) {
		network, err := rules.ParseNetwork(text)
		if err != nil {
			return fmt.Errorf("TRUSTED_PROXIES: %w", err)
		}
		proxies = append(proxies, network)
	}

	conn, err := valkeyconn.Open(os.Getenv("STORE_URL"))
	if err != nil {
		return err
	}
	defer conn.Close()
	store := valkeystore.New(conn)
	defer store.Close()
	limits, err := limiter.Open(os.Getenv("RULES"), limiter.WithStore(store))
	if err != nil {
		return err
	}
	defer limits.Close()

	address := os.Getenv("LISTEN")
	if address == "" {
		address = "127.0.0.1:8080"
	}
	server := &http.Server{Addr: address, Handler: routes(limits, proxies), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		drain, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		return server.Shutdown(drain)
	}
}

func routes(limits *limiter.Limiter, proxies []netip.Prefix) http.Handler {
	guard := limits.Middleware(limiter.HTTPOptions{
		Attributes: httpattr.Options{TrustedProxies: proxies, App: accountAttribute},
	})
	mux := http.NewServeMux()
	mux.Handle("GET /search", guard(reply("no results")))
	mux.Handle("POST /exports", guard(reply("export started")))
	mux.Handle("POST /payments", guard(pay(limits)))
	mux.Handle("GET /healthz", reply("ok"))
	return mux
}

// accountAttribute supplies app.user and app.tier. This sample expects a gateway
// that authenticates the caller and sets these headers; read your own session here.
func accountAttribute(r *http.Request, name string) string {
	switch name {
	case "user":
		return r.Header.Get("X-Auth-User")
	case "tier":
		return r.Header.Get("X-Auth-Tier")
	}
	return ""
}

// pay keeps the calls to a payment provider, from all replicas, evenly spaced.
func pay(limits *limiter.Limiter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
		defer cancel()
		turn, err := limits.Wait(ctx, rules.Request{{Attribute: "app.call", Text: "payment-provider"}}, 1)
		if err != nil {
			http.Error(w, "payments are busy", http.StatusServiceUnavailable)
			return
		}
		defer turn.Release()
		fmt.Fprintln(w, "paid") // the call to the provider goes here
	}
}

func reply(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, text) }
}
