package server

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// WireRequest is a gRPC request that decodes itself. Generated messages refuse
// strings that are not UTF-8, which proxies pass on from their clients.
type WireRequest interface {
	// ReadWire may not keep data.
	ReadWire(data mem.BufferSlice)
}

// codec is gRPC's own, but for WireRequests and for responses already encoded.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	if request, decodesItself := message.(WireRequest); decodesItself {
		request.ReadWire(data)
		return nil
	}
	return c.CodecV2.Unmarshal(data, message)
}

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if encoded, isEncoded := message.(mem.Buffer); isEncoded {
		return mem.BufferSlice{encoded}, nil
	}
	return c.CodecV2.Marshal(message)
}
