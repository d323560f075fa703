package memory

import (
	"encoding/binary"
	"iter"

	"github.com/weir-dev/weir/pkg/limiter/internal/meter"
)

const (
	perLine   = 3
	lineBytes = 64
)

// line is 64 bytes, so that most searches cost one cache miss.
type line struct {
	slots [perLine]slot
	// touched is only ever written; see Claim.Open.
	touched bool
}

// slot is one counter. Its numbers are byte arrays, which need no padding.
type slot struct {
	hashBytes, untilBytes [8]byte
	nBytes                [4]byte
	marks                 uint8
}

const (
	// alone marks a counter that holds something that no store has counted.
	alone = 1 << iota
	// hasExcess marks one for which the shard has an Excess.
	hasExcess
)

func newSlot(hash uint64, now int64) (s slot) {
	binary.NativeEndian.PutUint64(s.hashBytes[:], hash)
	s.set(meter.State{Until: now})
	return s
}

func (s *slot) hash() uint64 { return binary.NativeEndian.Uint64(s.hashBytes[:]) }

func (s *slot) until() int64 { return int64(binary.NativeEndian.Uint64(s.untilBytes[:])) }

func (s *slot) state() meter.State {
	return meter.State{Until: s.until(), N: binary.NativeEndian.Uint32(s.nBytes[:])}
}

func (s *slot) set(state meter.State) {
	binary.NativeEndian.PutUint64(s.untilBytes[:], uint64(state.Until))
	binary.NativeEndian.PutUint32(s.nBytes[:], state.N)
	s.marks &^= hasExcess
}

func occupied(lines []line) iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		for i := range lines {
			for j := range perLine {
				if slot := &lines[i].slots[j]; slot.hash() != vacant && !yield(slot) {
					return
				}
			}
		}
	}
}
