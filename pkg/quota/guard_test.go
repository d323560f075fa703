package quota_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/valkey"
)

// watchedLedger records what a Guard asks of a real one.
type watchedLedger struct {
	quota.Ledger
	reserves atomic.Int64
	reports  chan quota.Report
}

func watch(ledger quota.Ledger) *watchedLedger {
	return &watchedLedger{Ledger: ledger, reports: make(chan quota.Report, 100)}
}

func (w *watchedLedger) Reserve(ctx context.Context, request quota.Request) (quota.Decision, error) {
	w.reserves.Add(1)
	return w.Ledger.Reserve(ctx, request)
}

func (w *watchedLedger) Report(ctx context.Context, report quota.Report) (quota.Receipt, error) {
	w.reports <- report
	return w.Ledger.Report(ctx, report)
}

func succeed(context.Context) (quota.Response, error) { return quota.Response{}, nil }

func mustNotRun(context.Context) (quota.Response, error) {
	Fail("the call was made")
	return quota.Response{}, nil
}

var _ = Describe("Guard", func() {
	It("gives exhaustion as a result, and a store failure as an error", func() {
		own := valkey.Start(valkey.Options{})
		guard := &quota.Guard{Ledger: open(valkey.Connect(own.URL()), "batch", limits(rolling(1, rules.Day)), nil)}
		Expect(guard.Do(background, quota.Call{}, succeed)).To(HaveField("Outcome", quota.Granted))
		Expect(guard.Do(background, quota.Call{}, mustNotRun)).To(And(
			HaveField("Outcome", quota.Exhausted), HaveField("ResetAt", BeTemporally("~", time.Now().Add(24*time.Hour), time.Hour))))
		own.Kill()
		Expect(guard.Do(background, quota.Call{Key: "unspent"}, mustNotRun)).Error().To(MatchError(quota.ErrUnavailable))
	})

	It("paces many goroutines without each of them asking for every slot", func() {
		ledger := watch(live(rules.Quota{Limits: []rules.QuotaLimit{daily(100)}, MinInterval: 10 * rules.Millisecond}))
		guard := &quota.Guard{Ledger: ledger, MaxWait: quota.NoWait}
		start := time.Now()
		var callers sync.WaitGroup
		for range 40 {
			callers.Go(func() {
				defer GinkgoRecover()
				Expect(guard.Do(background, quota.Call{}, succeed)).To(HaveField("Outcome", quota.Granted))
			})
		}
		callers.Wait()
		Expect(time.Since(start)).To(BeNumerically(">=", 390*time.Millisecond))
		Expect(ledger.reserves.Load()).To(BeNumerically("<", 40*5))
	})

	It("charges nothing for a wait that is given up", func() {
		ctx, cancel := context.WithCancel(background)
		guard := &quota.Guard{Ledger: live(limits(rolling(1, 4*rules.Minute))), OnWait: func(quota.Decision) { cancel() }}
		Expect(guard.Do(ctx, quota.Call{}, succeed)).To(HaveField("Outcome", quota.Granted))
		Expect(guard.Do(ctx, quota.Call{}, mustNotRun)).Error().To(MatchError(context.Canceled))
		Expect(usageOf(guard.Ledger)[0].Used).To(BeEquivalentTo(1))
	})

	It("keeps a long call in flight, and reports only the headers that count", func() {
		ledger := watch(live(limits(daily(1))))
		Expect((&quota.Guard{Ledger: ledger}).Do(background, quota.Call{}, func(context.Context) (quota.Response, error) {
			Eventually(ledger.reports).Should(Receive(HaveField("Fate", quota.Running)))
			return quota.Response{Header: http.Header{"Set-Cookie": {"secret"}, "Retry-After": {"1", "1"}}}, nil
		})).To(HaveField("Outcome", quota.Granted))
		Eventually(ledger.reports).Should(Receive(HaveField("Header", http.Header{"Retry-After": {"1"}})))
	})
})

var _ = Describe("Transport", func() {
	var (
		store  *quota.Store
		client *http.Client
		served atomic.Int64
	)
	BeforeEach(func() {
		served.Store(0)
		store = live(rules.Quota{Limits: []rules.QuotaLimit{rolling(10, rules.Day)}, ProviderHeaders: &rules.ProviderHeaders{Remaining: "left"}})
		client = &http.Client{Transport: &quota.Transport{Guard: &quota.Guard{Ledger: store}, Base: &http.Transport{}}}
	})
	provider := func(handle http.HandlerFunc) string {
		listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			served.Add(1)
			handle(w, r)
		}))
		DeferCleanup(listening.Close)
		return listening.URL
	}
	get := func(ctx context.Context, url string) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		Expect(err).NotTo(HaveOccurred())
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	used := func() int64 { return usageOf(store)[0].Used }

	It("sends nothing once the provider's count is spent", func() {
		url := provider(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("left", "0") })
		Expect(get(background, url)).To(Succeed())
		exhausted, _ := errors.AsType[*quota.ExhaustedError](get(background, url))
		Expect(exhausted).To(HaveField("Reason", quota.ByProvider))
		Expect(served.Load()).To(BeEquivalentTo(1))
	})

	It("refunds a call that found no connection", func() {
		Expect(get(background, "http://"+rig.FreeAddress())).To(MatchError(quota.ErrUnsent))
		Expect(used()).To(BeZero())
	})

	It("charges a call that was given up after it left", func() {
		ctx, cancel := context.WithCancel(background)
		url := provider(func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
		Expect(get(ctx, url)).To(MatchError(context.Canceled))
		Expect(used()).To(BeEquivalentTo(1))
	})

	It("charges redirects, and what net/http resends by itself", func() {
		Expect(get(background, provider(func(w http.ResponseWriter, r *http.Request) {
			switch served.Load() {
			case 1:
				w.Header().Set("Location", "/moved")
				w.WriteHeader(http.StatusFound)
			case 2:
				panic(http.ErrAbortHandler)
			}
		}))).To(Succeed())
		Expect([]int64{served.Load(), used()}).To(HaveEach(int64(3)))
	})
})
