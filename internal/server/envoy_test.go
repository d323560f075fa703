package server_test

import (
	"bytes"
	"strings"
	"time"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig/serve"
)

func haveCode(code codes.Code) OmegaMatcher { return WithTransform(status.Code, Equal(code)) }

var _ = Describe("Envoy's rate limit service", func() {
	var s *serve.Server
	start := func(policies ...rules.Policy) envoy {
		s = serve.Start(serve.Options{Token: token}, gatewaySet(policies...), appSet())
		return envoyOf(s)
	}

	It("gives the limit, what is left and the reset time, and Retry-After on a refusal", func() {
		e := start(perAccount("api", 2, func(p *rules.Policy) { p.Limits[0].Name, p.Limits[0].Period = "free", 10*rules.Hour }))
		first := e.ask(call(account, "a"))
		Expect(first.GetOverallCode()).To(Equal(ok))
		Expect(first.GetResponseHeadersToAdd()).To(BeEmpty())
		Expect(first.GetStatuses()).To(HaveLen(1))
		verdict := first.GetStatuses()[0]
		Expect(verdict.GetCode()).To(Equal(ok))
		Expect(verdict.GetLimitRemaining()).To(BeEquivalentTo(1))
		Expect(verdict.GetDurationUntilReset().AsDuration()).To(BeNumerically("~", 5*time.Hour, time.Second))
		Expect(proto.Equal(verdict.GetCurrentLimit(), &rlsv3.RateLimitResponse_RateLimit{
			Name: "free", RequestsPerUnit: 2, Unit: rlsv3.RateLimitResponse_RateLimit_HOUR, UnitMultiplier: wrapperspb.UInt32(10),
		})).To(BeTrue(), "%v", verdict)

		e.ask(call(account, "a"))
		refusal := e.ask(call(account, "a"))
		Expect(refusal.GetOverallCode()).To(Equal(overLimit))
		Expect(refusal.GetStatuses()[0].GetCode()).To(Equal(overLimit))
		headers := map[string]string{}
		for _, header := range refusal.GetResponseHeadersToAdd() {
			headers[header.GetKey()] = header.GetValue()
		}
		Expect(headers).To(SatisfyAll(
			HaveKeyWithValue("Retry-After", MatchRegexp(`^(18000|179\d\d)$`)), HaveKeyWithValue("X-RateLimit-Reset", MatchRegexp(`^(36000|359\d\d)$`)),
			HaveKeyWithValue("X-RateLimit-Limit", "2"), HaveKeyWithValue("X-RateLimit-Remaining", "0")))
	})

	It("charges hits_addend, which a descriptor's own overrides", func() {
		e := start(perAccount("api", 100))
		left := func(request *rlsv3.RateLimitRequest) uint32 {
			return e.ask(request).GetStatuses()[0].GetLimitRemaining()
		}
		request := call(account, "a")
		Expect(left(request)).To(BeEquivalentTo(99))
		request.HitsAddend = 9
		Expect(left(request)).To(BeEquivalentTo(90))
		request.Descriptors[0].HitsAddend = wrapperspb.UInt64(40)
		Expect(left(request)).To(BeEquivalentTo(50))
		request.Descriptors[0].HitsAddend = wrapperspb.UInt64(1<<64 - 1)
		Expect(e.ask(request).GetOverallCode()).To(Equal(overLimit))
	})

	It("takes several descriptors as one request, and gives each a status", func() {
		e := start(perAccount("api", 5, onPath("/api")))
		request := call("path", "/api/x")
		request.Descriptors = append(request.Descriptors, descriptor(account, "a"))
		Expect(e.ask(request).GetStatuses()).To(SatisfyAll(HaveLen(2), HaveEach(HaveField("LimitRemaining", BeEquivalentTo(4)))))
		Expect(e.passes(9, "path", "/api", account, "a")).To(Equal(4))
	})

	It("skips, and counts, a limit whose key this Envoy does not collect yet", func() {
		e := start(perAccount("api", 2))
		Expect(e.passes(5, "collects", "path", "path", "/")).To(Equal(5))
		Expect(e.passes(5, "collects", "-")).To(Equal(5))
		Expect(s.Metrics()).To(ContainSubstring(`weir_incomplete_calls_total{target="shop/weir-envoy-gateway"} 10`))

		By("sharing one counter once the key is collected and merely absent")
		Expect(e.passes(5, "collects", "path,"+account, "path", "/")).To(Equal(2))
	})

	It("keeps connections and requests apart", func() {
		e := start(perAccount("requests", 3), perAccount("connections", 2, func(p *rules.Policy) {
			p.Layer, p.Limits[0].Connections, p.Limits[0].Key = rules.L4, true, []rules.Attribute{rules.ClientIP}
		}))
		Expect(e.passes(5, "layer", "L4", "collects", "clientIP", "remote_address", "192.0.2.1")).To(Equal(2))
		Expect(e.passes(5, "layer", "L4", "collects", "clientIP", "remote_address", "192.0.2.2")).To(Equal(2))
		Expect(e.passes(5, "layer", "L7", "remote_address", "192.0.2.1", account, "a")).To(Equal(3))
	})

	It("marks a request that may pass, when asked to", func() {
		e := start(perAccount("api", 2))
		Expect(e.ask(call(account, "a")).GetDynamicMetadata()).To(BeNil())
		Expect(e.ask(call(account, "a", "confirm", "1")).GetDynamicMetadata().AsMap()).To(Equal(map[string]any{gateway: "decided"}))
		Expect(e.ask(call(account, "a", "confirm", "1")).GetDynamicMetadata()).To(BeNil())
	})

	It("lets no header evade a limit by its size or by bytes that are not UTF-8", func() {
		e := start(perAccount("api", 1))
		Expect(e.passes(3, account, strings.Repeat("a", 200<<10))).To(Equal(1))

		conn := s.Dial()
		verdict := func(value string) rlsv3.RateLimitResponse_Code {
			data, err := proto.Marshal(call(account, "??"))
			Expect(err).NotTo(HaveOccurred())
			request, response := &emptypb.Empty{}, &rlsv3.RateLimitResponse{}
			request.ProtoReflect().SetUnknown(bytes.Replace(data, []byte("??"), []byte(value), 1))
			Expect(conn.Invoke(withToken(token), rlsv3.RateLimitService_ShouldRateLimit_FullMethodName, request, response)).To(Succeed())
			return response.GetOverallCode()
		}
		Expect([]rlsv3.RateLimitResponse_Code{verdict("a\xff"), verdict("a\xff"), verdict("a\xfe")}).To(HaveExactElements(ok, overLimit, ok))
	})

	It("answers with an error, never OK, where it cannot decide", func() {
		e := start(perAccount("api", 1))
		fails := func(code codes.Code, change func(*rlsv3.RateLimitRequest)) {
			GinkgoHelper()
			request := call(account, "a")
			change(request)
			_, err := e.ShouldRateLimit(withToken(token), request)
			Expect(err).To(haveCode(code))
		}
		fails(codes.NotFound, func(r *rlsv3.RateLimitRequest) { r.Domain = "shop/weir-envoy-gone" })
		fails(codes.FailedPrecondition, func(r *rlsv3.RateLimitRequest) { r.Domain = app })
		fails(codes.InvalidArgument, func(r *rlsv3.RateLimitRequest) { r.Descriptors = nil })
		fails(codes.InvalidArgument, func(r *rlsv3.RateLimitRequest) { r.Descriptors[0] = descriptor("layer", "L3") })
		fails(codes.InvalidArgument, func(r *rlsv3.RateLimitRequest) { r.Descriptors[0].IsNegativeHits = true })
		fails(codes.InvalidArgument, func(r *rlsv3.RateLimitRequest) {
			r.Descriptors[0].Limit = &commonv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 99}
		})
		fails(codes.ResourceExhausted, func(r *rlsv3.RateLimitRequest) { r.Descriptors[0] = descriptor("path", strings.Repeat("a", 256<<10)) })

		Eventually(s.Metrics).Should(ContainSubstring(`weir_rejected_calls_total{reason="bad_request"} 6`))
		Expect(e.passes(2, account, "a")).To(Equal(1))
	})
})
