package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/weir-dev/weir/internal/compile"
	"github.com/weir-dev/weir/pkg/rules"
)

const (
	tableStart = "<!-- The support matrix below is generated. -->\n"
	tableEnd   = "<!-- End of the support matrix. -->\n"
)

var tableRegion = regexp.MustCompile("(?s)" + regexp.QuoteMeta(tableStart) + ".*" + regexp.QuoteMeta(tableEnd))

func writeTable(path string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !tableRegion.Match(page) {
		return fmt.Errorf("%s lacks the comments that mark the table's place", path)
	}
	var table strings.Builder
	table.WriteString(tableStart + "\n| Layer | Data plane | Scope | Algorithms | Counts | Refused | Becomes |\n|---|---|---|---|---|---|---|\n")
	for _, row := range compile.Matrix {
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s | %s | %s |\n", row.Layer, list(row.DataPlanes), row.Scope,
			list(row.Algorithms), list(row.Units), refused(&row), row.Becomes)
	}
	table.WriteString("\n" + tableEnd)
	return os.WriteFile(path, tableRegion.ReplaceAllLiteral(page, []byte(table.String())), 0o600)
}

// refused lists what the row lacks of all that its layer sees.
func refused(row *compile.Row) string {
	var items []string
	lacks := func(field string, has []rules.Kind) {
		var names []string
		for _, kind := range compile.Without(compile.KindsAt(row.Layer), has...) {
			names = append(names, "`"+compile.KindName(kind)+"`")
		}
		switch {
		case len(has) == 0:
			items = append(items, "`"+field+"`")
		case len(names) > 0:
			items = append(items, list(names)+" in `"+field+"`")
		}
	}
	lacks("key", row.Keys)
	lacks("when", row.Conditions)
	if row.NoDryRun {
		items = append(items, "`DryRun`")
	}
	if row.NoMaxKeys {
		items = append(items, "`maxKeys`")
	}
	if row.AlwaysDenies {
		items = append(items, "`onStoreFailure` other than `Deny`")
	}
	return strings.Join(items, "; ")
}

func list[T ~string](items []T) string {
	return strings.Replace(compile.Either(items), " or ", ", ", 1)
}
