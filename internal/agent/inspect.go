package agent

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"

	"github.com/weir-dev/weir/pkg/rules"
)

type severity int

const (
	// harm is where Weir's files would change what the user's lines do, or refuse during a dry run.
	harm severity = iota
	// gap is where requests escape Weir's rules.
	gap
	// caveat is where the rules hold, but an answer lacks a header or a path is spelt
	// anew. To refuse or fail the target for it would cost more than it saves.
	caveat
)

// finding names a line of the user's, and what to do about it.
type finding struct {
	severity severity
	message  string
}

func (f finding) Error() string { return f.message }

func (f finding) log(log *slog.Logger, source string) {
	if f.severity == caveat {
		log.Warn("enforced, with a caveat", "source", source, "caveat", f)
	} else {
		log.Error("loaded, but not enforced as written", "source", source, "error", f)
	}
}

// findings are those of an http or a stream block, the gravest first.
type findings []finding

func (f findings) harm() error {
	if len(f) == 0 || f[0].severity != harm {
		return nil
	}
	return f[0]
}

// inspect looks through the http or stream block of a configuration.
func inspect(config []*directive, context string) (found findings) {
	seen := map[finding]bool{}
	note := func(severity severity, err error) {
		if err == nil {
			return
		}
		if f := (finding{severity, err.Error()}); !seen[f] {
			seen[f], found = true, append(found, f)
		}
	}
	for _, d := range config {
		if d.name == context {
			scope{
				reach:    sync.OnceValue(func() reach { return readReach(besideWeirs(d, rules.FileName)) }),
				readsURI: slices.ContainsFunc(d.block, (*directive).readsURI),
			}.enter(d).walk(note)
		}
	}
	slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(a.severity, b.severity) })
	return found
}

// scope is a block and what it inherits.
type scope struct {
	block *directive
	// The block as nginx sees it, as it would be without Weir, and as Weir means it.
	actual, users, weir inForce
	// owners are the blocks that hold the lines in actual, by the lines' name.
	owners  map[string]*directive
	headers headers
	// server is the one around the block, or the block itself. It is nil outside any.
	server *scope
	// prefix is what the paths of the block's requests begin with, as far as is known.
	prefix string
	// reach is worked out only once a line of the user's is in the way.
	reach func() reach
	// readsURI is whether any of Weir's rules looks at the path or the query.
	readsURI bool
}

func (s scope) enter(block *directive) scope {
	inner := scope{
		block:    block,
		actual:   s.actual.enter(block.block, func(*directive) bool { return true }),
		users:    s.users.enter(block.block, func(d *directive) bool { return !d.weirs }),
		weir:     s.weir.enter(block.block, isWeirs),
		headers:  s.headers.enter(block.block),
		server:   s.server,
		prefix:   cmp.Or(block.prefix(), s.prefix),
		reach:    s.reach,
		readsURI: s.readsURI,
		owners:   map[string]*directive{},
	}
	for name := range inner.actual {
		if inner.owners[name] = s.owners[name]; slices.Contains(block.block, inner.actual[name][0]) {
			inner.owners[name] = block
		}
	}
	if block.name == "server" {
		inner.server = &inner
	}
	return inner
}

func (s scope) walk(note func(severity, error)) {
	for _, limit := range limitDirectives {
		note(harm, s.harmToLimits(limit))
		note(gap, s.gapInLimits(limit))
	}
	note(harm, s.harmToErrorPages())
	note(gap, s.gapInClosing())
	s.inspectEarlyRewrites(note)
	note(caveat, s.lostRetryAfter())
	if s.guarded() {
		s.inspectRoom(note)
	}
	for _, d := range s.block.block {
		if !d.weirs && d.inherits() {
			s.enter(d).walk(note)
		}
	}
}

// has reports whether the block itself has such a line of the user's.
func (s scope) has(name string) bool {
	return slices.ContainsFunc(s.block.block, func(d *directive) bool { return d.name == name && !d.weirs })
}

// location finds the server's location that has exactly this name or path.
func (s scope) location(name string) (scope, bool) {
	if s.server != nil {
		for _, d := range s.server.block.block {
			if d.name == "location" && d.lastArg() == name {
				return s.server.enter(d), true
			}
		}
	}
	return scope{}, false
}
