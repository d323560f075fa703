package envoymodel

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync/atomic"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	localv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/local_ratelimit/v3"
	limitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/connection_limit/v3"
	ratev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/local_ratelimit/v3"
)

func (p *Proxy) localFilter(config *localv3.LocalRateLimit) (func(*stream) *Response, error) {
	common, err := newLimiter(config)
	if err != nil {
		return nil, err
	}
	generate, err := p.generator(config.GetRateLimits())
	count := func(name string) { p.stats[config.GetStatPrefix()+".http_local_rate_limit."+name]++ }
	return func(s *stream) *Response {
		if !isOn(config.GetFilterEnabled(), false) {
			return nil
		}
		descriptors := generate(s)
		p.mu.Lock()
		defer p.mu.Unlock()
		count("enabled")
		buckets := common
		if config.GetLocalRateLimitPerDownstreamConnection() {
			if s.limiters[config] == nil {
				s.limiters[config], _ = newLimiter(config) // it worked above
			}
			buckets = s.limiters[config]
		}
		allowed, deciding := buckets.allow(descriptors, p.options.Now())
		if deciding != nil && config.GetEnableXRatelimitHeaders() == commonv3.XRateLimitHeadersRFCVersion_DRAFT_VERSION_03 {
			s.added.Add("X-Ratelimit-Limit", strconv.Itoa(int(deciding.capacity)))
			s.added.Add("X-Ratelimit-Remaining", strconv.Itoa(int(deciding.tokens)))
		}
		if allowed {
			count("ok")
			return nil
		}
		count("rate_limited")
		if !isOn(config.GetFilterEnforced(), false) {
			for _, option := range config.GetRequestHeadersToAddWhenNotEnforced() {
				s.headers[option.GetHeader().GetKey()] = []string{option.GetHeader().GetValue()}
			}
			return nil
		}
		count("enforced")
		for _, option := range config.GetResponseHeadersToAdd() {
			s.added.Set(option.GetHeader().GetKey(), option.GetHeader().GetValue())
		}
		status := cmp.Or(int(config.GetStatus().GetCode()), http.StatusTooManyRequests)
		return s.refuse(status, "local_rate_limited", config.GetRateLimitedAsResourceExhausted())
	}, err
}

func isEnabled(flag *corev3.RuntimeFeatureFlag) bool {
	return flag == nil || flag.GetDefaultValue().GetValue()
}

// connectionLimit takes one off its count for each connection that closes, even
// one that an earlier filter refused, so the count can wrap below zero.
func (p *Proxy) connectionLimit(config *limitv3.ConnectionLimit) (admit func(*Connection) bool, closed func()) {
	var open atomic.Uint64
	admit = func(*Connection) bool { return open.Add(1)-1 < config.GetMaxConnections().GetValue() }
	return admit, func() { open.Add(math.MaxUint64) }
}

func (p *Proxy) connectionRate(config *ratev3.LocalRateLimit) (func(*Connection) bool, error) {
	b, err := newBucket(config.GetTokenBucket())
	if err != nil {
		return nil, err
	}
	if config.GetShareKey() != "" {
		key := fmt.Sprint(config.GetShareKey(), *b)
		b = cmp.Or(p.shared[key], b)
		p.shared[key] = b
	}
	return func(*Connection) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return !isEnabled(config.GetRuntimeEnabled()) || b.take(1, p.options.Now())
	}, nil
}
