package quota_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/rules"
)

// noon is when a simulation starts, in seconds since the epoch.
const noon = 1812628800

func watched(headers rules.ProviderHeaders) *simulated {
	return simulate(rules.Quota{Limits: []rules.QuotaLimit{daily(1000)}, ProviderHeaders: &headers})
}

func preset(name rules.HeaderPreset) rules.ProviderHeaders {
	return rules.ProviderHeaders{Preset: name}
}

func custom(format rules.ResetFormat) rules.ProviderHeaders {
	return rules.ProviderHeaders{Remaining: "left", Reset: "until", ResetFormat: format}
}

// count settles a call with the headers of custom(rules.EpochMilliseconds).
func (s *simulated) count(ticket string, remaining int, reset time.Duration) {
	GinkgoHelper()
	s.answer(ticket, 200, "left", fmt.Sprint(remaining), "until", fmt.Sprint(noon*1000+reset.Milliseconds()))
}

var _ = DescribeTable("reading a provider's count",
	func(config rules.ProviderHeaders, resetIn time.Duration, headers ...string) {
		s := watched(config)
		decision := s.next()
		for i := 0; i < len(headers); i += 2 {
			Expect(decision.ReportHeaders).To(ContainElement(MatchRegexp("(?i)^%s$", headers[i])))
		}
		Expect(s.answer(decision.Ticket, 200, headers...).Malformed).To(BeEmpty())
		Expect(usageOf(s)[0]).To(And(
			HaveField("Remaining", int64(7)), HaveField("Used", int64(993)),
			HaveField("ResetAt", BeTemporally("~", s.now.Add(resetIn), time.Millisecond))))
	},
	Entry("GitHub", preset(rules.PresetGitHub), 601*time.Second, "x-ratelimit-remaining", "7", "x-ratelimit-reset", fmt.Sprint(noon+600)),
	Entry("a provider whose clock is an hour fast", preset(rules.PresetGitHub), 601*time.Second,
		"x-ratelimit-remaining", "7", "x-ratelimit-reset", fmt.Sprint(noon+4200), "date", "Thu, 10 Jun 2027 13:00:00 GMT"),
	Entry("X, whose daily count is tighter", preset(rules.PresetX), 7201*time.Second,
		"x-rate-limit-remaining", "50", "x-rate-limit-reset", fmt.Sprint(noon+600),
		"x-user-limit-24hour-remaining", "7", "x-user-limit-24hour-reset", fmt.Sprint(noon+7200)),
	Entry("Discord", preset(rules.PresetDiscord), 2500*time.Millisecond, "X-RateLimit-Remaining", "7", "X-RateLimit-Reset-After", "2.5"),
	Entry("Shopify", preset(rules.PresetShopify), 16500*time.Millisecond, "X-Shopify-Shop-Api-Call-Limit", "33/40"),
	Entry("OpenAI", preset(rules.PresetOpenAI), 6*time.Minute, "x-ratelimit-remaining-requests", "7", "x-ratelimit-reset-requests", "6m0s"),
	Entry("Anthropic", preset(rules.PresetAnthropic), 31*time.Second,
		"anthropic-ratelimit-requests-remaining", "7", "anthropic-ratelimit-requests-reset", "2027-06-10T12:00:30Z"),
	Entry("IETF draft 12", preset(rules.PresetIETF), 601*time.Second, "RateLimit", `"day";a=7;w=600;pk=:YQ==:`),
	Entry("IETF draft 10, the tightest policy", preset(rules.PresetIETF), 601*time.Second,
		"RateLimit", `"a, b";r=9;t=5`, "RateLimit", `"c"; r=7; t=600, d;r=8;t=1`),
	Entry("IETF, the policy named like the limit", preset(rules.PresetIETF), 601*time.Second, "RateLimit", `"burst";r=1;t=1, "daily";r=7;t=600`),
	Entry("IETF draft 7", preset(rules.PresetIETF), 601*time.Second, "RateLimit", "limit=100, remaining=7, reset=600"),
	Entry("IETF draft 6", preset(rules.PresetIETF), 601*time.Second, "RateLimit-Remaining", "7", "RateLimit-Reset", "600"),
	Entry("epoch milliseconds", custom(rules.EpochMilliseconds), 1500*time.Millisecond, "left", " 7.0 ", "until", fmt.Sprint(noon*1000+1500)),
	Entry("no reset: the limit's own", rules.ProviderHeaders{Remaining: "left"}, 12*time.Hour, "left", "7"),
)

var _ = DescribeTable("a malformed header is ignored and named",
	func(config rules.ProviderHeaders, name, value string) {
		s := watched(config)
		Expect(s.answer(s.take(1), 503, name, value).Malformed).To(ConsistOf(name))
		Expect(s.next()).To(And(HaveField("Outcome", quota.Granted), HaveField("Remaining", int64(998))))
	},
	Entry("words", custom(rules.DeltaSeconds), "left", "soon"),
	Entry("NaN", custom(rules.DeltaSeconds), "left", "NaN"),
	Entry("a negative count", custom(rules.DeltaSeconds), "left", "-5"),
	Entry("half of Shopify's", preset(rules.PresetShopify), "X-Shopify-Shop-Api-Call-Limit", "40"),
	Entry("an open quote", preset(rules.PresetIETF), "RateLimit", `"day;r=0`),
	Entry("a count that is no integer", preset(rules.PresetIETF), "RateLimit", `"day";r="0";t=5`),
	Entry("a pause of decades", preset(rules.PresetGitHub), "Retry-After", fmt.Sprint(noon)),
)

var _ = Describe("the provider's count", func() {
	var s *simulated
	BeforeEach(func() {
		s = watched(custom(rules.EpochMilliseconds))
		s.count(s.take(1), 10, time.Hour)
	})

	It("ends calls until its reset", func() {
		s.spend(10)
		Expect(s.next()).To(And(heldBack(quota.Exhausted, quota.ByProvider, time.Hour), HaveField("First", true), HaveField("Limit", "daily")))
		Expect(s.next().First).To(BeFalse())
		s.pass(time.Hour)
		s.spend(100)
	})

	It("keeps the limit's safety margin", func() {
		limit := daily(1000)
		limit.SafetyMargin = 8
		s.edit(rules.Quota{Limits: []rules.QuotaLimit{limit}, ProviderHeaders: new(custom(rules.EpochMilliseconds))})
		s.spend(2)
		Expect(s.next().Reason).To(Equal(quota.ByProvider))
	})

	It("never allows more than the manifest", func() {
		s.pass(time.Hour)
		s.count(s.take(1), 5000, 2*time.Hour)
		Expect(s.left()).To(BeEquivalentTo(998))
	})

	It("is not restored by a late response", func() {
		early, late := s.take(1), s.take(1)
		s.count(late, 2, time.Hour)
		Expect(s.left()).To(BeEquivalentTo(1))
		s.count(early, 9, time.Hour+time.Second)
		Expect(s.left()).To(BeEquivalentTo(2))
	})

	It("is not restored by a stale copy, a repeated report or -1", func() {
		ticket := s.take(1)
		s.count(ticket, 9, time.Hour)
		s.count(s.take(1), 50, time.Hour)
		s.count(ticket, 9, time.Hour)
		Expect(s.answer(s.take(1), 200, "left", "-1").Malformed).To(BeEmpty())
		Expect(s.left()).To(BeEquivalentTo(7))
	})

	It("is not spoilt by a late response from the window before", func() {
		s.pass(time.Hour - time.Second)
		s.count(s.take(1), 9, time.Hour)
		old := s.take(1)
		s.pass(2 * time.Second)
		s.count(s.take(1), 500, 2*time.Hour)
		s.count(old, 0, time.Hour)
		Expect(s.left()).To(BeEquivalentTo(500))
	})

	It("keeps the count when only the reset is in the wrong unit", func() {
		Expect(s.answer(s.take(1), 200, "left", "3", "until", fmt.Sprint(noon+3600)).Malformed).To(ConsistOf("until"))
		Expect(s.left()).To(BeEquivalentTo(3))
	})

	It("is fetched by one call alone once it is old", func() {
		s.pass(10 * time.Minute)
		probe := s.take(1)
		Expect(s.next()).To(HaveField("Reason", quota.ByInFlight))
		s.count(probe, 2, time.Hour)
		s.take(1)
		s.take(1)
		Expect(s.next().Outcome).NotTo(Equal(quota.Granted))
	})

	It("does not keep calls in single file when the provider stops sending it", func() {
		s.pass(10 * time.Minute)
		s.spend(1)
		s.take(1)
		s.take(1)
	})

	It("rises with a provider that refills, but only by a newer call", func() {
		s = watched(preset(rules.PresetOpenAI))
		tell := func(ticket, remaining string) {
			s.answer(ticket, 200, "x-ratelimit-remaining-requests", remaining, "x-ratelimit-reset-requests", "1m")
		}
		tell(s.take(1), "20")
		early, late := s.take(1), s.take(1)
		tell(late, "5")
		tell(early, "19")
		Expect(s.left()).To(BeEquivalentTo(5))
		tell(s.take(1), "12")
		Expect(s.left()).To(BeEquivalentTo(12))
	})

	It("is spent to the last unit and no further, in whatever order calls arrive and return", func() {
		random := rand.New(rand.NewPCG(3, 0))
		for range 30 {
			s = watched(custom(rules.EpochMilliseconds))
			remaining := 1 + random.IntN(40)
			type call struct {
				ticket string
				saw    int
			}
			var flying []*call
			for done := false; !done; {
				if i := random.IntN(len(flying) + 1); i == len(flying) {
					decision := s.next()
					if done = decision.Outcome == quota.Exhausted; decision.Outcome == quota.Granted {
						flying = append(flying, &call{decision.Ticket, -1})
					}
				} else if c := flying[i]; c.saw < 0 {
					Expect(remaining).To(BeNumerically(">", 0))
					remaining--
					c.saw = remaining
				} else {
					s.count(c.ticket, c.saw, time.Hour)
					flying = append(flying[:i], flying[i+1:]...)
				}
			}
			Expect(remaining).To(BeZero())
		}
	})
})

var _ = DescribeTable("Retry-After, even without providerHeaders",
	func(status int, value string, refused bool, next OmegaMatcher) {
		s := simulate(limits(daily(10)))
		Expect(s.answer(s.take(1), status, "Retry-After", value).Refused).To(Equal(refused))
		Expect(s.next()).To(next)
	},
	Entry("seconds", http.StatusTooManyRequests, "2.5", true, heldBack(quota.Wait, quota.ByRetryAfter, 2500*time.Millisecond)),
	Entry("a date", http.StatusForbidden, "Thu, 10 Jun 2027 13:00:00 GMT", true, heldBack(quota.Exhausted, quota.ByRetryAfter, time.Hour)),
	Entry("an outage", http.StatusServiceUnavailable, "30", false, heldBack(quota.Wait, quota.ByRetryAfter, 30*time.Second)),
	Entry("a bare 429", http.StatusTooManyRequests, "", true, heldBack(quota.Wait, quota.ByRetryAfter, time.Second)),
	Entry("advice on polling", http.StatusAccepted, "30", false, HaveField("Outcome", quota.Granted)),
)

var _ = Describe("a 429 that names no pause", func() {
	var s *simulated
	BeforeEach(func() { s = simulate(limits(daily(100))) })
	refuse := func() quota.Decision {
		s.answer(s.take(1), http.StatusTooManyRequests)
		decision := s.next()
		s.pass(decision.RetryAfter)
		return decision
	}

	It("doubles the pause until the quota counts as exhausted, and begins anew much later", func() {
		for doublings := range 9 {
			Expect(refuse()).To(heldBack(quota.Wait, quota.ByRetryAfter, time.Second<<doublings))
		}
		Expect(refuse().Outcome).To(Equal(quota.Exhausted))
		s.pass(time.Hour)
		Expect(refuse().RetryAfter).To(Equal(time.Second))
	})

	It("counts calls made side by side as one, and begins anew after any other answer", func() {
		for _, ticket := range []string{s.take(1), s.take(1), s.take(1)} {
			s.answer(ticket, http.StatusTooManyRequests)
		}
		s.pass(time.Second)
		Expect(refuse().RetryAfter).To(Equal(2 * time.Second))
		s.spend(1)
		Expect(refuse().RetryAfter).To(Equal(time.Second))
	})
})
