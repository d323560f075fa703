package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// firstRead is how long the last good rules wait for newer ones.
const firstRead = 500 * time.Millisecond

var errOwnFiles = errors.New("nginx does not start, even without Weir's rules")

// start returns once nginx runs with every target's limits. Until it can, nothing
// listens, so the pod is not ready and traffic goes to those that have the limits.
func (a *agent) start(ctx context.Context, signals <-chan os.Signal) error {
	due, retry := time.After(firstRead), firstRetry
	for heard := map[*target]bool{}; ; {
		select {
		case d := <-a.deliveries:
			before := d.target.unreadable
			a.receive(d)
			if heard[d.target] = true; len(heard) < len(a.targets) || before != nil && d.target.unreadable != nil {
				continue
			}
		case s := <-signals:
			if s != syscall.SIGHUP {
				continue
			}
		case <-due:
		case <-ctx.Done():
			return ctx.Err()
		}
		obstacle := a.tryStart(ctx)
		if obstacle == nil {
			a.Log.Info("nginx is running")
			return nil
		}
		if errors.Is(obstacle, errOwnFiles) {
			return obstacle
		}
		// No wait would mend a mistake in the user's own files. This only tests them.
		if err := a.loadFirst(ctx, bundles{}, func(context.Context, probe) error { return nil }); err != nil {
			return fmt.Errorf("%w: %w", errOwnFiles, err)
		}
		a.Log.Warn("waiting; nginx does not start without its limits", "reason", obstacle)
		for _, t := range a.targets {
			t.Report(t.state(nil, nil))
		}
		due, retry = time.After(retry), min(2*retry, longestRetry)
	}
}

// tryStart runs nginx with the first that works of the newest rules and the last
// good ones. What it leaves out, serve tries again and reports on.
func (a *agent) tryStart(ctx context.Context) error {
	// fallback leaves out only a target that has no limits to lose.
	newest, fallback := bundles{}, bundles{}
	for _, t := range a.targets {
		lastGood := a.loaded[t.Name()]
		switch {
		case t.absent && lastGood == nil:
			t.wanted, t.refused = nil, nil
			continue
		case t.wanted == nil:
			return fmt.Errorf("%s: %w", t.Name(), cmp.Or(t.unreadable, errors.New("no answer yet")))
		case lastGood != nil && lastGood.HasRules:
			fallback[t.Name()] = lastGood
		case lastGood == nil && t.wanted.HasRules:
			fallback[t.Name()] = t.wanted
		}
		newest[t.Name()] = t.wanted
	}
	var refusal error
	choices := []bundles{newest, newest.withoutServer(), fallback, fallback.withoutServer()}
	for i, choice := range choices {
		if slices.ContainsFunc(choices[:i], func(tried bundles) bool { return maps.EqualFunc(choice, tried, (*bundle).sameFiles) }) {
			continue
		}
		err := a.loadFirst(ctx, choice, a.nginx.start)
		if err == nil {
			if a.loaded = choice; len(choice) > 0 {
				a.remember()
			}
			return nil
		}
		if ctx.Err() != nil {
			return err
		}
		if len(choice) == 0 {
			return fmt.Errorf("%w: %w", errOwnFiles, err)
		}
		refusal = cmp.Or(refusal, err)
	}
	for _, t := range a.targets {
		if t.wanted != nil {
			a.refuse(t, refusal)
		}
	}
	return refusal
}

// loadFirst is load for when the kind of the only target may not be known.
func (a *agent) loadFirst(ctx context.Context, first bundles, run func(context.Context, probe) error) error {
	err := a.load(ctx, first, run)
	if err != nil && len(first) == 0 && a.dir.loneSource && strings.Contains(err.Error(), `"location" directive is not allowed`) {
		// Without a ConfigMap, nothing else tells that the only target is a stream.
		a.dir.inStream = true
		return a.load(ctx, first, run)
	}
	return err
}
