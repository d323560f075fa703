package limiter

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-dev/weir/pkg/limiter/internal/memory"
	"github.com/weir-dev/weir/pkg/limiter/internal/meter"
	"github.com/weir-dev/weir/pkg/rules"
)

// A request of up to this many attributes is built on the stack.
const usualAttributes = 8

// stage says how far one limit has got with a request.
type stage uint8

const (
	forMemory stage = iota
	forStore
	waived  // by onStoreFailure Allow
	judged  // the verdict is in, and nothing is charged in memory
	charged // in memory, where it can be refunded
)

// part is one limit's share of a decision.
type part struct {
	limit       *limit
	key         []byte
	verdict     meter.Verdict
	claim       memory.Claim
	stage       stage
	storeFailed bool
}

// call is the memory that one decision works in.
type call struct {
	scratch rules.Scratch
	parts   []part
	charges []meter.Charge
	// blocked lists the groups (see meter.Counter) in which a limit has no room.
	blocked []uint32
	refused bool
	cost    int64
	stripe  uint32
}

var (
	stripes atomic.Uint32
	calls   = sync.Pool{New: func() any { return &call{stripe: stripes.Add(1) % uint32(len(tally{}))} }}
)

// Decide judges a request and, if every enforced limit has room, charges them
// all. A cost below 1 counts as 1. It blocks for no longer than the store's
// timeout. Honour the decision's Delay and call its Release, or use Wait.
func (l *Limiter) Decide(request rules.Request, cost int64) (decision Decision) {
	l.decide(l.plan.Load(), request, cost, &decision)
	return decision
}

// DecideFunc is Decide for a request that is read on demand: read is asked for
// each attribute that the rules need, as rules.RawAttributes lists them.
func (l *Limiter) DecideFunc(read func(rules.Attribute) string, cost int64) (decision Decision) {
	p, request := l.plan.Load(), make(rules.Request, 0, usualAttributes)
	for _, attribute := range p.attributes {
		request = append(request, rules.Value{Attribute: attribute, Text: read(attribute)})
	}
	l.decide(p, request, cost, &decision)
	return decision
}

func (l *Limiter) decide(p *plan, request rules.Request, cost int64, decision *Decision) {
	c := calls.Get().(*call)
	c.cost, c.refused, c.blocked = max(cost, 1), false, c.blocked[:0]
	matches := p.matcher.Match(request, &c.scratch)
	c.parts = slices.Grow(c.parts[:0], len(matches))[:len(matches)]
	stored := 0
	for i := range matches {
		match, part := &matches[i], &c.parts[i]
		part.limit, part.key, part.stage, part.storeFailed = p.limits[match.Selector], match.Key, forMemory, false
		if part.limit.stored {
			part.stage = forStore
			stored++
		}
		if match.MissingKey {
			part.limit.tally[c.stripe].missingKey.Add(1)
		}
	}
	if stored < len(matches) {
		c.takeInMemory(l)
	}
	if stored > 0 {
		c.takeInStore(l)
	}
	c.conclude(l, decision)
	calls.Put(c)
}

func (c *call) judge(p *part, verdict meter.Verdict) {
	p.verdict, p.stage = verdict, judged
	switch {
	case verdict.OK:
	case p.limit.Group == 0:
		c.refused = true
	case !slices.Contains(c.blocked, p.limit.Group):
		c.blocked = append(c.blocked, p.limit.Group)
	}
}

func (c *call) chargeable(p *part) bool {
	return !c.refused && (p.limit.Group == 0 || !slices.Contains(c.blocked, p.limit.Group))
}

// takeInMemory holds all the counters at once, so they are charged all or none.
func (c *call) takeInMemory(l *Limiter) {
	for i := range c.parts {
		if p := &c.parts[i]; p.stage == forMemory {
			p.claim.Open(p.limit.table, p.key)
		}
	}
	now := l.now()
	for i := range c.parts {
		if p := &c.parts[i]; p.stage == forMemory {
			c.judge(p, p.claim.Judge(now, c.cost))
			p.stage = forMemory
		}
	}
	for i := range c.parts {
		if p := &c.parts[i]; p.stage == forMemory {
			if p.stage = judged; c.chargeable(p) {
				p.claim.Charge()
				p.stage = charged
			}
			p.claim.Close()
		}
	}
}

// takeInStore comes after memory, because only memory can take a charge back.
func (c *call) takeInStore(l *Limiter) {
	now := l.now()
	for !c.refused && c.listCharges(now) {
		if err := l.store.Take(c.charges, c.cost); err != nil {
			c.eachStored(func(p *part, _ *meter.Charge) { c.fallBack(p, p.limit.policy.OnStoreFailure) })
			c.takeInMemory(l)
		} else if !c.acceptAnswer(now) {
			c.takeInMemory(l)
		}
	}
	if c.refused || len(c.blocked) > 0 {
		now = l.now()
		for i := range c.parts {
			if p := &c.parts[i]; p.stage == charged && !c.chargeable(p) {
				p.claim.Refund(now)
			}
		}
	}
}

// listCharges reports whether any limit still waits for the store.
func (c *call) listCharges(now int64) bool {
	c.charges = c.charges[:0]
	for i := range c.parts {
		if p := &c.parts[i]; p.stage == forStore {
			c.charges = append(c.charges, meter.Charge{Counter: &p.limit.Counter, Key: p.key, Crowded: p.limit.table.Crowded(now)})
		}
	}
	return len(c.charges) > 0
}

// eachStored pairs the parts that listCharges listed with their charges.
func (c *call) eachStored(visit func(*part, *meter.Charge)) {
	next := 0
	for i := range c.parts {
		if p := &c.parts[i]; p.stage == forStore {
			visit(p, &c.charges[next])
			next++
		}
	}
}

// acceptAnswer reports false if the store lacked space for some counters. Those
// then fall back, and the others wait to be asked for again.
func (c *call) acceptAnswer(now int64) bool {
	refused, noSpace := false, false
	for i := range c.charges {
		charge := &c.charges[i]
		noSpace = noSpace || charge.NoSpace
		refused = refused || !charge.NoSpace && !charge.Verdict.OK && charge.Counter.Group == 0
	}
	if noSpace && !refused {
		c.eachStored(func(p *part, charge *meter.Charge) {
			switch {
			case !charge.NoSpace:
			case p.limit.policy.OnStoreFailure == rules.FailDeny:
				c.fallBack(p, rules.FailDeny)
			default: // clients can fill a store, so that must not be a way round a limit
				c.fallBack(p, rules.FailLocal)
			}
		})
		return false
	}
	c.eachStored(func(p *part, charge *meter.Charge) {
		if !charge.NoSpace {
			c.judge(p, charge.Verdict)
		}
	})
	for i := range c.parts {
		if p := &c.parts[i]; p.limit.stored && !p.storeFailed && c.chargeable(p) {
			if p.claim.Open(p.limit.table, p.key); p.claim.Judge(now, c.cost).OK {
				p.claim.Charge()
			}
			p.claim.Close()
		}
	}
	return true
}

func (c *call) fallBack(p *part, mode rules.StoreFailure) {
	p.storeFailed = true
	p.limit.tally[c.stripe].storeFailures.Add(1)
	switch mode {
	case rules.FailAllow:
		p.stage = waived
	case rules.FailDeny:
		c.judge(p, meter.Verdict{Wait: meter.UnknownWait, Reset: meter.UnknownWait})
	default:
		p.stage = forMemory
	}
}

// conclude counts the outcome for each limit and fills in the decision.
func (c *call) conclude(l *Limiter, d *Decision) {
	d.Allowed = !c.refused
	var deciding *part
	for i := range c.parts {
		p := &c.parts[i]
		stripe, enforced := &p.limit.tally[c.stripe], p.limit.Group == 0
		d.StoreFailed = d.StoreFailed || p.storeFailed && enforced
		switch {
		case c.refused && (p.stage < judged || p.verdict.OK || !enforced):
			continue
		case c.refused:
			stripe.refused.Add(1)
		case p.stage == waived:
			stripe.allowed.Add(1)
			continue
		case p.verdict.OK:
			stripe.allowed.Add(1)
			if p.limit.Algorithm == meter.Concurrency && p.stage == charged && c.chargeable(p) {
				d.hold(l, &p.claim)
			}
		default:
			stripe.wouldRefuse.Add(1)
			d.WouldRefuse = true
		}
		if enforced {
			d.Delay = max(d.Delay, time.Duration(p.verdict.Wait)*time.Microsecond)
			if deciding == nil || c.outranks(p, deciding) {
				deciding = p
			}
		}
	}
	if deciding == nil {
		return
	}
	d.Policy, d.Limit = deciding.limit.policy, deciding.limit.rule
	d.Remaining, d.Reset = deciding.verdict.Remaining, time.Duration(deciding.verdict.Reset)*time.Microsecond
	if c.refused {
		d.RetryAfter, d.Delay, d.TooCostly = d.Delay, 0, c.cost > deciding.limit.Capacity
	}
}

func (c *call) outranks(a, b *part) bool {
	switch {
	case !c.refused && a.verdict.Remaining != b.verdict.Remaining:
		return a.verdict.Remaining < b.verdict.Remaining
	case c.refused && (c.cost > a.limit.Capacity) != (c.cost > b.limit.Capacity):
		return c.cost > a.limit.Capacity
	case c.refused && a.verdict.Wait != b.verdict.Wait:
		return a.verdict.Wait > b.verdict.Wait
	}
	return a.limit.position < b.limit.position
}

func (d *Decision) hold(l *Limiter, claim *memory.Claim) {
	if d.held == nil {
		d.held = &held{limiter: l}
	}
	d.held.claims = append(d.held.claims, *claim)
}
