package rooms

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-dev/weir/internal/report"
	"github.com/weir-dev/weir/pkg/room"
	"github.com/weir-dev/weir/pkg/rules"
)

// registerAuthorization serves Envoy's ext_authz. The generated handler would
// refuse a path that is not UTF-8, and Envoy would then let that request in.
func (s *service) registerAuthorization() {
	s.host.GRPC.RegisterService(&grpc.ServiceDesc{
		ServiceName: authv3.Authorization_ServiceDesc.ServiceName,
		Methods: []grpc.MethodDesc{{
			MethodName: "Check",
			Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
				var request checkRequest
				if err := decode(&request); err != nil {
					return nil, err
				}
				return s.check(ctx, &request)
			},
		}},
	}, nil)
}

func (s *service) check(ctx context.Context, request *checkRequest) (*authv3.CheckResponse, error) {
	said := func(name string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, name), ",") }
	target, err := s.host.AuthorizeGRPC(ctx, said(targetHeader))
	if err != nil {
		return nil, err
	}
	if request.method == "" {
		cause := errors.New("attributes.request.http.method: missing; ext_authz must be an HTTP filter")
		s.host.CountBadRequest(target.ID, cause)
		return nil, status.Error(codes.InvalidArgument, cause.Error())
	}
	s.host.ReportCall(target, report.Rooms)
	path, query, _ := strings.Cut(request.path, "?")
	asked := (&http.Request{
		Method: request.method, Host: request.host, RequestURI: request.path, URL: &url.URL{Path: path, RawQuery: query}, Header: request.header,
	}).WithContext(ctx)
	asked = withScheme(withPeers(asked, said(clientHeader), said(portHeader)), request.scheme)

	// Where Envoy has no route for the endpoints, they are answered as refusals.
	gate, held := s.gate(target.ID), newAnswer()
	switch {
	case path == room.EventsPath:
		held.status = http.StatusNoContent // a refusal cannot stream, so the page polls
	case strings.HasPrefix(path, rules.RoomPathPrefix):
		gate.ServeEndpoints(held, asked)
	case gate.Admit(held, asked):
		return &authv3.CheckResponse{
			Status:       status.New(codes.OK, "").Proto(),
			HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{ResponseHeadersToAdd: held.envoyHeaders()}},
		}, nil
	}
	return &authv3.CheckResponse{
		Status: status.New(codes.PermissionDenied, "").Proto(),
		HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
			Status: &typev3.HttpStatus{Code: typev3.StatusCode(held.status)}, Headers: held.envoyHeaders(),
			Body: strings.ToValidUTF8(held.String(), "\uFFFD"),
		}},
	}, nil
}

func (a *answer) envoyHeaders() (options []*corev3.HeaderValueOption) {
	for _, name := range slices.Sorted(maps.Keys(a.header)) {
		for _, value := range a.header[name] {
			options = append(options, &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: strings.ToLower(name), Value: value}})
		}
	}
	return options
}

// checkRequest is the part of envoy.service.auth.v3.CheckRequest that rooms read.
type checkRequest struct {
	method, path, host, scheme string
	header                     http.Header
}

// Field numbers in CheckRequest, AttributeContext, its Request and HttpRequest,
// HeaderMap and HeaderValue.
const (
	attributesField, requestField, httpField                     = 1, 4, 2
	methodField, headersField, pathField, hostField, schemeField = 2, 3, 4, 5, 6
	headerMapField, entryField                                   = 13, 1
	nameField, valueField, rawValueField                         = 1, 2, 3
)

// ReadWire implements server.WireRequest.
func (c *checkRequest) ReadWire(data mem.BufferSlice) {
	c.header = http.Header{}
	for number, value := range textFields(field(field(field(data.Materialize(), attributesField), requestField), httpField)) {
		switch number {
		case methodField:
			c.method = string(value)
		case pathField:
			c.path = string(value)
		case hostField:
			c.host = string(value)
		case schemeField:
			c.scheme = string(value)
		case headersField:
			c.addHeader(value)
		case headerMapField:
			for number, entry := range textFields(value) {
				if number == entryField {
					c.addHeader(entry)
				}
			}
		}
	}
}

func (c *checkRequest) addHeader(entry []byte) {
	c.header.Add(string(field(entry, nameField)), string(field(entry, valueField))+string(field(entry, rawValueField)))
}

func field(message []byte, wanted protowire.Number) []byte {
	for number, value := range textFields(message) {
		if number == wanted {
			return value
		}
	}
	return nil
}

// textFields yields a message's strings, bytes and messages, up to the first malformed field.
func textFields(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := message; ; {
			number, kind, length := protowire.ConsumeField(rest)
			if length < 0 {
				return
			}
			if kind == protowire.BytesType {
				_, _, tag := protowire.ConsumeTag(rest)
				if value, _ := protowire.ConsumeBytes(rest[tag:]); !yield(number, value) {
					return
				}
			}
			rest = rest[length:]
		}
	}
}
