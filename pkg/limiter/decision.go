package limiter

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir-dev/weir/pkg/limiter/internal/memory"
	"github.com/weir-dev/weir/pkg/rules"
)

// Decision is the answer to one request.
type Decision struct {
	// Allowed says that the request may go ahead, after Delay.
	Allowed bool
	// WouldRefuse says that an allowed request exceeds a DryRun policy.
	WouldRefuse bool
	// TooCostly says that the cost exceeds Capacity, so that waiting cannot help.
	TooCostly bool
	// StoreFailed says that the store could not count, and onStoreFailure applied.
	StoreFailed bool
	// Delay is how long a LeakyBucket holds an allowed request back.
	Delay time.Duration
	// RetryAfter is how long until a refused request would pass. For Concurrency
	// and onStoreFailure Deny, where nobody knows, it is one second.
	RetryAfter time.Duration
	// Policy and Limit name the refusing limit with the longest wait, or else the
	// enforced one with the least left. They are nil if none counted. Do not change them.
	Policy *rules.Policy
	Limit  *rules.Limit
	// Remaining is what is left of Limit, and Reset the time until all of it is.
	Remaining int64
	Reset     time.Duration

	held *held
}

// held is the Concurrency counters that a request occupies.
type held struct {
	limiter  *Limiter
	claims   []memory.Claim
	released atomic.Bool
}

// Release ends an allowed request, which frees its place in Concurrency limits.
// It may be called on any Decision, and more than once.
func (d Decision) Release() {
	if d.held == nil || d.held.released.Swap(true) {
		return
	}
	now := d.held.limiter.now()
	for i := range d.held.claims {
		d.held.claims[i].Refund(now)
	}
}

// Capacity is the most that Limit passes at once: its burst, or else its count.
func (d Decision) Capacity() int64 {
	switch {
	case d.Limit == nil:
		return 0
	case d.Limit.Burst != 0:
		return d.Limit.Burst
	}
	return d.Limit.Count
}

// RetryAfterSeconds is RetryAfter rounded up, for the Retry-After header.
func (d Decision) RetryAfterSeconds() int64 { return seconds(d.RetryAfter) }

func seconds(duration time.Duration) int64 { return int64((duration + time.Second - 1) / time.Second) }

// SetHeaders sets X-RateLimit-Limit, X-RateLimit-Remaining and X-RateLimit-Reset
// (in seconds from now) if a limit counted, and Retry-After on a refusal.
func (d Decision) SetHeaders(header http.Header) {
	if d.Limit == nil {
		return
	}
	// The names are in canonical form, and the values share one allocation.
	values := &[...]string{
		strconv.FormatInt(d.Capacity(), 10), strconv.FormatInt(d.Remaining, 10),
		strconv.FormatInt(seconds(d.Reset), 10), strconv.FormatInt(d.RetryAfterSeconds(), 10),
	}
	header["X-Ratelimit-Limit"] = values[0:1:1]
	header["X-Ratelimit-Remaining"] = values[1:2:2]
	header["X-Ratelimit-Reset"] = values[2:3:3]
	if !d.Allowed {
		header["Retry-After"] = values[3:]
	}
}
