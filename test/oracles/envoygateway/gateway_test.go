package weiroracle_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	egv1a1 "github.com/envoyproxy/gateway/api/v1alpha1"
	"github.com/envoyproxy/gateway/internal/gatewayapi"
	"github.com/envoyproxy/gateway/internal/gatewayapi/resource"
	"github.com/envoyproxy/gateway/internal/logging"
	"github.com/envoyproxy/gateway/internal/xds/translator"

	"github.com/weir-dev/weir/test/oracles"
)

func TestEnvoyGateway(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Envoy Gateway's translator")
}

const (
	controller = "gateway.envoyproxy.io/gatewayclass-controller"
	// surroundings include a rate limit of the user's own, which must stay.
	surroundings = `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: envoy}
spec: {controllerName: ` + controller + `}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  rules: [{backendRefs: [{name: shop, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: own, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}]
  rateLimit: {local: {rules: [{limit: {requests: 50, unit: Second}}]}}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: own, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}]
  http3: {}
`
)

func must[T any](value T, err error) T {
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return value
}

func tlsSecret(name string) string {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"shop.example"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: %s, namespace: shop}, data: {tls.crt: %s, tls.key: %s}}",
		name, encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))))
}

// translation is what Envoy Gateway makes of the fixtures.
type translation struct {
	// filters holds the HTTP filters of each chain, by listener.
	filters  map[string][][]string
	clusters []string
	// reasons holds those of each patch policy's conditions.
	reasons map[string][]string
}

func translate(ctx SpecContext, patchesEnabled bool, flags egv1a1.RuntimeFlags) translation {
	documents := append(oracles.Render(oracles.Fixtures("EnvoyGateway", "gateway", "http"), "EnvoyPatchPolicy"),
		oracles.Fixtures("", "gateway"), surroundings, tlsSecret("tls"), tlsSecret("envoy"))
	resources := must(resource.LoadResourcesFromYAMLBytes([]byte(strings.Join(documents, "\n---\n")), true, nil))
	logger := logging.DefaultLogger(io.Discard, egv1a1.LogLevelInfo)
	intermediate := must((&gatewayapi.Translator{
		GatewayControllerName: controller, GatewayClassName: "envoy", EndpointRoutingDisabled: true,
		EnvoyPatchPolicyEnabled: patchesEnabled, ControllerNamespace: "shop", Logger: logger,
	}).Translate(ctx, resources))
	xds := must((&translator.Translator{RuntimeFlags: &flags, Logger: logger}).Translate(ctx, intermediate.XdsIR["shop/edge"]))

	t := translation{filters: map[string][][]string{}, reasons: map[string][]string{}}
	for _, item := range xds.XdsResources[resourcev3.ListenerType] {
		listener := item.(*listenerv3.Listener)
		for _, chain := range append(listener.FilterChains, listener.DefaultFilterChain) {
			var manager hcmv3.HttpConnectionManager
			if chain == nil || strings.Contains(listener.Name, "ready") || chain.Filters[len(chain.Filters)-1].GetTypedConfig().UnmarshalTo(&manager) != nil {
				continue
			}
			var names []string
			for _, filter := range manager.HttpFilters {
				names = append(names, filter.Name)
			}
			t.filters[listener.Name] = append(t.filters[listener.Name], names)
		}
	}
	for _, item := range xds.XdsResources[resourcev3.ClusterType] {
		if name := item.(*clusterv3.Cluster).Name; strings.HasPrefix(name, "weir") {
			t.clusters = append(t.clusters, name)
		}
	}
	for _, policy := range xds.EnvoyPatchPolicyStatuses {
		for _, condition := range policy.Status.Ancestors[0].Conditions {
			t.reasons[policy.Name] = append(t.reasons[policy.Name], condition.Reason)
		}
	}
	return t
}

var _ = Describe("Envoy Gateway", func() {
	const first, second, http3 = "weir-envoygateway-edge", "weir-envoygateway-edge.v2", "weir-envoygateway-edge.http3"
	v2 := []egv1a1.RuntimeFlag{egv1a1.XDSNameSchemeV2}

	DescribeTable("puts the filters once in each HTTP, HTTPS and HTTP/3 chain, after the user's own",
		func(ctx SpecContext, flags egv1a1.RuntimeFlags, programmed, idle, http, https, quic string) {
			t := translate(ctx, true, flags)
			chain := append([]string{"envoy.filters.http.local_ratelimit"}, oracles.HTTPFilters...)
			Expect(t.filters).To(Equal(map[string][][]string{http: {chain}, https: {chain, chain}, quic: {chain, chain}}))
			Expect(t.clusters).To(ConsistOf("weir", "weir-v2", "weir-http3"))
			Expect(t.reasons).To(Equal(map[string][]string{
				programmed: {"Accepted", "Programmed"}, idle: {"Accepted", "ResourceNotFound"}, http3: {"Accepted", "ResourceNotFound"},
			}))
		},
		Entry("named after the Gateway's listeners", egv1a1.RuntimeFlags{Disabled: v2}, first, second, "shop/edge/http", "shop/edge/https", "shop/edge/https-quic"),
		Entry("named after their ports", egv1a1.RuntimeFlags{Enabled: v2}, second, first, "tcp-80", "tcp-443", "udp-443"),
	)

	It("says so when patch policies are disabled", func(ctx SpecContext) {
		t := translate(ctx, false, egv1a1.RuntimeFlags{})
		Expect(t.clusters).To(BeEmpty())
		Expect(t.reasons).To(HaveKeyWithValue(first, []string{"Disabled"}))
	})
})
