package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/weir-dev/weir/internal/compile"
)

// explain words a fault for people: the API server's verdict, with the field's
// own description in place of a regular expression.
func (s *schema) explain(fault *field.Error) string {
	path := strings.TrimPrefix(fault.Field, "<nil>")
	_, isText := fault.BadValue.(string)
	switch node := s.at(path); {
	case node != nil && node.Description != "" && strings.Contains(fault.Detail, "should match"):
		return fmt.Sprintf("%s: %q is not well formed: %s", path, fault.BadValue, strings.Join(strings.Fields(node.Description), " "))
	case fault.Type == field.ErrorTypeInvalid && !isText || fault.BadValue == "object" || fault.BadValue == "array":
		return strings.TrimPrefix(path+": "+strings.TrimPrefix(fault.Detail, path+" in body "), ": ")
	}
	return strings.TrimPrefix(path+": "+strings.Replace(fault.ErrorBody(), path+" in body ", "", 1), ": ")
}

var metadataFields = map[string]bool{"name": true, "namespace": true, "labels": true, "annotations": true}

func (s *schema) suggestField(path string) string {
	dot := strings.LastIndexByte(path, '.')
	parent, name := path[:max(dot, 0)], path[dot+1:]
	if parent == "metadata" {
		return suggest(name, metadataFields)
	}
	if node := s.at(parent); node != nil && len(node.Properties) > 0 {
		return suggest(name, node.Properties)
	}
	return ""
}

// suggest names the key that was probably meant, or else all of them.
func suggest[V any](written string, known map[string]V) string {
	names := slices.Sorted(maps.Keys(known))
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(written), strings.ToLower(name))
	}
	if nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) }); distance(nearest) <= 2 {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; use " + compile.Either(names)
}
