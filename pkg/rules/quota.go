package rules

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	_ "time/tzdata" // a quota must mean the same in an image without zone files
)

// MaxUnits bounds a quota's limits and the cost of one call.
const MaxUnits = 1_000_000_000_000

// Calendar is a window that resets on the provider's wall clock.
type Calendar string

// The calendars.
const (
	CalendarHour  Calendar = "Hour"
	CalendarDay   Calendar = "Day"
	CalendarMonth Calendar = "Month"
)

// HeaderPreset names a provider's way of reporting what is left.
type HeaderPreset string

// The presets.
const (
	PresetGitHub    HeaderPreset = "GitHub"
	PresetX         HeaderPreset = "X"
	PresetDiscord   HeaderPreset = "Discord"
	PresetShopify   HeaderPreset = "Shopify"
	PresetOpenAI    HeaderPreset = "OpenAI"
	PresetAnthropic HeaderPreset = "Anthropic"
	PresetIETF      HeaderPreset = "IETF"
)

// ResetFormat says how a header writes the time of a reset.
type ResetFormat string

// The formats.
const (
	EpochSeconds      ResetFormat = "EpochSeconds"
	EpochMilliseconds ResetFormat = "EpochMilliseconds"
	DeltaSeconds      ResetFormat = "DeltaSeconds"
	GoDuration        ResetFormat = "Duration" // 6m0s
	RFC3339           ResetFormat = "RFC3339"
)

// Quota is a compiled OutboundQuota. Its namespace and name identify what has
// been spent; everything else may change over it.
type Quota struct {
	Source
	// Limits must all have room for a call.
	Limits []QuotaLimit `json:"limits"`
	// MinInterval is the least time between two calls with one key.
	MinInterval     Period           `json:"minInterval,omitempty"`
	ProviderHeaders *ProviderHeaders `json:"providerHeaders,omitempty"`
}

// QuotaLimit is one allowance: per Calendar in TimeZone, or in any span of Period.
type QuotaLimit struct {
	Name  string `json:"name"`
	Units int64  `json:"units"`
	// SafetyMargin is how many of the units are never spent.
	SafetyMargin int64    `json:"safetyMargin,omitempty"`
	Calendar     Calendar `json:"calendar,omitempty"`
	TimeZone     string   `json:"timeZone,omitempty"`
	Period       Period   `json:"period,omitempty"`
}

// ProviderHeaders says where a response carries the provider's own count: a
// Preset, or the header Remaining with an optional Reset.
type ProviderHeaders struct {
	// Limit names the limit that the count is of.
	Limit       string       `json:"limit"`
	Preset      HeaderPreset `json:"preset,omitempty"`
	Remaining   string       `json:"remaining,omitempty"`
	Reset       string       `json:"reset,omitempty"`
	ResetFormat ResetFormat  `json:"resetFormat,omitempty"`
	// Refills says that the count rises continuously, and Reset is when it is full.
	Refills bool `json:"refills,omitempty"`
}

// Normalized returns a copy with every default filled in, or the first fault.
func (q Quota) Normalized() (Quota, error) {
	switch {
	case q.Name == "":
		return Quota{}, errors.New("name: a quota needs one, since it identifies what was spent")
	case len(q.Limits) == 0:
		return Quota{}, errors.New("limits: a quota needs at least one")
	case q.MinInterval != 0:
		if err := q.MinInterval.Check("minInterval"); err != nil {
			return Quota{}, err
		}
	}
	var err error
	if q.Limits, err = normalizedList("limits", q.Limits); err != nil {
		return Quota{}, err
	}
	if q.ProviderHeaders != nil {
		headers := *q.ProviderHeaders
		if len(q.Limits) == 1 {
			headers.Limit = cmp.Or(headers.Limit, q.Limits[0].Name)
		}
		if err := headers.check(q.Limits); err != nil {
			return Quota{}, fmt.Errorf("providerHeaders.%w", err)
		}
		q.ProviderHeaders = &headers
	}
	return q, nil
}

func (l QuotaLimit) name() string { return l.Name }

// Normalized returns a copy with every default filled in, or the first fault.
func (l QuotaLimit) Normalized() (QuotaLimit, error) {
	l.Name = cmp.Or(l.Name, DefaultLimitName)
	return l, cmp.Or(
		between("units", l.Units, 1, MaxUnits),
		between("safetyMargin", l.SafetyMargin, 0, l.Units-1),
		l.checkWindow(),
	)
}

func (l QuotaLimit) checkWindow() error {
	switch {
	case (l.Calendar == "") == (l.Period == 0):
		return errors.New("window: give either calendar with timeZone, or period")
	case l.Calendar == "" && l.TimeZone != "":
		return errors.New("window.timeZone: only a calendar window has one")
	case l.Calendar == "":
		return l.Period.Check("window.period")
	}
	// LoadLocation takes "" for UTC and "Local" for whichever machine asks.
	if _, err := time.LoadLocation(l.TimeZone); err != nil || l.TimeZone == "" || l.TimeZone == "Local" {
		return fmt.Errorf("window.timeZone: %q is not an IANA zone such as America/Los_Angeles or UTC", l.TimeZone)
	}
	return oneOf("window.calendar", l.Calendar, CalendarHour, CalendarDay, CalendarMonth)
}

// Usable returns the units that may be spent in one window.
func (l QuotaLimit) Usable() int64 { return l.Units - l.SafetyMargin }

// Describe states a limit in words: "9900 of 10000 per Day in Asia/Seoul".
func (l QuotaLimit) Describe() string {
	units := fmt.Sprint(l.Units)
	if l.SafetyMargin > 0 {
		units = fmt.Sprintf("%d of %d", l.Usable(), l.Units)
	}
	if l.Calendar == "" {
		return fmt.Sprintf("%s in any %s", units, l.Period)
	}
	return fmt.Sprintf("%s per %s in %s", units, l.Calendar, l.TimeZone)
}

var providerHeaderSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

func (h ProviderHeaders) check(limits []QuotaLimit) error {
	switch {
	case !slices.ContainsFunc(limits, func(l QuotaLimit) bool { return l.Name == h.Limit }):
		return fmt.Errorf("limit: %q is not the name of one of the limits", h.Limit)
	case h.Preset != "" && h != ProviderHeaders{Limit: h.Limit, Preset: h.Preset}:
		return errors.New("preset: a preset names its own headers; leave out remaining, reset, resetFormat and refills")
	case h.Preset != "":
		return oneOf("preset", h.Preset,
			PresetGitHub, PresetX, PresetDiscord, PresetShopify, PresetOpenAI, PresetAnthropic, PresetIETF)
	case !providerHeaderSyntax.MatchString(h.Remaining):
		return fmt.Errorf("remaining: %q is not a header name; give one, or a preset", h.Remaining)
	case h.Reset == "" && h.ResetFormat == "":
		return nil
	case !providerHeaderSyntax.MatchString(h.Reset):
		return fmt.Errorf("reset: %q is not a header name", h.Reset)
	}
	return oneOf("resetFormat", h.ResetFormat, EpochSeconds, EpochMilliseconds, DeltaSeconds, GoDuration, RFC3339)
}
