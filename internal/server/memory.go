package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// The rest of the container's limit is for the binary and the kernel's socket buffers.
	shareOfContainer = 0.75
	// Garbage may grow by this much between collections. A server holds little
	// and gRPC allocates on every call, so at Go's default it collects hundreds of
	// times a second.
	heapHeadroom = 32 << 20
	// Go does not collect a heap under this size, and scales that with the percentage.
	smallestHeap = 4 << 20
)

// limitMemory makes the collector keep to the container's limit, unless
// GOMEMLIMIT says otherwise. It returns the limit in force, or math.MaxInt64.
func limitMemory() int64 {
	limit, _ := memlimit.Set(memlimit.WithRatio(shareOfContainer)) // an error means that there is no container
	return limit
}

// paceCollector keeps heapHeadroom free above the live heap, unless GOGC is set.
// A fixed high percentage would do the same for a small heap, but multiply a large one.
func paceCollector(ctx context.Context) error {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	scanned := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	for last := 0; ; {
		metrics.Read(scanned)
		live := max(scanned[0].Value.Uint64()+scanned[1].Value.Uint64(), smallestHeap)
		if percent := max(100, int(100*heapHeadroom/live)); percent != last {
			debug.SetGCPercent(percent)
			last = percent
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}
