package quota

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"time"

	"github.com/weir-dev/weir/pkg/rules"
)

// numberSize is the size of the script's one type of number, a float64.
const numberSize = 8

func appendNumbers(packed []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(float64(n)))
	}
	return packed
}

// answer is what the script returns: a status, the store's time, then more.
type answer string

func (a answer) number(i int) int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64([]byte(a[i*numberSize : (i+1)*numberSize]))))
}

func (a answer) instant(i int) time.Time {
	if a.number(i) == 0 {
		return time.Time{}
	}
	return time.UnixMicro(a.number(i)).UTC()
}

// plan packs a quota for the script, with the calendar windows that hold at one
// instant. The script knows no time zones, so it refuses a plan whose windows do
// not hold by the store's clock.
func (s *Store) plan(at time.Time) *string {
	var limits []byte
	var from, until, linked, margin, refills int64 = 0, exactBelow, 0, 0, 0
	longest := s.quota.MinInterval.Duration()
	for i, limit := range s.quota.Limits {
		var start, end int64
		span := limit.Period.Duration()
		if limit.Calendar != "" {
			first, next := calendarWindow(limit.Calendar, s.zones[i], at)
			start, end, span = first.UnixMicro(), next.UnixMicro(), next.Sub(first)
			from, until = max(from, start), min(until, end)
		}
		longest = max(longest, span)
		if headers := s.quota.ProviderHeaders; headers != nil && headers.Limit == limit.Name {
			linked, margin = int64(i+1), limit.SafetyMargin
		}
		limits = appendNumbers(limits, limit.Usable(), micros(limit.Period), start, end)
		limits = append(append(limits, limit.Name...), 0)
	}
	if s.provider.refills {
		refills = 1
	}
	id := fnv.New64a()
	_, _ = id.Write(limits)
	const inexactBits = 64 - 53
	packed := appendNumbers(nil, int64(id.Sum64()>>inexactBits), from, until, longest.Microseconds(),
		micros(s.quota.MinInterval), linked, margin, refills, s.options.MaxKeys)
	return new(string(append(packed, limits...)))
}

func micros(period rules.Period) int64 { return period.Duration().Microseconds() }
