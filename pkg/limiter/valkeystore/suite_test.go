package valkeystore_test

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/limiter"
	lt "github.com/weir-dev/weir/pkg/limiter/internal/limitertest"
	"github.com/weir-dev/weir/pkg/limiter/valkeystore"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/pkg/valkeyconn"
)

func TestValkeystore(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	RunSpecs(t, "valkeystore")
}

// open returns a store on a connection of its own, as one replica has. Its
// timeout is long, so that a busy machine is not taken for an outage.
func open(url string, options ...valkeystore.Option) *valkeystore.Store {
	GinkgoHelper()
	conn, err := valkeyconn.Open(url)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(conn.Close)
	store := valkeystore.New(conn, append([]valkeystore.Option{
		valkeystore.WithTimeout(30 * time.Second), valkeystore.WithLogger(slog.New(slog.NewTextHandler(GinkgoWriter, nil))),
	}, options...)...)
	DeferCleanup(store.Close)
	return store
}

// global returns the policies as Global ones of a target.
func global(target string, policies ...rules.Policy) *rules.Set {
	set := lt.Set(slices.Clone(policies)...)
	set.Target = rules.Target{Namespace: "shop", DataPlane: rules.Weir, Name: target}
	for i := range set.Policies {
		set.Policies[i].Scope = rules.Global
	}
	return set
}

// lasting is a limit per user that passes count at once, and no more during a test.
func lasting(algorithm rules.Algorithm, count int64) rules.Limit {
	limit := lt.PerUser(count, rules.MaxPeriod)
	if algorithm.HasBurst() {
		limit.Burst = count
	}
	return limit
}

func allowing(algorithm rules.Algorithm, count int64) rules.Policy {
	return lt.Policy(algorithm, lasting(algorithm, count))
}

func on(store *valkeystore.Store, set *rules.Set) *limiter.Limiter {
	GinkgoHelper()
	return lt.New(set, limiter.WithStore(store))
}
