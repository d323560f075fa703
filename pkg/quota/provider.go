package quota

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weir-dev/weir/pkg/rules"
)

const (
	retryAfterHeader = "Retry-After"
	dateHeader       = "Date"
	shopifyHeader    = "X-Shopify-Shop-Api-Call-Limit"
	// longestReset keeps a mistaken header, such as milliseconds read as seconds,
	// from stopping all calls for years.
	longestReset = 35 * 24 * time.Hour
)

// headerPair is one count in a response: what is left, and until when.
type headerPair struct {
	remaining, reset string
	format           rules.ResetFormat
}

// provider knows how one provider reports its count.
type provider struct {
	limit   string
	preset  rules.HeaderPreset
	pairs   []headerPair
	refills bool
	// headers are all that observe reads.
	headers []string
}

var presets = map[rules.HeaderPreset]provider{
	rules.PresetGitHub: {pairs: []headerPair{{"X-RateLimit-Remaining", "X-RateLimit-Reset", rules.EpochSeconds}}},
	rules.PresetX: {pairs: []headerPair{
		{"X-Rate-Limit-Remaining", "X-Rate-Limit-Reset", rules.EpochSeconds},
		{"X-User-Limit-24Hour-Remaining", "X-User-Limit-24Hour-Reset", rules.EpochSeconds},
	}},
	rules.PresetDiscord: {pairs: []headerPair{{"X-RateLimit-Remaining", "X-RateLimit-Reset-After", rules.DeltaSeconds}}},
	rules.PresetShopify: {refills: true, headers: []string{shopifyHeader}},
	rules.PresetOpenAI: {refills: true, pairs: []headerPair{
		{"X-RateLimit-Remaining-Requests", "X-RateLimit-Reset-Requests", rules.GoDuration},
	}},
	rules.PresetAnthropic: {refills: true, pairs: []headerPair{
		{"Anthropic-RateLimit-Requests-Remaining", "Anthropic-RateLimit-Requests-Reset", rules.RFC3339},
	}},
	rules.PresetIETF: {headers: []string{ietfHeader}, pairs: []headerPair{
		{"RateLimit-Remaining", "RateLimit-Reset", rules.DeltaSeconds},
	}},
}

func newProvider(config *rules.ProviderHeaders) provider {
	var p provider
	if config != nil {
		if p = presets[config.Preset]; config.Preset == "" {
			p = provider{refills: config.Refills, pairs: []headerPair{{config.Remaining, config.Reset, config.ResetFormat}}}
		}
		p.limit, p.preset = config.Limit, config.Preset
	}
	p.headers = append([]string{retryAfterHeader, dateHeader}, p.headers...)
	for _, pair := range p.pairs {
		if p.headers = append(p.headers, pair.remaining); pair.reset != "" {
			p.headers = append(p.headers, pair.reset)
		}
	}
	return p
}

// count is what a provider says is left, and for how long.
type count struct {
	remaining int64
	resetIn   time.Duration
	hasReset  bool
}

// observation is what one response tells.
type observation struct {
	count
	pause time.Duration
	// bare marks a 429 that does not say for how long.
	bare      bool
	malformed []string
}

// keepTightest takes a count unless a lower one is known.
func (o *observation) keepTightest(c count) {
	if c.remaining < 0 { // some providers write -1 for "not known"
		return
	}
	if o.remaining == unknown || c.remaining < o.remaining || c.remaining == o.remaining && c.resetIn > o.resetIn {
		o.count = c
	}
}

// read passes a header that is present to parse, and notes it if that fails.
func (o *observation) read(header http.Header, name string, parse func(text string) bool) {
	if text := strings.TrimSpace(header.Get(name)); text != "" && !parse(text) {
		o.malformed = append(o.malformed, name)
	}
}

func (p *provider) observe(response Response, now time.Time) observation {
	o := observation{count: count{remaining: unknown}}
	header := response.Header
	// Instants are on the provider's clock, which Date shows.
	o.read(header, dateHeader, func(text string) bool {
		date, err := http.ParseTime(text)
		if err == nil {
			now = date
		}
		return err == nil
	})
	for _, pair := range p.pairs {
		o.readPair(header, pair, now)
	}
	switch p.preset {
	case rules.PresetShopify:
		o.read(header, shopifyHeader, o.parseShopify)
	case rules.PresetIETF:
		o.read(header, ietfHeader, func(string) bool { return o.parseIETF(header.Values(ietfHeader), p.limit) })
	default:
	}
	// On a success or a redirect, Retry-After is about polling that one resource.
	if response.Status == 0 || response.Status >= http.StatusBadRequest {
		o.read(header, retryAfterHeader, func(text string) (ok bool) {
			o.pause, ok = parseRetryAfter(text, now)
			return ok
		})
	}
	switch {
	case o.pause > 0 && o.remaining == 0:
		o.resetIn, o.hasReset = o.pause, true
	case o.pause == 0 && o.remaining != 0 && response.Status == http.StatusTooManyRequests:
		o.bare = true
	}
	return o
}

func (o *observation) readPair(header http.Header, pair headerPair, now time.Time) {
	c := count{remaining: unknown}
	o.read(header, pair.remaining, func(text string) bool {
		number, ok := parseDecimal(text)
		if ok {
			c.remaining = int64(min(number, rules.MaxUnits))
		}
		return ok || text == "-1"
	})
	if c.remaining == unknown {
		return
	}
	o.read(header, pair.reset, func(text string) bool {
		c.resetIn, c.hasReset = parseReset(text, pair.format, now)
		return c.hasReset
	})
	o.keepTightest(c)
}

// parseShopify reads "used/size". Shopify sends no reset; its slowest bucket
// leaks two calls a second, and empties in twenty seconds.
func (o *observation) parseShopify(text string) bool {
	before, after, _ := strings.Cut(text, "/")
	used, usedOK := parseDecimal(before)
	size, sizeOK := parseDecimal(after)
	if usedOK && sizeOK {
		left := int64(min(max(size-used, 0), rules.MaxUnits))
		o.keepTightest(count{left, time.Duration(min(max(used, 1)/2, 20) * float64(time.Second)), true})
	}
	return usedOK && sizeOK
}

// decimalSyntax leaves out the signs, exponents and NaN that ParseFloat takes.
var decimalSyntax = regexp.MustCompile(`^[0-9]{1,20}(\.[0-9]{1,20})?$`)

func parseDecimal(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && decimalSyntax.MatchString(text)
}

// plausible turns seconds from now into a duration. One far off, either way, is
// a header in another format.
func plausible(seconds float64) (time.Duration, bool) {
	if limit := longestReset.Seconds(); seconds > limit || seconds < -limit {
		return 0, false
	}
	return time.Duration(seconds * float64(time.Second)), true
}

// parseReset returns the time until a reset. A provider that writes whole
// seconds may have rounded down, so one is added.
func parseReset(text string, format rules.ResetFormat, now time.Time) (time.Duration, bool) {
	seconds, ok := parseDecimal(text)
	epoch := float64(now.UnixMilli()) / 1000
	wholeSeconds := !strings.Contains(text, ".")
	switch format {
	case rules.EpochSeconds:
		seconds -= epoch
	case rules.EpochMilliseconds:
		seconds, wholeSeconds = seconds/1000-epoch, false
	case rules.GoDuration:
		duration, err := time.ParseDuration(text)
		seconds, ok, wholeSeconds = duration.Seconds(), err == nil && duration >= 0, false
	case rules.RFC3339:
		at, err := time.Parse(time.RFC3339, text)
		seconds, ok = at.Sub(now).Seconds(), err == nil
	case rules.DeltaSeconds:
	}
	if !ok {
		return 0, false
	}
	if wholeSeconds {
		seconds++
	}
	return plausible(seconds)
}

func parseRetryAfter(text string, now time.Time) (time.Duration, bool) {
	seconds, ok := parseDecimal(text)
	if at, err := http.ParseTime(text); err == nil {
		seconds, ok = max(at.Sub(now).Seconds(), 0), true
	}
	if !ok {
		return 0, false
	}
	return plausible(seconds)
}
