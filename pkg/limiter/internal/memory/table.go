// Package memory keeps the counters of one limit in the process: a flat,
// sharded hash table of 24-byte slots, bounded by maxKeys.
package memory

import (
	"hash/maphash"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/weir-dev/weir/pkg/limiter/internal/meter"
)

const (
	maxShards = 64
	// A shard holds at least this many of maxKeys, so that it has some to choose from.
	keysPerShard = 1024
)

// Table is the counters of one limit. It is safe for concurrent use.
type Table struct {
	// The seed is secret, so clients cannot aim their keys at one another.
	seed    maphash.Seed
	shards  []shard
	maxKeys atomic.Int64
	// crowdedUntil is when the last counter that was turned out would have expired.
	crowdedUntil atomic.Int64
	// reclaimAt is when a full table next looks for a shard to sweep.
	reclaimAt atomic.Int64
	_         [64]byte // keeps the reads above off the cache line written below
	keys      atomic.Int64
}

type shard struct {
	sync.Mutex
	// now never runs backwards, whatever the callers' clocks do.
	now   int64
	rate  *meter.Rate
	slots []slot
	logs  map[uint64]*meter.Log
	used  int
	// sweepAt is when a full table may next look here for unused counters.
	sweepAt int64
}

// NewTable returns an empty table.
func NewTable(rate *meter.Rate, maxKeys int64) *Table {
	shards := 1 << (bits.Len64(uint64(min(max(maxKeys/keysPerShard, 1), maxShards))) - 1)
	t := &Table{seed: maphash.MakeSeed(), shards: make([]shard, shards)}
	t.maxKeys.Store(maxKeys)
	t.crowdedUntil.Store(math.MinInt64)
	t.reclaimAt.Store(math.MinInt64)
	for i := range t.shards {
		t.shards[i].rate, t.shards[i].now, t.shards[i].sweepAt = rate, math.MinInt64, math.MinInt64
		if rate.Algorithm == meter.SlidingWindow {
			t.shards[i].logs = map[uint64]*meter.Log{}
		}
	}
	return t
}

// Retune changes the numbers, and keeps what each counter has used.
func (t *Table) Retune(rate *meter.Rate, maxKeys, now int64) {
	t.maxKeys.Store(maxKeys)
	for i := range t.shards {
		s := &t.shards[i]
		s.lock(now)
		if *s.rate != *rate {
			for j := range s.slots {
				if slot := &s.slots[j]; slot.hash != vacant && slot.until > s.now {
					slot.set(rate.Convert(s.rate, slot.state(), s.log(slot.hash), s.now), s.now)
				}
			}
			s.rate = rate
		}
		s.Unlock()
	}
}

// Keys returns how many counters the table holds.
func (t *Table) Keys() int64 { return t.keys.Load() }

// Crowded reports whether more than maxKeys counters would be in use.
func (t *Table) Crowded(now int64) bool { return t.crowdedUntil.Load() > now }

func (s *shard) lock(now int64) {
	s.Lock()
	s.now = max(s.now, now)
}

func (s *shard) log(hash uint64) *meter.Log {
	if s.logs == nil {
		return nil
	}
	return s.logs[hash]
}

// Claim is one request's use of one counter: Open, Judge, perhaps Charge, Close,
// and later perhaps Refund. A caller that opens several does so in one fixed order.
type Claim struct {
	table   *Table
	shard   *shard
	slot    *slot // nil while the key has no counter
	rate    *meter.Rate
	hash    uint64
	cost    int64
	charged meter.State
}

// Open locks the key's counter, and starts fetching it from main memory.
func (c *Claim) Open(t *Table, key []byte) {
	hash := max(maphash.Bytes(t.seed, key), overflow+1)
	s := &t.shards[hash&uint64(len(t.shards)-1)]
	s.Lock()
	if s.used > 0 {
		prefetch(&s.slots[s.home(hash)])
	}
	c.table, c.shard, c.hash = t, s, hash
}

// Judge says whether the open counter has room for a cost.
func (c *Claim) Judge(now, cost int64) meter.Verdict {
	t, s, hash := c.table, c.shard, c.hash
	s.now = max(s.now, now)
	found := s.find(hash)
	if found == nil && t.full() && !t.makeRoom(s, hash) {
		hash = overflow
		found = s.find(hash)
	}
	c.slot, c.rate, c.hash, c.cost = found, s.rate, hash, cost
	state := meter.State{Until: s.now}
	if found != nil {
		state = found.state()
	}
	var verdict meter.Verdict
	verdict, c.charged = s.rate.Check(state, s.log(hash), s.now, cost)
	if !verdict.OK && state.Until > s.now {
		found.marks |= refused
	}
	return verdict
}

// Charge spends the cost that Judge passed.
func (c *Claim) Charge() {
	s := c.shard
	if c.slot == nil {
		c.slot = c.table.insert(s, c.hash)
	}
	if s.logs != nil {
		if c.slot.until <= s.now {
			s.logs[c.hash] = &meter.Log{}
		}
		s.rate.Record(s.logs[c.hash], c.charged, s.now, c.cost)
	}
	c.slot.set(c.charged, s.now)
}

// Close unlocks the counter.
func (c *Claim) Close() { c.shard.Unlock() }

// Refund takes a closed claim's charge back, once. For Concurrency it is the release.
func (c *Claim) Refund(now int64) {
	s := c.shard
	s.lock(now)
	defer s.Unlock()
	// A charge that was since converted, or forgotten with its counter, cannot be told apart.
	found := s.find(c.hash)
	if found == nil || found.until < c.charged.Until || c.charged.Until <= s.now ||
		s.rate != c.rate && s.rate.Algorithm != meter.Concurrency {
		return
	}
	found.set(s.rate.Refund(found.state(), s.log(c.hash), c.charged, s.now, c.cost), s.now)
}
