package valkeystore_test

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/limiter"
	lt "github.com/weir-dev/weir/pkg/limiter/internal/limitertest"
	"github.com/weir-dev/weir/pkg/limiter/valkeystore"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig/valkey"
)

// modes is a limit of 10 under each onStoreFailure, on one store.
type modes struct {
	store    *valkeystore.Store
	limiters map[rules.StoreFailure]*limiter.Limiter
}

func startModes(url string) modes {
	m := modes{open(url, valkeystore.WithTimeout(time.Second)), map[rules.StoreFailure]*limiter.Limiter{}}
	for _, mode := range []rules.StoreFailure{rules.FailLocal, rules.FailAllow, rules.FailDeny} {
		policy := allowing(rules.SlidingWindow, 10)
		policy.OnStoreFailure = mode
		m.limiters[mode] = on(m.store, global(string(mode), policy))
	}
	return m
}

// expect has 64 callers race for each limit. One that hung would time the spec out.
func (m modes) expect(user string, local, allow, deny int) {
	GinkgoHelper()
	passed := map[rules.StoreFailure]int{}
	for mode, limits := range m.limiters {
		passed[mode] = lt.Race(64, func(int) int { return lt.Passes(limits, user, 1) })
	}
	Expect(passed).To(Equal(map[rules.StoreFailure]int{rules.FailLocal: local, rules.FailAllow: allow, rules.FailDeny: deny}))
}

func (m modes) spend(user string, n int) {
	GinkgoHelper()
	for _, limits := range m.limiters {
		Expect(lt.Passes(limits, user, n)).To(Equal(n))
	}
}

func (m modes) awaitStore() {
	GinkgoHelper()
	tries := 0
	Eventually(func() bool {
		tries++
		return m.limiters[rules.FailDeny].Decide(lt.From("probe-"+strconv.Itoa(tries)), 1).Allowed
	}).Should(BeTrue())
	Expect(m.store.Err()).To(Succeed())
}

// rideOut checks each mode during an outage, and that the counts from before outlast it.
func (m modes) rideOut(begin, end func()) {
	GinkgoHelper()
	m.awaitStore()
	m.spend("during", 4)
	m.spend("after", 7)
	begin()
	m.expect("during", 6, 64, 0)
	Expect(m.store.Err()).To(HaveOccurred())
	for _, limits := range m.limiters {
		Expect(limits.Stats()[0].StoreFailures).To(BeNumerically(">=", 64))
	}
	Expect(m.limiters[rules.FailDeny].Decide(lt.From("during"), 1)).
		To(And(HaveField("StoreFailed", true), HaveField("RetryAfter", time.Second)))
	end()
	m.awaitStore()
	m.expect("after", 3, 3, 3)
	Expect(lt.Passes(m.limiters[rules.FailLocal], "during", 5)).To(BeZero())
}

var _ = Describe("each onStoreFailure does what it says", func() {
	limit := SpecTimeout(3 * time.Minute)

	It("when the store is killed and restarted", limit, func(SpecContext) {
		server := valkey.Start(valkey.Options{Persistent: true})
		startModes(server.URL()).rideOut(server.Kill, server.Restart)
	})

	It("when the store stalls", limit, func(SpecContext) {
		server := valkey.Start(valkey.Options{})
		startModes(server.URL()).rideOut(server.Stall, server.Resume)
	})

	It("when the store answers but takes no writes", limit, func(SpecContext) {
		server := valkey.Start(valkey.Options{})
		startModes(server.URL()).rideOut(
			func() { server.Do("CONFIG", "SET", "min-replicas-to-write", "1") },
			func() { server.Do("CONFIG", "SET", "min-replicas-to-write", "0") })
	})

	for fault, strike := range map[string]func(*valkey.Server){"is killed": (*valkey.Server).Kill, "stalls": (*valkey.Server).Stall} {
		It("when the primary "+fault+" and Sentinel fails over", limit, func(SpecContext) {
			sentinel := valkey.StartSentinel(valkey.Options{Password: "secret"})
			startModes(sentinel.URL()).rideOut(func() {
				sentinel.Primary.Do("SET", "mark", "1")
				Eventually(sentinel.Replica.Do).WithArguments("GET", "mark").Should(Equal("1"))
				// The outage must not end before it has been looked at.
				sentinel.Replica.Do("CONFIG", "SET", "min-replicas-to-write", "1")
				strike(sentinel.Primary)
			}, func() {
				sentinel.AwaitFailover()
				sentinel.Primary.Do("CONFIG", "SET", "min-replicas-to-write", "0")
			})
		})
	}

	It("when the store is down from the start", limit, func(SpecContext) {
		server := valkey.Start(valkey.Options{})
		server.Kill()
		m := startModes(server.URL())
		m.expect("during", 10, 64, 0)
		server.Restart()
		m.awaitStore()
		m.expect("after", 10, 10, 10)
	})

	It("when only known refusals arrive", limit, func(SpecContext) {
		server := valkey.Start(valkey.Options{})
		m := startModes(server.URL())
		m.awaitStore()
		m.expect("u", 10, 10, 10)
		server.Kill()
		Eventually(lt.Passes).WithArguments(m.limiters[rules.FailAllow], "u", 1).Should(Equal(1))
		m.expect("u", 0, 64, 0)
	})

	It("and none is needed when the scripts are flushed", limit, func(SpecContext) {
		server := valkey.Start(valkey.Options{})
		m := startModes(server.URL())
		m.awaitStore()
		m.spend("u", 4)
		server.Do("SCRIPT", "FLUSH")
		m.expect("u", 6, 6, 6)
		Expect(m.limiters[rules.FailLocal].Stats()[0].StoreFailures).To(BeZero())
	})

	It("when a limit with far more than maxKeys keys in the store loses it", limit, func(SpecContext) {
		server, policy := valkey.Start(valkey.Options{}), allowing(rules.TokenBucket, 2)
		policy.MaxKeys = 10
		limits := on(open(server.URL()), global("api", policy))
		for i := range 500 {
			Expect(lt.Passes(limits, strconv.Itoa(i), 1)).To(Equal(1))
		}
		server.Kill()
		Expect(lt.Passes(limits, "newcomer", 3)).To(Equal(2))
	})

	It("after Close", limit, func(SpecContext) {
		m := startModes(valkey.Start(valkey.Options{}).URL())
		m.awaitStore()
		m.store.Close()
		m.expect("u", 10, 64, 0)
	})
})
