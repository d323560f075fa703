// Package targets knows the rules and the token of every target that `weir
// serve` decides for, and keeps them current from a folder or a cluster.
package targets

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir-dev/weir/pkg/rules"
)

// Target is one target at one moment. It never changes; an update replaces it.
type Target struct {
	// ID is namespace/ConfigMap.
	ID string
	// Set holds the last rules that loaded. Two Targets with the same pointer
	// differ only in their token.
	Set *rules.Set

	access access
}

// access says who may call. The zero value admits nobody.
type access struct {
	anyone bool
	token  string
}

func tokenAccess(token string) access { return access{token: strings.TrimSpace(token)} }

// Admits reports whether a caller with that token may use the target.
func (t *Target) Admits(token string) bool {
	return t.access.anyone || token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(t.access.token)) == 1
}

// Failure says why a target's newest rules are not in force.
type Failure struct {
	// Revision is zero when the file is too broken to tell.
	Revision int64
	Err      error
}

// Registry holds the targets. It is safe for concurrent use.
type Registry struct {
	log *slog.Logger

	// updating orders changes and their notifications without blocking readers.
	updating    sync.Mutex
	subscribers []func(id string, target *Target)
	digests     map[string][sha256.Size]byte

	mu       sync.RWMutex
	targets  map[string]*Target
	failures map[string]Failure
}

// NewRegistry returns a registry without targets.
func NewRegistry(log *slog.Logger) *Registry {
	return &Registry{
		log:      log,
		digests:  map[string][sha256.Size]byte{},
		targets:  map[string]*Target{},
		failures: map[string]Failure{},
	}
}

// Get returns the target, or nil when no rules of that ID have loaded.
func (r *Registry) Get(id string) *Target {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.targets[id]
}

// All returns every target, ordered by ID.
func (r *Registry) All() []*Target {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.targets), func(a, b *Target) int { return strings.Compare(a.ID, b.ID) })
}

// Failures returns, by ID, the targets whose newest rules did not load.
func (r *Registry) Failures() map[string]Failure {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return maps.Clone(r.failures)
}

// Subscribe calls changed for each target there is, and from then on whenever
// one gets new rules, with nil when it goes. Calls come one at a time, before
// Get returns a new target and after it stops returning a removed one.
func (r *Registry) Subscribe(changed func(id string, target *Target)) {
	r.updating.Lock()
	defer r.updating.Unlock()
	r.subscribers = append(r.subscribers, changed)
	for _, target := range r.All() {
		changed(target.ID, target)
	}
}

// put loads rules.json for a target. Rules that do not load leave the last good
// ones in force, but never hold back a change of token.
func (r *Registry) put(id string, data []byte, who access) {
	r.updating.Lock()
	defer r.updating.Unlock()
	target := Target{ID: id, access: who}
	if last := r.Get(id); last != nil {
		target.Set = last.Set
	}
	if digest := sha256.Sum256(data); digest != r.digests[id] {
		r.digests[id] = digest
		r.load(&target, data)
	}
	if target.Set != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.targets[id] = &target
	}
}

func (r *Registry) load(target *Target, data []byte) {
	set, err := rules.Parse(data)
	// Counters are named after the set's target, so believing the claim would
	// let one namespace spend another's limits.
	if err == nil && set.Target.ID() != target.ID {
		err = fmt.Errorf("target: these rules are for %.200q, not %s", set.Target.ID(), target.ID)
	}
	if err != nil {
		var claimed struct{ Revision int64 }
		_ = json.Unmarshal(data, &claimed) // the revision stays zero if even that is unreadable
		r.fail(target.ID, Failure{Revision: claimed.Revision, Err: err})
		return
	}
	target.Set = set
	for _, changed := range r.subscribers {
		changed(target.ID, target)
	}
	r.log.Info("rules loaded", "target", target.ID, "revision", set.Revision)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.failures, target.ID)
}

// unreadable records that a target's files exist but cannot be read.
func (r *Registry) unreadable(id string, err error) {
	r.updating.Lock()
	defer r.updating.Unlock()
	delete(r.digests, id)
	r.fail(id, Failure{Err: err})
}

func (r *Registry) fail(id string, failure Failure) {
	r.mu.Lock()
	last, failed := r.failures[id]
	r.failures[id] = failure
	r.mu.Unlock()
	if !failed || last.Err.Error() != failure.Err.Error() {
		r.log.Error("rules not loaded; any earlier ones stay in force", "target", id, "error", failure.Err)
	}
}

func (r *Registry) remove(id string) {
	r.updating.Lock()
	defer r.updating.Unlock()
	delete(r.digests, id)
	r.mu.Lock()
	_, loaded := r.targets[id]
	delete(r.targets, id)
	delete(r.failures, id)
	r.mu.Unlock()
	if loaded {
		for _, changed := range r.subscribers {
			changed(id, nil)
		}
		r.log.Info("target removed", "target", id)
	}
}
