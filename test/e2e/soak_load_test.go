//go:build soak

package e2e

import (
	"context"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/test/rig/crowd"
)

// tally counts the answers to one kind of request. Status 0 is no answer.
type tally struct {
	mu       sync.Mutex
	statuses map[int]int
	passed   map[string]int // by key
}

func newTally() *tally { return &tally{statuses: map[int]int{}, passed: map[string]int{}} }

func (t *tally) add(key string, status int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.statuses[status]++
	if status == http.StatusOK {
		t.passed[key]++
	}
}

func (t *tally) passedByKey() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.passed)
}

// load is the callers that run beside the faults.
type load struct {
	client  http.Client
	ctx     context.Context
	cancel  context.CancelFunc
	callers sync.WaitGroup
}

func newLoad(ctx context.Context) *load {
	l := &load{client: http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
	l.ctx, l.cancel = context.WithCancel(ctx)
	return l
}

// every calls do with a growing number until the load stops.
func (l *load) every(interval time.Duration, do func(n int)) {
	l.callers.Go(func() {
		for n, ticks := 0, time.Tick(interval); l.ctx.Err() == nil; n++ {
			do(n)
			<-ticks
		}
	})
}

func (l *load) stop() {
	l.cancel()
	l.callers.Wait()
	l.client.CloseIdleConnections()
}

// envoy returns a caller of a server's gRPC port, which words its answers as Envoy would to a client.
func (l *load) envoy(address, target, token string) (ask func(attribute, value string) int) {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	Expect(err).NotTo(HaveOccurred())
	context.AfterFunc(l.ctx, func() { _ = conn.Close() })
	ctx := metadata.AppendToOutgoingContext(l.ctx, output.TokenHeader, token)
	return func(attribute, value string) int {
		answer, err := rlsv3.NewRateLimitServiceClient(conn).ShouldRateLimit(ctx, &rlsv3.RateLimitRequest{
			Domain:      target,
			Descriptors: []*commonv3.RateLimitDescriptor{{Entries: []*commonv3.RateLimitDescriptor_Entry{{Key: attribute, Value: value}}}},
		})
		switch {
		case err != nil:
			return 0
		case answer.GetOverallCode() == rlsv3.RateLimitResponse_OK:
			return http.StatusOK
		}
		return http.StatusTooManyRequests
	}
}

// visit reports whether a new visitor got through a room before the load stopped.
func (l *load) visit(site, path string) bool {
	for visitor := crowd.NewVisitor(site); l.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if _, err := visitor.Queue(l.ctx, path); err == nil {
			return true
		}
	}
	return false
}

// status makes a request that may fail, and returns 0 if it does.
func (l *load) status(method, url, body, token string) int {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := l.client.Do(request)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection is kept
	return response.StatusCode
}
