package limiter_test

import (
	"log/slog"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/limiter"
	lt "github.com/weir-dev/weir/pkg/limiter/internal/limitertest"
	"github.com/weir-dev/weir/pkg/rules"
)

var _ = Describe("more keys than maxKeys", func() {
	var clock *lt.Clock
	var log *strings.Builder
	BeforeEach(func() { clock, log = &lt.Clock{}, &strings.Builder{} })
	start := func(policy rules.Policy) *limiter.Limiter {
		return lt.New(lt.Set(policy), limiter.WithClock(clock.Now), limiter.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
	}
	flood := func(limits *limiter.Limiter, first, keys, tries int) (passed int) {
		for i := range keys {
			passed += lt.Passes(limits, strconv.Itoa(first+i), tries)
		}
		return passed
	}

	for _, algorithm := range rules.Algorithms() {
		It("get no client a sixth login under "+string(algorithm)+", by default", func() {
			limits := start(lt.Policy(algorithm, hourly(algorithm, 5)))
			Expect(lt.Passes(limits, "partly", 4)).To(Equal(4))
			Expect(lt.Passes(limits, "refused", 6)).To(Equal(5))
			flood(limits, 0, rules.DefaultMaxKeys, 5)
			late := lt.Passes(limits, "late", 4)
			flood(limits, 1e6, rules.DefaultMaxKeys, 5)
			Expect(lt.Passes(limits, "partly", 5)).To(Equal(1))
			Expect(lt.Passes(limits, "refused", 5)).To(BeZero())
			Expect(late + lt.Passes(limits, "late", 5)).To(BeNumerically("<=", 5))
			Expect(limits.Stats()[0].Keys).To(BeEquivalentTo(rules.DefaultMaxKeys))
		})
	}

	for _, algorithm := range lt.Timed {
		It("never pass more than "+string(algorithm)+" allows, as keys move in and out of shared counters", func() {
			for seed := range 60 {
				dice := lt.NewDice(seed)
				limit := dice.Limit(algorithm, seed)
				policy := lt.Policy(algorithm, limit)
				policy.MaxKeys = 3
				limits, contracts := start(policy), make([]reference, 9)
				for i := range contracts {
					contracts[i] = reference{algorithm: algorithm, limit: limit}
				}
				var last limiter.Decision
				for step := range 400 {
					clock.Advance(dice.Gap(limit, last))
					if step%50 == 49 {
						policy.MaxKeys = 1 + dice.Int64N(5)
						Expect(limits.Update(lt.Set(policy))).To(Succeed())
					}
					user, now, cost := dice.IntN(len(contracts)), clock.Now().UnixMicro(), dice.Cost(limit)
					if last = limits.Decide(lt.From(strconv.Itoa(user)), cost); last.Allowed {
						Expect(contracts[user].room(now)).To(BeNumerically(">=", cost), "seed %d", seed)
						contracts[user].pass(now, cost)
					}
				}
			}
			Expect(log.String()).To(ContainSubstring("raise maxKeys"))
		})
	}

	It("keep a key on its shared counter while it has requests in flight there", func() {
		policy := lt.Policy(rules.Concurrency, hourly(rules.Concurrency, 1))
		policy.MaxKeys = 1
		limits := start(policy)
		first, second := limits.Decide(lt.From("first"), 1), limits.Decide(lt.From("second"), 1)
		first.Release()
		Expect(lt.Passes(limits, "second", 1)).To(BeZero())
		second.Release()
		Expect(lt.Passes(limits, "second", 2) + lt.Passes(limits, "third", 2)).To(Equal(2))
	})

	It("are served as long as the shared counters last, say so once, and leave nothing behind", func() {
		policy := lt.Policy(rules.TokenBucket, lt.PerUser(20, rules.Hour))
		policy.MaxKeys = 5000
		limits := start(policy)
		Expect(flood(limits, 0, 15_000, 1)).To(Equal(15_000))
		Expect(flood(limits, 1e6, 200_000, 1)).To(BeNumerically("~", 5000*20-10_000, 500))
		Expect(limits.Stats()).To(ConsistOf(And(HaveField("Keys", int64(5000)), HaveField("Shared", uint64(210_000)))))
		Expect(strings.Count(log.String(), "raise maxKeys")).To(Equal(1))
		clock.Advance(time.Hour)
		Expect(flood(limits, 2e6, 5000, 21)).To(Equal(5000 * 20))
		Expect(limits.Stats()[0].Shared).To(BeEquivalentTo(210_000))
	})

	It("in turn are counted exactly, in the space of those that have left", func() {
		policy := lt.Policy(rules.SlidingWindow, lt.PerUser(2, rules.Minute))
		policy.MaxKeys = 20_000
		limits := start(policy)
		for generation, clients := range []int{20_000, 15_000, 15_000} {
			passed := 0
			for range 3 {
				for i := range clients {
					passed += lt.Passes(limits, strconv.Itoa(generation*1e6+i), 1)
				}
			}
			Expect(passed).To(Equal(2 * clients))
			clock.Advance(time.Minute)
		}
	})
})
