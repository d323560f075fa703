// Package measure is what the benchmarks share: interleaved runs, CPU time and
// Markdown tables. Only ratios within one run mean anything.
package measure

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// CPUTime returns the CPU time that the processes' threads have used so far.
// It needs Linux.
func CPUTime(pids ...int) (time.Duration, error) {
	var total time.Duration
	for _, pid := range pids {
		// schedstat counts nanoseconds, where stat counts hundredths of a second.
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		if len(threads) == 0 {
			return 0, fmt.Errorf("process %d is not in /proc", pid)
		}
		for _, thread := range threads {
			text, err := os.ReadFile(thread)
			if err != nil {
				continue // the thread has ended
			}
			var used time.Duration
			if _, err := fmt.Sscan(string(text), &used); err != nil {
				return 0, fmt.Errorf("%s: %w", thread, err)
			}
			total += used
		}
	}
	return total, nil
}

// Load is a closed loop of calls.
type Load struct {
	// Callers is the number of goroutines, and Calls how many calls each makes.
	Callers, Calls int
	// PIDs are the processes whose CPU time counts.
	PIDs []int
	// Latency times each call, which costs about 50 ns a call.
	Latency bool
	// Call makes a caller's nth call. An error ends the run.
	Call func(caller, n int) error
}

// Sample is what one run of a Load cost.
type Sample struct {
	Calls     int
	CPU, Wall time.Duration
	P50, P99  time.Duration
}

// PerCPUSecond returns the calls made for each second of CPU time.
func (s Sample) PerCPUSecond() float64 { return float64(s.Calls) / s.CPU.Seconds() }

// NanosPerCall returns the CPU time of one call.
func (s Sample) NanosPerCall() float64 { return float64(s.CPU) / float64(s.Calls) }

// Run makes the calls.
func (l Load) Run() (Sample, error) {
	sample := Sample{Calls: l.Callers * l.Calls}
	var latencies []time.Duration
	if l.Latency {
		latencies = make([]time.Duration, sample.Calls)
	}
	failures := make([]error, l.Callers)
	before, err := CPUTime(l.PIDs...)
	if err != nil {
		return sample, err
	}
	start := time.Now()
	var callers sync.WaitGroup
	for caller := range l.Callers {
		callers.Go(func() { failures[caller] = l.loop(caller, start, latencies) })
	}
	callers.Wait()
	sample.Wall = time.Since(start)
	after, err := CPUTime(l.PIDs...)
	sample.CPU = after - before
	if l.Latency {
		slices.Sort(latencies)
		sample.P50, sample.P99 = latencies[sample.Calls/2], latencies[sample.Calls*99/100]
	}
	return sample, errors.Join(append(failures, err)...)
}

func (l Load) loop(caller int, start time.Time, latencies []time.Duration) error {
	last := time.Since(start)
	for n := range l.Calls {
		if err := l.Call(caller, n); err != nil {
			return err
		}
		if l.Latency {
			now := time.Since(start)
			latencies[caller*l.Calls+n], last = now-last, now
		}
	}
	return nil
}

// Interleave runs the contenders in turn, once to warm up and then for the
// given number of rounds, so that a busy spell falls on all alike. It returns
// each one's median sample by CPU time a call. Load.Run is such a contender.
func Interleave(rounds int, contenders ...func() (Sample, error)) ([]Sample, error) {
	samples := make([][]Sample, len(contenders))
	for round := range rounds + 1 {
		for i, run := range contenders {
			sample, err := run()
			if err != nil {
				return nil, fmt.Errorf("contender %d: %w", i, err)
			}
			if round > 0 {
				samples[i] = append(samples[i], sample)
			}
		}
	}
	medians := make([]Sample, len(contenders))
	for i, own := range samples {
		slices.SortFunc(own, func(a, b Sample) int { return cmp.Compare(a.NanosPerCall(), b.NanosPerCall()) })
		medians[i] = own[rounds/2]
	}
	return medians, nil
}
