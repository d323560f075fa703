package quota

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// ExhaustedError is how a Transport, which must return a response or an error,
// says that there was no room.
type ExhaustedError struct{ Decision }

func (e *ExhaustedError) Error() string { return "quota exhausted: " + e.Explain() }

// Transport is an http.RoundTripper that sends a request only when its Guard
// grants it. Redirects and retries pass through it again, so each is charged.
type Transport struct {
	Guard *Guard
	// Base sends the requests. Nil means http.DefaultTransport.
	Base http.RoundTripper
	// Describe gives a request's key and cost. Nil means no key and a cost of 1.
	Describe func(*http.Request) Call
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (response *http.Response, err error) {
	var call Call
	if t.Describe != nil {
		call = t.Describe(request)
	}
	result, err := t.Guard.Do(request.Context(), call, func(ctx context.Context) (Response, error) {
		var dialled atomic.Bool
		var connections atomic.Int64
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn: func(string) { dialled.Store(true) },
			GotConn: func(httptrace.GotConnInfo) { connections.Add(1) },
		})
		var err error
		response, err = cmp.Or(t.Base, http.DefaultTransport).RoundTrip(request.WithContext(ctx)) //nolint:bodyclose // the caller's
		// net/http resends by itself when a reused connection breaks.
		seen := Response{ExtraCost: max(connections.Load()-1, 0) * max(call.Cost, 1)}
		switch {
		case err == nil:
			seen.Status, seen.Header = response.StatusCode, response.Header
		case dialled.Load() && connections.Load() == 0:
			err = fmt.Errorf("%w: %w", ErrUnsent, err)
		}
		return seen, err
	})
	if result.Outcome != Granted && request.Body != nil {
		_ = request.Body.Close() // a RoundTripper always does
	}
	if result.Outcome == Exhausted {
		return nil, &ExhaustedError{result.Decision}
	}
	return response, err
}
