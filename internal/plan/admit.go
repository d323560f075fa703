package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/rules"
)

type planner struct {
	Input
	entries []*entry
	// outputs are those of the entries' InForce.
	outputs Outputs
	// overflow is the least growth that did not fit, or zero.
	overflow int
}

// admitAll puts as much in force as can stand together: first what already was,
// then the changes, oldest first. Renderers only say whether a whole set works,
// so the manifests at fault are found by halving.
func (p *planner) admitAll() error {
	if p.try(p.entries, func(e *entry) *rules.Set { return cmp.Or(e.wanted, e.lastGood) }) == nil {
		return nil
	}
	if err := p.try(nil, nil); err != nil {
		return err
	}
	emptyBytes := p.outputs.Bytes
	p.admit(p.having(lastGoodOf), lastGoodOf, func(*entry, error) {})
	for changes := p.changes(emptyBytes); len(changes) > 0; {
		var batch []*entry
		batch, changes = p.settleClaims(changes)
		p.admit(batch, wantedOf, func(e *entry, err error) {
			e.refuse(err, v1alpha1.ReasonConflicted)
			if errors.Is(err, errFull) && e.growth > 0 {
				p.overflow = e.growth
			}
		})
	}
	return nil
}

func lastGoodOf(e *entry) *rules.Set { return e.lastGood }
func wantedOf(e *entry) *rules.Set   { return e.wanted }

func (p *planner) having(rulesOf func(*entry) *rules.Set) []*entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(e *entry) bool { return rulesOf(e) == nil })
}

// changes returns the entries whose wanted rules are not in force, with their growth.
func (p *planner) changes(emptyBytes int) []*entry {
	var changes []*entry
	for _, e := range p.having(wantedOf) {
		if e.InForce != nil && sourceOf(e.InForce).Generation == sourceOf(e.wanted).Generation {
			continue
		}
		// Rules that were in force and no longer render have not been tried alone yet.
		if e.weight == 0 && !p.weigh(e) {
			continue
		}
		e.growth = e.weight - emptyBytes
		if e.InForce != nil {
			if replaced, err := p.render(p.join(e.InForce)); err == nil {
				e.growth = e.weight - replaced.Bytes
			}
		}
		changes = append(changes, e)
	}
	return changes
}

// settleClaims refuses each change that conflicts with a manifest in force, for
// a render of the two and not of the whole target. It returns the changes to try
// now, and those that must wait for the fate of an older one.
func (p *planner) settleClaims(changes []*entry) (now, later []*entry) {
	holders, contested := map[string]*entry{}, map[string]bool{}
	for _, e := range p.entries {
		for _, claim := range p.claims(e.InForce) {
			holders[claim] = e
		}
	}
	for _, e := range changes {
		claims := p.claims(e.wanted)
		if slices.ContainsFunc(claims, func(claim string) bool { return contested[claim] }) {
			later = append(later, e)
		} else if err := p.conflict(e, claims, holders); err != nil {
			e.refuse(err, v1alpha1.ReasonConflicted)
			continue
		} else {
			now = append(now, e)
		}
		for _, claim := range slices.Concat(claims, p.claims(e.InForce)) {
			contested[claim] = true
		}
	}
	return now, later
}

func (p *planner) conflict(e *entry, claims []string, holders map[string]*entry) error {
	for _, claim := range claims {
		if holder := holders[claim]; holder != nil && holder != e {
			_, err := p.render(p.join(holder.InForce, e.wanted))
			return err
		}
	}
	return nil
}

func (p *planner) admit(batch []*entry, rulesOf func(*entry) *rules.Set, refuse func(*entry, error)) {
	// Without this, each change to a full target would cost a render of all of it.
	batch = slices.DeleteFunc(slices.Clone(batch), func(e *entry) bool {
		hopeless := p.overflow > 0 && (e.growth >= p.overflow || e.growth > MaxBytes-p.outputs.Bytes)
		if hopeless {
			e.refuse(errFull, v1alpha1.ReasonTargetFull)
		}
		return hopeless
	})
	if len(batch) == 0 {
		return
	}
	switch err := p.try(batch, rulesOf); {
	case err == nil:
	case len(batch) == 1:
		refuse(batch[0], err)
	default:
		p.admit(batch[:len(batch)/2], rulesOf, refuse)
		p.admit(batch[len(batch)/2:], rulesOf, refuse)
	}
}

// try puts the batch in force beside what already is, or changes nothing.
func (p *planner) try(batch []*entry, rulesOf func(*entry) *rules.Set) error {
	before := make([]*rules.Set, len(batch))
	for i, e := range batch {
		before[i], e.InForce = e.InForce, rulesOf(e)
	}
	outputs, err := p.render(p.merged())
	if err != nil {
		for i, e := range batch {
			e.InForce = before[i]
		}
		return err
	}
	p.outputs = outputs
	return nil
}

func (p *planner) merged() *rules.Set {
	var parts []*rules.Set
	for _, e := range p.entries {
		if e.InForce != nil {
			parts = append(parts, e.InForce)
		}
	}
	set := p.join(parts...)
	// Only rooms depend on their order; by name, the rest read the same on every cluster.
	slices.SortFunc(set.Policies, func(a, b rules.Policy) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(set.Quotas, func(a, b rules.Quota) int { return cmp.Compare(a.Name, b.Name) })
	return set
}

func (p *planner) join(parts ...*rules.Set) *rules.Set {
	set := &rules.Set{Version: rules.FormatVersion, Target: p.Target, Revision: p.Revision}
	for _, part := range parts {
		set.Policies = append(set.Policies, part.Policies...)
		set.Rooms = append(set.Rooms, part.Rooms...)
		set.Quotas = append(set.Quotas, part.Quotas...)
	}
	return set
}

// splitByUID is the inverse of join.
func splitByUID(set *rules.Set) map[string]*rules.Set {
	parts := map[string]*rules.Set{}
	if set == nil {
		return parts
	}
	for _, policy := range set.Policies {
		parts[policy.UID] = &rules.Set{Policies: []rules.Policy{policy}}
	}
	for _, room := range set.Rooms {
		parts[room.UID] = &rules.Set{Rooms: []rules.Room{room}}
	}
	for _, quota := range set.Quotas {
		parts[quota.UID] = &rules.Set{Quotas: []rules.Quota{quota}}
	}
	return parts
}

// sourceOf takes the set of a single manifest, or nil.
func sourceOf(set *rules.Set) *rules.Source {
	switch {
	case set == nil:
		return nil
	case len(set.Policies) > 0:
		return &set.Policies[0].Source
	case len(set.Rooms) > 0:
		return &set.Rooms[0].Source
	}
	return &set.Quotas[0].Source
}
