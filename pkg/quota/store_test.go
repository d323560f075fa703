package quota_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig/valkey"
)

var _ = Describe("reserving", func() {
	It("stops at the safety margin, and says when the limit resets", func() {
		limit := daily(10)
		limit.SafetyMargin = 3
		s := simulate(limits(limit))
		s.spend(6)
		Expect(s.ask(quota.Call{Cost: 2})).To(Equal(quota.Decision{
			Outcome: quota.Exhausted, Remaining: 1, Reason: quota.ByLimit, Limit: "daily",
			RetryAfter: 12 * time.Hour, ResetAt: instant("2027-06-11T00:00:00Z"), First: true,
		}))
		s.spend(1)
		Expect(s.next().Outcome).To(Equal(quota.Exhausted))
	})

	It("charges every limit or none, and waits out a short one", func() {
		s := simulate(limits(daily(100), rolling(3, 2*rules.Minute)))
		s.spend(2)
		s.pass(30 * time.Second)
		s.spend(1)
		Expect(s.next()).To(heldBack(quota.Wait, quota.ByLimit, 90*time.Second))
		Expect(s.ask(quota.Call{Cost: 3})).To(heldBack(quota.Wait, quota.ByLimit, 2*time.Minute))
		Expect(s.left()).To(BeEquivalentTo(97))
		s.pass(90 * time.Second)
		s.spend(2)
	})

	It("gives each key its own allowance, and stores no key", func() {
		s := simulate(limits(daily(5)))
		s.ask(quota.Call{Key: "secret-one", Cost: 5})
		Expect(s.ask(quota.Call{Key: "secret-one"}).Outcome).To(Equal(quota.Exhausted))
		s.pass(time.Second)
		Expect(s.ask(quota.Call{Key: "secret-two", Cost: 2}).Outcome).To(Equal(quota.Granted))
		Expect(s.LatestUsage(background)).To(HaveField("Limits", ConsistOf(HaveField("Used", int64(2)))))
		keys := strings.Fields(server.Do("KEYS", "*{"+s.namespace+"/*"))
		Expect(keys).To(And(HaveLen(6), HaveEach(Not(ContainSubstring("secret")))))
		for _, key := range keys {
			Expect(strconv.Atoi(server.Do("TTL", key))).To(BeNumerically(">", 23*3600))
		}
	})

	It("takes no more keys than its bound until one has gone unused, and forgets none for it", func() {
		s, q := simulate(limits(daily(5))), limits(daily(5))
		q.Name = "api"
		var err error
		s.Store, err = quota.NewStore(conn, s.namespace, q, quota.StoreOptions{MaxKeys: 2, Now: func() time.Time { return s.now }})
		Expect(err).NotTo(HaveOccurred())
		s.spend(4)
		s.ask(quota.Call{Key: "second"})
		Expect(s.Reserve(background, quota.Request{Call: quota.Call{Key: "third"}})).Error().To(MatchError(ContainSubstring("2 in use")))
		Expect(s.next()).To(And(HaveField("Outcome", quota.Granted), HaveField("Remaining", int64(0))))
		s.pass(26 * time.Hour)
		Expect(s.ask(quota.Call{Key: "third"}).Outcome).To(Equal(quota.Granted))
	})

	It("refunds an unsent call once, and never one that was sent or not reported", func() {
		s := simulate(limits(daily(10)))
		unsent, sent, lost := s.take(1), s.take(2), s.take(4)
		s.answer(sent, 0)
		Expect(s.tell(quota.Report{Ticket: unsent, Fate: quota.Unsent}).Held).To(BeTrue())
		s.pass(quota.DefaultHold)
		for _, ticket := range []string{unsent, sent, lost} {
			Expect(s.tell(quota.Report{Ticket: ticket, Fate: quota.Unsent}).Held).To(BeFalse())
		}
		Expect(s.left()).To(BeEquivalentTo(4))
	})

	It("counts a slow call from its end, since the provider may have", func() {
		s := simulate(limits(rolling(1, rules.Second)))
		ticket := s.take(1)
		for range 3 {
			s.pass(9 * time.Second)
			Expect(s.tell(quota.Report{Ticket: ticket, Fate: quota.Running}).Held).To(BeTrue())
			Expect(s.next().Outcome).To(Equal(quota.Wait))
		}
		s.answer(ticket, 200)
		Expect(s.next()).To(heldBack(quota.Wait, quota.ByLimit, time.Second))
	})

	It("stops holding calls for callers that never report, until one does", func() {
		s := simulate(rules.Quota{Limits: []rules.QuotaLimit{rolling(2, rules.Second)}, ProviderHeaders: &rules.ProviderHeaders{Remaining: "left"}})
		s.take(1)
		s.pass(quota.DefaultHold + time.Second)
		for range 3 {
			s.take(1)
			s.take(1)
			Expect(s.next().Outcome).To(Equal(quota.Wait))
			s.pass(2 * time.Second)
		}
		s.spend(1)
		s.pass(time.Second)
		s.take(2)
		s.pass(quota.DefaultHold - time.Second)
		Expect(s.next().Outcome).To(Equal(quota.Wait))
	})

	It("counts a call that crosses midnight in the new day, but not one abandoned the day before", func() {
		s := simulate(limits(daily(10)))
		s.take(4)
		s.now = instant("2027-06-10T23:59:59Z")
		ticket := s.take(1)
		s.pass(2 * time.Second)
		s.answer(ticket, 200)
		Expect(s.left()).To(BeEquivalentTo(9))
	})

	It("paces, asking only for what is left of the interval", func() {
		s := simulate(rules.Quota{Limits: []rules.QuotaLimit{daily(10)}, MinInterval: 10 * rules.Minute})
		s.spend(1)
		s.pass(3 * time.Minute)
		Expect(s.next()).To(heldBack(quota.Wait, quota.ByPacing, 7*time.Minute))
		s.pass(7 * time.Minute)
		s.spend(1)
	})

	It("names one first caller in each window", func() {
		s := simulate(limits(daily(1)))
		for range 2 {
			s.spend(1)
			Expect(s.next().First).To(BeTrue())
			s.edit(limits(daily(1), rolling(9, rules.Second)))
			s.pass(time.Hour)
			Expect(s.next()).To(And(HaveField("Outcome", quota.Exhausted), HaveField("First", false)))
			s.pass(23 * time.Hour)
		}
	})

	It("refuses what could never work", func() {
		s := simulate(limits(daily(10), rolling(5, rules.Second)))
		for field, request := range map[string]quota.Request{
			"cost: 6 can never fit": {Call: quota.Call{Cost: 6}},
			"cost: -1":              {Call: quota.Call{Cost: -1}},
			"hold":                  {Hold: 2 * time.Hour},
		} {
			Expect(s.Reserve(background, request)).Error().To(And(MatchError(quota.ErrInvalid), MatchError(ContainSubstring(field))))
		}
		ticket := s.take(1)
		for field, report := range map[string]quota.Report{
			"ticket":    {Ticket: "x"},
			"fate":      {Ticket: ticket, Fate: "lost"},
			"was sent":  {Ticket: ticket, Fate: quota.Unsent, Response: quota.Response{Status: 500}},
			"extraCost": {Ticket: ticket, Response: quota.Response{ExtraCost: -1}},
		} {
			Expect(s.Report(background, report)).Error().To(And(MatchError(quota.ErrInvalid), MatchError(ContainSubstring(field))))
		}
	})

	It("works in a Valkey Cluster", func() {
		store := open(valkey.Connect(valkey.StartCluster(valkey.Options{}).URL()), "batch", limits(rolling(5, rules.Day)), nil)
		Expect(store.Reserve(background, quota.Request{Call: quota.Call{Key: "k"}})).To(HaveField("Outcome", quota.Granted))
		Expect(store.LatestUsage(background)).To(HaveField("Limits", ConsistOf(HaveField("Used", int64(1)))))
		Expect(store.Reserve(background, quota.Request{Call: quota.Call{Key: "k", Cost: 5}})).To(HaveField("Outcome", quota.Exhausted))
		Expect(alertsOf(store, "chat", 0)).To(HaveLen(1))
	})
})

var _ = DescribeTable("a quota built in code is refused",
	func(field string, limit rules.QuotaLimit, headers *rules.ProviderHeaders) {
		q := rules.Quota{Source: rules.Source{Name: "api"}, Limits: []rules.QuotaLimit{limit}, ProviderHeaders: headers}
		Expect(quota.NewStore(conn, "batch", q, quota.StoreOptions{})).Error().To(MatchError(ContainSubstring(field + ":")))
	},
	EntryDescription("for %[1]s"),
	Entry(nil, "limits[0].units", daily(0), nil),
	Entry(nil, "limits[0].safetyMargin", rules.QuotaLimit{Units: 1, SafetyMargin: 1, Period: rules.Day}, nil),
	Entry(nil, "limits[0].window", rules.QuotaLimit{Units: 1}, nil),
	Entry(nil, "limits[0].window.timeZone", rules.QuotaLimit{Units: 1, Calendar: rules.CalendarDay}, nil),
	Entry(nil, "providerHeaders.limit", daily(1), &rules.ProviderHeaders{Preset: rules.PresetX, Limit: "other"}),
	Entry(nil, "providerHeaders.preset", daily(1), &rules.ProviderHeaders{Preset: "Stripe"}),
	Entry(nil, "providerHeaders.resetFormat", daily(1), &rules.ProviderHeaders{Remaining: "left", Reset: "until"}),
)

var _ = DescribeTable("calendar windows",
	func(calendar rules.Calendar, zone, start string, length time.Duration) {
		s := simulate(limits(rules.QuotaLimit{Units: 2, Calendar: calendar, TimeZone: zone}))
		s.now = instant(start).Add(-time.Microsecond)
		s.spend(2)
		s.now = instant(start)
		s.spend(2)
		Expect(s.next()).To(And(HaveField("Outcome", quota.Exhausted), HaveField("RetryAfter", length)))
		s.pass(length - time.Microsecond)
		Expect(s.next()).To(HaveField("RetryAfter", time.Microsecond))
		s.pass(time.Microsecond)
		s.spend(2)
	},
	Entry("the 23-hour day", rules.CalendarDay, "America/Los_Angeles", "2027-03-14T00:00:00-08:00", 23*time.Hour),
	Entry("the 25-hour day", rules.CalendarDay, "America/Los_Angeles", "2027-11-07T00:00:00-07:00", 25*time.Hour),
	Entry("the repeated hour", rules.CalendarHour, "America/Los_Angeles", "2027-11-07T01:00:00-08:00", time.Hour),
	Entry("midnight in Seoul", rules.CalendarDay, "Asia/Seoul", "2027-06-10T15:00:00Z", 24*time.Hour),
	Entry("the year's last day", rules.CalendarDay, "Asia/Seoul", "2028-12-31T00:00:00+09:00", 24*time.Hour),
	Entry("a day without a midnight", rules.CalendarDay, "America/Havana", "2024-03-10T01:00:00-04:00", 23*time.Hour),
	Entry("a day with two", rules.CalendarDay, "America/Havana", "2024-11-03T00:00:00-04:00", 25*time.Hour),
	Entry("an hour that begins at a quarter past", rules.CalendarHour, "Asia/Kathmandu", "2027-06-10T12:15:00Z", time.Hour),
	Entry("January", rules.CalendarMonth, "UTC", "2027-01-01T00:00:00Z", 31*24*time.Hour),
	Entry("a leap February", rules.CalendarMonth, "Asia/Seoul", "2028-02-01T00:00:00+09:00", 29*24*time.Hour),
	Entry("a month with a short day", rules.CalendarMonth, "America/Los_Angeles", "2027-03-01T00:00:00-08:00", (31*24-1)*time.Hour),
)

var _ = DescribeTable("editing a quota forgets nothing",
	func(edited ...rules.QuotaLimit) {
		s := simulate(limits(daily(10)))
		s.spend(6)
		s.take(1)
		s.pass(time.Second)
		s.edit(limits(edited...))
		Expect(usageOf(s)).To(HaveEach(HaveField("Used", int64(7))))
		Expect(s.ask(quota.Call{Cost: 4}).Outcome).NotTo(Equal(quota.Granted))
	},
	Entry("fewer units", daily(5)),
	Entry("another limit", rolling(8, rules.Hour), daily(1000)),
	Entry("another name", rules.QuotaLimit{Name: "renamed", Units: 10, Calendar: rules.CalendarDay, TimeZone: "UTC"}),
	Entry("another zone", rules.QuotaLimit{Name: "daily", Units: 10, Calendar: rules.CalendarDay, TimeZone: "Asia/Seoul"}),
	Entry("another calendar", rules.QuotaLimit{Name: "daily", Units: 10, Calendar: rules.CalendarMonth, TimeZone: "UTC"}),
	Entry("a period for a calendar", rules.QuotaLimit{Name: "daily", Units: 10, Period: rules.Day}),
)

var _ = DescribeTable("random traffic, against an exact list of calls", func(seed int) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	all := []rules.QuotaLimit{
		rolling(40, 20*rules.Second), rolling(500, 10*rules.Minute),
		{Name: "hourly", Units: 2000, Calendar: rules.CalendarHour, TimeZone: "UTC"},
	}
	s := simulate(limits(all...))
	s.pass(50 * time.Minute)
	type call struct {
		ticket string
		cost   int64
		end    time.Time // when it was settled, or when its hold runs out
	}
	var calls []*call
	// fits stretches each period by a share of itself.
	fits := func(cost int64, slack float64) bool {
		for _, limit := range all {
			from, used := s.now.Truncate(time.Hour), cost
			if limit.Period != 0 {
				from = s.now.Add(1 - time.Duration(float64(limit.Period)*(1+slack)))
			}
			for _, c := range calls {
				if !c.end.Before(from) {
					used += c.cost
				}
			}
			if used > limit.Units {
				return false
			}
		}
		return true
	}
	refusals := 0
	for range 2500 {
		s.pass(time.Duration(random.ExpFloat64() * float64([]time.Duration{time.Millisecond, 3 * time.Second}[random.IntN(2)])))
		cost := 1 + random.Int64N(4)
		if decision := s.ask(quota.Call{Cost: cost}); decision.Outcome == quota.Granted {
			Expect(fits(cost, 0)).To(BeTrue(), "overspent at %s", s.now)
			calls = append(calls, &call{decision.Ticket, cost, s.now.Add(quota.DefaultHold)})
		} else {
			Expect(fits(cost, 0.01)).To(BeFalse(), "refused with room at %s", s.now)
			refusals++
		}
		if c := calls[max(len(calls)-1-random.IntN(3), 0)]; c.end.After(s.now) {
			fate := []quota.Fate{quota.Sent, quota.Sent, quota.Sent, quota.Unsent}[random.IntN(4)]
			Expect(s.tell(quota.Report{Ticket: c.ticket, Fate: fate}).Held).To(BeTrue())
			if c.end = s.now; fate == quota.Unsent {
				c.cost = 0
			}
		}
	}
	Expect(refusals).To(BeNumerically(">", 100))
}, Entry("seed 1", 1), Entry("seed 2", 2))

var _ = It("keeps a key's state small however many calls it has seen", func() {
	s := simulate(limits(rolling(10, rules.Second), rolling(1_000_000, 30*rules.Day)))
	for range 3000 {
		s.spend(1)
		s.pass(time.Second)
	}
	Expect(usageOf(s)[1].Used).To(BeEquivalentTo(3000))
	state := server.Do("ZRANGE", "weir:quota:v1:{"+s.namespace+"/api}:keys", "0", "0")
	Expect(strconv.Atoi(server.Do("MEMORY", "USAGE", state))).To(BeNumerically("<", 4000))
})
