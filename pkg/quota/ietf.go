package quota

import (
	"time"

	"github.com/dunglas/httpsfv"

	"github.com/weir-dev/weir/pkg/rules"
)

const ietfHeader = "RateLimit"

// parseIETF reads the RateLimit field of the IETF drafts:
//
//	"day";a=42;w=600                    draft 12
//	"day";r=42;t=600                    drafts 8 to 11
//	limit=100, remaining=42, reset=600  draft 7
//
// Of several policies, the one named like the limit counts, or else the tightest.
func (o *observation) parseIETF(lines []string, limit string) bool {
	if dictionary, err := httpsfv.UnmarshalDictionary(lines); err == nil {
		flat := httpsfv.NewParams()
		for _, name := range dictionary.Names() {
			member, _ := dictionary.Get(name)
			if item, isItem := member.(httpsfv.Item); isItem {
				flat.Add(name, item.Value)
			}
		}
		if c, ok := ietfCount(flat, "remaining", "reset"); ok {
			o.keepTightest(c)
			return true
		}
	}
	list, err := httpsfv.UnmarshalList(lines)
	if err != nil {
		return false
	}
	wellFormed := true
	for _, member := range list {
		item, isItem := member.(httpsfv.Item)
		if !isItem {
			wellFormed = false
			continue
		}
		c, ok := ietfCount(item.Params, "a", "w")
		if !ok {
			c, ok = ietfCount(item.Params, "r", "t")
		}
		switch {
		case !ok:
			wellFormed = false
		case item.Value == limit || item.Value == httpsfv.Token(limit):
			o.count = c
			return wellFormed
		default:
			o.keepTightest(c)
		}
	}
	return wellFormed
}

func ietfCount(params *httpsfv.Params, remainingName, resetName string) (count, bool) {
	value, _ := params.Get(remainingName)
	remaining, ok := value.(int64)
	if !ok || remaining < 0 {
		return count{}, false
	}
	c := count{remaining: min(remaining, rules.MaxUnits)}
	if value, c.hasReset = params.Get(resetName); c.hasReset {
		seconds, isInteger := value.(int64)
		c.resetIn, ok = plausible(float64(seconds) + time.Second.Seconds()) // it may be rounded down
		ok = ok && isInteger && seconds >= 0
	}
	return c, ok
}
