package quota_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/rules"
)

var _ = Describe("Batch", func() {
	var (
		s     *simulated
		path  string
		tried []string
	)
	BeforeEach(func() {
		s, path, tried = simulate(limits(daily(3))), filepath.Join(GinkgoT().TempDir(), "state"), nil
	})
	run := func(outcome func(item string) (quota.Response, error), items ...string) quota.Progress {
		GinkgoHelper()
		journal, err := quota.OpenJournal(path)
		Expect(err).NotTo(HaveOccurred())
		defer journal.Close()
		guard := &quota.Guard{Ledger: s, OnWait: func(d quota.Decision) { s.pass(d.RetryAfter) }}
		progress, err := (&quota.Batch{Guard: guard, Journal: journal}).Run(background, items,
			func(_ context.Context, item string) (quota.Response, error) {
				tried = append(tried, item)
				return outcome(item)
			})
		Expect(err).NotTo(HaveOccurred())
		return progress
	}
	fine := func(string) (quota.Response, error) { return quota.Response{}, nil }
	refuse := func(pause string) func(string) (quota.Response, error) {
		return func(string) (quota.Response, error) {
			return quota.Response{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {pause}}}, nil
		}
	}

	It("does every item once over three days, repeated and awkward ones too", func() {
		items := []string{"a", "two\nlines", "b", "a", `"`, "\xff", "", "a"}
		for _, left := range []int{5, 2, 0, 0} {
			Expect(run(fine, items...).Left).To(Equal(left))
			s.pass(24 * time.Hour)
		}
		Expect(tried).To(Equal(items))
	})

	It("goes on after a failed item, which stays charged and is tried next time", func() {
		Expect(run(func(item string) (quota.Response, error) {
			return quota.Response{}, map[string]error{"a": errors.New("broken")}[item]
		}, "a", "b")).To(Equal(quota.Progress{Done: 1, Failed: 1}))
		Expect(run(fine, "b", "a")).To(Equal(quota.Progress{Earlier: 1, Done: 1}))
		Expect(s.left()).To(BeZero())
	})

	It("reaches every item although those that always fail are more than a day's quota", func() {
		items := []string{"bad1", "a", "bad2", "b", "bad3", "c", "bad4", "d"}
		for range 4 {
			run(func(item string) (quota.Response, error) {
				if len(item) > 1 {
					return quota.Response{}, errors.New("broken")
				}
				return quota.Response{}, nil
			}, items...)
			s.pass(24 * time.Hour)
		}
		tried = nil
		Expect(run(fine, items...).Earlier).To(Equal(4))
		Expect(tried).To(Equal([]string{"bad1", "bad2", "bad3"}))
	})

	It("leaves an item that the provider refused for hours to the next run", func() {
		Expect(run(refuse("7200"), "a", "b")).To(And(HaveField("Left", 2), HaveField("Exhausted.Reason", quota.ByRetryAfter)))
	})

	It("fails an item that the provider keeps refusing", func() {
		Expect(run(refuse("0.001"), "a")).To(Equal(quota.Progress{Failed: 1}))
		Expect(tried).To(HaveLen(3))
	})

	DescribeTable("resumes from a state file", func(text string) {
		Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		run(fine, "a", "b")
		Expect(run(fine, "a", "b").Earlier).To(Equal(2))
		Expect(tried).To(Equal([]string{"b"}))
	},
		Entry("of format 1", "weir-quota-state 1\n\"a\"\n"),
		Entry("cut short by a crash", "weir-quota-state 1\n\"a\"\n\"b"),
		Entry("saved by an editor", "\ufeffweir-quota-state 1\r\n\r\n\"a\""),
	)

	DescribeTable("refuses, and leaves alone, a file", func(text, cause string) {
		Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		Expect(quota.OpenJournal(path)).Error().To(MatchError(ContainSubstring(cause)))
		Expect(os.ReadFile(path)).To(BeEquivalentTo(text))
	},
		Entry("of items", "a\nb", "not one that Weir wrote"),
		Entry("of a later format", "weir-quota-state 2\n", `not "2"`),
		Entry("with a damaged line", "weir-quota-state 1\nb\n\"a\"\n", "line 2"),
	)

	It("refuses a state file that another run has open", func() {
		journal, err := quota.OpenJournal(path)
		Expect(err).NotTo(HaveOccurred())
		defer journal.Close()
		Expect(quota.OpenJournal(path)).Error().To(MatchError(ContainSubstring("another run")))
	})
})

var _ = DescribeTable("the estimate for 100,000 calls",
	func(q rules.Quota, cost int, want quota.Estimate) {
		usage, err := simulate(q).Usage(background, "")
		Expect(err).NotTo(HaveOccurred())
		Expect(usage.Estimate(100_000, int64(cost), quota.DefaultMaxWait)).To(Equal(want))
	},
	Entry("200 ms apart is over five hours", rules.Quota{Limits: []rules.QuotaLimit{daily(1e6)}, MinInterval: 200 * rules.Millisecond}, 1,
		quota.Estimate{Pacing: 99_999 * 200 * time.Millisecond, Fit: 100_000}),
	Entry("a short limit paces, and a long one ends the run", limits(daily(10_000), rolling(100, 2*rules.Minute)), 2,
		quota.Estimate{Pacing: 1999 * 2 * time.Minute, Fit: 5000}),
)
