package room

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	mathrand "math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-dev/weir/pkg/room/queue"
	"github.com/weir-dev/weir/pkg/rules"
)

// idleInterval is how often a room without a queue asks whether one has opened.
const idleInterval = time.Second

// settings are the part of a room that an update replaces.
type settings struct {
	rule   *rules.Room
	queues queue.Room
}

// hall is one process's side of one room.
type hall struct {
	name, scope              string
	passCookie, ticketCookie string
	options                  *Options
	log                      *slog.Logger
	settings                 atomic.Pointer[settings]

	// ownKeys are the key agreed through the store, and those it replaced.
	ownKeys atomic.Pointer[Keyring]
	// shared and server belong to run.
	shared queue.SharedKey
	server string

	board     board
	streams   streams
	strangers strangers
	takers    takers
	// ready is closed after the first exchange with the store, good or bad.
	ready   chan struct{}
	stopped <-chan struct{}
	stop    context.CancelFunc

	arrivals, admissions, passes, ticks atomic.Int64
}

func openHall(scope string, current *settings, options *Options) *hall {
	sum := sha256.Sum256([]byte(scope))
	tag := hex.EncodeToString(sum[:5])
	ctx, stop := context.WithCancel(context.Background())
	h := &hall{
		name: current.rule.Name, scope: scope, passCookie: "weir_pass_" + tag, ticketCookie: "weir_ticket_" + tag,
		options: options, log: options.Log.With("room", scope), server: rand.Text(),
		board: board{lines: map[queue.ID]*line{}, servers: presumedServers},
		ready: make(chan struct{}), stopped: ctx.Done(), stop: stop,
	}
	h.settings.Store(current)
	ring := NewKeyring()
	h.ownKeys.Store(ring)
	if options.Keys == nil {
		h.shared.Secret = string(ring.Keys[0].Secret)
	}
	go h.run(ctx)
	return h
}

func (h *hall) signer() signer {
	if h.options.Keys != nil {
		if ring := h.options.Keys(); ring != nil {
			return signer{h.scope, ring}
		}
	}
	return signer{h.scope, h.ownKeys.Load()}
}

// run is all the store traffic that waiting causes, however many wait.
func (h *hall) run(ctx context.Context) {
	h.refresh(ctx)
	close(h.ready)
	for last := time.Now(); ; {
		// A little under a tick, so that none is missed, and uneven, so that servers take turns.
		pause := queue.TickInterval*4/5 + mathrand.N(queue.TickInterval/6)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if open, _, up := h.board.totals(); open > 0 || !up || h.streams.count() > 0 || time.Since(last) >= idleInterval {
			last = time.Now()
			h.refresh(ctx)
		}
		h.streams.wake(h.settings.Load(), &h.board, time.Now())
	}
}

func (h *hall) refresh(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, h.options.StoreTimeout)
	defer cancel()
	current, began := h.settings.Load(), time.Now()
	attendance, err := current.queues.Attend(bounded, h.server, h.shared)
	var ticked []queue.Ticked
	if err == nil {
		h.adopt(attendance.Key)
		ticked, err = current.queues.Tick(bounded, time.Time{}, h.board.agenda(current.rule, attendance.Open, began)...)
	}
	if err != nil {
		if ctx.Err() == nil {
			h.storeFailed(err)
		}
		return
	}
	for _, state := range ticked {
		if state.Advanced {
			h.ticks.Add(1)
		}
	}
	if h.board.post(ticked, attendance.Servers, began) {
		h.log.Info("the store is back, and the line resumes")
	}
}

func (h *hall) storeFailed(err error) {
	if h.board.fail() {
		h.log.Warn("the store is unreachable; passes still work",
			"onStoreFailure", h.settings.Load().rule.OnStoreFailure, "error", err)
	}
}

// adopt signs with the agreed key, and goes on accepting what earlier ones signed.
func (h *hall) adopt(agreed queue.SharedKey) {
	if agreed.Secret != h.shared.Secret {
		keys := slices.Concat([]Key{{Secret: []byte(agreed.Secret)}}, h.ownKeys.Load().Keys)
		h.ownKeys.Store(&Keyring{Keys: keys[:min(len(keys), mostKeys)]})
	}
	h.shared = agreed
}
