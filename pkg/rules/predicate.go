package rules

import (
	"net/netip"
	"slices"
	"strings"
)

// predicate is a Condition prepared for many requests.
type predicate struct {
	slot     int // the attribute's place in a Matcher
	kind     Kind
	operator Operator // positive
	negated  bool
	literals []string // sorted
	// domains are the ".example.com" of wildcard hosts.
	domains  []string
	networks []netip.Prefix
}

func newPredicate(c Condition) predicate {
	p := predicate{kind: c.Attribute.Kind()}
	p.operator, p.negated = c.Operator.Positive()
	if p.kind == KindClientIP {
		p.networks = c.Networks()
		return p
	}
	for _, text := range c.Literals() {
		if domain, wildcard := strings.CutPrefix(text, "*"); wildcard && p.kind == KindHost {
			p.domains = append(p.domains, domain)
		} else {
			p.literals = append(p.literals, text)
		}
	}
	return p
}

// Holds reports whether a checked condition is true of one request. A Matcher
// gives the same answer faster.
func (c Condition) Holds(request Request) bool {
	p, slot := newPredicate(c), newSlot(c.Attribute)
	var value resolved
	value.resolve(request, &slot)
	return p.holds(&value)
}

// resolved is one attribute of one request, normalised.
type resolved struct {
	text    string
	address netip.Addr // clientIP only
	stamp   uint64
}

func (r *resolved) resolve(request Request, s *slot) {
	r.address = netip.Addr{}
	if s.verbatim {
		var found bool
		if r.text, found = request.find(s.attribute); found {
			return
		}
	}
	r.text = request.get(s.attribute, s.kind)
	if s.kind == KindClientIP {
		if r.address = ParseClientIP(r.text); !r.address.IsValid() {
			r.text = ""
		}
	}
}

func (p *predicate) holds(value *resolved) bool {
	return (value.text != "" && p.compares(value)) != p.negated
}

func (p *predicate) compares(value *resolved) bool {
	text := value.text
	switch {
	case p.operator == Exists:
		return true
	case p.kind == KindClientIP:
		return slices.ContainsFunc(p.networks, func(n netip.Prefix) bool { return n.Contains(value.address) })
	case p.operator == In:
		_, found := slices.BinarySearch(p.literals, text)
		return found || slices.ContainsFunc(p.domains, func(d string) bool { return strings.HasSuffix(text, d) })
	case p.operator == Contains:
		return slices.ContainsFunc(p.literals, func(l string) bool { return strings.Contains(text, l) })
	case p.kind == KindPath:
		return slices.ContainsFunc(p.literals, func(l string) bool { return underPath(text, l) })
	}
	return slices.ContainsFunc(p.literals, func(l string) bool { return strings.HasPrefix(text, l) })
}

func underPath(path, prefix string) bool {
	rest, found := strings.CutPrefix(path, prefix)
	return found && (rest == "" || rest[0] == '/' || prefix == "/")
}
