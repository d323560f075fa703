package controllers

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/weir-dev/weir/internal/render"
	"github.com/weir-dev/weir/internal/trust"
	"github.com/weir-dev/weir/pkg/rules"
)

// server says how callers reach `weir serve` now, but for the token.
func (r *reconciler) server() render.Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.options.Server
}

// followCA renders every target anew when the CA's file changes. Proxies that
// kept the old one would find no server, and pass requests uncounted.
func (r *reconciler) followCA(ctx context.Context, queue targetQueue) error {
	logged := rate.Sometimes{Interval: time.Minute}
	refresh := func() {
		ca, err := trust.Read(r.options.ServerCAFile)
		if err != nil {
			logged.Do(func() { log.FromContext(ctx).Error(err, "Keeping the last good --server-ca") })
			return
		}
		for _, target := range r.replaceCA(ca) {
			queue.Add(target)
		}
	}
	refresh() // a standby may have read the file long before it came to lead
	go func() {
		for ticks := time.Tick(pollInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				refresh()
			}
		}
	}()
	return nil
}

// replaceCA returns the targets that were written with another one.
func (r *reconciler) replaceCA(ca string) []rules.Target {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ca == r.options.Server.CA {
		return nil
	}
	r.options.Server.CA = ca
	return slices.Collect(maps.Keys(r.written))
}
