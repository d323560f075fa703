package quota

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"
)

// NoWait as a Guard's MaxWait makes any limit without room count as exhausted.
const NoWait time.Duration = -1

const retryInterval = 250 * time.Millisecond

// ErrUnsent, wrapped in the error of a guarded function, says that its call
// certainly never left. Only then is the cost refunded.
var ErrUnsent = errors.New("the call was not sent")

// Guard makes calls while a Ledger has room for them. It is safe for concurrent
// use, and must not be copied after the first.
type Guard struct {
	Ledger Ledger
	// MaxWait is the longest that a limit is waited out; one that needs longer is
	// exhausted. Zero means DefaultMaxWait. Pacing is always waited out.
	MaxWait time.Duration
	// RetryFor is how long an unavailable ledger is tried again.
	RetryFor time.Duration
	// OnWait, if set, is told of each wait before it begins.
	OnWait func(Decision)
	// Log gets warnings: malformed headers and lost reports. Nil means slog.Default.
	Log *slog.Logger

	mutex sync.Mutex
	lines map[string]*line
}

// Result says whether a guarded call was made.
type Result struct {
	// Decision is Granted if the function ran, and Exhausted if there was no room.
	Decision
	// Receipt is zero unless the function ran and its report arrived.
	Receipt
}

// Do reserves the call's cost, waiting out pacing and short limits, runs send
// and reports its response. Exhaustion is a Result and no error. The error is
// send's own if the Result is Granted; otherwise send did not run.
func (g *Guard) Do(ctx context.Context, call Call, send func(context.Context) (Response, error)) (result Result, err error) {
	result.Decision, err = g.reserve(ctx, call)
	if err != nil || result.Outcome != Granted {
		return result, err
	}
	// What was sent must be reported even if the caller has given up, or panics.
	lasting := context.WithoutCancel(ctx)
	report := Report{Ticket: result.Ticket, Fate: Sent}
	release := g.hold(lasting, result.Ticket)
	defer func() {
		release()
		result.Receipt = g.report(lasting, report)
	}()
	response, err := send(ctx)
	if errors.Is(err, ErrUnsent) {
		report.Fate = Unsent
	} else {
		report.Response = response
		report.Header = only(result.ReportHeaders, response.Header)
	}
	return result, err
}

// only keeps cookies and whatever else a response holds away from the ledger.
func only(names []string, all http.Header) http.Header {
	if len(all) == 0 {
		return nil
	}
	kept := http.Header{}
	for _, name := range names {
		values := all.Values(name)
		if name != ietfHeader { // the only list; of any other, the first counts
			values = values[:min(len(values), 1)]
		}
		for _, value := range values {
			kept.Add(name, value)
		}
	}
	return kept
}

func (g *Guard) maxWait() time.Duration { return max(cmp.Or(g.MaxWait, DefaultMaxWait), 0) }

func (g *Guard) reserve(ctx context.Context, call Call) (Decision, error) {
	request := Request{Call: call, MaxWait: g.maxWait(), Hold: DefaultHold}
	ask := func() (Decision, error) { return g.Ledger.Reserve(ctx, request) }
	decision, err := retry(ctx, g.RetryFor, ask)
	if err != nil || decision.Outcome != Wait {
		return decision, err
	}
	due := time.Now().Add(decision.RetryAfter)
	leave, err := g.queue(ctx, call.Key)
	if err != nil {
		return Decision{}, err
	}
	defer leave()
	for err == nil && decision.Outcome == Wait {
		if g.OnWait != nil {
			g.OnWait(decision)
		}
		if err := sleep(ctx, time.Until(due)); err != nil {
			return Decision{}, err
		}
		decision, err = retry(ctx, g.RetryFor, ask)
		due = time.Now().Add(decision.RetryAfter)
	}
	return decision, err
}

// line lets one of a key's waiting goroutines ask at a time. Otherwise all would
// wake for every slot, and n waiting calls would cost n² requests.
type line struct {
	front   chan struct{}
	members int
}

func (g *Guard) queue(ctx context.Context, key string) (leave func(), err error) {
	g.mutex.Lock()
	if g.lines == nil {
		g.lines = map[string]*line{}
	}
	l := g.lines[key]
	if l == nil {
		l = &line{front: make(chan struct{}, 1)}
		g.lines[key] = l
	}
	l.members++
	g.mutex.Unlock()
	forget := func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		if l.members--; l.members == 0 {
			delete(g.lines, key)
		}
	}
	select {
	case l.front <- struct{}{}:
		return func() { <-l.front; forget() }, nil
	case <-ctx.Done():
		forget()
		return nil, ctx.Err()
	}
}

// hold keeps a long call counted as in flight until release is called.
func (g *Guard) hold(ctx context.Context, ticket string) (release func()) {
	const renewal = DefaultHold / 3
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(renewal, func() {
		for {
			// If renewals fail the hold runs out, and the call stays charged.
			_, _ = g.Ledger.Report(ctx, Report{Ticket: ticket, Fate: Running})
			if sleep(ctx, renewal) != nil {
				return
			}
		}
	})
	return func() { timer.Stop(); cancel() }
}

// report cannot fail the call, which has been made by now.
func (g *Guard) report(ctx context.Context, report Report) Receipt {
	receipt, err := retry(ctx, g.RetryFor, func() (Receipt, error) { return g.Ledger.Report(ctx, report) })
	log := cmp.Or(g.Log, slog.Default())
	if err != nil {
		log.WarnContext(ctx, "a call could not be reported; it stays charged", "error", err)
		receipt.Refused = report.Status == http.StatusTooManyRequests
	}
	if len(receipt.Malformed) > 0 {
		log.WarnContext(ctx, "ignored malformed provider headers", "headers", receipt.Malformed)
	}
	return receipt
}

func retry[T any](ctx context.Context, patience time.Duration, attempt func() (T, error)) (T, error) {
	for start := time.Now(); ; {
		value, err := attempt()
		if !errors.Is(err, ErrUnavailable) || time.Since(start) >= patience || sleep(ctx, retryInterval) != nil {
			return value, err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
