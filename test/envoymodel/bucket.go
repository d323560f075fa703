package envoymodel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	localv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/local_ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"k8s.io/utils/lru"
)

const (
	slowestRate = 1.0 / (365 * 24 * 60 * 60)
	// rounding keeps a token that is due at an exact instant from arriving a nanosecond late.
	rounding = 1e-9
)

type bucket struct {
	capacity, perSecond, tokens float64
	at                          time.Time
}

func newBucket(config *typev3.TokenBucket) (*bucket, error) {
	interval := config.GetFillInterval().AsDuration()
	if interval < 50*time.Millisecond {
		return nil, errors.New("fill timer must be >= 50ms")
	}
	rate := float64(cmp.Or(config.GetTokensPerFill().GetValue(), 1)) / interval.Seconds()
	return &bucket{capacity: float64(config.GetMaxTokens()), perSecond: max(rate, slowestRate), tokens: float64(config.GetMaxTokens())}, nil
}

func (b *bucket) take(cost uint64, now time.Time) bool {
	b.tokens, b.at = min(b.capacity, b.tokens+now.Sub(b.at).Seconds()*b.perSecond), now
	if b.tokens < float64(cost)*(1-rounding) {
		return false
	}
	b.tokens -= float64(cost)
	return true
}

// limiter is the buckets of one HTTP local_ratelimit filter.
type limiter struct {
	fallback     *bucket
	alwaysCharge bool
	exact        map[string]*bucket
	wildcards    []wildcard
}

type wildcard struct {
	entries []entry
	full    bucket
	buckets *lru.Cache
}

func identity(entries []entry) string { return fmt.Sprintf("%q", entries) }

func newLimiter(config *localv3.LocalRateLimit) (l *limiter, err error) {
	always := config.GetAlwaysConsumeDefaultTokenBucket()
	l = &limiter{exact: map[string]*bucket{}, alwaysCharge: always == nil || always.GetValue()}
	if config.GetTokenBucket() != nil {
		if l.fallback, err = newBucket(config.GetTokenBucket()); err != nil {
			return nil, err
		}
	}
	seen := map[string]bool{}
	for _, d := range config.GetDescriptors() {
		var entries []entry
		for _, e := range d.GetEntries() {
			entries = append(entries, entry{e.GetKey(), e.GetValue()})
		}
		if seen[identity(entries)] {
			return nil, fmt.Errorf("duplicate descriptor %s", identity(entries))
		}
		seen[identity(entries)] = true
		b, err := newBucket(d.GetTokenBucket())
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(entries, func(e entry) bool { return e.value == "" }) {
			l.wildcards = append(l.wildcards, wildcard{entries, *b, lru.New(int(cmp.Or(config.GetMaxDynamicDescriptors().GetValue(), 20)))})
		} else {
			l.exact[identity(entries)] = b
		}
	}
	return l, nil
}

func (l *limiter) find(entries []entry) *bucket {
	id := identity(entries)
	if b := l.exact[id]; b != nil {
		return b
	}
	for _, w := range l.wildcards {
		if slices.EqualFunc(w.entries, entries, func(want, got entry) bool { return want == got || want == entry{key: got.key} }) {
			b, known := w.buckets.Get(id)
			if !known {
				b = new(w.full)
				w.buckets.Add(id, b)
			}
			return b.(*bucket)
		}
	}
	return nil
}

// allow charges the slowest bucket first and stops at a refusal, refunding
// nothing. It returns the bucket that refused, or else the first one charged.
func (l *limiter) allow(descriptors []descriptor, now time.Time) (bool, *bucket) {
	type charge struct {
		*bucket
		cost uint64
	}
	var charges []charge
	for _, d := range descriptors {
		if b := l.find(d.entries); b != nil {
			charges = append(charges, charge{b, d.cost})
		}
	}
	slices.SortStableFunc(charges, func(a, b charge) int { return cmp.Compare(a.perSecond, b.perSecond) })
	if l.fallback != nil && (l.alwaysCharge || len(charges) == 0) {
		charges = append(charges, charge{l.fallback, 1})
	}
	for _, c := range charges {
		if !c.take(c.cost, now) {
			return false, c.bucket
		}
	}
	if len(charges) == 0 {
		return true, nil
	}
	return true, charges[0].bucket
}
