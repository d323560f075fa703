package oracles_test

import (
	"encoding/json"
	"os"
	"testing"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/local_ratelimit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/connection_limit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/local_ratelimit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/ratelimit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/rate_limit_descriptors/expr/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"sigs.k8s.io/yaml"

	"github.com/weir-dev/weir/test/oracles"
)

func TestOldestEnvoy(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Envoy 1.36")
}

func expectValid(text []byte, as proto.Message) {
	GinkgoHelper()
	Expect(protojson.Unmarshal(text, as)).To(Succeed())
	Expect(protorange.Range(as.ProtoReflect(), func(values protopath.Values) error {
		message, _ := values.Index(-1).Value.Interface().(protoreflect.Message)
		if message == nil || message.Descriptor().ParentFile().Package() == "google.protobuf" {
			return nil
		}
		return message.Interface().(interface{ Validate() error }).Validate()
	})).To(Succeed())
}

var _ = Describe("the API of Envoy 1.36 has every field and allows every value", func() {
	DescribeTable("in the ECDS files", func(fixtures ...string) {
		var configMap struct{ Data map[string]string }
		Expect(json.Unmarshal([]byte(oracles.Render(oracles.Fixtures("Envoy", fixtures...), "ConfigMap")[0]), &configMap)).To(Succeed())
		delete(configMap.Data, "rules.json")
		Expect(configMap.Data).To(HaveKey("weir-local.json"))
		for _, text := range configMap.Data {
			expectValid([]byte(text), &discoveryv3.DiscoveryResponse{})
		}
	},
		Entry("of HTTP slots, beside idle network slots", "http", "room"),
		Entry("of network slots, beside idle HTTP slots", "network"),
	)

	It("in a sidecar's patches", func() {
		var filter struct {
			Spec struct {
				ConfigPatches []struct {
					ApplyTo string
					Patch   struct{ Value json.RawMessage }
				}
			}
		}
		rendered := oracles.Render(oracles.Fixtures("IstioSidecar", "service", "http", "network"), "EnvoyFilter", "--server-grpc=https://weir.example:443")
		Expect(json.Unmarshal([]byte(rendered[0]), &filter)).To(Succeed())
		Expect(filter.Spec.ConfigPatches).NotTo(BeEmpty())
		for _, patch := range filter.Spec.ConfigPatches {
			if patch.ApplyTo == "CLUSTER" {
				expectValid(patch.Patch.Value, &clusterv3.Cluster{})
			} else {
				expectValid(patch.Patch.Value, &corev3.TypedExtensionConfig{})
			}
		}
	})

	It("in the example's bootstrap", func() {
		text, err := os.ReadFile(oracles.Path("examples", "envoy", "envoy.yaml"))
		Expect(err).NotTo(HaveOccurred())
		text, err = yaml.YAMLToJSON(text)
		Expect(err).NotTo(HaveOccurred())
		expectValid(text, &bootstrapv3.Bootstrap{})
	})
})
