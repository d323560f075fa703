package main

import (
	"errors"
	"fmt"
	"strings"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// protocol is how a server is asked. Requests are encoded beforehand, so that
// the caller takes as little of the machine as it can.
type protocol struct {
	method   string
	metadata metadata.MD
	request  func(w work, key int) []byte
	refused  func(response []byte) (bool, error)
}

const requestPath = "/api/orders/12345?expand=items"

var (
	weirProtocol = protocol{rlsv3.RateLimitService_ShouldRateLimit_FullMethodName, metadata.Pairs("x-weir-token", token), weirRequest, overallCode}
	// The idle server gets Weir's requests, and any verdict will do.
	idleProtocol       = protocol{weirProtocol.method, weirProtocol.metadata, weirRequest, nil}
	ratelimitProtocol  = protocol{weirProtocol.method, nil, ratelimitRequest, overallCode}
	gubernatorProtocol = protocol{"/pb.gubernator.V1/GetRateLimits", nil, gubernatorRequest, gubernatorStatus}
)

type entries = []*commonv3.RateLimitDescriptor_Entry

// weirRequest holds what Weir's Envoy configuration sends.
func weirRequest(w work, key int) []byte {
	sent, collects := entries{{Key: "layer", Value: "L7"}, {Key: "path", Value: requestPath}}, []string{"path"}
	for i := range w.limits {
		attribute := string(keyAttribute(i))
		sent, collects = append(sent, &commonv3.RateLimitDescriptor_Entry{Key: attribute, Value: keyValue(i, key)}), append(collects, attribute)
	}
	sent = append(sent, &commonv3.RateLimitDescriptor_Entry{Key: "collects", Value: strings.Join(collects, ",")})
	return encode(&rlsv3.RateLimitRequest{Domain: w.target().ID(), Descriptors: []*commonv3.RateLimitDescriptor{{Entries: sent}}})
}

func ratelimitRequest(w work, key int) []byte {
	request := &rlsv3.RateLimitRequest{Domain: w.name()}
	for i := range w.limits {
		request.Descriptors = append(request.Descriptors,
			&commonv3.RateLimitDescriptor{Entries: entries{{Key: fmt.Sprint("key", i), Value: keyValue(i, key)}}})
	}
	return encode(request)
}

func encode(request *rlsv3.RateLimitRequest) []byte {
	data, err := proto.Marshal(request)
	if err != nil {
		panic(err) // only invalid UTF-8 fails
	}
	return data
}

func overallCode(response []byte) (bool, error) {
	code, _ := protowire.ConsumeVarint(field(response, 1))
	return code == uint64(rlsv3.RateLimitResponse_OVER_LIMIT), nil
}

// gubernatorRequest is a GetRateLimitsReq: a list of name, key, hits, limit and duration.
func gubernatorRequest(w work, key int) (request []byte) {
	for i := range w.limits {
		var one []byte
		for number, text := range []string{w.name(), keyValue(i, key)} {
			one = protowire.AppendString(protowire.AppendTag(one, protowire.Number(1+number), protowire.BytesType), text)
		}
		for number, value := range []int64{1, w.count, w.period.Milliseconds()} {
			one = protowire.AppendVarint(protowire.AppendTag(one, protowire.Number(3+number), protowire.VarintType), uint64(value))
		}
		request = protowire.AppendBytes(protowire.AppendTag(request, 1, protowire.BytesType), one)
	}
	return request
}

func gubernatorStatus(response []byte) (bool, error) {
	const statusField, errorField = 1, 5
	first, _ := protowire.ConsumeBytes(field(response, 1))
	if text, _ := protowire.ConsumeBytes(field(first, errorField)); len(text) > 0 {
		return false, errors.New(string(text))
	}
	status, _ := protowire.ConsumeVarint(field(first, statusField))
	return status == 1, nil
}

// field returns a message's bytes from the value of its first field of that number on.
func field(message []byte, wanted protowire.Number) []byte {
	for {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number == wanted {
			return message[protowire.SizeTag(number):]
		}
		message = message[length:]
	}
}

// encoded is a gRPC codec for messages that are bytes already.
type encoded struct{}

func (encoded) Name() string { return "proto" }

func (encoded) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (encoded) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = data
	return nil
}
