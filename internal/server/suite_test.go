package server_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc/metadata"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig/serve"
)

func TestServer(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	RunSpecs(t, "weir serve")
}

const (
	token   = "t0ken-of-the-shop"
	account = "header.x-account"
	app     = "shop/weir-weir-app"
	gateway = "shop/weir-envoy-gateway"

	ok        = rlsv3.RateLimitResponse_OK
	overLimit = rlsv3.RateLimitResponse_OVER_LIMIT
)

// perAccount refills so slowly that no spec sees it happen.
func perAccount(name string, count int64, changes ...func(*rules.Policy)) rules.Policy {
	policy := rules.Policy{
		Source: rules.Source{Name: name}, Layer: rules.L7, Algorithm: rules.TokenBucket, Scope: rules.Global,
		Limits: []rules.Limit{{Count: count, Period: 30 * rules.Day, Key: []rules.Attribute{account}}},
	}
	for _, change := range changes {
		change(&policy)
	}
	return policy
}

func appSet(policies ...rules.Policy) *rules.Set {
	return &rules.Set{Version: rules.FormatVersion, Target: rules.Target{Namespace: "shop", DataPlane: rules.Weir, Name: "app"}, Policies: policies}
}

func gatewaySet(policies ...rules.Policy) *rules.Set {
	set := appSet(policies...)
	set.Target.DataPlane, set.Target.Name = rules.Envoy, "gateway"
	return set
}

func check(s *serve.Server, target, who string) serve.Answer {
	GinkgoHelper()
	answer, err := s.Check(target, map[string]string{account: who})
	Expect(err).NotTo(HaveOccurred())
	return answer
}

func post(s *serve.Server, body string, header ...string) serve.Answer {
	GinkgoHelper()
	headers := http.Header{}
	for i := 0; i < len(header); i += 2 {
		headers.Add(header[i], header[i+1])
	}
	answer, err := s.Post(headers, []byte(body))
	Expect(err).NotTo(HaveOccurred())
	return answer
}

// passes counts the checks that are allowed, and requires the rest to be refusals.
func passes(s *serve.Server, target, who string, tries int) (passed int) {
	GinkgoHelper()
	for range tries {
		answer := check(s, target, who)
		Expect(answer.Status).To(BeElementOf(http.StatusOK, http.StatusTooManyRequests), answer.Error)
		if answer.Allowed {
			passed++
		}
	}
	return passed
}

func descriptor(pairs ...string) *commonv3.RateLimitDescriptor {
	d := &commonv3.RateLimitDescriptor{}
	for i := 0; i < len(pairs); i += 2 {
		d.Entries = append(d.Entries, &commonv3.RateLimitDescriptor_Entry{Key: pairs[i], Value: pairs[i+1]})
	}
	return d
}

func call(pairs ...string) *rlsv3.RateLimitRequest {
	return &rlsv3.RateLimitRequest{Domain: gateway, Descriptors: []*commonv3.RateLimitDescriptor{descriptor(pairs...)}}
}

func withToken(token string) context.Context {
	return metadata.AppendToOutgoingContext(GinkgoT().Context(), "x-weir-token", token)
}

// envoy calls the rate limit service with the right token.
type envoy struct{ rlsv3.RateLimitServiceClient }

func envoyOf(s *serve.Server) envoy { return envoy{rlsv3.NewRateLimitServiceClient(s.Dial())} }

func (e envoy) ask(request *rlsv3.RateLimitRequest) *rlsv3.RateLimitResponse {
	GinkgoHelper()
	response, err := e.ShouldRateLimit(withToken(token), request)
	Expect(err).NotTo(HaveOccurred())
	return response
}

func (e envoy) passes(tries int, pairs ...string) (passed int) {
	GinkgoHelper()
	for range tries {
		if e.ask(call(pairs...)).GetOverallCode() == ok {
			passed++
		}
	}
	return passed
}

func statusOf(url string) (int, error) {
	response, err := http.Get(url)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
