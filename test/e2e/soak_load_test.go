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
