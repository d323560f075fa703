package limiter

import (
	"maps"
	"slices"

	"github.com/weir-dev/weir/pkg/rules"
)

// ReportMissingHooks is for a caller, such as Middleware, that cannot read some
// kinds of attribute, and names the option that each lacks. Every limit that
// needs one is logged as an error, now and after each change of rules. The rules
// still load, since the limit may be meant for Decide or for another middleware.
func (l *Limiter) ReportMissingHooks(options string, hooks map[rules.Kind]string) {
	l.updating.Lock()
	defer l.updating.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(hooks)) {
		if missing := (missingHook{kind, options + "." + hooks[kind]}); !slices.Contains(l.missingHooks, missing) {
			l.missingHooks = append(l.missingHooks, missing)
			l.logUnread(missing)
		}
	}
}

type missingHook struct {
	kind   rules.Kind
	option string
}

func (l *Limiter) logUnread(missing missingHook) {
	for _, limit := range l.plan.Load().limits {
		needed := rules.RawAttributes(limit.policy.Selector(limit.rule))
		if i := slices.IndexFunc(needed, func(a rules.Attribute) bool { return a.Kind() == missing.kind }); i >= 0 {
			l.log.Error("a limit reads an attribute that is missing from every request; set "+missing.option,
				"target", limit.Target, "policy", limit.policy.Name, "limit", limit.rule.Name, "attribute", needed[i])
		}
	}
}
