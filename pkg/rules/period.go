package rules

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Period is a whole number of milliseconds, written like 500ms, 1h30m or 30d.
type Period time.Duration

// Common periods, and the longest.
const (
	Millisecond = Period(time.Millisecond)
	Second      = Period(time.Second)
	Minute      = Period(time.Minute)
	Hour        = Period(time.Hour)
	Day         = 24 * Hour
	MaxPeriod   = 999 * Day
)

// The digit counts keep every match far from overflowing a time.Duration.
var periodSyntax = regexp.MustCompile(
	`^([1-9][0-9]{0,2}d)?([1-9][0-9]{0,3}h)?([1-9][0-9]{0,4}m)?([1-9][0-9]{0,4}s)?([1-9][0-9]{0,4}ms)?$`)

var periodUnits = []struct {
	suffix string
	length Period
}{{"d", Day}, {"h", Hour}, {"m", Minute}, {"s", Second}, {"ms", Millisecond}}

// ParsePeriod reads the written form of a period.
func ParsePeriod(text string) (Period, error) {
	var period Period
	if parts := periodSyntax.FindStringSubmatch(text); parts != nil {
		for i, unit := range periodUnits {
			// A unit that is left out gives zero; the pattern admits no other failure.
			count, _ := strconv.Atoi(strings.TrimSuffix(parts[i+1], unit.suffix))
			period += Period(count) * unit.length
		}
	}
	if period == 0 || period > MaxPeriod {
		return 0, fmt.Errorf("%q is not a period like 500ms, 1s, 1h30m or 30d, up to %s", text, MaxPeriod)
	}
	return period, nil
}

// Check refuses a period that has no written form, naming the field.
func (p Period) Check(field string) error {
	if p < Millisecond || p > MaxPeriod || p%Millisecond != 0 {
		return fmt.Errorf("%s: %s is not a whole number of milliseconds from 1ms to %s", field, p.Duration(), MaxPeriod)
	}
	return nil
}

// Duration returns the period as a time.Duration.
func (p Period) Duration() time.Duration { return time.Duration(p) }

// Milliseconds returns the period's length in milliseconds.
func (p Period) Milliseconds() int64 { return int64(p / Millisecond) }

// String returns the written form, in the largest units.
func (p Period) String() string {
	var text []byte
	for _, unit := range periodUnits {
		// Manifests do not mix days with smaller units, so neither does this while hours fit.
		if unit.length == Day && p%Day != 0 && p < 10_000*Hour {
			continue
		}
		if count := p / unit.length; count > 0 {
			text = append(strconv.AppendInt(text, int64(count), 10), unit.suffix...)
			p %= unit.length
		}
	}
	return string(text)
}

// MarshalText implements encoding.TextMarshaler.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Period) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePeriod(string(text))
	return err
}
