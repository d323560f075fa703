package rooms

import (
	"maps"
	"net/http"
	"strings"

	"github.com/weir-dev/weir/internal/report"
	"github.com/weir-dev/weir/pkg/room"
)

// asReceived undoes what nginx changed in passing a request on.
func asReceived(r *http.Request) *http.Request {
	if host := r.Header.Get(hostHeader); host != "" {
		r.Host = host
	}
	return withScheme(r, r.Header.Get(schemeHeader))
}

// question returns the request that nginx asks about, and its gate. It returns
// nil once it has answered a caller without the target's token.
func (s *service) question(w http.ResponseWriter, r *http.Request) (*room.Gate, *http.Request) {
	target, authorized := s.host.AuthorizeHTTP(w, r, r.Header.Get(targetHeader))
	if !authorized {
		return nil, nil
	}
	s.host.ReportCall(target, report.Rooms)
	asked := withScheme(withPeers(r, r.Header.Get(clientHeader), r.Header.Get(portHeader)), r.Header.Get(schemeHeader))
	asked.Method, asked.Host, asked.RequestURI = r.Header.Get(methodHeader), r.Header.Get(hostHeader), r.Header.Get(uriHeader)
	return s.gate(target.ID), asked
}

// askSmall answers a proxy_pass. nginx sends a refusal on as it is. On a
// redirect it keeps Set-Cookie, whatever add_header lines the user has.
func (s *service) askSmall(w http.ResponseWriter, r *http.Request) {
	if gate, asked := s.question(w, r); gate != nil && gate.Admit(w, asked) {
		w.Header().Set("X-Accel-Redirect", "@weir_room_back")
		w.WriteHeader(http.StatusNoContent)
	}
}

// askLarge answers an auth_request, which reads no body in either direction and
// knows only yes and no. So a refusal travels in headers.
func (s *service) askLarge(w http.ResponseWriter, r *http.Request) {
	gate, asked := s.question(w, r)
	if gate == nil {
		return
	}
	held := newAnswer()
	if asked.Method == http.MethodGet || asked.Method == http.MethodHead {
		asked.Header.Del("Accept") // the page would not fit in a header
	}
	admitted := gate.Admit(held, asked)
	maps.Copy(w.Header(), held.header)
	// Some versions of nginx would join several cookies into one line.
	w.Header().Del("Set-Cookie")
	w.Header().Set("Weir-Cookie", held.header.Get("Set-Cookie"))
	if admitted {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	w.Header().Set("Weir-Body", strings.TrimSpace(held.String()))
	w.WriteHeader(http.StatusForbidden)
}
