package envoy_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/rig/envoy"
	"github.com/weir-dev/weir/test/rig/serve"
	"github.com/weir-dev/weir/test/rig/valkey"
)

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Envoy conformance")
}

var (
	_ = conformance.Describe(local("envoy-local", rules.Envoy))
	_ = conformance.Describe(local("istio-sidecar-local", rules.IstioSidecar))
	_ = conformance.Describe(local("istio-gateway-local", rules.IstioGateway))
	_ = conformance.Describe(local("envoy-gateway-local", rules.EnvoyGateway))
	// The sidecar is the one plane whose calls differ from a plain Envoy's.
	_ = conformance.Describe(global("istio-sidecar-global-memory", rules.IstioSidecar, false))
	_ = conformance.Describe(global("envoy-global-valkey", rules.Envoy, true))
)

func local(name string, dataPlane rules.DataPlane) conformance.Plane {
	return conformance.Plane{
		Name: name, DataPlane: dataPlane, Scope: rules.Local, Reject: envoy.Reject,
		Start: func(set *rules.Set, ports conformance.Ports) conformance.Instance { return envoy.Start(set, ports, nil) },
	}
}

func global(name string, dataPlane rules.DataPlane, onValkey bool) conformance.Plane {
	return conformance.Plane{
		Name: name, DataPlane: dataPlane, Scope: rules.Global, SharedStore: onValkey, Reject: envoy.Reject,
		Start: func(set *rules.Set, ports conformance.Ports) conformance.Instance {
			var store *valkey.Server
			if onValkey {
				store = valkey.Start(valkey.Options{})
			}
			return startServed(set, ports, store)
		},
	}
}

// served is an Envoy with a `weir serve` of its own.
type served struct {
	conformance.Instance
	server *serve.Server
	store  *valkey.Server
	set    *rules.Set
	ports  conformance.Ports
}

func startServed(set *rules.Set, ports conformance.Ports, store *valkey.Server) *served {
	options := serve.Options{Token: envoy.Token}
	if store != nil {
		options.Store, options.Args = store.URL(), []string{"--store-timeout=" + envoy.StoreTimeout().String()}
	}
	server := serve.Start(options, set)
	if store != nil {
		Eventually(server.Metrics, "1m", "10ms").Should(ContainSubstring("weir_store_up 1"))
	}
	return &served{Instance: envoy.Start(set, ports, server), server: server, store: store, set: set, ports: ports}
}

func (s *served) Update(set *rules.Set) {
	s.server.Write(set)
	s.Instance.Update(set)
}

func (s *served) Send(request conformance.Request) (conformance.Answer, error) {
	if request.Port != s.ports[1] {
		request.Port = s.ports[0] // a replica has ports of its own
	}
	return s.Instance.Send(request)
}

func (s *served) Replica() conformance.Instance {
	return startServed(s.set, conformance.FreePorts(), s.store)
}

func (s *served) StallStore() { s.store.Stall() }
