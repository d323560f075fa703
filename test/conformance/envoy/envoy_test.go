package envoy_test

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
	RunSpecs(t, "Envoy conformance")
}

var (
	_ = conformance.Describe(envoy.LocalPlane("envoy-local", rules.Envoy))
	_ = conformance.Describe(envoy.LocalPlane("envoy-gateway-local", rules.EnvoyGateway))
	_ = conformance.Describe(envoy.GlobalPlane("envoy-global-valkey", rules.Envoy, true))
)
