package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/internal/compile"
)

// dataPlane is the CEL for a policy's data plane, with its default.
var dataPlane = fmt.Sprintf("self.?target.?dataPlane.orValue(self.layer == 'L4' ? '%s' : self.layer == 'L7' ? '%s' : '%s')",
	v1alpha1.DefaultDataPlane("L4"), v1alpha1.DefaultDataPlane("L7"), v1alpha1.DefaultDataPlane("App"))

// onEnvoy is rules.DataPlane.IsEnvoy in CEL.
var onEnvoy = func() string {
	var names []string
	for _, name := range compile.DataPlanes() {
		if name.IsEnvoy() {
			names = append(names, quote(string(name)))
		}
	}
	return dataPlane + " in [" + strings.Join(names, ", ") + "]"
}()

const scope = "self.?scope.orValue('Local')"

// kindOf is rules.Attribute.Kind in CEL.
const kindOf = ".find('^[^.]*[.]?')"

// restrictedFields says, for each field that the matrix restricts, how CEL
// tells that a policy uses the feature f.
var restrictedFields = []struct{ field, uses string }{
	{"target.dataPlane", "true"},
	{"scope", "true"},
	{"algorithm", "self.algorithm == f"},
	{"limits", "self.limits.exists(l, has(l.connections) == (f == 'connections'))"},
	{"key", "self.limits.exists(l, has(l.key) ? l.key.exists(a, a" + kindOf + " == f) : " +
		"!(has(l.shared) && l.shared) && has(self.key) && self.key.exists(a, a" + kindOf + " == f))"},
	{"when", "(has(self.when) && self.when.exists(c, c.attribute" + kindOf + " == f) || " +
		"self.limits.exists(l, has(l.when) && l.when.exists(c, c.attribute" + kindOf + " == f)))"},
	{"mode", "has(self.mode) && self.mode == 'DryRun'"},
	{"maxKeys", "has(self.maxKeys)"},
	{"onStoreFailure", "has(self.onStoreFailure) && self.onStoreFailure == f"},
}

// matrixRules gives one rule for each restricted field. A rule for each of the
// several hundred refusals would make every apply slow, and a message joined
// from parts is over the cost budget; so each rule looks its cell up in a table
// of constants, and takes its message from another.
func matrixRules() []apiextensionsv1.ValidationRule {
	var all []apiextensionsv1.ValidationRule
	for _, restricted := range restrictedFields {
		refused, messages, features := table{}, table{}, map[string]bool{}
		for _, refusal := range compile.Refusals() {
			if refusal.Field == restricted.field {
				feature := featureName(refusal.Feature)
				path := []string{string(refusal.Cell.Layer), string(refusal.Cell.DataPlane), string(refusal.Cell.Scope), feature}
				refused.put(path, "1")
				messages.put(path, quote(refusal.Message))
				features[quote(feature)] = true
			}
		}
		list := "[" + strings.Join(slices.Sorted(maps.Keys(features)), ", ") + "]"
		offends := "f in refused && " + restricted.uses
		all = append(all, apiextensionsv1.ValidationRule{
			FieldPath: "." + restricted.field,
			Rule: fmt.Sprintf("[%s[?self.layer][?%s][?%s].orValue({})].all(refused, size(refused) == 0 || !%s.exists(f, %s))",
				refused, dataPlane, scope, list, offends),
			MessageExpression: fmt.Sprintf("[%s[self.layer][%s][%s]].map(refused, refused[%s.filter(f, %s)[0]])[0]",
				messages, dataPlane, scope, list, offends),
		})
	}
	return all
}

// featureName is empty for a field that has only one feature.
func featureName(f compile.Feature) string {
	return string(f.Algorithm) + string(f.Unit) + string(f.Key) + string(f.Condition) + string(f.StoreFailure)
}

// table is a nested CEL map literal.
type table map[string]fmt.Stringer

type literal string

func (l literal) String() string { return string(l) }

func (t table) put(path []string, value string) {
	if len(path) == 1 {
		t[path[0]] = literal(value)
		return
	}
	inner, exists := t[path[0]].(table)
	if !exists {
		inner = table{}
		t[path[0]] = inner
	}
	inner.put(path[1:], value)
}

func (t table) String() string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(t)) {
		entries = append(entries, quote(key)+": "+t[key].String())
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `\'`) + "'" }
