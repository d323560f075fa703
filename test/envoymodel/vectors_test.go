package envoymodel

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	localv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/local_ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"
)

func TestModel(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Envoy model")
}

const (
	localType  = `"@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit, stat_prefix: test, `
	globalType = `"@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit, domain: test, ` +
		`rate_limit_service: {grpc_service: {envoy_grpc: {cluster_name: rls}}}, `
	enabled  = `filter_enabled: {default_value: {numerator: 100}}, `
	enforced = enabled + `filter_enforced: {default_value: {numerator: 100}}, `
)

// bootstrapWith has one HTTP filter before the router.
func bootstrapWith(filter string, rlsPort uint16) string {
	return fmt.Sprintf(`
static_resources:
  listeners:
    - address: {socket_address: {address: 127.0.0.1, port_value: 80}}
      filter_chains:
        - filters:
            - name: manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: test
                route_config: {virtual_hosts: [{name: all, domains: ["*"], routes: [{match: {prefix: /}, route: {cluster: app}}]}]}
                http_filters:
                  - {name: limit, typed_config: {%s}}
                  - {name: router, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}}
  clusters:
    - name: rls
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      load_assignment:
        cluster_name: rls
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %d}}}}]}]
`, filter, rlsPort)
}

// unvalidated reads a message as Envoy's own tests do, which use buckets of no tokens.
func unvalidated[M proto.Message](text string, into M) M {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	Expect(protojson.Unmarshal(data, into)).To(Succeed())
	return into
}

func start(filter string, rlsPort uint16) *Proxy {
	GinkgoHelper()
	frozen := time.Now()
	proxy, err := New(unvalidated(bootstrapWith(filter, rlsPort), &bootstrapv3.Bootstrap{}),
		Options{Now: func() time.Time { return frozen }, Grace: time.Minute})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(proxy.Close)
	return proxy
}

func connect(p *Proxy) *Connection { return p.Connect(netip.MustParseAddr("192.0.2.1"), 80) }

func get(c *Connection, header http.Header) Response {
	return c.Do(Request{Method: "GET", Host: "shop.example", Target: "/", Header: header})
}

// tokens writes a bucket: capacity, tokens per fill, seconds per fill.
func tokens(capacity, fill int, seconds float64) string {
	return fmt.Sprintf("token_bucket: {max_tokens: %d, tokens_per_fill: %d, fill_interval: %gs}, ", capacity, fill, seconds)
}

func descriptors(entriesAndBuckets ...string) string {
	var list []string
	for i := 0; i < len(entriesAndBuckets); i += 2 {
		list = append(list, fmt.Sprintf("{entries: [%s], %s}", entriesAndBuckets[i], entriesAndBuckets[i+1]))
	}
	return "descriptors: [" + strings.Join(list, ", ") + "], "
}

const x, y, anyUser = "{key: x, value: v}", "{key: 'y', value: v}", "{key: user}"

// buckets drives a limiter on a clock of its own.
type buckets struct {
	*limiter
	now time.Time
}

func newBuckets(config string) *buckets {
	GinkgoHelper()
	l, err := newLimiter(unvalidated("{"+config+"}", &localv3.LocalRateLimit{}))
	Expect(err).NotTo(HaveOccurred())
	return &buckets{l, time.Now()}
}

func (b *buckets) after(d time.Duration) *buckets { b.now = b.now.Add(d); return b }

// send returns an A or a D for each of so many requests.
func (b *buckets) send(times int, request ...descriptor) (verdicts string) {
	for range times {
		allowed, _ := b.allow(request, b.now)
		verdicts += map[bool]string{true: "A", false: "D"}[allowed]
	}
	return verdicts
}

func with(keysAndValues ...string) (d descriptor) {
	for i := 0; i < len(keysAndValues); i += 2 {
		d.entries = append(d.entries, entry{keysAndValues[i], keysAndValues[i+1]})
	}
	d.cost = 1
	return d
}

// The sequences and their results are those of Envoy's own unit tests.
var _ = Describe("the model passes Envoy's behaviour vectors", func() {
	DescribeTable("1: refuses a configuration", func(config, cause string) {
		Expect(newLimiter(unvalidated("{"+config+"}", &localv3.LocalRateLimit{}))).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("with a short default interval", tokens(1, 1, 0.049), "50ms"),
		Entry("with a short descriptor interval", descriptors(x, tokens(1, 1, 0.01)), "50ms"),
		Entry("with a repeated descriptor", descriptors(x, tokens(1, 1, 1), x, tokens(2, 2, 1)), "duplicate"),
	)

	It("2: never fills above the capacity", func() {
		b := newBuckets(tokens(1, 1, 0.2))
		Expect([]string{b.send(3), b.after(200 * time.Millisecond).send(2), b.after(400 * time.Millisecond).send(2)}).
			To(Equal([]string{"ADD", "AD", "AD"}))
	})

	It("3: starts full", func() {
		b := newBuckets(tokens(2, 1, 0.2))
		Expect(b.send(3) + b.after(200*time.Millisecond).send(2)).To(Equal("AAD" + "AD"))
	})

	It("4: refills continuously", func() {
		b := newBuckets(tokens(2, 2, 3))
		Expect(b.send(2) + b.after(1500*time.Millisecond).send(2) + b.after(3*time.Second).send(3)).To(Equal("AA" + "AD" + "AAD"))
	})

	It("5: leaves a faster bucket alone once a slower one has refused", func() {
		b := newBuckets(tokens(3, 3, 0.05) + descriptors(x, tokens(1, 1, 1), y, tokens(2, 2, 1)))
		Expect(b.send(2, with("y", "v"), with("x", "v")) + b.send(2, with("y", "v"))).To(Equal("AD" + "AD"))
	})

	It("6: does not refund a slower bucket", func() {
		b := newBuckets(tokens(8, 8, 1) + descriptors(x, tokens(5, 5, 2), y, tokens(4, 4, 1)))
		request := []descriptor{{with("x", "v").entries, 2}, {with("y", "v").entries, 3}}
		Expect(b.send(1, request...)).To(Equal("A"))
		for _, refusedBy := range []float64{4, 5} {
			allowed, by := b.allow(request, b.now)
			Expect(allowed).To(BeFalse())
			Expect(by.capacity).To(Equal(refusedBy))
		}
		Expect(b.after(time.Second).send(1, request...)).To(Equal("A"))
	})

	It("7: needs no default bucket", func() {
		b := newBuckets(descriptors(x, tokens(2, 2, 3)))
		allowed, by := b.allow([]descriptor{with("x", "v")}, b.now)
		Expect(allowed).To(BeTrue())
		Expect(by.tokens).To(Equal(1.0))
		allowed, by = b.allow([]descriptor{with("y", "v")}, b.now)
		Expect(allowed).To(BeTrue())
		Expect(by).To(BeNil())
	})

	It("8: keeps a bucket for each value of a wildcard", func() {
		b := newBuckets(tokens(20, 2, 0.05) + descriptors(anyUser, tokens(2, 2, 1)) + "max_dynamic_descriptors: 1")
		Expect(b.send(3, with("user", "a")) + b.send(3, with("user", "b")) + b.send(3, with("user", "c", "more", "v"))).
			To(Equal("AAD" + "AAD" + "AAA"))
	})

	It("9: matches the exact entries beside a wildcard", func() {
		b := newBuckets(tokens(20, 2, 0.05) + descriptors(anyUser+", {key: org, value: test}", tokens(2, 2, 1)))
		Expect(b.send(3, with("user", "a")) + b.send(3, with("user", "a", "org", "other")) + b.send(3, with("user", "a", "org", "test"))).
			To(Equal("AAA" + "AAA" + "AAD"))
	})

	It("10: keeps as many buckets as it was told to", func() {
		b := newBuckets(tokens(4, 2, 0.05) + descriptors(anyUser, tokens(2, 2, 1)) + "max_dynamic_descriptors: 2")
		var verdicts string
		for _, user := range "ababab" {
			verdicts += b.send(1, with("user", string(user)))
		}
		Expect(verdicts).To(Equal("AAAADD"))
	})

	It("11: charges the default bucket always, or only as a fallback", func() {
		config := tokens(0, 1, 60) + descriptors(x, tokens(1, 1, 60))
		Expect(newBuckets(config).send(1, with("x", "v"))).To(Equal("D"))
		b := newBuckets(config + "always_consume_default_token_bucket: false")
		Expect(b.send(1, with("x", "v")) + b.send(1, with("y", "v"))).To(Equal("AD"))
	})

	It("12: counts and tags when it is not enforced, and does nothing when it is off", func() {
		config := localType + tokens(0, 1, 1000) + `request_headers_to_add_when_not_enforced: [{header: {key: x-over, value: "yes"}}], `
		watching := start(config+enabled, 0)
		Expect(get(connect(watching), nil).Upstream).To(HaveKeyWithValue("x-over", []string{"yes"}))
		Expect(watching.stats).To(Equal(map[string]int{"test.http_local_rate_limit.enabled": 1, "test.http_local_rate_limit.rate_limited": 1}))
		off := start(config, 0)
		Expect(get(connect(off), nil).Status).To(Equal(http.StatusOK))
		Expect(off.stats).To(BeEmpty())
	})

	It("13: shares buckets between connections, unless told not to", func() {
		config := localType + enforced + tokens(1, 1, 1000) + "enable_x_ratelimit_headers: DRAFT_VERSION_03, "
		shared, apart := start(config, 0), start(config+"local_rate_limit_per_downstream_connection: true", 0)
		for _, status := range []int{http.StatusOK, http.StatusTooManyRequests} {
			response := get(connect(shared), nil)
			Expect(response.Status).To(Equal(status))
			Expect(response.Header).To(Equal(http.Header{"X-Ratelimit-Limit": {"1"}, "X-Ratelimit-Remaining": {"0"}}))
			c := connect(apart)
			Expect([]int{get(c, nil).Status, get(c, nil).Status}).To(Equal([]int{http.StatusOK, http.StatusTooManyRequests}))
		}
	})

	It("14: drops an entry or the whole descriptor for a missing header", func() {
		config := unvalidated(`rate_limits: [{actions: [{request_headers: {header_name: a, descriptor_key: a}},
    {request_headers: {header_name: b, descriptor_key: b, skip_if_absent: true}}]}]`, &localv3.LocalRateLimit{})
		generate, err := new(Proxy).generator(config.GetRateLimits())
		Expect(err).NotTo(HaveOccurred())
		Expect(generate(&stream{headers: map[string][]string{"a": {"1"}}})).To(Equal([]descriptor{with("a", "1")}))
		Expect(generate(&stream{headers: map[string][]string{"b": {"1"}}})).To(BeEmpty())
	})

	It("15: follows the service's answer, and its own failure mode without one", func() {
		port := netip.MustParseAddrPort(Stub(func(_ context.Context, request *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
			if request.GetDescriptors()[0].GetEntries()[0].GetValue() == "fail" {
				return nil, errors.New("failed")
			}
			return &rlsv3.RateLimitResponse{OverallCode: rlsv3.RateLimitResponse_OVER_LIMIT, RawBody: []byte("slow down"),
				ResponseHeadersToAdd: []*corev3.HeaderValue{{Key: "retry-after", Value: "33"}}}, nil
		}).Start()).Port()
		config := globalType + "rate_limits: [{actions: [{request_headers: {header_name: do, descriptor_key: do}}]}], "
		open, closed := connect(start(config, port)), connect(start(config+"failure_mode_deny: true", port))
		Expect(get(open, http.Header{"Do": {"fail"}}).Status).To(Equal(http.StatusOK))
		Expect(get(closed, http.Header{"Do": {"fail"}}).Status).To(Equal(http.StatusInternalServerError))
		Expect(get(open, http.Header{"Do": {"refuse"}})).To(Equal(Response{Status: http.StatusTooManyRequests, Body: "slow down",
			Header: http.Header{"Retry-After": {"33"}, "X-Envoy-Ratelimited": {"true"}}}))
	})
})

var _ = DescribeTable("the model refuses what Envoy would, and what it does not know", func(filter, cause string) {
	var bootstrap bootstrapv3.Bootstrap
	err := Parse([]byte(bootstrapWith(filter, 1)), &bootstrap)
	if err == nil {
		_, err = New(&bootstrap, Options{})
	}
	Expect(err).To(MatchError(ContainSubstring(cause)))
},
	Entry("an unknown field", localType+"burst: 1", "unknown field"),
	Entry("a broken constraint inside an Any", localType+tokens(1, 0, 1), "TokensPerFill"),
	Entry("a field newer than 1.36", localType+"enable_retry_after_header: true", "does not know"),
	Entry("a stage on embedded rate limits", localType+"rate_limits: [{stage: 1, actions: [{remote_address: {}}]}]", "does not know"),
	Entry("a long regex", localType+`rate_limits: [{actions: [{header_value_match: {descriptor_value: v,
                      headers: [{name: a, string_match: {safe_regex: {regex: "a{101}"}}}]}}]}]`, "program size"),
	Entry("a missing cluster", strings.Replace(globalType, "cluster_name: rls", "cluster_name: other", 1), "no cluster"),
)
