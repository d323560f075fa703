package memory

import (
	"math"
	"math/bits"

	"github.com/weir-dev/weir/pkg/limiter/internal/meter"
)

// Two hashes belong to no key.
const (
	vacant = 0
	// overflow is the counter that a shard's new keys share while it can forget none.
	overflow = 1
)

// refused marks a counter that has refused since it was last unused.
const refused = 1 << 31

const (
	// A full table forgets the least used of this many counters,
	sampled = 16
	// and looks no further than this for them.
	searched = 256
)

type slot struct {
	hash  uint64
	until int64
	n     uint32
	// marks is the state's Excess, and refused.
	marks uint32
}

func (s *slot) state() meter.State {
	return meter.State{Until: s.until, N: s.n, Excess: s.marks &^ refused}
}

func (s *slot) set(state meter.State, now int64) {
	if s.until <= now {
		s.marks = 0
	}
	s.until, s.n, s.marks = state.Until, state.N, s.marks&refused|state.Excess
}

// home is where the search for a hash begins. It takes the hash's high bits,
// and the choice of shard its low ones.
func (s *shard) home(hash uint64) int {
	index, _ := bits.Mul64(hash, uint64(len(s.slots)))
	return int(index)
}

func (s *shard) next(index int) int {
	if index+1 == len(s.slots) {
		return 0
	}
	return index + 1
}

// probe returns the hash's slot, or the vacant one where it belongs.
func (s *shard) probe(hash uint64) *slot {
	for i := s.home(hash); ; i = s.next(i) {
		if slot := &s.slots[i]; slot.hash == hash || slot.hash == vacant {
			return slot
		}
	}
}

func (s *shard) find(hash uint64) *slot {
	if s.used == 0 {
		return nil
	}
	if slot := s.probe(hash); slot.hash == hash {
		return slot
	}
	return nil
}

func (t *Table) insert(s *shard, hash uint64) *slot {
	if 4*(s.used+1) > 3*len(s.slots) {
		t.rebuild(s, s.live())
	}
	s.used++
	t.keys.Add(1)
	fresh := s.probe(hash)
	*fresh = slot{hash: hash, until: s.now}
	return fresh
}

func (s *shard) live() (count int) {
	for i := range s.slots {
		if s.slots[i].hash != vacant && s.slots[i].until > s.now {
			count++
		}
	}
	return count
}

// rebuild drops the unused counters, and sizes the shard for the rest. It stays
// between 53% and 75% full while it grows, so a key costs 32 to 45 bytes.
func (t *Table) rebuild(s *shard, live int) {
	old := s.slots
	s.slots = make([]slot, live*15/8+8)
	for i := range old {
		switch {
		case old[i].hash == vacant:
		case old[i].until > s.now:
			*s.probe(old[i].hash) = old[i]
		default:
			delete(s.logs, old[i].hash)
		}
	}
	t.keys.Add(int64(live - s.used))
	s.used = live
}

func (t *Table) full() bool { return t.keys.Load() >= t.maxKeys.Load() }

// reclaim drops unused counters wherever they are, so that none in use is
// forgotten in their stead. It takes a few percent of the time at most.
func (t *Table) reclaim(own *shard) {
	const sweepsAtOnce, microsPerCounter, rest = 4, 50, 1000
	if own.now < t.reclaimAt.Load() {
		return
	}
	swept := 0
	for i := range t.shards {
		s := &t.shards[i]
		if s != own && !s.TryLock() { // waiting for it could deadlock
			continue
		}
		if s.now = max(s.now, own.now); s.now >= s.sweepAt {
			if live := s.live(); live < s.used {
				t.rebuild(s, live)
			}
			s.sweepAt = s.now + microsPerCounter*int64(s.used)
			swept++
		}
		if s != own {
			s.Unlock()
		}
		if swept == sweepsAtOnce || !t.full() {
			return
		}
	}
	t.reclaimAt.Store(own.now + rest)
}

// makeRoom frees a counter of a full table, and reports whether it could.
func (t *Table) makeRoom(s *shard, near uint64) bool {
	if t.reclaim(s); s.used == 0 || !t.full() {
		return true
	}
	if !t.evict(s, near) {
		return false
	}
	if t.keys.Load() > t.maxKeys.Load() { // maxKeys was lowered
		t.evict(s, near)
	}
	return true
}

// evict forgets an unused counter, or else a little used one. It never forgets
// one that has refused, that holds requests in flight or that new keys share.
func (t *Table) evict(s *shard, near uint64) bool {
	victim, lightest, seen := -1, int64(math.MaxInt64), 0
	at := s.home(near)
	for range min(searched, len(s.slots)) {
		switch slot := &s.slots[at]; {
		case slot.hash == vacant:
		case slot.until <= s.now:
			t.remove(s, at)
			return true
		case slot.marks&refused == 0 && slot.hash != overflow && s.rate.Algorithm != meter.Concurrency:
			if weight := s.rate.Weight(slot.state()); weight < lightest {
				victim, lightest = at, weight
			}
			seen++
		}
		if at = s.next(at); seen == sampled {
			break
		}
	}
	if victim < 0 {
		t.crowdedUntil.Store(s.now + s.rate.Period)
		return false
	}
	t.crowdedUntil.Store(s.slots[victim].until)
	t.remove(s, victim)
	return true
}

// remove closes the gap, so that every search still ends at a vacant slot.
func (t *Table) remove(s *shard, gap int) {
	delete(s.logs, s.slots[gap].hash)
	distance := func(from, to int) int { return (to - from + len(s.slots)) % len(s.slots) }
	for at := s.next(gap); s.slots[at].hash != vacant; at = s.next(at) {
		if distance(s.home(s.slots[at].hash), at) >= distance(gap, at) {
			s.slots[gap], gap = s.slots[at], at
		}
	}
	s.slots[gap] = slot{}
	s.used--
	t.keys.Add(-1)
}
