package envoy

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	exprv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/rate_limit_descriptors/expr/v3"

	"github.com/weir-dev/weir/pkg/rules"
)

// celCondition tests what is in no header. The expression must never fail, for
// Envoy would then skip the limit.
func (t *target) celCondition(c rules.Condition) ([]step, error) {
	var text string
	switch c.Attribute.Kind() {
	case rules.KindPort:
		text = "destination.port in [" + strings.Join(c.Literals(), ", ") + "]"
	case rules.KindClaim:
		text = claimExpression(c)
	default:
		var err error
		if text, err = t.addressExpression(c); err != nil {
			return nil, err
		}
	}
	if _, negated := c.Operator.Positive(); negated {
		text = "!(" + text + ")"
	}
	test := extension(testKey, &exprv3.Descriptor{DescriptorKey: testKey, ExprSpecifier: &exprv3.Descriptor_Text{Text: text}})
	test.value = holds
	return []step{test}, nil
}

func claimExpression(c rules.Condition) string {
	var guards []string
	claim := "metadata.filter_metadata"
	for _, name := range []string{jwtFilter, jwtPayload, c.Attribute.Name()} {
		guards = append(guards, fmt.Sprintf("%q in %s", name, claim))
		claim += fmt.Sprintf("[%q]", name)
	}
	guards = append(guards, "type("+claim+") == string")

	operator, _ := c.Operator.Positive()
	terms := c.Literals()
	for i, literal := range terms {
		terms[i] = strconv.QuoteToASCII(literal)
	}
	method := map[rules.Operator]string{rules.Prefix: "startsWith", rules.Contains: "contains"}[operator]
	switch operator {
	case rules.Exists:
		terms = []string{claim + ` != ""`}
	case rules.In:
		terms = []string{claim + " in [" + strings.Join(terms, ", ") + "]"}
	default:
		for i, quoted := range terms {
			terms[i] = claim + "." + method + "(" + quoted + ")"
		}
	}
	return strings.Join(guards, " && ") + " && (" + strings.Join(terms, " || ") + ")"
}

// addressExpression matches the text of the address, 192.0.2.1:80 or
// [2001:db8::1]:80, because Envoy's CEL has no functions for networks.
func (t *target) addressExpression(c rules.Condition) (string, error) {
	if t.is(rules.IstioSidecar) {
		return "", errors.New("a sidecar can only test the clientIP in X-Forwarded-For, which callers can forge; " +
			"use scope Global with onStoreFailure Local or Allow")
	}
	var terms []string
	for _, network := range c.Networks() {
		pattern, possible := ipv6Pattern(network)
		if network.Addr().Is4() {
			pattern, possible = ipv4Pattern(network), true
		}
		if !possible {
			return "", fmt.Errorf("the addresses in %s have no common beginning once their zeros are shortened, so Envoy cannot "+
				"test for them; use a shorter prefix, or scope Global with onStoreFailure Local or Allow", network)
		}
		terms = append(terms, fmt.Sprintf("source.address.matches(%q)", "^"+pattern))
	}
	return strings.Join(terms, " || "), nil
}

func ipv4Pattern(network netip.Prefix) string {
	const mapped = `(?:\[::ffff:)?` // as some proxies write IPv4 into X-Forwarded-For
	if network.Bits() == 0 {
		return mapped + `[0-9]+\.`
	}
	var pattern strings.Builder
	pattern.WriteString(mapped)
	for i, octet := range network.Addr().As4() {
		free := max(8*(i+1)-network.Bits(), 0)
		if free >= 8 {
			break
		}
		var decades []string
		for low, last := int(octet), int(octet)+1<<free-1; low <= last; low += 10 - low%10 {
			high := min(low-low%10+9, last)
			decades = append(decades, strings.TrimLeft(strconv.Itoa(low/10), "0")+digits(low%10, high%10))
		}
		if len(decades) > 1 {
			decades = []string{"(?:" + strings.Join(decades, "|") + ")"}
		}
		pattern.WriteString(decades[0] + []string{`\.`, `\.`, `\.`, `[:\]]`}[i])
	}
	return pattern.String()
}

// ipv6Pattern fails where the network's own groups may fall inside the "::".
func ipv6Pattern(network netip.Prefix) (pattern string, possible bool) {
	if network.IsSingleIP() {
		return regexp.QuoteMeta("[" + network.Addr().String() + "]"), true
	}
	pattern = `\[`
	address, previous := network.Addr().As16(), 0
	for i := 0; 16*i < network.Bits(); i++ {
		group, free := int(address[2*i])<<8|int(address[2*i+1]), max(16*(i+1)-network.Bits(), 0)
		switch {
		case group != 0:
			for shift := 4 * (len(strconv.FormatInt(int64(group), 16)) - 1); shift >= 0; shift -= 4 {
				pattern += digits(group>>shift&0xf, (group+1<<free-1)>>shift&0xf)
			}
			pattern += `[:\]]`
		case free > 0 || previous == 0:
			return "", false
		case 16*(i+1) == network.Bits():
			pattern += "0?:"
		default:
			pattern += "0:" // a lone zero is never shortened
		}
		previous = group
	}
	return pattern, true
}

func digits(low, high int) string {
	const all = "0123456789abcdef"
	if low == high {
		return all[low : low+1]
	}
	return "[" + all[low:high+1] + "]"
}
