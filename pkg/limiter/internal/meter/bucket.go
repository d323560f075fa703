package meter

import (
	"math"
	"math/bits"
)

// Span is a duration of exactly Micros - Less/Count microseconds, with Less
// below Count. A bucket is kept as its debt, the time it needs to be full again,
// and the fraction keeps a rate such as 3 per 1s from drifting.
type Span struct{ Micros, Less int64 }

func (a Span) longerThan(b Span) bool {
	return a.Micros > b.Micros || a.Micros == b.Micros && a.Less < b.Less
}

func (r *Rate) add(a, b Span) Span {
	sum := Span{a.Micros + b.Micros, a.Less + b.Less}
	if sum.Less >= r.Count {
		return Span{sum.Micros - 1, sum.Less - r.Count}
	}
	return sum
}

func (r *Rate) subtract(a, b Span) Span {
	difference := Span{a.Micros - b.Micros, a.Less - b.Less}
	if difference.Less < 0 {
		return Span{difference.Micros + 1, difference.Less + r.Count}
	}
	return difference
}

// span is how long tokens take to return.
func (r *Rate) span(tokens int64) Span {
	high, low := bits.Mul64(uint64(tokens), uint64(r.Period))
	micros, rest := bits.Div64(high, low, uint64(r.Count))
	if rest == 0 {
		return Span{Micros: int64(micros)}
	}
	return Span{int64(micros) + 1, r.Count - int64(rest)}
}

// Step is the debt that a cost adds to a bucket. All costs beyond Capacity are alike.
func (r *Rate) Step(cost int64) Span {
	if cost == 1 {
		return r.step
	}
	return r.span(min(cost, r.Capacity+1))
}

// DepthWithin is the Depth at which Bucket refuses just what Verdict.Within would.
func (r *Rate) DepthWithin(patience, cost int64) Span {
	if patience >= r.Depth.Micros {
		return r.Depth
	}
	if depth := r.add(Span{Micros: patience}, r.Step(cost)); r.Depth.longerThan(depth) {
		return depth
	}
	return r.Depth
}

// tokens is how many whole tokens return in a span of at most Depth.
func (r *Rate) tokens(s Span) int64 {
	high, low := bits.Mul64(uint64(s.Micros), uint64(r.Count))
	low, borrow := bits.Sub64(low, uint64(s.Less), 0)
	tokens, _ := bits.Div64(high-borrow, low, uint64(r.Period))
	return int64(tokens)
}

// Bucket is the verdict of a bucket with a debt, and the debt if it is charged.
func (r *Rate) Bucket(debt Span, cost int64) (Verdict, Span) {
	after := r.add(debt, r.Step(cost))
	if after.longerThan(r.Depth) {
		verdict := Verdict{Wait: r.retry(cost, r.subtract(after, r.Depth).Micros), Reset: debt.Micros}
		if cost > 1 && r.Depth.longerThan(debt) {
			verdict.Remaining = r.tokens(r.subtract(r.Depth, debt))
		}
		return verdict, debt
	}
	verdict := Verdict{OK: true, Remaining: r.Capacity - cost, Reset: after.Micros}
	if debt.Micros > 0 {
		verdict.Remaining = r.tokens(r.subtract(r.Depth, after))
	}
	if r.Algorithm == LeakyBucket {
		verdict.Wait = debt.Micros
	}
	return verdict, after
}

func (r *Rate) refundBucket(s, charged State, now, cost int64) State {
	// Requests that came later have their times to leave, so a gap before them stays.
	if charged.Until <= now || r.Algorithm == LeakyBucket && s != charged {
		return s
	}
	// What has drained since the charge is not given back a second time.
	refund := r.Step(cost)
	if undrained := (Span{charged.Until - now, int64(charged.N)}); refund.longerThan(undrained) {
		refund = undrained
	}
	until := r.subtract(Span{s.Until, int64(s.N)}, refund)
	return State{Until: until.Micros, N: uint32(until.Less)}
}

// convertBucket carries over at most two bucketfuls, or tightening a limit a
// hundredfold would lock its clients out for a hundred periods. The rest is kept
// as Excess, so that changing the numbers back hands out nothing either. It uses
// floating point because the Valkey script must reach the same result.
func (r *Rate) convertBucket(from *Rate, s State, now int64) State {
	if r.Count == from.Count && r.Period == from.Period {
		return s
	}
	owed := float64(float64(s.Until-now)*float64(from.Count)) - float64(s.N) // the conversion forbids fusing
	used := owed/float64(from.Period) + float64(s.Excess)
	kept, count := min(used, float64(2*r.Capacity)), float64(r.Count)
	debt := math.Ceil(kept * float64(r.Period))
	less := math.Mod(count-math.Mod(debt, count), count)
	return State{
		Until:  now + int64(math.Floor((debt+less)/count+0.5)),
		N:      uint32(less),
		Excess: uint32(math.Ceil(used - kept)),
	}
}
