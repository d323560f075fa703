package memory

import (
	"math/bits"

	"github.com/weir-dev/weir/pkg/limiter/internal/meter"
)

// The low half of a hash tells these from a key's own counter.
const (
	vacant = 0
	// sharedMark is that of a counter for the keys that a full table had no room for.
	sharedMark = 1
)

// searched is how many slots near a new key a full table searches for an unused counter.
const searched = 32

type slot struct {
	hash  uint64
	until int64
	n     uint32
	// alone says that the counter holds something that no store has counted.
	alone bool
	// excess says that the shard has an Excess for the counter.
	excess bool
	// touched is only ever written; see Claim.Open.
	touched bool
}

func isShared(hash uint64) bool { return uint32(hash) == sharedMark }

func (s *slot) state() meter.State { return meter.State{Until: s.until, N: s.n} }

func (s *slot) set(state meter.State) { s.until, s.n, s.excess = state.Until, state.N, false }

// sharedHash names the shared counter that a key falls to, which lies near its home.
func (s *shard) sharedHash(hash uint64) uint64 {
	part, _ := bits.Mul64(hash, s.parts)
	return part<<32/s.parts<<32 | sharedMark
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
	if len(s.slots) == 0 {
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
	if isShared(hash) {
		s.shared++
	} else {
		t.keys.Add(1)
	}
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
	old, own := s.slots, s.used-s.shared
	s.slots, s.used, s.shared = make([]slot, live*15/8+8), live, 0
	for i := range old {
		switch {
		case old[i].hash == vacant:
		case old[i].until > s.now:
			*s.probe(old[i].hash) = old[i]
			if isShared(old[i].hash) {
				s.shared++
			}
		default:
			delete(s.logs, old[i].hash)
		}
	}
	t.keys.Add(int64(s.used - s.shared - own))
}

func (t *Table) full() bool { return t.keys.Load() >= t.maxKeys.Load() }

// reclaim drops unused counters wherever they are, so that no key shares a
// counter for want of their space. It takes a few percent of the time at most.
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

// makeRoom reports whether a new key can have a counter of its own. It never
// forgets one that is in use, since its client would get a fresh allowance.
func (t *Table) makeRoom(s *shard, near uint64) bool {
	if !t.full() {
		return true
	}
	t.reclaim(s)
	at := s.home(near)
	for range min(searched, len(s.slots)) {
		if slot := &s.slots[at]; slot.hash != vacant && slot.until <= s.now && !isShared(slot.hash) {
			over := t.keys.Load() > t.maxKeys.Load()+int64(len(t.shards)) // maxKeys was lowered
			if t.remove(s, at); !over {
				return true
			}
		}
		at = s.next(at)
	}
	if !t.full() {
		return true
	}
	if until := s.now + s.rate.Period; t.crowdedUntil.Load() < until-s.rate.Period/2 {
		t.crowdedUntil.Store(until)
	}
	return false
}

// remove drops a key's own counter and closes the gap, so that every search still ends at a vacant slot.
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
