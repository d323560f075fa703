package istio_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/rig/envoy"
)

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Istio conformance")
}

var (
	_ = conformance.Describe(envoy.LocalPlane("istio-sidecar-local", rules.IstioSidecar))
	_ = conformance.Describe(envoy.LocalPlane("istio-gateway-local", rules.IstioGateway))
	// The sidecar is the one plane whose calls differ from a plain Envoy's.
	_ = conformance.Describe(envoy.GlobalPlane("istio-sidecar-global-memory", rules.IstioSidecar, false))
)
