package room

import (
	"maps"
	"time"

	"github.com/weir-dev/weir/pkg/room/queue"
)

// A latecomer is a server that has never reached the store. It knows neither the
// line nor the other servers, whose shares already add up to the whole rate. To
// admit nobody would shut the site where all are latecomers, so it takes a small
// share, and stands back wherever visitors' tickets tell of a crowd.
const (
	presumedServers = 10
	// hearsayLife outlasts the time between two requests of somebody who waits.
	hearsayLife = slowestUpdate + 5*time.Second
)

// hearsay is what tickets have told a latecomer of one queue.
type hearsay struct {
	// Until backlog, people with places are waiting. Until taken, a server that
	// has a share is turning newcomers away.
	backlog, taken time.Time
}

// forbids reports whether the holder of a place must be kept out of a queue's bucket.
func (h hearsay) forbids(place queue.Place, id queue.ID, now time.Time) bool {
	waited := place != queue.Place{} && (place.Queue == id || place.Queue == queue.Whole)
	return now.Before(h.taken) || now.Before(h.backlog) && !waited
}

// untilCalled is how long a ticket still waits if nobody ahead of it has left.
func (s *settings) untilCalled(t *ticket, now time.Time) time.Duration {
	seconds := float64(t.started) / s.queues.Admission(t.place.Queue).PerSecond()
	return time.Duration(min(seconds, ticketLife.Seconds())*float64(time.Second)) - now.Sub(t.issued)
}

// overhear reads a request's tickets. A latecomer may lack the key to check them,
// so those that fail count too, but briefly: a forged one can only keep people
// out of a share that a few plain requests would use up as well.
func (v *visit) overhear() {
	for _, text := range append(v.presented(TicketHeader, v.ticketCookie), v.r.URL.Query().Get("view")) {
		k, t, readable := peekTicket(text)
		if !readable {
			continue
		}
		left := v.current.untilCalled(&t, v.now)
		if _, good := v.signer.openTicket(k, text, v.now); !good {
			left = min(left, 0)
		}
		if until := v.now.Add(left + hearsayLife); until.After(v.now) {
			v.board.hear(&t, until, v.now)
		}
	}
}

func (b *board) hear(t *ticket, until, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	o := b.outage
	if o == nil {
		return
	}
	id := t.place.Queue
	if t.place == (queue.Place{}) {
		id = t.key
	}
	if len(o.heard) >= mostOutageKeys && now.Sub(o.heardSwept) > time.Second {
		o.heardSwept = now
		maps.DeleteFunc(o.heard, func(id queue.ID, h hearsay) bool { return !h.forbids(queue.Place{}, id, now) })
	}
	h, known := o.heard[id]
	if !known && len(o.heard) >= mostOutageKeys && id != queue.Whole {
		return
	}
	field := &h.backlog
	if t.place == (queue.Place{}) {
		field = &h.taken
	}
	if until.After(*field) {
		*field = until
	}
	o.heard[id] = h
}

// tellLatecomers gives a newcomer who was turned away from a queue a ticket
// without a place, unless that would push a real one out of the cookie.
func (v *visit) tellLatecomers(id queue.ID) {
	if v.board.counted.Load() && len(v.otherTickets(id)) < mostTickets {
		v.keepTicket(ticket{key: id, issued: v.now, arrived: v.now})
	}
}
