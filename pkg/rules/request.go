package rules

import (
	"net/netip"
	"path"
	"strings"
)

// Value is one attribute of a request, as it arrived.
type Value struct {
	Attribute Attribute
	Text      string
}

// Request is what a data plane saw. Its path is the request target as sent,
// still encoded and with the query. path.N, query.NAME and cookie.NAME are
// derived (see Attribute.Raw) unless the request gives them itself. Of a
// repeated attribute the first counts.
type Request []Value

func (r Request) find(attribute Attribute) (text string, found bool) {
	for i := range r {
		given := r[i].Attribute
		if given == attribute || len(given) == len(attribute) &&
			strings.HasPrefix(string(given), string(KindHeader)) && strings.EqualFold(string(given), string(attribute)) {
			return r[i].Text, true
		}
	}
	return "", false
}

// Get returns an attribute as conditions and keys see it: normalised, and
// empty when it is missing.
func (r Request) Get(attribute Attribute) string { return r.get(attribute, attribute.Kind()) }

func (r Request) get(attribute Attribute, kind Kind) string {
	text, found := r.find(attribute)
	switch {
	case kind == KindPath && text != "":
		return NormalizePath(text)
	case kind == KindHost:
		return NormalizeHost(text)
	case found:
		return text
	case kind == KindSegment:
		return segment(r.get(Path, KindPath), attribute.Segment())
	case kind == KindQuery:
		target, _ := r.find(Path)
		return queryValue(target, attribute.Name())
	case kind == KindCookie:
		header, _ := r.find(CookieHeader)
		return cookieValue(header, attribute.Name())
	}
	return ""
}

// NormalizePath turns a request target into the path that rules match, as
// nginx does for $uri: no query, escapes decoded once, repeated slashes merged
// and dot segments resolved. A trailing slash stays.
func NormalizePath(target string) string {
	plain := strings.HasPrefix(target, "/")
	for i := range len(target) {
		c := target[i]
		if c == '?' || c == '#' {
			target = target[:i]
			break
		}
		if c == '%' || i > 0 && target[i-1] == '/' && (c == '/' || c == '.') {
			plain = false
		}
	}
	if plain {
		return target
	}
	decoded := "/" + percentDecode(withoutOrigin(target))
	clean := path.Clean(decoded)
	if last := decoded[strings.LastIndexByte(decoded, '/')+1:]; clean != "/" && (last == "" || last == "." || last == "..") {
		return clean + "/"
	}
	return clean
}

// withoutOrigin drops the scheme and host of a target in absolute form, which
// HTTP/1.1 lets any client send.
func withoutOrigin(target string) string {
	if scheme, rest, found := strings.Cut(target, "://"); found && !strings.Contains(scheme, "/") {
		_, target, _ = strings.Cut(rest, "/")
	}
	return target
}

// percentDecode leaves a malformed escape as it is. net/url refuses the whole
// text instead, which would let one stray % hide the rest from a rule.
func percentDecode(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if high, low := hexDigit(text[i+1]), hexDigit(text[i+2]); high >= 0 && low >= 0 {
				c = byte(high<<4 | low)
				i += 2
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}

func hexDigit(c byte) int {
	if 'A' <= c && c <= 'F' {
		c += 'a' - 'A'
	}
	return strings.IndexByte("0123456789abcdef", c)
}

// NormalizeHost returns a Host header in lower case, without port or trailing dot.
func NormalizeHost(host string) string {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return lowerASCII(strings.TrimSuffix(host, "."))
}

// lowerASCII leaves other bytes alone, as proxies do.
func lowerASCII(text string) string {
	var lower []byte
	for i := range len(text) {
		if c := text[i]; 'A' <= c && c <= 'Z' {
			if lower == nil {
				lower = []byte(text)
			}
			lower[i] = c + 'a' - 'A'
		}
	}
	if lower == nil {
		return text
	}
	return string(lower)
}

func segment(normalizedPath string, n int) string {
	rest := normalizedPath
	for range n {
		_, rest, _ = strings.Cut(rest, "/")
	}
	text, _, _ := strings.Cut(rest, "/")
	return text
}

func queryValue(target, name string) string {
	target, _, _ = strings.Cut(target, "#")
	_, query, _ := strings.Cut(target, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); percentDecode(key) == name {
			return percentDecode(strings.ReplaceAll(value, "+", " "))
		}
	}
	return ""
}

// cookieValue drops the padding and quotes that applications drop, or each
// spelling of one cookie would have a counter of its own.
func cookieValue(header, name string) string {
	for pair := range strings.SplitSeq(header, ";") {
		if key, value, found := strings.Cut(pair, "="); found && strings.Trim(key, " \t") == name {
			return strings.Trim(value, " \t\"")
		}
	}
	return ""
}

// ParseClientIP reads an address, with or without a port. Text that is neither
// gives the zero Addr, which counts as missing.
func ParseClientIP(text string) netip.Addr {
	if text == "" {
		return netip.Addr{}
	}
	var address netip.Addr
	if text[0] == '[' && text[len(text)-1] == ']' {
		address, _ = netip.ParseAddr(text[1 : len(text)-1])
	} else if text[0] == '[' || strings.Count(text, ":") == 1 {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	} else {
		address, _ = netip.ParseAddr(text)
	}
	return address.Unmap().WithZone("")
}
