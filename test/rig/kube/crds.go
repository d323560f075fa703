package kube

import (
	"encoding/json"
	"os/exec"
	"path/filepath"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	_ "istio.io/api/label" // keeps the module that holds Istio's CRDs in go.mod

	"github.com/weir-dev/weir/test/rig"
)

// IstioCRDs returns the file of Istio's real CRDs.
func IstioCRDs() []string {
	ginkgo.GinkgoHelper()
	return []string{ModuleFile("istio.io/api", "kubernetes", "customresourcedefinitions.gen.yaml")}
}

// EnvoyGatewayCRDs returns the files of the real Gateway and EnvoyPatchPolicy CRDs.
func EnvoyGatewayCRDs() []string {
	ginkgo.GinkgoHelper()
	return []string{
		filepath.Join(oracleModule("sigs.k8s.io/gateway-api"), "config/crd/standard/gateway.networking.k8s.io_gateways.yaml"),
		filepath.Join(oracleModule("github.com/envoyproxy/gateway"),
			"charts/gateway-helm/charts/crds/crds/generated/gateway.envoyproxy.io_envoypatchpolicies.yaml"),
	}
}

// oracleModule downloads a module at the version that the Envoy Gateway oracle
// pins. Requiring it here would make its dependencies Weir's.
func oracleModule(module string) string {
	ginkgo.GinkgoHelper()
	download := exec.Command("go", "mod", "download", "-json", module)
	download.Dir = rig.Path("test", "oracles", "envoygateway")
	out, err := download.Output()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), string(out))
	var downloaded struct{ Dir string }
	gomega.Expect(json.Unmarshal(out, &downloaded)).To(gomega.Succeed())
	return downloaded.Dir
}
