package quota

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"
)

// maxAttempts bounds how often one run tries an item that the provider refuses.
const maxAttempts = 3

// ErrRefused is the failure of an item that the provider kept refusing.
var ErrRefused = errors.New("the provider refused it for its rate limit")

// Batch does a list of items, one at a time, while quota lasts.
type Batch struct {
	Guard *Guard
	// Key and Cost are those of every item.
	Key  string
	Cost int64
	// Journal, if set, makes the next run do only the rest.
	Journal *Journal
	// OnStart, if set, is called before the first item.
	OnStart func(Progress, Estimate)
	// OnItem, if set, is called after each item, with its failure or nil.
	OnItem func(progress Progress, item string, failure error)
}

// Progress accounts for every item of a batch.
type Progress struct {
	// Earlier were finished by earlier runs. Left have not been tried.
	Earlier, Done, Failed, Left int
	// Exhausted is set if the quota ended the run.
	Exhausted *Decision
}

// Estimate says what a quota does to a batch, if nobody else spends it.
type Estimate struct {
	// Pacing is the least time that minInterval and short limits let all items take.
	Pacing time.Duration
	// Fit is how many items the long limits have room for now.
	Fit int
}

// Estimate returns what a number of calls may expect. A limit is short if its
// window is no longer than maxWait.
func (u Usage) Estimate(calls int, cost int64, maxWait time.Duration) Estimate {
	cost = max(cost, 1)
	fit, later := int64(calls), float64(max(calls-1, 0))
	pacing := later * float64(u.MinInterval)
	for _, limit := range u.Limits {
		window := time.Duration(limit.WindowMs) * time.Millisecond
		if window > maxWait {
			fit = min(fit, limit.Remaining/cost)
		} else if each := float64(limit.Usable / cost); each > 0 {
			pacing = max(pacing, math.Floor(later/each)*float64(window)+math.Mod(later, each)*float64(u.MinInterval))
		}
	}
	return Estimate{Pacing: time.Duration(min(pacing, 1<<62)), Fit: int(fit)}
}

// Run calls do for each item that the Journal lacks. Exhaustion and failed items
// are in the Progress; an error means that the ledger, the journal or ctx ended
// the run. An item that the provider refuses is tried again when there is room.
func (b *Batch) Run(ctx context.Context, items []string, do func(ctx context.Context, item string) (Response, error)) (Progress, error) {
	pending := items
	if b.Journal != nil {
		pending = b.Journal.Pending(items)
	}
	progress := Progress{Earlier: len(items) - len(pending), Left: len(pending)}
	if b.OnStart != nil && len(pending) > 0 {
		usage, err := retry(ctx, b.Guard.RetryFor, func() (Usage, error) { return b.Guard.Ledger.Usage(ctx, b.Key) })
		if err != nil {
			return progress, err
		}
		b.OnStart(progress, usage.Estimate(len(pending), b.Cost, b.Guard.maxWait()))
	}
	for _, item := range pending {
		call := Call{Key: b.Key, Cost: b.Cost, ItemsLeft: int64(progress.Left + progress.Failed)}
		result, failure := b.attempt(ctx, call, func(ctx context.Context) (Response, error) { return do(ctx, item) })
		switch {
		case result.Outcome == Exhausted:
			progress.Exhausted = &result.Decision
			return progress, nil
		case result.Outcome != Granted:
			return progress, failure
		case failure != nil:
			progress.Failed++
		default:
			if b.Journal != nil {
				if err := b.Journal.Record(item); err != nil {
					return progress, err
				}
			}
			progress.Done++
		}
		progress.Left--
		if b.OnItem != nil {
			b.OnItem(progress, item, failure)
		}
	}
	return progress, nil
}

func (b *Batch) attempt(ctx context.Context, call Call, send func(context.Context) (Response, error)) (Result, error) {
	for attempt := 1; ; attempt++ {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		result, err := b.Guard.Do(ctx, call, send)
		if !result.Refused {
			return result, err
		}
		if attempt == maxAttempts {
			return result, cmp.Or(err, ErrRefused)
		}
	}
}
