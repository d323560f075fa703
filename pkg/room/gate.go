// Package room is Weir's waiting room. Traffic passes straight through until
// new visitors arrive faster than a room admits them; then they get numbered
// tickets and a page that shows their turn coming.
//
// A Gate keeps nothing that matters in memory, so any number of them, in any
// processes, guard the same rooms through one Valkey or Redis.
package room

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir-dev/weir/pkg/httpattr"
	"github.com/weir-dev/weir/pkg/room/queue"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/pkg/valkeyconn"
)

const (
	defaultStreams      = 10_000
	defaultStoreTimeout = time.Second
)

// Options adjust a Gate. The zero value works.
type Options struct {
	// Attributes says which proxies to trust, and supplies app.NAME and claim.NAME.
	Attributes httpattr.Options
	// Keys returns the signing keys, and is called for every request. Without it,
	// all who guard a room agree on a key through the store. While it returns
	// nil, what this Gate signs is good only here.
	Keys func() *Keyring
	// StoreTimeout bounds a call to the store; the default is a second.
	StoreTimeout time.Duration
	// Streams bounds the open event streams, by default to 10,000. Further visitors poll.
	Streams *semaphore.Weighted
	// Draining ends the streams when it is closed, and their pages connect anew.
	Draining <-chan struct{}
	// Waited is told how long each visitor waited who got in with a ticket.
	Waited func(room string, wait time.Duration)
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// Gate guards the rooms of one target. It is safe for concurrent use.
type Gate struct {
	store   *valkeyconn.Conn
	options Options
	// updating orders Update and Close.
	updating sync.Mutex
	closed   bool
	layout   atomic.Pointer[layout]
}

// layout is the rooms of one rule set, in its order.
type layout struct {
	halls   []*hall
	keys    [][]rules.Attribute
	matcher *rules.Matcher
	reader  *httpattr.Reader
}

// New returns a Gate without rooms, which passes everything until Update.
func New(store *valkeyconn.Conn, options Options) *Gate {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.StoreTimeout = cmp.Or(options.StoreTimeout, defaultStoreTimeout)
	options.Streams = cmp.Or(options.Streams, semaphore.NewWeighted(defaultStreams))
	g := &Gate{store: store, options: options}
	g.layout.Store(&layout{})
	return g
}

// Update guards the set's rooms from now on. Those that keep their name keep
// their queues and passes. After an error the earlier rooms stay.
func (g *Gate) Update(set *rules.Set) error {
	set, err := set.Normalized()
	if err != nil {
		return fmt.Errorf("loading the rooms: %w", err)
	}
	if g.store == nil && len(set.Rooms) > 0 {
		return errors.New("loading the rooms: a waiting room needs a Valkey or Redis store")
	}
	hooks := httpattr.MissingHooks(g.options.Attributes.App, g.options.Attributes.Claim)
	for _, rule := range set.Rooms {
		for _, attribute := range rules.RawAttributes(rule.Selector()) {
			if hook, missing := hooks[attribute.Kind()]; missing {
				return fmt.Errorf("loading the rooms: room %s reads %s, which needs room.Options.Attributes.%s", rule.Name, attribute, hook)
			}
		}
	}
	g.updating.Lock()
	defer g.updating.Unlock()
	if g.closed {
		return errors.New("loading the rooms: the gate is closed")
	}
	gone := map[string]*hall{}
	for _, h := range g.layout.Load().halls {
		gone[h.scope] = h
	}
	next := &layout{}
	var selectors []rules.Selector
	for i := range set.Rooms {
		rule := &set.Rooms[i]
		scope := set.Target.ID() + "/" + rule.Name
		current := &settings{rule: rule, queues: queue.NewRoom(g.store, set.Target, rule)}
		h := gone[scope]
		if h == nil {
			h = openHall(scope, current, &g.options)
		}
		h.settings.Store(current)
		delete(gone, scope)
		selectors = append(selectors, rule.Selector())
		next.halls, next.keys = append(next.halls, h), append(next.keys, selectors[i].Key)
	}
	next.matcher = rules.NewMatcher(selectors)
	next.reader = httpattr.NewReader(g.options.Attributes, rules.RawAttributes(selectors...))
	g.layout.Store(next)
	for _, h := range gone {
		h.stop()
	}
	return nil
}

// Close ends the Gate's streams and background work. It then passes everything.
func (g *Gate) Close() {
	g.updating.Lock()
	defer g.updating.Unlock()
	g.closed = true
	for _, h := range g.layout.Swap(&layout{}).halls {
		h.stop()
	}
}

// Middleware lets admitted visitors through to next, answers the others, and
// serves the page's endpoints under /.weir/room/. Wrap the whole mux with it.
func (g *Gate) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, rules.RoomPathPrefix) {
			g.ServeEndpoints(w, r)
		} else if g.Admit(w, r) {
			next.ServeHTTP(w, r)
		}
	})
}

// Admit reports whether the request may go on, and may then have added a cookie
// to w's headers. Otherwise it has answered the request.
func (g *Gate) Admit(w http.ResponseWriter, r *http.Request) bool {
	// A preflight carries no cookies, so it could never show a pass.
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		return true
	}
	h, key := g.layout.Load().find(r)
	if h == nil {
		return true
	}
	v := h.begin(w, r)
	status := v.knock(key)
	if status.State != Admitted {
		v.refuse(status)
	}
	return status.State == Admitted
}

type matching struct {
	request rules.Request
	scratch rules.Scratch
}

var matchings = sync.Pool{New: func() any { return new(matching) }}

func (l *layout) find(r *http.Request) (*hall, queue.ID) {
	if len(l.halls) == 0 {
		return nil, queue.Whole
	}
	m := matchings.Get().(*matching)
	defer matchings.Put(m)
	m.request = l.reader.Append(m.request[:0], r)
	matches := l.matcher.Match(m.request, &m.scratch)
	if len(matches) == 0 {
		return nil, queue.Whole
	}
	oldest := matches[0]
	return l.halls[oldest.Selector], keyID(l.keys[oldest.Selector], oldest.Key)
}

// keyID hashes with SHA-256 because a pass lists these: with a weak hash, one
// could be got at an idle key that collides with a busy one.
func keyID(key []rules.Attribute, value []byte) queue.ID {
	if len(key) == 0 {
		return queue.Whole
	}
	text := make([]byte, 0, 256)
	for _, attribute := range key {
		text = append(append(text, attribute...), 0)
	}
	sum := sha256.Sum256(append(text, value...))
	return max(queue.ID(binary.BigEndian.Uint64(sum[:])), 1)
}

func (l *layout) named(name string) *hall {
	if i := slices.IndexFunc(l.halls, func(h *hall) bool { return h.name == name }); i >= 0 {
		return l.halls[i]
	}
	return nil
}

// Stats are one room's figures.
type Stats struct {
	Room string
	// OpenQueues and Waiting are the whole room's, as last read from the store.
	OpenQueues, Waiting int64
	// StoreUp is false while the room's onStoreFailure decides.
	StoreUp bool
	// The rest are this Gate's own: new visitors, those let in, requests that
	// showed a pass, ticks that it was first to run, and streams now open.
	Arrivals, Admissions, Passes, Ticks, Streams int64
}

// Stats returns each room's figures, without a call to the store.
func (g *Gate) Stats() []Stats {
	var all []Stats
	for _, h := range g.layout.Load().halls {
		stats := Stats{
			Room: h.name, Arrivals: h.arrivals.Load(), Admissions: h.admissions.Load(),
			Passes: h.passes.Load(), Ticks: h.ticks.Load(), Streams: h.streams.count(),
		}
		stats.OpenQueues, stats.Waiting, stats.StoreUp = h.board.totals()
		all = append(all, stats)
	}
	return all
}
