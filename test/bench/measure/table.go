package measure

import (
	"fmt"
	"strings"
)

// Table is a Markdown table under a heading.
type Table struct {
	Title   string
	Columns []string
	rows    [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// String returns the Markdown.
func (t *Table) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n| %s |\n|%s\n", t.Title, strings.Join(t.Columns, " | "), strings.Repeat("---|", len(t.Columns)))
	for _, row := range t.rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
	}
	return text.String()
}

// Ratio writes a ratio as "2.31x".
func Ratio(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// Goal says whether a ratio reaches its goal: "2x: met" or "2x: missed".
func Goal(ratio, goal float64) string { return fmt.Sprintf("%gx: %s", goal, Verdict(ratio >= goal)) }

// Verdict returns "met" or "missed".
func Verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}
