package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"

	"github.com/weir-dev/weir/pkg/limiter"
	"github.com/weir-dev/weir/pkg/limiter/valkeystore"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/pkg/valkeyconn"
	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig/valkey"
)

const (
	storedKeys = 10_000
	manyCalls  = 64
)

type storeWork struct {
	name           string
	algorithm      rules.Algorithm
	keys           int
	callers, calls int
	overLimit      bool
	goal           float64
}

var storeWorks = []storeWork{
	{name: "64 goroutines, 10,000 keys", algorithm: rules.TokenBucket, keys: storedKeys, callers: manyCalls, calls: 400, goal: 4},
	{name: "The same, Weir on a fixed window", algorithm: rules.FixedWindow, keys: storedKeys, callers: manyCalls, calls: 200},
	{name: "The same, Weir on a sliding window", algorithm: rules.SlidingWindow, keys: storedKeys, callers: manyCalls, calls: 200},
	{name: "The same, over the limit", algorithm: rules.TokenBucket, keys: storedKeys, callers: manyCalls, calls: 200, overLimit: true},
	{name: "64 goroutines, hot key", algorithm: rules.TokenBucket, keys: 1, callers: manyCalls, calls: 200},
	{name: "One caller", algorithm: rules.TokenBucket, keys: storedKeys, callers: 1, calls: 3000},
}

func onValkey() (*measure.Table, error) {
	server, err := valkey.Launch(valkey.Options{})
	if err != nil {
		return nil, err
	}
	defer server.Close()
	conn, err := valkeyconn.Open(server.URL())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	store := valkeystore.New(conn)
	defer store.Close()
	client := redis.NewClient(&redis.Options{Addr: server.Address, PoolSize: manyCalls})
	defer client.Close()

	table := &measure.Table{
		Title:   "Library on Valkey, decisions per CPU-second of caller plus store",
		Columns: []string{"Work", "Weir", "redis_rate", "Ratio", "Goal", "Weir p50 / p99", "redis_rate p50 / p99"},
	}
	for _, work := range storeWorks {
		if err := client.FlushAll(context.Background()).Err(); err != nil {
			return nil, err
		}
		samples, err := work.run(store, redis_rate.NewLimiter(client), server.PID())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", work.name, err)
		}
		ours, theirs := samples[0], samples[1]
		ratio, goal := ours.PerCPUSecond()/theirs.PerCPUSecond(), ""
		if work.goal > 0 {
			goal = measure.Goal(ratio, work.goal)
		}
		table.Add(work.name, fmt.Sprintf("%.0f", ours.PerCPUSecond()), fmt.Sprintf("%.0f", theirs.PerCPUSecond()),
			measure.Ratio(ratio), goal, latency(ours), latency(theirs))
	}
	return table, nil
}

func latency(s measure.Sample) string {
	return fmt.Sprintf("%d / %d µs", s.P50.Microseconds(), s.P99.Microseconds())
}

func (w storeWork) run(store limiter.Store, peer *redis_rate.Limiter, storePID int) ([]measure.Sample, error) {
	policy, peerLimit := perAccount(w.algorithm, rules.Global), redis_rate.Limit{Rate: 1, Period: time.Minute, Burst: burst}
	if w.overLimit {
		policy.Limits[0].Burst, peerLimit.Burst = 1, 1
	}
	ours, err := weir(policy, limiter.WithStore(store))
	if err != nil {
		return nil, err
	}
	theirs := func(key string) bool {
		result, err := peer.Allow(context.Background(), key, peerLimit)
		return err == nil && result.Allowed > 0
	}
	keys := accounts(w.keys, 1)
	var runs []func() (measure.Sample, error)
	for _, try := range []allow{ours, theirs} {
		if w.overLimit {
			if _, err := over(measure.Load{Callers: 50, Calls: w.keys / 50}, keys, try, true).Run(); err != nil {
				return nil, err
			}
		}
		load := measure.Load{Callers: w.callers, Calls: w.calls, PIDs: []int{os.Getpid(), storePID}, Latency: true}
		runs = append(runs, over(load, keys, try, !w.overLimit).Run)
	}
	return measure.Interleave(rounds, runs...)
}
