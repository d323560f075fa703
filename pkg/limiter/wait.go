package limiter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-dev/weir/pkg/limiter/internal/meter"
	"github.com/weir-dev/weir/pkg/rules"
)

// ErrTooCostly says that a cost exceeds what a limit ever passes at once.
var ErrTooCostly = errors.New("the cost exceeds the limit's capacity")

// Wait blocks until a request may go ahead: it tries again when a limit refuses,
// and sits out a LeakyBucket's delay. Waiters pass in no set order. It gives up
// at once when the wait is known to outlast the context's deadline. If there is
// no error, call the decision's Release when the work is done.
func (l *Limiter) Wait(ctx context.Context, request rules.Request, cost int64) (Decision, error) {
	const shortestPoll, longestPoll = time.Millisecond, 50 * time.Millisecond
	for poll := shortestPoll; ; poll = min(2*poll, longestPoll) {
		if err := ctx.Err(); err != nil {
			return Decision{}, err
		}
		var decision Decision
		l.decide(l.plan.Load(), request, cost, patienceOf(ctx), &decision)
		var err error
		switch {
		case decision.Allowed:
			if err = decision.Pace(ctx); err == nil {
				return decision, nil
			}
			decision.Release()
			return Decision{}, err
		case decision.TooCostly:
			err = ErrTooCostly
		case decision.Policy.Algorithm == rules.Concurrency, decision.StoreFailed:
			err = sleep(ctx, poll)
		case outlasts(ctx, decision.RetryAfter):
			err = context.DeadlineExceeded
		default:
			// The rules may be loosened during a long wait.
			err = sleep(ctx, min(decision.RetryAfter, time.Second))
		}
		if err != nil {
			return decision, fmt.Errorf("waiting for limit %s of policy %s: %w", decision.Limit.Name, decision.Policy.Name, err)
		}
	}
}

// Pace sits out the decision's Delay, unless the context ends before that.
// The request's turn is spent either way.
func (d Decision) Pace(ctx context.Context) error {
	switch {
	case d.Delay == 0:
		return nil
	case outlasts(ctx, d.Delay):
		return context.DeadlineExceeded
	}
	return sleep(ctx, d.Delay)
}

// patienceOf is the microseconds until the context's deadline.
func patienceOf(ctx context.Context) int64 {
	if deadline, has := ctx.Deadline(); has {
		return max(time.Until(deadline).Microseconds(), 0)
	}
	return meter.Patient
}

func outlasts(ctx context.Context, wait time.Duration) bool {
	deadline, has := ctx.Deadline()
	return has && time.Until(deadline) < wait
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
