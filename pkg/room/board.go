package room

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-dev/weir/pkg/room/queue"
	"github.com/weir-dev/weir/pkg/rules"
)

// board is what this process last read of a room's queues. Positions are worked
// out from it, and it is what puts a queue back after the store has lost it.
type board struct {
	mu sync.RWMutex
	// lines are the room's own queue, and those of the keys that are open.
	lines map[queue.ID]*line
	// listed is when the last complete reading began.
	listed  time.Time
	servers int64
	// counted is false until the first complete reading; see latecomer.go.
	counted atomic.Bool
	// outage is nil while the store answers.
	outage *outage
}

type line struct {
	queue.State
	seen time.Time
}

// at returns the line as it stands now. While the store is away and each server
// admits its share, all of them move the boundary on at its last pace.
func (b *board) at(rule *rules.Room, id queue.ID, now time.Time) queue.State {
	l := b.lines[id]
	if l == nil {
		return queue.State{ID: id}
	}
	state := l.State
	if b.outage != nil && rule.OnStoreFailure == rules.FailLocal {
		state.Boundary = min(state.Tail, state.Boundary+int64(state.Pace*max(now.Sub(l.seen).Seconds(), 0)))
	}
	return state
}

func (b *board) memory(rule *rules.Room, id queue.ID, now time.Time) queue.Memory {
	memory := queue.Memory{State: b.at(rule, id, now)}
	if b.outage != nil {
		memory.Trickled = b.outage.used(id, now) * float64(b.servers)
	}
	return memory
}

// recall fills in an attempt, and reports whether the store is worth asking.
func (b *board) recall(rule *rules.Room, attempt *queue.Attempt, key queue.ID, now time.Time) (up bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	attempt.Whole, attempt.Key = b.memory(rule, queue.Whole, now), b.memory(rule, key, now)
	return b.outage == nil
}

// agenda returns the queues to tick: those that the store lists, and those that
// it may have forgotten.
func (b *board) agenda(rule *rules.Room, listed []queue.ID, now time.Time) []queue.Memory {
	b.mu.RLock()
	defer b.mu.RUnlock()
	ids := slices.AppendSeq(append(listed, queue.Whole), maps.Keys(b.lines))
	slices.Sort(ids)
	var agenda []queue.Memory
	for _, id := range slices.Compact(ids) {
		agenda = append(agenda, b.memory(rule, id, now))
	}
	return agenda
}

// post records a complete reading, and reports whether it ends an outage.
func (b *board) post(ticked []queue.Ticked, servers int64, began time.Time) (recovered bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	recovered = b.outage != nil
	// A store that has just come back has heard from only some of the servers.
	if !b.listed.IsZero() && (recovered || servers < b.servers) {
		servers = max(servers, b.servers-1)
	}
	b.listed, b.servers, b.outage = began, servers, nil
	b.counted.Store(true)
	for _, reading := range ticked {
		state := reading.State
		// A visitor's call may have brought later news.
		if known := b.lines[state.ID]; known != nil && known.Open {
			if known.Epoch == state.Epoch && state.Open {
				state.Tail, state.Boundary = max(known.Tail, state.Tail), max(known.Boundary, state.Boundary)
			} else if known.seen.After(began) {
				continue
			}
		}
		b.lines[state.ID] = &line{state, began}
		if !state.Open && state.ID != queue.Whole {
			delete(b.lines, state.ID)
		}
	}
	return recovered
}

// note records what a visitor's call said of the queues. Replies may overtake
// each other, so within an epoch nothing moves back.
func (b *board) note(states []queue.State, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, state := range states {
		switch known := b.lines[state.ID]; {
		case known != nil && known.Open && known.Epoch == state.Epoch:
			known.Tail, known.Boundary = max(known.Tail, state.Tail), max(known.Boundary, state.Boundary)
		case state.Open, state.ID == queue.Whole && (known == nil || !known.Open):
			b.lines[state.ID] = &line{state, now}
		}
	}
}

// fail reports whether an outage begins with this failure.
func (b *board) fail() (began bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if began = b.outage == nil; began {
		b.outage = newOutage()
	}
	return began
}

func (b *board) totals() (open, waiting int64, up bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, l := range b.lines {
		if l.Open {
			open++
			waiting += l.Tail - l.Boundary
		}
	}
	return open, waiting, b.outage == nil
}
