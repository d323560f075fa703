package room_test

import (
	"encoding/json"
	"net/http"
	"net/netip"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/room"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/envoymodel"
	"github.com/weir-dev/weir/test/rig/crowd"
	"github.com/weir-dev/weir/test/rig/envoy"
	"github.com/weir-dev/weir/test/rig/serve"
)

var _ = conformance.Describe(conformance.Plane{
	Name: "rooms on Envoy", DataPlane: rules.Envoy, Scope: rules.Global, Rooms: true, Reject: envoy.Reject,
	Start: func(set *rules.Set, ports conformance.Ports) conformance.Instance {
		server := serverFor(set)
		proxy := envoy.Start(set, ports, server)
		return instance{proxy.Send, func(set *rules.Set) {
			server.Write(set)
			proxy.Update(set)
		}}
	},
})

var _ = Describe("ext_authz", func() {
	ports := conformance.Ports{8080, 8443}
	start := func(set *rules.Set) *envoy.Model {
		server.Write(set)
		return envoy.StartModel(set, ports, server)
	}
	ask := func(g *envoy.Model, method, target string, headers ...conformance.Header) envoymodel.Response {
		request := envoymodel.Request{Method: method, Host: "shop.example", Target: target, Header: http.Header{}}
		for _, header := range headers {
			request.Header.Add(header.Name, header.Value)
		}
		return g.Connect(netip.MustParseAddr("127.0.0.2"), ports[0]).Do(request)
	}
	statusOf := func(response envoymodel.Response) (status room.Status) {
		Expect(json.Unmarshal([]byte(response.Body), &status)).To(Succeed())
		return status
	}
	forwarded := HaveField("Upstream", Not(BeNil()))

	It("serves the page, its polls and the way in, with no route of their own", func() {
		set := setOf(rules.Envoy, hourly(1))
		g := start(set)
		Expect(ask(g, "GET", "/")).To(And(forwarded, HaveField("Header", HaveKey("Set-Cookie"))))
		ticket := statusOf(ask(g, "GET", "/\xff", conformance.Header{Name: "X-Odd", Value: "\xff"}))
		held := conformance.Header{Name: room.TicketHeader, Value: ticket.Ticket}
		Expect(ask(g, "GET", "/", held, conformance.Header{Name: "Accept", Value: "text/html"})).
			To(And(HaveField("Status", 429), HaveField("Body", ContainSubstring(`id="position">1<`))))
		Expect(ask(g, "GET", ticket.EventsURL)).To(HaveField("Status", 204))

		set.Rooms[0].Admit.Visitors = 10
		server.Write(set)
		Eventually(func() room.State { return statusOf(ask(g, "GET", ticket.StatusURL)).State }).Should(Equal(room.Turn))
		entered := ask(g, "POST", ticket.EnterURL, held)
		Expect(entered.Header.Values("Set-Cookie")).To(HaveExactElements(HavePrefix("weir_pass_"), HavePrefix("weir_ticket_")))
		Expect(ask(g, "GET", "/", conformance.Header{Name: room.PassHeader, Value: statusOf(entered).Pass})).To(forwarded)
	})

	It("leaves the endpoints to a route of their own on an Istio gateway, where the server streams", func() {
		set := setOf(rules.IstioGateway, hourly(1))
		g := start(set)
		ask(g, "GET", "/")
		ticket := statusOf(ask(g, "GET", "/"))
		Expect(ask(g, "GET", ticket.EventsURL)).To(forwarded)
		set.Rooms[0].Admit.Visitors = 10
		server.Write(set)
		Expect(crowd.NewVisitor(server.HTTP).Get(ticket.EventsURL, "X-Weir-Target: "+set.Target.ID())).
			To(HaveField("Body", ContainSubstring(`data: {"state":"turn"`)))
	})

	DescribeTable("refuses a Deny room's requests, and no others, when no server answers", func(dataPlane rules.DataPlane) {
		set := denyingSet(dataPlane)
		own := serve.Start(serve.Options{Store: store.URL(), Token: token}, set)
		g := envoy.StartModel(set, ports, own)
		Expect(ask(g, "GET", "/sale")).To(forwarded)
		own.Session.Kill().Wait("1m")
		Expect(ask(g, "GET", "/%73ale/a")).To(HaveField("Status", 503))
		Expect(ask(g, "OPTIONS", "/sale", conformance.Header{Name: "X-Envoy-Auth-Failure-Mode-Allowed", Value: "no"})).To(HaveField("Status", 503))
		Expect(ask(g, "OPTIONS", "/sale", conformance.Header{Name: "Access-Control-Request-Method", Value: "POST"})).To(forwarded)
		Expect(ask(g, "GET", "/other")).To(forwarded)
	}, Entry(nil, rules.Envoy), Entry(nil, rules.IstioGateway))

	It("has such a route for a plain Envoy in the manual", func() {
		route, cluster := &routev3.Route{}, &clusterv3.Cluster{}
		Expect(envoymodel.Parse([]byte(fromManual("# Envoy: first among the routes")), route)).To(Succeed())
		Expect(envoymodel.Parse([]byte(fromManual("# Envoy: among the clusters")), cluster)).To(Succeed())
		Expect(route.GetMatch().GetPrefix()).To(Equal(rules.RoomPathPrefix))
		Expect(route.GetRoute().GetCluster()).To(Equal(cluster.GetName()))
	})
})
