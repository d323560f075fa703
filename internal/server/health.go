package server

import (
	"io"
	"net/http"
	"sync/atomic"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

// readiness is true from when the rules are loaded until the drain. It ignores
// the store: without one, every replica would leave its Service at once, and
// onStoreFailure would never apply.
type readiness struct {
	ready atomic.Bool
	grpc  *health.Server
}

func newReadiness() *readiness {
	r := &readiness{grpc: health.NewServer()}
	r.set(false)
	return r
}

func (r *readiness) set(ready bool) {
	r.ready.Store(ready)
	status := healthv1.HealthCheckResponse_NOT_SERVING
	if ready {
		status = healthv1.HealthCheckResponse_SERVING
	}
	r.grpc.SetServingStatus("", status)
	r.grpc.SetServingStatus(rlsv3.RateLimitService_ServiceDesc.ServiceName, status)
}

func (r *readiness) addProbes(mux *http.ServeMux) {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, request *http.Request) {
		if !r.ready.Load() {
			http.Error(w, "loading rules or draining", http.StatusServiceUnavailable)
			return
		}
		ok(w, request)
	})
}
