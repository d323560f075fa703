// Package limitertest is what the tests of the limiter and of its store share.
package limitertest

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/limiter"
	"github.com/weir-dev/weir/pkg/rules"
)

// User is the attribute that the tests key by.
const User = rules.Attribute("app.user")

// From returns a request of one user.
func From(user string) rules.Request { return rules.Request{{Attribute: User, Text: user}} }

// PerUser returns a limit keyed by User.
func PerUser(count int64, period rules.Period) rules.Limit {
	return rules.Limit{Name: "user", Count: count, Period: period, Key: []rules.Attribute{User}}
}

// Policy returns a Local policy that is named after its algorithm.
func Policy(algorithm rules.Algorithm, limits ...rules.Limit) rules.Policy {
	return rules.Policy{Source: rules.Source{Name: string(algorithm)}, Algorithm: algorithm, Limits: limits}
}

// Set returns the policies as a set.
func Set(policies ...rules.Policy) *rules.Set { return &rules.Set{Policies: policies} }

// New is limiter.New that fails the spec.
func New(set *rules.Set, options ...limiter.Option) *limiter.Limiter {
	ginkgo.GinkgoHelper()
	limits, err := limiter.New(set, options...)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return limits
}

// Passes makes n requests of cost 1, and returns how many passed.
func Passes(limits *limiter.Limiter, user string, n int) (passed int) {
	for range n {
		if limits.Decide(From(user), 1).Allowed {
			passed++
		}
	}
	return passed
}

// Race runs callers at once, and returns the sum of what they return.
func Race(callers int, call func(caller int) int) int {
	var sum atomic.Int64
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			defer ginkgo.GinkgoRecover()
			sum.Add(int64(call(caller)))
		})
	}
	running.Wait()
	return int(sum.Load())
}

// Clock moves only when told to. It starts in 2100, so that a real store
// expires nothing that was written at its time.
type Clock struct{ elapsed atomic.Int64 }

// Now is for limiter.WithClock.
func (c *Clock) Now() time.Time { return time.UnixMicro(4_102_444_800_000_000 + c.elapsed.Load()) }

// Advance moves the clock by whole microseconds.
func (c *Clock) Advance(d time.Duration) { c.elapsed.Add(d.Microseconds()) }

// Timed lists the algorithms that have a period.
var Timed = []rules.Algorithm{rules.TokenBucket, rules.LeakyBucket, rules.FixedWindow, rules.SlidingWindow}

// Dice draws limits and traffic from a seed.
type Dice struct{ *rand.Rand }

// NewDice returns the dice of a seed.
func NewDice(seed int) Dice { return Dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func pick[T any](d Dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// Limit draws a limit per user. The first seeds give the extremes, and most
// others a rate that does not divide evenly.
func (d Dice) Limit(algorithm rules.Algorithm, seed int) rules.Limit {
	limit := PerUser(
		pick(d, 1, 2, 3, 7, 10, 60, 999, 1000, 1001, 4999, 999_983, 1_000_000, rules.MaxCount, 1+d.Int64N(100)),
		pick(d, rules.Millisecond, 7*rules.Millisecond, rules.Second, 90*rules.Second, rules.Hour, rules.Day, 30*rules.Day))
	switch seed {
	case 0:
		limit = PerUser(1, 30*rules.Day)
	case 1:
		limit = PerUser(1_000_000, rules.Second)
	}
	if algorithm.HasBurst() {
		limit.Burst = min(pick(d, 1, 2, 5, limit.Count, limit.Count, 3*limit.Count+1), rules.MaxCount)
	}
	return limit
}

// Cost draws a cost, now and then one that can never pass.
func (d Dice) Cost(limit rules.Limit) int64 {
	capacity := limit.Count
	if limit.Burst != 0 {
		capacity = limit.Burst
	}
	return pick(d, 1, 1, 1, 2, 1+capacity/200, 1+capacity/50, 1+capacity/7, 1+d.Int64N(capacity), capacity+d.Int64N(2))
}

// Gap draws the time to the next request. It favours the instants at and just
// before the end of the wait that the last decision named.
func (d Dice) Gap(limit rules.Limit, last limiter.Decision) time.Duration {
	period := limit.Period.Duration()
	switch roll := d.IntN(100); {
	case roll < 2:
		return pick(d, period, period-time.Microsecond, last.Reset, time.Duration(d.Int64N(int64(2*period))))
	case roll < 25 && !last.Allowed && !last.TooCostly:
		return max(last.RetryAfter-pick(d, 0, time.Microsecond), 0)
	}
	return pick(d, 0, 0, time.Microsecond, period/time.Duration(max(limit.Count, 30)), time.Duration(d.Int64N(int64(period/60))))
}
