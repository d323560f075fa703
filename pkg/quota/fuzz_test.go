package quota

import (
	"maps"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/weir-dev/weir/pkg/rules"
)

func FuzzProviderHeaders(f *testing.F) {
	for _, seed := range []string{"7", "-1", "1812629400", "6m0s", "33/40", `"day";r=7;t=600`, "remaining=7, reset=600", "2027-06-10T12:00:30Z"} {
		f.Add("7", seed)
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		for preset := range presets {
			p := newProvider(&rules.ProviderHeaders{Preset: preset, Limit: "day"})
			header := http.Header{}
			for i, name := range p.headers {
				header.Set(name, []string{first, second}[i%2])
			}
			seen := p.observe(Response{Header: header}, time.Unix(1812628800, 0))
			if seen.remaining < unknown || seen.remaining > rules.MaxUnits ||
				seen.pause < 0 || seen.pause > longestReset || seen.hasReset && seen.resetIn.Abs() > longestReset {
				t.Errorf("%s: out of bounds: %+v", preset, seen)
			}
		}
	})
}

func FuzzJournal(f *testing.F) {
	for _, seed := range []string{"", "weir-q", journalHeading + "\"a\"\n\"b", "\ufeffweir-quota-state 1\r\n\"a\"\r\n\"b\""} {
		f.Add(seed, "item\n\"")
	}
	f.Fuzz(func(t *testing.T, text, item string) {
		done, _, intact, err := parseJournal(text)
		if err != nil || intact == 0 {
			return
		}
		done[item]++
		again, last, _, err := parseJournal(text[:intact] + "\n" + strconv.Quote(item) + "\n")
		if err != nil || !maps.Equal(done, again) || last != item {
			t.Errorf("after recording an item: %v, %v; want %v", again, err, done)
		}
	})
}
