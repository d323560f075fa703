package limits

import (
	"fmt"
	"sync"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/weir-dev/weir/internal/server/limits/rlswire"
)

var envoyRequests = sync.Pool{New: func() any { return new(rlswire.Request) }}

// rateLimitService describes the unary call as a stream of one message, which
// is the same on the wire and lets the handler choose the message types.
func (s *service) rateLimitService() *grpc.ServiceDesc {
	return &grpc.ServiceDesc{
		ServiceName: rlsv3.RateLimitService_ServiceDesc.ServiceName,
		Streams:     []grpc.StreamDesc{{StreamName: "ShouldRateLimit", Handler: s.shouldRateLimit}},
	}
}

func (s *service) shouldRateLimit(_ any, stream grpc.ServerStream) error {
	request := envoyRequests.Get().(*rlswire.Request)
	defer envoyRequests.Put(request)
	if err := stream.RecvMsg(request); err != nil {
		if status.Code(err) == codes.ResourceExhausted {
			s.host.CountBadRequest("", err)
		}
		return err
	}
	if request.Fault != nil {
		s.host.CountBadRequest(request.Domain, request.Fault)
		return status.Error(codes.InvalidArgument, request.Fault.Error())
	}
	target, err := s.host.AuthorizeGRPC(stream.Context(), request.Domain)
	if err != nil {
		return err
	}
	e, err := s.enforcer(target.ID)
	if err != nil {
		return status.Error(codes.NotFound, err.Error())
	}
	if plane := target.Set.Target.DataPlane; !plane.IsEnvoy() {
		err := fmt.Errorf("domain: %s is a target of data plane %s, not of Envoy", target.ID, plane)
		s.host.CountBadRequest(target.ID, err)
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	decision := e.decide(sight{request.Layer, request.Collects}, request.Attributes, request.Cost)
	s.reportCall(target, e)
	return stream.SendMsg(mem.SliceBuffer(rlswire.Response(request, &decision)))
}
