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
	// overflow is the lightest newcomer that did not fit.
	overflow *entry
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
	p.admit(p.having(lastGoodOf), lastGoodOf, func(*entry, error) {})
	changes := slices.DeleteFunc(p.having(wantedOf), func(e *entry) bool {
		return e.InForce != nil && sourceOf(e.InForce).Generation == sourceOf(e.wanted).Generation
	})
	p.admit(changes, wantedOf, func(e *entry, err error) {
		e.refuse(reasonFor(err, v1alpha1.ReasonConflicted), err.Error())
		if errors.Is(err, errFull) && e.InForce == nil {
			p.overflow = e
		}
	})
	return nil
}

func lastGoodOf(e *entry) *rules.Set { return e.lastGood }
func wantedOf(e *entry) *rules.Set   { return e.wanted }

func (p *planner) having(rulesOf func(*entry) *rules.Set) []*entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(e *entry) bool { return rulesOf(e) == nil })
}

func (p *planner) admit(batch []*entry, rulesOf func(*entry) *rules.Set, refuse func(*entry, error)) {
	// Without this, each newcomer to a full target would cost a render of all of it.
	batch = slices.DeleteFunc(slices.Clone(batch), func(e *entry) bool {
		hopeless := p.overflow != nil && e.InForce == nil && e.weight >= p.overflow.weight
		if hopeless {
			e.wanted, e.Refusal = nil, p.overflow.Refusal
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
	set := &rules.Set{Version: rules.FormatVersion, Target: p.Target, Revision: p.Revision}
	for _, e := range p.entries {
		if e.InForce != nil {
			set.Policies = append(set.Policies, e.InForce.Policies...)
			set.Rooms = append(set.Rooms, e.InForce.Rooms...)
			set.Quotas = append(set.Quotas, e.InForce.Quotas...)
		}
	}
	// Only rooms depend on their order; by name, the rest read the same on every cluster.
	slices.SortFunc(set.Policies, func(a, b rules.Policy) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(set.Quotas, func(a, b rules.Quota) int { return cmp.Compare(a.Name, b.Name) })
	return set
}

// splitByUID is the inverse of merged.
func splitByUID(set *rules.Set) map[string]*rules.Set {
	parts := map[string]*rules.Set{}
	if set == nil {
		return parts
	}
	for i, policy := range set.Policies {
		parts[policy.UID] = &rules.Set{Policies: set.Policies[i : i+1]}
	}
	for i, room := range set.Rooms {
		parts[room.UID] = &rules.Set{Rooms: set.Rooms[i : i+1]}
	}
	for i, quota := range set.Quotas {
		parts[quota.UID] = &rules.Set{Quotas: set.Quotas[i : i+1]}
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

func reasonFor(err error, otherwise string) string {
	if errors.Is(err, errFull) {
		return v1alpha1.ReasonTargetFull
	}
	return otherwise
}
