package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	"github.com/throttled/throttled/v2/store/memstore"
	"golang.org/x/time/rate"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/bench/measure"
)

const manyKeys = 1_000_000

var memoryContenders = []struct {
	name string
	make func() (allow, error)
}{
	{"Weir", func() (allow, error) {
		policy := perAccount(rules.TokenBucket, rules.Local)
		policy.MaxKeys = manyKeys
		return weir(policy)
	}},
	{"sethvargo/go-limiter", func() (allow, error) {
		store, err := memorystore.New(&memorystore.Config{Tokens: burst, Interval: time.Hour, DisablePurge: true})
		return func(key string) bool {
			_, _, _, ok, err := store.Take(context.Background(), key)
			return ok && err == nil
		}, err
	}},
	{"throttled", func() (allow, error) {
		store, err := memstore.NewCtx(0) // unbounded, which is its faster mode
		if err != nil {
			return nil, err
		}
		gcra, err := throttled.NewGCRARateLimiterCtx(store, throttled.RateQuota{MaxRate: throttled.PerMin(1), MaxBurst: burst})
		if err != nil {
			return nil, err
		}
		gcra.SetMaxCASAttemptsLimit(1000) // or racing callers get errors
		return func(key string) bool {
			limited, _, err := gcra.RateLimitCtx(context.Background(), key, 1)
			return !limited && err == nil
		}, nil
	}},
	{"x/time/rate in a map", func() (allow, error) {
		var mu sync.Mutex
		buckets := map[string]*rate.Limiter{}
		return func(key string) bool {
			mu.Lock()
			bucket := buckets[key]
			if bucket == nil {
				bucket = rate.NewLimiter(rate.Every(time.Minute), burst)
				buckets[key] = bucket
			}
			mu.Unlock()
			return bucket.Allow()
		}, nil
	}},
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// filled returns the contenders holding manyKeys keys, and the bytes that a key costs each.
func filled() (contenders []allow, bytesPerKey []float64, err error) {
	keys := accounts(manyKeys, 1)
	for _, contender := range memoryContenders {
		before := liveHeap()
		try, err := contender.make()
		if err != nil {
			return nil, nil, err
		}
		for _, key := range keys {
			try(strings.Clone(key)) // a contender that keeps the key pays for it
		}
		contenders, bytesPerKey = append(contenders, try), append(bytesPerKey, (liveHeap()-before)/manyKeys)
	}
	runtime.KeepAlive(keys)
	return contenders, bytesPerKey, nil
}

func inMemory() (*measure.Table, error) {
	table := &measure.Table{Title: "Library in memory, token bucket", Columns: []string{"Work"}}
	for _, contender := range memoryContenders {
		table.Columns = append(table.Columns, contender.name)
	}
	table.Columns = append(table.Columns, "Against the best peer", "Goal")
	contenders, bytesPerKey, err := filled()
	if err != nil {
		return nil, err
	}
	row := func(work string, figures []float64, goal func(ratio float64) string) {
		cells, ratio := []string{work}, slices.Min(figures[1:])/figures[0]
		for _, figure := range figures {
			cells = append(cells, fmt.Sprintf("%.0f", figure))
		}
		table.Add(append(cells, measure.Ratio(ratio), goal(ratio))...)
	}
	twice, none := func(ratio float64) string { return measure.Goal(ratio, 2) }, func(float64) string { return "" }
	many := accounts(manyKeys, 2)
	for _, work := range []struct {
		name           string
		keys           []string
		callers, calls int
		goal           func(float64) string
	}{
		{"1M keys, 1 goroutine", many, 1, manyKeys, twice}, {"1M keys, 2 goroutines", many, 2, manyKeys / 2, twice},
		{"Hot key, 1 goroutine", many[:1], 1, 300_000, none}, {"Hot key, 2 goroutines", many[:1], 2, 150_000, none},
	} {
		var runs []func() (measure.Sample, error)
		for _, try := range contenders {
			runs = append(runs, over(measure.Load{Callers: work.callers, Calls: work.calls, PIDs: []int{os.Getpid()}}, work.keys, try, true).Run)
		}
		samples, err := measure.Interleave(rounds, runs...)
		if err != nil {
			return nil, err
		}
		var nanos []float64
		for _, sample := range samples {
			nanos = append(nanos, sample.NanosPerCall())
		}
		row(work.name+", CPU ns", nanos, work.goal)
	}
	var medians, tails []float64
	allocations := []string{"Allocations a call"}
	for _, try := range contenders {
		sample, err := over(measure.Load{Callers: 1, Calls: manyKeys / 2, Latency: true}, many, try, true).Run()
		if err != nil {
			return nil, err
		}
		medians, tails = append(medians, float64(sample.P50)), append(tails, float64(sample.P99))
		allocations = append(allocations, fmt.Sprint(testing.AllocsPerRun(1000, func() { try(many[1]) })))
	}
	row("1M keys, p50 ns with the timer", medians, none)
	row("1M keys, p99 ns with the timer", tails, none)
	row("Bytes a key", bytesPerKey, func(float64) string { return "at most 48: " + measure.Verdict(bytesPerKey[0] <= 48) })
	table.Add(append(allocations, "", "none: "+measure.Verdict(allocations[1] == "0"))...)
	return table, nil
}
