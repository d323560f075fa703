package envoymodel

import (
	"context"
	"net"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"google.golang.org/grpc"
)

// Stub is a rate limit service for specs about the calls themselves.
type Stub func(context.Context, *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error)

// ShouldRateLimit implements rlsv3.RateLimitServiceServer.
func (s Stub) ShouldRateLimit(ctx context.Context, request *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	return s(ctx, request)
}

// Start serves on loopback until the spec ends, and returns HOST:PORT.
func (s Stub) Start() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	server := grpc.NewServer()
	rlsv3.RegisterRateLimitServiceServer(server, s)
	go func() { _ = server.Serve(listener) }() // ends with Stop
	ginkgo.DeferCleanup(server.Stop)
	return listener.Addr().String()
}
