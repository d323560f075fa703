package envoymodel

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

func (p *Proxy) authzFilter(config *authzv3.ExtAuthz) func(*stream) *Response {
	return func(s *stream) *Response {
		if s.route == nil || skipsAuthz(s) {
			return nil
		}
		service := proto.CloneOf(config.GetGrpcService())
		formats := strings.NewReplacer("%%", "%%",
			"%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%", s.remote.String(), "%DOWNSTREAM_LOCAL_PORT%", strconv.Itoa(s.port))
		for _, header := range service.GetInitialMetadata() {
			header.Value = formats.Replace(header.GetValue())
		}
		answer := &authv3.CheckResponse{}
		call, err := p.caller(service, service.GetTimeout().AsDuration())
		if err == nil {
			err = call(authv3.Authorization_Check_FullMethodName, checkRequest(s, config.GetEncodeRawHeaders()), answer)
		}
		if err != nil && !config.GetFailureModeAllow() {
			return &Response{Status: http.StatusForbidden}
		}
		if err != nil && config.GetFailureModeAllowHeaderAdd() {
			const name = "x-envoy-auth-failure-mode-allowed"
			s.headers[name] = append(s.headers[name], "true")
		}
		denied := answer.GetDeniedResponse()
		for _, option := range slices.Concat(answer.GetOkResponse().GetResponseHeadersToAdd(), denied.GetHeaders()) {
			s.added.Add(option.GetHeader().GetKey(), option.GetHeader().GetValue())
		}
		if answer.GetStatus().GetCode() == 0 {
			return nil
		}
		return &Response{Status: int(denied.GetStatus().GetCode()), Body: denied.GetBody()}
	}
}

func skipsAuthz(s *stream) bool {
	for _, packed := range s.route.GetTypedPerFilterConfig() {
		if perRoute := new(authzv3.ExtAuthzPerRoute); packed.UnmarshalTo(perRoute) == nil && perRoute.GetDisabled() {
			return true
		}
	}
	return false
}

func checkRequest(s *stream, rawHeaders bool) *authv3.CheckRequest {
	request := &authv3.AttributeContext_HttpRequest{Method: s.headers[":method"][0], Host: s.headers[":authority"][0], Scheme: "http"}
	// Envoy sends the path's bytes as they came, and Go encodes no string that is not UTF-8.
	path := request.ProtoReflect().Descriptor().Fields().ByName("path").Number()
	request.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, path, protowire.BytesType), s.headers[":path"][0]))
	request.Headers, request.HeaderMap = map[string]string{}, &corev3.HeaderMap{}
	for _, name := range slices.Sorted(maps.Keys(s.headers)) {
		if !rawHeaders {
			request.Headers[name] = strings.ToValidUTF8(strings.Join(s.headers[name], ","), "!")
			continue
		}
		for _, value := range s.headers[name] {
			request.HeaderMap.Headers = append(request.HeaderMap.Headers, &corev3.HeaderValue{Key: name, RawValue: []byte(value)})
		}
	}
	return &authv3.CheckRequest{Attributes: &authv3.AttributeContext{Request: &authv3.AttributeContext_Request{Http: request}}}
}
