package room_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/internal/render/envoy"
	"github.com/weir-dev/weir/pkg/room"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/envoymodel"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/crowd"
)

// gateway is the model of Envoy, on the example's bootstrap, before the real server.
type gateway struct {
	folder  string
	proxies map[int]*envoymodel.Proxy // by port
}

// startGateway takes further replacements to make in the bootstrap.
func startGateway(set *rules.Set, ports conformance.Ports, replacements ...string) *gateway {
	GinkgoHelper()
	g := &gateway{folder: GinkgoT().TempDir(), proxies: map[int]*envoymodel.Proxy{}}
	g.Update(set)
	grpc := addressOf(server).GRPC
	for _, port := range ports {
		text := strings.NewReplacer(append(replacements,
			"/etc/weir", g.folder, "0.0.0.0, port_value: 8080", fmt.Sprint("127.0.0.1, port_value: ", port),
			"weir-server.weir-system.svc.cluster.local, port_value: 8081", fmt.Sprint(grpc.Host, ", port_value: ", grpc.Port),
			"use_remote_address: true", `original_ip_detection_extensions: [{name: xff, typed_config: {"@type": `+
				`type.googleapis.com/envoy.extensions.http.original_ip_detection.xff.v3.XffConfig, `+
				`xff_trusted_cidrs: {cidrs: [{address_prefix: `+conformance.TrustedProxy+`, prefix_len: 32}]}}}]`,
		)...).Replace(string(must(os.ReadFile(rig.Path("examples", "envoy", "envoy.yaml")))))
		bootstrap := &bootstrapv3.Bootstrap{}
		Expect(envoymodel.Parse([]byte(text), bootstrap)).To(Succeed())
		g.proxies[port] = must(envoymodel.New(bootstrap, envoymodel.Options{Grace: time.Minute}))
		DeferCleanup(g.proxies[port].Close)
	}
	return g
}

func (g *gateway) Update(set *rules.Set) {
	server.Write(set)
	for name, text := range must(envoy.Render(set, addressOf(server))) {
		Expect(os.WriteFile(filepath.Join(g.folder, name), []byte(text), 0o600)).To(Succeed())
	}
	for _, proxy := range g.proxies {
		Expect(proxy.Reload()).To(Succeed())
	}
}

func (g *gateway) do(request conformance.Request) envoymodel.Response {
	peer, lines := request.Wire()
	header := http.Header{}
	for _, line := range lines {
		header.Add(line.Name, line.Value)
	}
	connection := g.proxies[request.Port].Connect(peer, request.Port)
	defer connection.Close()
	return connection.Do(envoymodel.Request{Method: request.Method, Host: request.Host, Target: request.Target, Header: header})
}

func (g *gateway) Send(request conformance.Request) (conformance.Answer, error) {
	response := g.do(request)
	return conformance.Answer{Passed: response.Upstream != nil, Status: response.Status, Header: response.Header}, nil
}

var _ = conformance.Describe(conformance.Plane{
	Name: "rooms on Envoy's model", DataPlane: rules.Envoy, Scope: rules.Global, Rooms: true,
	Start: func(set *rules.Set, ports conformance.Ports) conformance.Instance { return startGateway(set, ports) },
})

var _ = Describe("ext_authz", func() {
	ports := conformance.Ports{8080, 8443}
	ask := func(g *gateway, method, target string, headers ...conformance.Header) envoymodel.Response {
		return g.do(conformance.Request{
			Method: method, Target: target, Host: "shop.example", Headers: headers, Port: ports[0], Client: netip.MustParseAddr("127.0.0.2"),
		})
	}
	statusOf := func(response envoymodel.Response) (status room.Status) {
		Expect(json.Unmarshal([]byte(response.Body), &status)).To(Succeed())
		return status
	}
	forwarded := HaveField("Upstream", Not(BeNil()))

	It("serves the page, its polls and the way in, with no route of their own", func() {
		set := setOf(rules.Envoy, hourly(1))
		g := startGateway(set, ports)
		Expect(ask(g, "GET", "/")).To(And(forwarded, HaveField("Header", HaveKey("Set-Cookie"))))
		ticket := statusOf(ask(g, "GET", "/\xff", conformance.Header{Name: "X-Odd", Value: "\xff"}))
		held := conformance.Header{Name: room.TicketHeader, Value: ticket.Ticket}
		Expect(ask(g, "GET", "/", held, conformance.Header{Name: "Accept", Value: "text/html"})).
			To(And(HaveField("Status", 429), HaveField("Body", ContainSubstring(`id="position">1<`))))
		Expect(ask(g, "GET", ticket.EventsURL)).To(HaveField("Status", 204))

		set.Rooms[0].Admit.Visitors = 10
		g.Update(set)
		Eventually(func() room.State { return statusOf(ask(g, "GET", ticket.StatusURL)).State }).Should(Equal(room.Turn))
		entered := ask(g, "POST", ticket.EnterURL, held)
		Expect(entered.Header.Values("Set-Cookie")).To(HaveExactElements(HavePrefix("weir_pass_"), HavePrefix("weir_ticket_")))
		Expect(ask(g, "GET", "/", conformance.Header{Name: room.PassHeader, Value: statusOf(entered).Pass})).To(forwarded)
	})

	It("leaves the endpoints to the manual's route, where the server streams", func() {
		set := setOf(rules.Envoy, hourly(1))
		route, cluster := fromManual("# Envoy: first among the routes"), fromManual("# Envoy: among the clusters")
		Expect(envoymodel.Parse([]byte(cluster), &clusterv3.Cluster{})).To(Succeed())
		const lastRoute = "- {match: {prefix: /}"
		g := startGateway(set, ports, lastRoute, "- "+strings.ReplaceAll(route, "\n", "\n"+strings.Repeat(" ", 26))+"\n"+strings.Repeat(" ", 24)+lastRoute)
		ask(g, "GET", "/")
		ticket := statusOf(ask(g, "GET", "/"))
		Expect(ask(g, "GET", ticket.EventsURL)).To(forwarded)
		set.Rooms[0].Admit.Visitors = 10
		g.Update(set)
		Expect(crowd.NewVisitor(server.HTTP).Get(ticket.EventsURL, "X-Weir-Target: "+set.Target.ID())).
			To(HaveField("Body", ContainSubstring(`data: {"state":"turn"`)))
	})

	It("gets that route, and its cluster, by itself on an Istio gateway", func() {
		set := setOf(rules.IstioGateway, hourly(1))
		objects := must(envoy.Objects(set, addressOf(server), envoy.Workload{Selector: map[string]string{"istio": "gateway"}}))
		var filter struct {
			Spec struct {
				ConfigPatches []struct {
					ApplyTo string
					Patch   struct{ Value json.RawMessage }
				}
			}
		}
		Expect(json.Unmarshal(must(objects[0].MarshalJSON()), &filter)).To(Succeed())
		patches := filter.Spec.ConfigPatches
		Expect(patches).To(HaveExactElements(HaveField("ApplyTo", "HTTP_FILTER"),
			HaveField("ApplyTo", "CLUSTER"), HaveField("ApplyTo", "CLUSTER"), HaveField("ApplyTo", "HTTP_ROUTE")))
		var guard struct{ Name string }
		cluster, route := &clusterv3.Cluster{}, &routev3.Route{}
		Expect([]error{
			json.Unmarshal(patches[0].Patch.Value, &guard),
			envoymodel.Parse(patches[2].Patch.Value, cluster), envoymodel.Parse(patches[3].Patch.Value, route),
		}).To(HaveEach(Succeed()))
		Expect(route.GetRoute().GetCluster()).To(Equal(cluster.GetName()))
		Expect(route.GetTypedPerFilterConfig()).To(HaveKey(guard.Name))
	})
})
