package quota

import (
	"sort"
	"time"

	"github.com/weir-dev/weir/pkg/rules"
)

// calendarWindow returns the window that holds an instant: start <= at < end.
func calendarWindow(calendar rules.Calendar, zone *time.Location, at time.Time) (start, end time.Time) {
	at = at.Truncate(time.Second).In(zone)
	if calendar == rules.CalendarHour {
		// Counting back keeps apart the two hours that share a name in autumn.
		start = at.Add(-time.Duration(at.Minute()*60+at.Second()) * time.Second)
		return start, start.Add(time.Hour)
	}
	ordinal := func(t time.Time) int {
		if calendar == rules.CalendarMonth {
			return t.Year()*12 + int(t.Month())
		}
		return t.Year()*366 + t.YearDay()
	}
	// Some zones skip or repeat midnight, and time.Date may then give the wrong
	// day or the later instant. So search for the first second of a date.
	const reach = 32 * 24 * 3600
	second := func(i int) time.Time { return at.Add(time.Duration(i-reach) * time.Second) }
	firstOf := func(wanted int) time.Time {
		return second(sort.Search(2*reach, func(i int) bool { return ordinal(second(i)) >= wanted }))
	}
	return firstOf(ordinal(at)), firstOf(ordinal(at) + 1)
}
