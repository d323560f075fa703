package rooms

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
)

// What a proxy says of a request, in HTTP headers or in gRPC metadata.
const (
	targetHeader = "X-Weir-Target"
	clientHeader = "X-Weir-Client"
	portHeader   = "X-Weir-Port"
	hostHeader   = "X-Weir-Host"
	schemeHeader = "X-Weir-Scheme"
	methodHeader = "X-Weir-Method"
	uriHeader    = "X-Weir-Uri"
)

// withScheme makes a request look as if it had come over the proxy's connection.
func withScheme(r *http.Request, scheme string) *http.Request {
	if r.TLS = nil; scheme == "https" {
		r.TLS = &tls.ConnectionState{}
	}
	return r
}

// withPeers does the same for its addresses.
func withPeers(r *http.Request, client, port string) *http.Request {
	ctx := r.Context()
	var local net.Addr // a proxy that listens on a Unix socket has no port
	if number, err := strconv.Atoi(port); err == nil {
		local = &net.TCPAddr{Port: number}
	}
	r = r.WithContext(context.WithValue(ctx, http.LocalAddrContextKey, local))
	r.RemoteAddr = client
	return r
}

// answer holds a response that a proxy takes in another form.
type answer struct {
	header http.Header
	status int
	bytes.Buffer
}

func newAnswer() *answer { return &answer{header: http.Header{}, status: http.StatusOK} }

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
