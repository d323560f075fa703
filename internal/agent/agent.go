// Package agent runs nginx and keeps its configuration in step with Weir's
// ConfigMaps. A change counts as loaded only once nginx itself answers with it.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/weir-dev/weir/internal/report"
)

const (
	// firstRead is how long nginx's start waits for a source that does not answer.
	firstRead = 5 * time.Second
	// debounce gathers a burst of changes into one reload.
	debounce     = 25 * time.Millisecond
	firstRetry   = time.Second
	longestRetry = 30 * time.Second
)

// Options say what the agent runs and where its rules come from.
type Options struct {
	// Sources are at most one Nginx and one NginxStream target.
	Sources []Source
	// Dir is the folder whose current/ nginx's configuration includes.
	Dir string
	// Command runs nginx.
	Command        []string
	Stdout, Stderr io.Writer
	Log            *slog.Logger
}

// Source delivers one target's ConfigMap.
type Source interface {
	// Name is the same in every run of the agent.
	Name() string
	// Follow calls deliver with the first reading and after each change, until ctx ends.
	Follow(ctx context.Context, deliver func(Reading))
	// Report says what became of the readings. It does not block.
	Report(report.Target)
}

// Reading is a ConfigMap's keys, or why they cannot be read. It has neither
// while the ConfigMap does not exist.
type Reading struct {
	Data map[string]string
	Err  error
}

// target is a source and how far its rules have got.
type target struct {
	Source
	// wanted is the newest valid reading, or nil.
	wanted *bundle
	// unreadable is why a reading newer than wanted was set aside.
	unreadable error
	// refused is why wanted is not loaded.
	refused error
}

type delivery struct {
	target *target
	Reading
}

type agent struct {
	Options
	dir        *workDir
	nginx      *nginx
	targets    []*target
	deliveries chan delivery
	// loaded is what nginx runs with, by source.
	loaded bundles
	// flaws are what keeps the loaded rules from working as they should, by source.
	flaws map[string]findings
}

// Run returns nginx's exit code once it has ended, and forwards signals to it
// until then. An error means that nginx never started.
func Run(ctx context.Context, options Options) (int, error) {
	ctx, signals, release := catchSignals(ctx)
	defer release()
	dir, err := openWorkDir(options.Dir, len(options.Sources) == 1)
	if err != nil {
		return 0, err
	}
	defer dir.close()
	a := &agent{Options: options, dir: dir, nginx: newNginx(options), deliveries: make(chan delivery)}
	if a.loaded, err = dir.recall(options.Sources); err != nil {
		a.Log.Warn("starting without the last good configuration", "error", err)
	}

	following, stopFollowing := context.WithCancel(ctx)
	var followers sync.WaitGroup
	defer followers.Wait()
	defer stopFollowing()
	for _, source := range options.Sources {
		t := &target{Source: source, wanted: a.loaded[source.Name()]}
		a.targets = append(a.targets, t)
		followers.Go(func() {
			source.Follow(following, func(reading Reading) {
				select {
				case a.deliveries <- delivery{t, reading}:
				case <-following.Done():
				}
			})
		})
	}

	a.awaitFirstReadings(ctx)
	switch err := a.start(ctx); {
	case err == nil:
		a.serve(ctx, signals)
	case ctx.Err() == nil:
		return 0, err
	}
	return a.nginx.stop(stopSignal(ctx), signals), nil
}

// awaitFirstReadings lets nginx serve its first request with the limits in place.
func (a *agent) awaitFirstReadings(ctx context.Context) {
	deadline := time.After(firstRead)
	for heard := map[*target]bool{}; len(heard) < len(a.targets); {
		select {
		case d := <-a.deliveries:
			a.receive(d)
			heard[d.target] = true
		case <-deadline:
			a.Log.Warn("a source does not answer; starting nginx with the last good configuration, if there is one")
			return
		case <-ctx.Done():
			return
		}
	}
}

func (a *agent) receive(d delivery) {
	t, err := d.target, d.Err
	if d.Data == nil && err == nil {
		// The operator empties a ConfigMap to lift its limits, and puts back a deleted one.
		a.Log.Info("no ConfigMap; nothing changes until there is one", "source", t.Name())
		return
	}
	var next *bundle
	if err == nil {
		next, err = newBundle(d.Data)
	}
	if t.unreadable = err; err != nil {
		a.Log.Error("cannot read the rules; keeping the last good ones", "source", t.Name(), "error", err)
		return
	}
	t.wanted, t.refused = next, nil
}

// start runs nginx with the first that works of the newest rules, the last good
// ones, and none. What it leaves out, serve tries again and reports on.
func (a *agent) start(ctx context.Context) error {
	newest := bundles{}
	for _, t := range a.targets {
		if t.wanted != nil {
			newest[t.Name()] = t.wanted
		}
	}
	var err error
	choices := []bundles{newest, newest.withoutServer(), a.loaded, a.loaded.withoutServer(), {}}
	for i, choice := range choices {
		if i > 0 && maps.EqualFunc(choice, choices[i-1], (*bundle).sameFiles) {
			continue
		}
		err = a.load(ctx, choice, a.nginx.start)
		if err != nil && len(choice) == 0 && a.dir.loneSource && strings.Contains(err.Error(), `"location" directive is not allowed`) {
			// Without a ConfigMap, nothing else tells that the only target is a stream.
			a.dir.inStream = true
			err = a.load(ctx, choice, a.nginx.start)
		}
		if err == nil {
			a.loaded = choice
			if len(choice) > 0 {
				a.remember()
			}
			a.Log.Info("nginx is running")
			return nil
		}
		if ctx.Err() != nil {
			break
		}
	}
	return fmt.Errorf("nginx does not start, even without Weir's rules: %w", err)
}

// serve follows the sources until nginx ends or is to be stopped.
func (a *agent) serve(ctx context.Context, signals <-chan os.Signal) {
	due, retry, gathering := time.After(0), firstRetry, false
	for {
		select {
		case d := <-a.deliveries:
			a.receive(d)
			if !gathering {
				due, retry, gathering = time.After(debounce), firstRetry, true
			}
		case <-due:
			gathering = false
			// A refusal may have an outside cause that passes: a busy port, or a name that does not resolve yet.
			if !a.catchUp(ctx) {
				due, retry = time.After(retry), min(2*retry, longestRetry)
			}
		case s := <-signals:
			a.nginx.signal(s)
			if s == syscall.SIGHUP {
				// The user's own files have changed.
				a.noteFlaws(a.inspect(a.dir.committed))
				due = time.After(debounce)
			}
		case <-a.nginx.exited:
			return
		case <-ctx.Done():
			return
		}
	}
}

// catchUp loads each target's change by itself, so that a bad one holds up no
// other. It reports whether all are loaded.
func (a *agent) catchUp(ctx context.Context) bool {
	done := true
	for _, t := range a.targets {
		if t.wanted != nil && t.wanted != a.loaded[t.Name()] {
			err := a.update(ctx, t, t.wanted)
			// The limits need not wait for a name, but a room that has its server is not given up for them.
			if cut := t.wanted.withoutServer(); err != nil && cut != nil && a.loaded[t.Name()].withoutServer() == nil &&
				strings.Contains(err.Error(), "host not found") && !cut.sameFiles(a.loaded[t.Name()]) {
				_ = a.update(ctx, t, cut) // the first refusal is the one to report
			}
			if ctx.Err() != nil {
				return true
			}
			if err != nil && (t.refused == nil || t.refused.Error() != err.Error()) {
				a.Log.Error("not loaded; nginx keeps its configuration", "source", t.Name(), "revision", t.wanted.Revision, "error", err)
			}
			t.refused, done = err, done && err == nil
		}
		t.Report(t.state(a.loaded[t.Name()], a.flaws[t.Name()].first()))
	}
	return done
}

func (a *agent) update(ctx context.Context, t *target, wanted *bundle) error {
	next := bundles{}
	maps.Copy(next, a.loaded)
	next[t.Name()] = wanted
	if !wanted.sameFiles(a.loaded[t.Name()]) {
		if err := a.load(ctx, next, a.nginx.reload); err != nil {
			return err
		}
		a.Log.Info("loaded", "source", t.Name(), "revision", wanted.Revision)
	}
	a.loaded = next
	a.remember()
	return nil
}

// load makes the bundles current, tests them and has nginx run them. On any
// failure the generation before is current again.
func (a *agent) load(ctx context.Context, next bundles, run func(context.Context, probe) error) error {
	g, err := a.dir.stage(next)
	if err != nil {
		return err
	}
	dump, err := a.nginx.test(ctx)
	if err == nil {
		err = g.checkIncluded(dump)
	}
	var flaws map[string]findings
	if err == nil {
		flaws = a.inspect(g)
		for source, found := range flaws {
			// Harm that nginx runs with already must not hold up the other target.
			if !next[source].sameFiles(a.dir.running(source)) {
				err = cmp.Or(err, found.harm)
			}
		}
	}
	if err == nil {
		err = run(ctx, g.probe(dump))
	}
	if err == nil {
		a.dir.commit(g)
		a.noteFlaws(flaws)
		return nil
	}
	undone := a.dir.rollBack(g)
	if errors.Is(err, errUnconfirmed) {
		// nginx may be slow rather than refusing, and must end up on what is current.
		a.nginx.signal(syscall.SIGHUP)
	}
	return next.redact(errors.Join(err, undone))
}

// inspect compares the current generation with the user's files around it.
func (a *agent) inspect(g *generation) map[string]findings {
	config, err := readConfig(a.nginx.mainFile(), g.markPrefix())
	if err != nil {
		a.Log.Warn("cannot check that Weir's lines and yours leave each other in force", "error", err)
	}
	flaws := map[string]findings{}
	for source, b := range g.bundles {
		flaws[source] = inspect(config, b.context())
	}
	return flaws
}

func (a *agent) noteFlaws(flaws map[string]findings) {
	for source, found := range flaws {
		if err := found.first(); err != nil && fmt.Sprint(a.flaws[source].first()) != err.Error() {
			a.Log.Error("loaded, but not enforced as written", "source", source, "error", err)
		}
	}
	a.flaws = flaws
}

func (a *agent) remember() {
	if err := a.dir.remember(a.loaded); err != nil {
		a.Log.Warn("a restart will not find this configuration", "error", err)
	}
}

func (t *target) state(loaded *bundle, flaw error) report.Target {
	var state report.Target
	switch {
	case loaded != nil && flaw != nil:
		state.Failed, state.Error = loaded.Revision, flaw.Error()
	case loaded != nil:
		state.Loaded = loaded.Revision
	}
	switch {
	case t.unreadable != nil:
		state.Error = t.unreadable.Error()
	case t.refused != nil:
		state.Failed, state.Error = t.wanted.Revision, t.refused.Error()
	}
	return state
}
