package envoymodel

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	globalv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	netglobalv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/ratelimit/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
)

func (p *Proxy) globalFilter(config *globalv3.RateLimit) (func(*stream) *Response, error) {
	generate, err := p.generator(config.GetRateLimits())
	if err != nil {
		return nil, err
	}
	ask, err := p.asker(config.GetRateLimitService().GetGrpcService(), config.GetDomain(), config.GetTimeout())
	return func(s *stream) *Response {
		descriptors := generate(s)
		if !isOn(config.GetFilterEnabled(), true) || s.route.GetRoute() == nil || len(descriptors) == 0 {
			return nil
		}
		answer, err := ask(descriptors)
		if err != nil && config.GetFailureModeDeny() {
			return s.refuse(http.StatusInternalServerError, "", false)
		}
		if len(answer.GetDynamicMetadata().GetFields()) > 0 {
			s.metadata["envoy.filters.http.ratelimit"] = answer.GetDynamicMetadata().AsMap()
		}
		for _, header := range answer.GetResponseHeadersToAdd() {
			s.added.Add(header.GetKey(), header.GetValue())
		}
		if answer.GetOverallCode() != rlsv3.RateLimitResponse_OVER_LIMIT || !isOn(config.GetFilterEnforced(), true) {
			return nil
		}
		s.added.Set("X-Envoy-Ratelimited", "true")
		return s.refuse(http.StatusTooManyRequests, string(answer.GetRawBody()), config.GetRateLimitedAsResourceExhausted())
	}, err
}

func (p *Proxy) connectionGlobal(config *netglobalv3.RateLimit) (func(*Connection) bool, error) {
	descriptorsOf := func(c *Connection) (descriptors []descriptor) {
		format := strings.NewReplacer("%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%", c.peer.String(), "%DOWNSTREAM_LOCAL_PORT%", strconv.Itoa(c.port))
		for _, d := range config.GetDescriptors() {
			var entries []entry
			for _, e := range d.GetEntries() {
				entries = append(entries, entry{e.GetKey(), format.Replace(e.GetValue())})
			}
			descriptors = append(descriptors, descriptor{entries: entries})
		}
		return descriptors
	}
	if sample := fmt.Sprint(descriptorsOf(&Connection{})); strings.Contains(sample, "%") {
		return nil, fmt.Errorf("the model does not know a format in %s", sample)
	}
	ask, err := p.asker(config.GetRateLimitService().GetGrpcService(), config.GetDomain(), config.GetTimeout())
	return func(c *Connection) bool {
		answer, err := ask(descriptorsOf(c))
		if err != nil {
			return !config.GetFailureModeDeny()
		}
		return answer.GetOverallCode() != rlsv3.RateLimitResponse_OVER_LIMIT
	}, err
}

func (p *Proxy) asker(service *corev3.GrpcService, domain string, timeout *durationpb.Duration) (
	func([]descriptor) (*rlsv3.RateLimitResponse, error), error,
) {
	call, err := p.caller(service, cmp.Or(timeout.AsDuration(), 20*time.Millisecond))
	return func(descriptors []descriptor) (*rlsv3.RateLimitResponse, error) {
		answer := &rlsv3.RateLimitResponse{}
		return answer, call(rlsv3.RateLimitService_ShouldRateLimit_FullMethodName, rateLimitRequest(domain, descriptors), answer)
	}, err
}

// rateLimitRequest writes the fields by number, because Envoy sends a header's
// bytes as they came and Go refuses to encode a string that is not UTF-8.
func rateLimitRequest(domain string, descriptors []descriptor) proto.Message {
	field := func(message []byte, number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
	}
	wire := field(nil, 1, []byte(domain))
	for _, d := range descriptors {
		var entries []byte
		for _, e := range d.entries {
			entries = field(entries, 1, field(field(nil, 1, []byte(e.key)), 2, []byte(e.value)))
		}
		wire = field(wire, 2, entries)
	}
	request := &emptypb.Empty{}
	request.ProtoReflect().SetUnknown(wire)
	return request
}

// caller returns a function that makes a gRPC call to a cluster of the bootstrap.
func (p *Proxy) caller(service *corev3.GrpcService, timeout time.Duration) (func(method string, request, answer proto.Message) error, error) {
	name, clusters := service.GetEnvoyGrpc().GetClusterName(), p.bootstrap.GetStaticResources().GetClusters()
	i := slices.IndexFunc(clusters, func(c *clusterv3.Cluster) bool { return c.GetName() == name })
	if i < 0 {
		return nil, fmt.Errorf("there is no cluster %q", name)
	}
	var protocol upstreamv3.HttpProtocolOptions
	if clusters[i].GetTypedExtensionProtocolOptions()[string(proto.MessageName(&protocol))].UnmarshalTo(&protocol) != nil ||
		protocol.GetExplicitHttpConfig().GetHttp2ProtocolOptions() == nil {
		return nil, fmt.Errorf("cluster %q does not speak HTTP/2", name)
	}
	return func(method string, request, answer proto.Message) error {
		client, err := p.client(clusters[i])
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout+p.options.Grace)
		defer cancel()
		for _, header := range service.GetInitialMetadata() {
			ctx = metadata.AppendToOutgoingContext(ctx, header.GetKey(), strings.ReplaceAll(header.GetValue(), "%%", "%"))
		}
		return client.Invoke(ctx, method, request, answer)
	}, nil
}

func (p *Proxy) client(cluster *clusterv3.Cluster) (client *grpc.ClientConn, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if client = p.clients[cluster.GetName()]; client != nil {
		return client, nil
	}
	socket := cluster.GetLoadAssignment().GetEndpoints()[0].GetLbEndpoints()[0].GetEndpoint().GetAddress().GetSocketAddress()
	if address, err := netip.ParseAddr(socket.GetAddress()); err != nil || !address.IsLoopback() {
		return nil, fmt.Errorf("the model calls loopback only, not %s", socket.GetAddress())
	}
	target := net.JoinHostPort(socket.GetAddress(), strconv.Itoa(int(socket.GetPortValue())))
	if client, err = grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials())); err == nil {
		p.clients[cluster.GetName()] = client
	}
	return client, err
}
