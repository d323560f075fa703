// Command quota measures reservations beside go-redis/redis_rate's decisions,
// and how resuming a job grows with its size.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/pkg/valkeyconn"
	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig/valkey"
)

const (
	callers = 64
	calls   = 300
	rounds  = 5
	plenty  = 1_000_000_000
)

// allowance has a calendar and a period window, and never runs out.
var allowance = rules.Quota{Source: rules.Source{Name: "api"}, Limits: []rules.QuotaLimit{
	{Name: "daily", Units: plenty, Calendar: rules.CalendarDay, TimeZone: "America/Los_Angeles"},
	{Name: "short", Units: plenty, Period: 2 * rules.Minute},
}}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	server, err := valkey.Launch(valkey.Options{})
	if err != nil {
		return err
	}
	defer server.Close()
	// First, because a child's peak memory starts at its parent's.
	resumed, err := resuming(server.URL())
	if err != nil {
		return err
	}
	reserved, err := reserving(server)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n%s", reserved, resumed)
	return nil
}

func reserving(server *valkey.Server) (*measure.Table, error) {
	conn, err := valkeyconn.Open(server.URL())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	peer := redis.NewClient(&redis.Options{Addr: server.Address, PoolSize: callers})
	defer peer.Close()
	table := &measure.Table{
		Title:   "Outbound quota: calls per CPU-second of client and Valkey, 64 callers (Weir checks two limits, redis_rate one)",
		Columns: []string{"Keys", "Weir does", "Weir", "redis_rate", "Ratio", "Goal"},
	}
	for _, keys := range []int{1, 1000} {
		load := func(call func(key string) error) func() (measure.Sample, error) {
			return measure.Load{Callers: callers, Calls: calls, PIDs: []int{os.Getpid(), server.PID()}, Call: func(caller, n int) error {
				return call(strconv.Itoa((caller*calls + n) % keys))
			}}.Run
		}
		alone, err := weir(conn, fmt.Sprint("alone", keys), false)
		if err != nil {
			return nil, err
		}
		reported, err := weir(conn, fmt.Sprint("reported", keys), true)
		if err != nil {
			return nil, err
		}
		samples, err := measure.Interleave(rounds, load(redisRate(peer)), load(alone), load(reported))
		if err != nil {
			return nil, err
		}
		theirs := samples[0].PerCPUSecond()
		add := func(does string, ours float64, goal string) {
			table.Add(strconv.Itoa(keys), does, fmt.Sprintf("%.0f", ours), fmt.Sprintf("%.0f", theirs), measure.Ratio(ours/theirs), goal)
		}
		add("a reservation", samples[1].PerCPUSecond(), measure.Goal(samples[1].PerCPUSecond()/theirs, 1))
		add("a reservation and its report", samples[2].PerCPUSecond(), "none")
	}
	return table, nil
}

func weir(conn *valkeyconn.Conn, namespace string, report bool) (func(key string) error, error) {
	store, err := quota.NewStore(conn, namespace, allowance, quota.StoreOptions{})
	return func(key string) error {
		decision, err := store.Reserve(context.Background(), quota.Request{Call: quota.Call{Key: key}})
		if err == nil && decision.Outcome != quota.Granted {
			err = fmt.Errorf("not granted: %s", decision.Explain())
		}
		if err == nil && report {
			_, err = store.Report(context.Background(), quota.Report{Ticket: decision.Ticket})
		}
		return err
	}, err
}

func redisRate(client *redis.Client) func(key string) error {
	limiter := redis_rate.NewLimiter(client)
	// A slow rate with a large burst keeps its keys stored, as Weir's are.
	limit := redis_rate.PerHour(1000)
	limit.Burst = 1_000_000
	return func(key string) error {
		result, err := limiter.Allow(context.Background(), key, limit)
		if err == nil && result.Allowed == 0 {
			err = fmt.Errorf("redis_rate refused key %s", key)
		}
		return err
	}
}
