package limits

import (
	"fmt"
	"sync"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

var envoyRequests = sync.Pool{New: func() any { return new(envoyRequest) }}

// rateLimitService describes the unary call as a stream of one message, which
// is the same on the wire and lets the handler choose the message types.
func (s *service) rateLimitService() *grpc.ServiceDesc {
	return &grpc.ServiceDesc{
		ServiceName: rlsv3.RateLimitService_ServiceDesc.ServiceName,
		Streams:     []grpc.StreamDesc{{StreamName: "ShouldRateLimit", Handler: s.shouldRateLimit}},
	}
}

func (s *service) shouldRateLimit(_ any, stream grpc.ServerStream) error {
	request := envoyRequests.Get().(*envoyRequest)
	defer envoyRequests.Put(request)
	if err := stream.RecvMsg(request); err != nil {
		if status.Code(err) == codes.ResourceExhausted {
			s.host.CountBadRequest("", err)
		}
		return err
	}
	if request.fault != nil {
		s.host.CountBadRequest(request.domain, request.fault)
		return status.Error(codes.InvalidArgument, request.fault.Error())
	}
	target, err := s.host.AuthorizeGRPC(stream.Context(), request.domain)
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
	decision := e.decide(request.sight, request.attributes, request.cost)
	s.reportCall(target, e)
	return stream.SendMsg(mem.SliceBuffer(encodeResponse(request, &decision)))
}
