package limiter_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/limiter"
	lt "github.com/weir-dev/weir/pkg/limiter/internal/limitertest"
	"github.com/weir-dev/weir/pkg/rules"
)

// hourly is a limit per user that means "count at once" under every algorithm.
func hourly(algorithm rules.Algorithm, count int64) rules.Limit {
	limit := lt.PerUser(count, rules.Hour)
	if algorithm.HasBurst() {
		limit.Burst = count
	}
	if algorithm == rules.Concurrency {
		limit.Period = 0
	}
	return limit
}

func shared(limit rules.Limit) rules.Limit {
	limit.Name, limit.Key = "everyone", nil
	return limit
}

var _ = Describe("a limiter", func() {
	var clock *lt.Clock
	BeforeEach(func() { clock = &lt.Clock{} })
	start := func(policies ...rules.Policy) *limiter.Limiter {
		return lt.New(lt.Set(policies...), limiter.WithClock(clock.Now))
	}

	for _, algorithm := range rules.Algorithms() {
		allowing := func(count int64) rules.Policy { return lt.Policy(algorithm, hourly(algorithm, count)) }

		Describe(string(algorithm), func() {
			It("charges all limits or none, and exactly, under racing callers and updates", func() {
				policy := lt.Policy(algorithm, hourly(algorithm, 100), shared(hourly(algorithm, 1000)))
				reversed := lt.Policy(algorithm, policy.Limits[1], policy.Limits[0])
				limits := start(policy)
				Expect(lt.Passes(limits, "abuser", 2000)).To(Equal(100))
				Expect(lt.Race(64, func(caller int) (passed int) {
					for round := range 10 {
						Expect(limits.Update(lt.Set([]rules.Policy{policy, reversed}[round%2]))).To(Succeed())
						passed += lt.Passes(limits, strconv.Itoa(caller%16), 10)
					}
					return passed
				})).To(Equal(900))
			})

			It("keeps what was used when the numbers go up, down and back", func() {
				limits := start(allowing(100))
				Expect(lt.Passes(limits, "u", 70)).To(Equal(70))
				Expect(limits.Update(lt.Set(allowing(3)))).To(Succeed())
				Expect(lt.Passes(limits, "u", 5)).To(BeZero())
				Expect(lt.Passes(limits, "new", 5)).To(Equal(3))
				Expect(limits.Update(lt.Set(allowing(110)))).To(Succeed())
				Expect(lt.Passes(limits, "u", 200)).To(Equal(40))
				Expect(limits.Stats()).To(ConsistOf(HaveField("Allowed", BeEquivalentTo(113))))
			})

			It("refuses a cost that can never pass without charging it, and takes a negative one for 1", func() {
				limits := start(allowing(2))
				Expect(limits.Decide(lt.From("u"), math.MaxInt64)).To(And(
					HaveField("Allowed", false), HaveField("TooCostly", true), HaveField("RetryAfter", BeNumerically(">", 0))))
				Expect(limits.Decide(lt.From("u"), -5).Remaining).To(BeEquivalentTo(1))
				Expect(limits.Decide(lt.From("u"), math.MaxInt64).Allowed).To(BeFalse())
				Expect(lt.Passes(limits, "u", 3)).To(Equal(1))
			})
		})
	}

	for _, algorithm := range lt.Timed {
		It("locks nobody out for much over a period when "+string(algorithm)+" is tightened", func() {
			limits := start(lt.Policy(algorithm, hourly(algorithm, 1000)))
			Expect(lt.Passes(limits, "u", 1000)).To(Equal(1000))
			Expect(limits.Update(lt.Set(lt.Policy(algorithm, hourly(algorithm, 10))))).To(Succeed())
			wait := limits.Decide(lt.From("u"), 1).RetryAfter
			Expect(wait).To(BeNumerically("~", time.Hour, 6*time.Minute))
			clock.Advance(wait)
			Expect(lt.Passes(limits, "u", 1)).To(Equal(1))
		})

		It("keeps what was used of "+string(algorithm)+" when its period grows", func() {
			short := hourly(algorithm, 10)
			short.Period = rules.Second
			limits := start(lt.Policy(algorithm, short))
			Expect(lt.Passes(limits, "u", 6)).To(Equal(6))
			Expect(limits.Update(lt.Set(lt.Policy(algorithm, hourly(algorithm, 10))))).To(Succeed())
			clock.Advance(time.Minute)
			Expect(lt.Passes(limits, "u", 10)).To(Equal(4))
		})
	}

	It("names the limit with the least left, and then the one with the longest wait", func() {
		limits := start(lt.Policy(rules.TokenBucket, shared(lt.PerUser(2, rules.Second))), lt.Policy(rules.SlidingWindow, lt.PerUser(3, rules.Hour)))
		Expect(limits.Decide(lt.From("u"), 1)).To(And(HaveField("Limit.Name", "everyone"), HaveField("Remaining", int64(1))))
		clock.Advance(time.Second)
		Expect(lt.Passes(limits, "u", 2)).To(Equal(2))
		Expect(limits.Decide(lt.From("u"), 1)).To(And(HaveField("Limit.Name", "user"), HaveField("RetryAfter", time.Hour-time.Second)))
	})

	It("counts a DryRun policy as if it were enforced, but never refuses, delays or shows it", func() {
		trial := lt.Policy(rules.LeakyBucket, hourly(rules.LeakyBucket, 2), shared(hourly(rules.LeakyBucket, 3)))
		trial.Mode = rules.DryRun
		limits := start(trial, lt.Policy(rules.FixedWindow, lt.PerUser(4, rules.Hour)))
		for i := range 6 {
			Expect(limits.Decide(lt.From("u"), 1)).To(And(
				HaveField("Allowed", i < 4), HaveField("WouldRefuse", i == 2 || i == 3),
				HaveField("Delay", BeZero()), HaveField("Policy.Name", "FixedWindow")))
		}
		Expect(limits.Decide(nil, 1).WouldRefuse).To(BeFalse())
		Expect(limits.Stats()).To(Equal([]limiter.LimitStats{
			{Policy: "LeakyBucket", Limit: "user", Allowed: 3, WouldRefuse: 2, MissingKey: 1, Keys: 2},
			{Policy: "LeakyBucket", Limit: "everyone", Allowed: 5, Keys: 1},
			{Policy: "FixedWindow", Limit: "user", Allowed: 5, Refused: 2, MissingKey: 1, Keys: 2},
		}))
	})

	It("frees a place in flight after the numbers have changed", func() {
		limits := start(lt.Policy(rules.Concurrency, hourly(rules.Concurrency, 2)))
		first := limits.Decide(lt.From("u"), 1)
		Expect(limits.Update(lt.Set(lt.Policy(rules.Concurrency, hourly(rules.Concurrency, 1))))).To(Succeed())
		Expect(lt.Passes(limits, "u", 1)).To(BeZero())
		first.Release()
		Expect(lt.Passes(limits, "u", 2)).To(Equal(1))
	})

	It("narrows to a view that shares the counters and follows updates", func() {
		policy := lt.Policy(rules.TokenBucket, lt.PerUser(2, rules.Hour), shared(lt.PerUser(1, rules.Hour)))
		limits := start(policy)
		view := limits.Only(func(_ *rules.Policy, l *rules.Limit) bool { return l.Name == "user" })
		Expect(lt.Passes(limits, "u", 2)).To(Equal(1))
		Expect(view.Decide(lt.From("u"), 1)).To(And(HaveField("Allowed", true), HaveField("Remaining", BeZero())))
		policy.Limits[0].Count = 5
		Expect(limits.Update(lt.Set(policy))).To(Succeed())
		Expect(view.Decide(lt.From("u"), 1).Remaining).To(BeEquivalentTo(2))
	})

	It("refuses Global rules without a store, and keeps the old rules after any error", func() {
		global := lt.Policy(rules.TokenBucket, lt.PerUser(9, rules.Hour))
		global.Scope = rules.Global
		Expect(limiter.New(lt.Set(global))).Error().To(MatchError(limiter.ErrNoStore))
		Expect(lt.Passes(lt.New(lt.Set(global), limiter.WithGlobalInMemory()), "u", 10)).To(Equal(9))
		limits := start(lt.Policy(rules.TokenBucket, lt.PerUser(1, rules.Hour)))
		Expect(limits.Update(lt.Set(global))).To(MatchError(limiter.ErrNoStore))
		Expect(limits.Update(lt.Set(lt.Policy(rules.TokenBucket, lt.PerUser(0, rules.Hour))))).
			To(MatchError(ContainSubstring("policies[0].limits[0].count")))
		Expect(lt.Passes(limits, "u", 3)).To(Equal(1))
	})

	It("allocates nothing for a decision", func() {
		limits := start(lt.Policy(rules.TokenBucket, lt.PerUser(100, rules.Hour)), lt.Policy(rules.FixedWindow, lt.PerUser(200, rules.Hour)))
		// The least of many single runs, because a sync.Pool may drop what it holds.
		least := math.Inf(1)
		for range 50 {
			least = min(least, testing.AllocsPerRun(1, func() { limits.Decide(rules.Request{{Attribute: lt.User, Text: "u"}}, 1) }))
		}
		Expect(least).To(BeZero())
	})

	It("follows a file without losing counts, and keeps the last good rules", func() {
		dir := GinkgoT().TempDir()
		write := func(count int64) {
			set, err := lt.Set(lt.Policy(rules.TokenBucket, lt.PerUser(count, rules.Day))).Normalized()
			Expect(err).NotTo(HaveOccurred())
			data, err := set.Marshal()
			Expect(err).NotTo(HaveOccurred())
			Expect(os.WriteFile(filepath.Join(dir, rules.FileName), data, 0o600)).To(Succeed())
		}
		write(3)
		limits, err := limiter.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(limits.Close)
		Expect(lt.Passes(limits, "u", 5)).To(Equal(3))
		Expect(os.WriteFile(filepath.Join(dir, rules.FileName), []byte("{"), 0o600)).To(Succeed())
		Eventually(limits.Err).Should(MatchError(ContainSubstring("not a rule set")))
		Expect(lt.Passes(limits, "u", 5)).To(BeZero())
		write(5)
		Eventually(limits.Err).Should(Succeed())
		Expect(lt.Passes(limits, "u", 5)).To(Equal(2))
	})
})

var _ = Describe("waiting", func() {
	It("paces callers, also those beyond the burst", func(ctx SpecContext) {
		limit := lt.PerUser(100, rules.Second)
		limit.Burst = 3
		limits, began := lt.New(lt.Set(lt.Policy(rules.LeakyBucket, limit))), time.Now()
		Expect(lt.Race(21, func(int) int {
			Expect(limits.Wait(ctx, lt.From("u"), 1)).To(HaveField("Allowed", true))
			return 1
		})).To(Equal(21))
		Expect(time.Since(began)).To(BeNumerically(">=", 199*time.Millisecond))
	})

	It("gives up at once on a wait that cannot end in time", func(ctx SpecContext) {
		limits := lt.New(lt.Set(lt.Policy(rules.TokenBucket, lt.PerUser(1, rules.Day))))
		_, err := limits.Wait(ctx, lt.From("u"), 2)
		Expect(err).To(MatchError(limiter.ErrTooCostly))
		Expect(lt.Passes(limits, "u", 1)).To(Equal(1))
		hour, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		_, err = limits.Wait(hour, lt.From("u"), 1)
		Expect(err).To(MatchError(context.DeadlineExceeded))
	}, SpecTimeout(time.Minute))

	It("takes a place in flight once it is released, and holds none after a cancelled delay", func(ctx SpecContext) {
		limits := lt.New(lt.Set(lt.Policy(rules.Concurrency, hourly(rules.Concurrency, 1)), lt.Policy(rules.LeakyBucket, hourly(rules.LeakyBucket, 5))))
		first := limits.Decide(lt.From("u"), 1)
		waiting, cancel := context.WithCancel(ctx)
		ended := make(chan error)
		go func() {
			_, err := limits.Wait(waiting, lt.From("u"), 1)
			ended <- err
		}()
		Eventually(limits.Stats).Should(ContainElement(HaveField("Refused", BeNumerically(">", 0))))
		first.Release()
		Eventually(limits.Stats).Should(HaveEach(HaveField("Allowed", BeEquivalentTo(2))))
		cancel()
		Eventually(ended).Should(Receive(MatchError(context.Canceled)))
		Expect(lt.Passes(limits, "u", 1)).To(Equal(1))
	})
})
