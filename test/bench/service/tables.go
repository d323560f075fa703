package main

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/bench/measure"
)

// comparison is one row: Weir beside something else.
type comparison struct {
	name        string
	weir, other trial
	// otherName replaces the other server's name.
	otherName string
	// goal is zero where there is none.
	goal float64
}

type comparisons struct {
	title string
	rows  []comparison
}

// against adds a row, with the idle server in place of a peer that was not given.
func (c *comparisons) against(s *servers, name string, weir *server, w work, peer *server, goal float64) {
	row := comparison{name: name, weir: trial{server: weir, work: w}, other: trial{server: peer, work: w.asPeerSees()}, goal: goal}
	if peer == nil {
		row.other.server, row.goal = s.idle, 0
	}
	if !slices.Contains(c.rows, row) {
		c.rows = append(c.rows, row)
	}
}

func goals(s *servers) comparisons {
	c := comparisons{title: "Service: 64 callers, 10,000 keys, decisions per CPU-second of server plus store"}
	limits := map[int]string{1: "one limit", 4: "four limits"}
	for _, algorithm := range []rules.Algorithm{rules.TokenBucket, rules.FixedWindow} {
		for _, n := range []int{1, 4} {
			name := fmt.Sprintf("Valkey, %s, %s", algorithm, limits[n])
			c.against(s, name, s.onValkey, usual(algorithm, n), s.ratelimit[n], 2)
			c.against(s, name, s.onValkey, usual(algorithm, n), s.ratelimitStock, 4)
		}
	}
	for _, n := range []int{1, 4} {
		c.against(s, "Valkey, SlidingWindow, "+limits[n], s.onValkey, usual(rules.SlidingWindow, n), s.ratelimit[n], 1.5)
	}
	c.against(s, "Valkey, over the limit", s.onValkey, overLimit, s.ratelimit[1], 2)
	for _, n := range []int{1, 4} {
		c.against(s, "Memory, TokenBucket, "+limits[n], s.inMemory, usual(rules.TokenBucket, n), s.guber, 3)
	}
	c.against(s, "Memory, TokenBucket, "+limits[1], s.inMemory, usual(rules.TokenBucket, 1), s.idle, 0)
	return c
}

func shapes(s *servers) comparisons {
	c := comparisons{title: "Service: other shapes of load, on Valkey with TokenBucket"}
	c.against(s, "One caller", s.onValkey, oneCaller, s.ratelimit[1], 0)
	c.against(s, "One caller", s.onValkey, oneCaller, s.ratelimitStock, 0)
	c.against(s, "One hot key", s.onValkey, hotKey, s.ratelimit[1], 0)
	plain := trial{server: s.onValkey, work: usual(rules.TokenBucket, 1)}
	c.rows = append(c.rows,
		comparison{name: "HTTP check API", weir: trial{plain.server, plain.work, true}, other: plain, otherName: "Weir on gRPC"},
		comparison{name: "100 policies", weir: trial{server: s.onValkey, work: manyPolicies}, other: plain, otherName: "Weir with one"})
	return c
}

func (c comparisons) print(wanted *regexp.Regexp) error {
	rows := slices.DeleteFunc(c.rows, func(row comparison) bool { return !wanted.MatchString(row.name) })
	if len(rows) == 0 {
		return nil
	}
	samples, err := measureAll(rows)
	if err != nil {
		return err
	}
	table := measure.Table{Title: c.title, Columns: []string{"Work", "Weir", "p50 / p99 ms", "Against", "Its rate", "p50 / p99 ms", "Ratio", "Goal"}}
	for _, row := range rows {
		weir, other := samples[row.weir], samples[row.other]
		ratio, goal := weir.PerCPUSecond()/other.PerCPUSecond(), ""
		if row.goal > 0 {
			goal = measure.Goal(ratio, row.goal)
		}
		if row.otherName == "" {
			row.otherName = row.other.server.name
		}
		table.Add(row.name, rate(weir), latency(weir), row.otherName, rate(other), latency(other), measure.Ratio(ratio), goal)
	}
	fmt.Println(table.String())
	return nil
}

// measureAll interleaves the rows' trials, each once however many rows share it.
func measureAll(rows []comparison) (map[trial]measure.Sample, error) {
	var trials []trial
	var contenders []func() (measure.Sample, error)
	for _, row := range rows {
		for _, t := range []trial{row.weir, row.other} {
			if !slices.Contains(trials, t) {
				trials, contenders = append(trials, t), append(contenders, t.round())
			}
		}
	}
	medians, err := measure.Interleave(*rounds, contenders...)
	samples := map[trial]measure.Sample{}
	for i, median := range medians {
		samples[trials[i]] = median
	}
	return samples, err
}

func rate(s measure.Sample) string { return fmt.Sprintf("%.1fk", s.PerCPUSecond()/1000) }

func latency(s measure.Sample) string {
	return fmt.Sprintf("%.2f / %.2f", float64(s.P50)/float64(time.Millisecond), float64(s.P99)/float64(time.Millisecond))
}
