package limiter_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/limiter"
	lt "github.com/weir-dev/weir/pkg/limiter/internal/limitertest"
	"github.com/weir-dev/weir/pkg/rules"
)

// The conformance suite covers what the middleware reads from a request.
var _ = Describe("the middleware", func() {
	guarded := func(policy rules.Policy, options limiter.HTTPOptions, handler http.HandlerFunc) func(context.Context) *httptest.ResponseRecorder {
		guard := lt.New(lt.Set(policy), limiter.WithClock((&lt.Clock{}).Now)).Middleware(options)(handler)
		return func(ctx context.Context) *httptest.ResponseRecorder {
			response := httptest.NewRecorder()
			guard.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
			return response
		}
	}
	accept := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }

	It("charges the cost, and tells the client where it stands", func(ctx SpecContext) {
		get := guarded(lt.Policy(rules.TokenBucket, lt.PerUser(7, rules.Minute)),
			limiter.HTTPOptions{Cost: func(*http.Request) int64 { return 4 }}, accept)
		Expect(get(ctx)).To(And(HaveHTTPStatus(http.StatusAccepted),
			HaveHTTPHeaderWithValue("X-RateLimit-Limit", "7"), HaveHTTPHeaderWithValue("X-RateLimit-Remaining", "3"),
			HaveHTTPHeaderWithValue("X-RateLimit-Reset", "35"), HaveHTTPHeaderWithValue("Retry-After", "")))
		Expect(get(ctx)).To(And(HaveHTTPStatus(http.StatusTooManyRequests), HaveHTTPHeaderWithValue("Retry-After", "9")))
	})

	It("lets the application refuse, also a request whose delay would outlast it", func(ctx SpecContext) {
		get := guarded(lt.Policy(rules.LeakyBucket, hourly(rules.LeakyBucket, 2)), limiter.HTTPOptions{
			Refuse: func(w http.ResponseWriter, _ *http.Request, d limiter.Decision) {
				http.Error(w, d.Limit.Name, http.StatusServiceUnavailable)
			},
		}, accept)
		hurried, cancel := context.WithTimeout(ctx, 10*time.Minute)
		defer cancel()
		Expect(get(hurried)).To(HaveHTTPStatus(http.StatusAccepted))
		Expect(get(hurried)).To(And(
			HaveHTTPStatus(http.StatusServiceUnavailable), HaveHTTPBody("user\n"), HaveHTTPHeaderWithValue("Retry-After", "1800")))
	})

	It("names each limit that reads what no function supplies, also after a change of rules", func() {
		var log strings.Builder
		policy := lt.Policy(rules.TokenBucket, lt.PerUser(7, rules.Minute))
		limits := lt.New(lt.Set(policy), limiter.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		var options limiter.HTTPOptions
		options.Attributes.App = func(*http.Request, string) string { return "ada" }
		limits.Middleware(options)
		Expect(log.String()).To(BeEmpty())

		policy.When = []rules.Condition{{Attribute: "claim.tier", Operator: rules.Exists}}
		Expect(limits.Update(lt.Set(policy))).To(Succeed())
		limits.Middleware(limiter.HTTPOptions{})
		Expect(slices.Collect(strings.Lines(log.String()))).To(HaveExactElements(
			MatchRegexp(`ERROR .*set limiter.HTTPOptions.Attributes.Claim.* limit=user attribute=claim.tier`),
			MatchRegexp(`ERROR .*set limiter.HTTPOptions.Attributes.App.* limit=user attribute=app.user`)))
	})

	It("frees the place of a handler that panics", func(ctx SpecContext) {
		get := guarded(lt.Policy(rules.Concurrency, hourly(rules.Concurrency, 1)), limiter.HTTPOptions{},
			func(http.ResponseWriter, *http.Request) { panic("reached") })
		for range 2 {
			Expect(func() { get(ctx) }).To(PanicWith("reached"))
		}
	})
})
