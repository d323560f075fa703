package istio_test

import (
	"slices"
	"strings"
	"testing"

	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"istio.io/istio/pilot/pkg/config/kube/crd"
	"istio.io/istio/pilot/pkg/model"
	"istio.io/istio/pilot/pkg/networking/core"
	"istio.io/istio/pilot/test/xdstest"
	"istio.io/istio/pkg/config/validation/envoyfilter"

	"github.com/weir-dev/weir/test/oracles"
)

func TestIstio(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Istio's configuration generator")
}

const (
	podIP = "192.0.2.10"
	// mesh is the Service of the fixtures, one more port on its pods, and a Gateway on them.
	mesh = `
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: edge, namespace: shop}
spec:
  hosts: [edge.shop.example]
  location: MESH_INTERNAL
  resolution: STATIC
  ports:
    - {number: 8080, name: http, protocol: HTTP}
    - {number: 5432, name: tcp, protocol: TCP}
    - {number: 9090, name: http-metrics, protocol: HTTP}
  endpoints: [{address: ` + podIP + `, labels: {app: edge}}]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  selector: {app: edge}
  servers:
    - {port: {number: 8080, name: http, protocol: HTTP}, hosts: ["*"]}
    - {port: {number: 8443, name: https, protocol: HTTPS}, hosts: [shop.example], tls: {mode: SIMPLE, credentialName: tls}}
    - {port: {number: 5432, name: tcp, protocol: TCP}, hosts: ["*"]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: edge, namespace: shop}
spec:
  hosts: ["*"]
  gateways: [edge]
  http: [{route: [{destination: {host: edge.shop.example, port: {number: 8080}}}]}]
  tcp: [{route: [{destination: {host: edge.shop.example, port: {number: 5432}}}]}]
---
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: {name: edge, namespace: shop}
spec:
  jwtRules: [{issuer: shop.example, jwks: '{"keys": []}'}]
---
`
	strictMTLS = `
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: {name: default, namespace: shop}
spec: {mtls: {mode: STRICT}}
---
`
)

var networkFilters = []string{"weir-connection-rate.edge", "weir-connection-global.edge"}

func envoyFilter(dataPlane string) string {
	return oracles.Render(oracles.Fixtures(dataPlane, "service", "http", "network"), "EnvoyFilter")[0]
}

func setUp(config string, kind model.NodeType, app string) (*core.ConfigGenTest, *model.Proxy) {
	generator := core.NewConfigGenTest(GinkgoT(), core.TestOptions{ConfigString: mesh + config})
	labels := map[string]string{"app": app}
	return generator, generator.SetupProxy(&model.Proxy{
		Type: kind, ConfigNamespace: "shop", Labels: labels, IPAddresses: []string{podIP},
		Metadata: &model.NodeMetadata{Namespace: "shop", Labels: labels, IstioVersion: "1.28.0"},
	})
}

func generate(config string, kind model.NodeType, app string) (listeners []*listenerv3.Listener, clusters []string) {
	generator, proxy := setUp(config, kind, app)
	listeners = generator.Listeners(proxy)
	xdstest.ValidateListeners(GinkgoTB(), listeners)
	for _, cluster := range generator.Clusters(proxy) {
		xdstest.ValidateCluster(GinkgoTB(), cluster)
		clusters = append(clusters, cluster.Name)
	}
	return listeners, clusters
}

func hasWeir(chain *listenerv3.FilterChain) bool {
	network, http := xdstest.ExtractFilterNames(GinkgoT(), chain)
	return slices.ContainsFunc(append(network, http...), func(name string) bool { return strings.HasPrefix(name, "weir-") })
}

// expectLimited wants the connection limit first, the other network filters just
// before the chain's last, and the HTTP filters after the JWT filter and just
// before the router.
func expectLimited(chain *listenerv3.FilterChain) (isHTTP bool) {
	GinkgoHelper()
	network, http := xdstest.ExtractFilterNames(GinkgoT(), chain)
	Expect(network[0]).To(Equal("weir-connection-limit.edge"))
	Expect(network[1:]).NotTo(ContainElement(network[0]))
	Expect(network[len(network)-1-len(networkFilters) : len(network)-1]).To(Equal(networkFilters))
	if len(http) > 0 {
		own := len(http) - len(oracles.HTTPFilters)
		Expect(http[own:]).To(Equal(oracles.HTTPFilters))
		Expect(http[:own]).To(ContainElement("envoy.filters.http.jwt_authn"))
	}
	return len(http) > 0
}

var _ = Describe("Istio", func() {
	DescribeTable("has no warning about the EnvoyFilter but the one it always gives", func(dataPlane string) {
		configs, _, err := crd.ParseInputs(envoyFilter(dataPlane))
		Expect(err).NotTo(HaveOccurred())
		warning, err := envoyfilter.ValidateEnvoyFilter(configs[0])
		Expect(err).NotTo(HaveOccurred())
		Expect(error(warning)).To(MatchError(MatchRegexp(`^EnvoyFilter exposes internal implementation details[^*]*$`)))
	}, Entry(nil, "IstioSidecar"), Entry(nil, "IstioGateway"))

	DescribeTable("puts the filters in a sidecar's inbound chains for the Service's ports, and nowhere else", func(peers string, httpChains int) {
		listeners, clusters := generate(peers+envoyFilter("IstioSidecar"), model.SidecarProxy, "edge")
		Expect(clusters).To(ContainElement("weir"))
		limited := map[bool]int{}
		for _, listener := range listeners {
			for _, chain := range listener.FilterChains {
				port := chain.GetFilterChainMatch().GetDestinationPort().GetValue()
				if listener.Name == model.VirtualInboundListenerName && (port == 8080 || port == 5432) {
					limited[expectLimited(chain)]++
				} else {
					Expect(hasWeir(chain)).To(BeFalse(), "%s, port %d", listener.Name, port)
				}
			}
		}
		Expect(limited[true]).To(Equal(httpChains), "each has buckets of its own")
		Expect(limited[false]).NotTo(BeZero())
	},
		Entry("under permissive mTLS", "", 2),
		Entry("under strict mTLS", strictMTLS, 1),
	)

	It("puts the filters in a gateway's HTTP, HTTPS and TCP listeners", func() {
		listeners, clusters := generate(envoyFilter("IstioGateway"), model.Router, "edge")
		Expect(clusters).To(ContainElement("weir"))
		isHTTP := map[string]bool{}
		for _, listener := range listeners {
			for _, chain := range listener.FilterChains {
				isHTTP[listener.Name] = expectLimited(chain)
			}
		}
		Expect(isHTTP).To(Equal(map[string]bool{"0.0.0.0_8080": true, "0.0.0.0_8443": true, "0.0.0.0_5432": false}))
	})

	It("puts a waiting room's filter last, and its route first on each of a gateway's hosts", func() {
		generator, proxy := setUp(oracles.Render(oracles.Fixtures("IstioGateway", "service", "room"), "EnvoyFilter")[0], model.Router, "edge")
		listeners := generator.Listeners(proxy)
		_, http := xdstest.ExtractFilterNames(GinkgoT(), xdstest.ExtractListener("0.0.0.0_8443", listeners).FilterChains[0])
		Expect(http[len(http)-2]).To(Equal("weir-room.edge"))
		tables := generator.RoutesFromListeners(proxy, listeners)
		Expect(tables).To(HaveLen(2))
		for _, table := range tables {
			first := table.VirtualHosts[0].Routes[0]
			Expect(first.Match.GetPrefix()).To(Equal("/.weir/room/"))
			Expect(first.TypedPerFilterConfig).To(HaveKey("weir-room.edge"))
			Expect(xdstest.ExtractCluster(first.GetRoute().GetCluster(), generator.Clusters(proxy))).NotTo(BeNil())
		}
	})

	It("leaves other pods alone", func() {
		listeners, clusters := generate(envoyFilter("IstioSidecar"), model.SidecarProxy, "other")
		Expect(clusters).NotTo(ContainElement("weir"))
		Expect(xdstest.ExtractListener(model.VirtualInboundListenerName, listeners).FilterChains).NotTo(ContainElement(Satisfy(hasWeir)))
	})
})
