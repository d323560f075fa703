package valkeystore

import (
	"time"

	"github.com/weir-dev/weir/pkg/limiter/internal/meter"
)

const (
	// All are forgotten this often, so that deleting a counter by hand takes effect.
	refusalLife = 10 * time.Second
	maxRefusals = 50_000
)

// refusals remembers what the store refused until it could pass, so that a
// client that keeps trying costs the store nothing. Other replicas can only use
// more of a counter, never less. New rules have new counters, which miss.
type refusals struct {
	known map[refusalID]refusal
	// since is what the times below count from.
	since time.Time
}

type refusalID struct {
	counter *meter.Counter
	cost    int64
	digest  digest
}

type refusal struct {
	verdict meter.Verdict
	// The store gave the verdict at some time between these two.
	asked, answered time.Duration
}

func refuses(charge *meter.Charge) bool {
	return !charge.Verdict.OK && !charge.NoSpace && !charge.Late && charge.Counter.Group == 0
}

func (r *refusals) age(now time.Time) {
	if now.Sub(r.since) > refusalLife {
		r.known = nil
	}
}

// recall reports whether the request is known to be refused. If so, it has
// completed the charges.
func (r *refusals) recall(charges []meter.Charge, digests []digest, cost int64) (recalled bool) {
	if r.known == nil {
		return false
	}
	now := time.Since(r.since)
	for i := range charges {
		charge := &charges[i]
		charge.Verdict = meter.Verdict{OK: true} // as far as is known
		known, found := r.known[refusalID{charge.Counter, cost, digests[i]}]
		if found && (now-known.asked).Microseconds() < known.verdict.Wait {
			age := (now - known.answered).Microseconds()
			charge.Verdict = meter.Verdict{
				Remaining: known.verdict.Remaining, Wait: known.verdict.Wait - age, Reset: max(known.verdict.Reset-age, 0),
			}
			recalled = true
		}
	}
	return recalled
}

// learn takes the answer to a request that was refused, or was expected to be.
func (r *refusals) learn(charges []meter.Charge, digests []digest, cost int64, b *batch) {
	for i := range charges {
		id := refusalID{charges[i].Counter, cost, digests[i]}
		if !refuses(&charges[i]) {
			delete(r.known, id)
			continue
		}
		if r.known == nil || len(r.known) >= maxRefusals {
			*r = refusals{known: map[refusalID]refusal{}, since: b.ended}
		}
		r.known[id] = refusal{verdict: charges[i].Verdict, asked: b.began.Sub(r.since), answered: b.ended.Sub(r.since)}
	}
}
