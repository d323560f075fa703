package envoymodel

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	jwtv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/jwt_authn/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	xffv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/original_ip_detection/xff/v3"
	"google.golang.org/grpc/codes"
)

// object is a JSON object in a stream's dynamic metadata.
type object = map[string]any

// Request is what a client sends.
type Request struct {
	Method, Host, Target string
	Header               http.Header
	// Claims are those of a token that a JWT filter in the chain would verify.
	Claims object
}

// Response is what the client gets.
type Response struct {
	Status int
	Header http.Header
	Body   string
	// Upstream holds the request's headers, by lower-case name, if it was forwarded.
	Upstream map[string][]string
}

// stream is a request on its way through the filters.
type stream struct {
	*Connection
	headers  map[string][]string
	claims   object
	remote   netip.Addr
	route    *routev3.Route
	metadata object
	// added are headers that filters put on whatever response there will be.
	added http.Header
}

// Do sends one request.
func (c *Connection) Do(request Request) Response {
	manager := c.chain.manager
	s := &stream{Connection: c, claims: request.Claims, metadata: object{}, added: http.Header{}, headers: map[string][]string{
		":method": {request.Method}, ":authority": {request.Host}, ":path": {normalizePath(manager, request.Target)},
	}}
	for name, values := range request.Header {
		s.headers[strings.ToLower(name)] = values
	}
	s.remote = s.clientAddress()
	for _, host := range manager.GetRouteConfig().GetVirtualHosts() {
		for _, r := range host.GetRoutes() {
			if s.route == nil && strings.HasPrefix(s.headers[":path"][0], cmp.Or(r.GetMatch().GetPrefix(), r.GetMatch().GetPath())) {
				s.route = r
			}
		}
	}
	for _, filter := range c.chain.http {
		if response := filter.serve(s); response != nil {
			response.Header = s.added
			return *response
		}
	}
	return Response{Status: http.StatusInternalServerError, Body: "no router"}
}

func route(s *stream) *Response {
	if s.route.GetRoute() == nil {
		return &Response{Status: cmp.Or(int(s.route.GetDirectResponse().GetStatus()), http.StatusNotFound)}
	}
	return &Response{Status: http.StatusOK, Upstream: s.headers}
}

func jwtFilter(config *jwtv3.JwtAuthentication) func(*stream) *Response {
	return func(s *stream) *Response {
		for _, provider := range config.GetProviders() {
			if s.claims != nil {
				s.metadata["envoy.filters.http.jwt_authn"] = object{provider.GetPayloadInMetadata(): maps.Clone(s.claims)}
			}
		}
		return nil
	}
}

// refuse is a filter's own reply, which for a gRPC call has status 200.
func (s *stream) refuse(status int, body string, resourceExhausted bool) *Response {
	if !strings.HasPrefix(strings.Join(s.headers["content-type"], ","), "application/grpc") {
		return &Response{Status: status, Body: body}
	}
	code := codes.Unavailable
	if resourceExhausted {
		code = codes.ResourceExhausted
	}
	s.added.Set("Grpc-Status", strconv.Itoa(int(code)))
	return &Response{Status: http.StatusOK}
}

func (s *stream) clientAddress() netip.Addr {
	var hops []netip.Addr
	for hop := range strings.SplitSeq(strings.Join(s.headers["x-forwarded-for"], ","), ",") {
		address, _ := netip.ParseAddr(strings.TrimSpace(hop)) // the zero address stands for a bad hop
		hops = append(hops, address)
	}
	slices.Reverse(hops)
	manager := s.chain.manager
	var detection xffv3.XffConfig
	for _, extension := range manager.GetOriginalIpDetectionExtensions() {
		_ = extension.GetTypedConfig().UnmarshalTo(&detection) // Parse knows no other type
	}
	trusted := func(address netip.Addr) bool {
		return slices.ContainsFunc(detection.GetXffTrustedCidrs().GetCidrs(), func(r *corev3.CidrRange) bool {
			return netip.PrefixFrom(netip.MustParseAddr(r.GetAddressPrefix()), int(r.GetPrefixLen().GetValue())).Contains(address)
		})
	}
	chosen := int(manager.GetXffNumTrustedHops())
	switch {
	case detection.GetXffTrustedCidrs() != nil && !trusted(s.peer):
		return s.peer
	case detection.GetXffTrustedCidrs() != nil:
		chosen = slices.IndexFunc(hops, func(hop netip.Addr) bool { return !trusted(hop) })
	case manager.GetUseRemoteAddress().GetValue():
		chosen--
	}
	if chosen < 0 || chosen >= len(hops) {
		return s.peer
	}
	return cmp.Or(hops[chosen], s.peer)
}

var (
	escape        = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	unreserved    = regexp.MustCompile(`^[A-Za-z0-9._~-]$`)
	repeatedSlash = regexp.MustCompile(`//+`)
)

// unescape decodes the escapes whose character decodable accepts.
func unescape(text string, decodable func(string) bool) string {
	return escape.ReplaceAllStringFunc(text, func(escaped string) string {
		value, _ := strconv.ParseUint(escaped[1:], 16, 8)
		if character := string([]byte{byte(value)}); decodable(character) {
			return character
		}
		return escaped
	})
}

func normalizePath(manager *hcmv3.HttpConnectionManager, target string) string {
	path, _, _ := strings.Cut(target, "?")
	query := target[len(path):]
	if manager.GetPathWithEscapedSlashesAction() == hcmv3.HttpConnectionManager_UNESCAPE_AND_FORWARD {
		path = unescape(path, func(character string) bool { return character == "/" })
	}
	if manager.GetNormalizePath().GetValue() {
		segments := strings.Split(unescape(path, unreserved.MatchString), "/")
		kept := segments[:1:1]
		for i, segment := range segments[1:] {
			if segment == ".." && len(kept) > 1 {
				kept = kept[:len(kept)-1]
			}
			if segment != "." && segment != ".." {
				kept = append(kept, segment)
			} else if i == len(segments)-2 {
				kept = append(kept, "")
			}
		}
		path = strings.Join(kept, "/")
	}
	if manager.GetMergeSlashes() {
		path = repeatedSlash.ReplaceAllString(path, "/")
	}
	return path + query
}

// parameter returns the first value of a query parameter. A plus stays a plus.
func (s *stream) parameter(name string) (string, bool) {
	always := func(string) bool { return true }
	_, query, _ := strings.Cut(s.headers[":path"][0], "?")
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); unescape(key, always) == name {
			return unescape(value, always), true
		}
	}
	return "", false
}
