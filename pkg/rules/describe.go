package rules

import (
	"fmt"
	"strconv"
	"strings"
)

// Describe states a limit in words: "10 per 1m per clientIP, burst 10".
func (l *Limit) Describe() string { return l.DescribeAs(strconv.FormatInt(l.Count, 10)) }

// DescribeAs is Describe for a data plane whose arithmetic changes the count.
func (l *Limit) DescribeAs(count string) string {
	var words strings.Builder
	words.WriteString(count)
	if l.Connections {
		words.WriteString(" connections")
	}
	if l.Period == 0 {
		words.WriteString(" at once")
	} else {
		words.WriteString(" per " + l.Period.String())
	}
	joint := " per "
	for _, attribute := range l.Key {
		words.WriteString(joint + string(attribute))
		joint = " and "
	}
	if l.Burst != 0 {
		fmt.Fprintf(&words, ", burst %d", l.Burst)
	}
	return words.String()
}
