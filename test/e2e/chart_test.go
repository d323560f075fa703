package e2e

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/test/rig"
)

var _ = Describe("helm template", func() {
	It("gives the same text each time, and no Secret", func() {
		first, err := template()
		Expect(err).NotTo(HaveOccurred())
		Expect(template()).To(Equal(first))
		Expect(first).NotTo(ContainSubstring("kind: Secret"))
	})

	It("gives the probe Valkey's password under the name that every version reads", func() {
		Expect(template()).To(ContainSubstring("- name: REDISCLI_AUTH"))
	})

	It("carries the CRDs that the code generates", func() {
		sources, err := filepath.Glob(rig.Path("config", "crd", "bases", "*.yaml"))
		Expect(sources, err).To(HaveLen(3))
		for _, source := range sources {
			copied, err := os.ReadFile(filepath.Join(chart, "files", "generated", "crds", filepath.Base(source)))
			Expect(err).NotTo(HaveOccurred())
			Expect(os.ReadFile(source)).To(Equal(copied), "run `make generate`")
		}
	})

	DescribeTable("refuses",
		func(values, message string) {
			Expect(template(values)).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("several replicas on the memory store", "store.kind=memory", "set server.replicas to 1"),
		Entry("an external store without its URL", "store.kind=external", "store.urlSecret.name"),
		Entry("a URL that it would ignore", "store.urlSecret.name=mine", "store.kind: external"),
		Entry("an unknown store", "store.kind=redis", "bundled"),
		Entry("a store that outgrows its container", "valkey.maxMemory=1gb", "valkey.resources.limits.memory (512Mi)"),
		Entry("a container too small for the store", "valkey.resources.limits.memory=0.25Gi", "valkey.maxMemory is 200mb"),
		Entry("a repository with a tag", "image.repository=registry.example.com:5000/weir:0.1.0", "put that in image.tag"),
		Entry("a misspelt value", "server.replica=3", "replica"),
		Entry("a namespace that cannot be one", "watchNamespaces={Shop}", "watchNamespaces"),
	)

	DescribeTable("takes",
		func(values string) { Expect(template(values)).Error().NotTo(HaveOccurred()) },
		Entry("a larger store in a larger container", "valkey.maxMemory=1gb,valkey.resources.limits.memory=2Gi"),
		Entry("a store without a memory limit", "valkey.maxMemory=8gb,valkey.resources=null"),
		Entry("a registry with a port", "image.repository=registry.example.com:5000/weir"),
	)

	DescribeTable("leaves out",
		func(values, text string) {
			Expect(template()).To(ContainSubstring(text))
			Expect(template(values)).NotTo(ContainSubstring(text))
		},
		Entry("Valkey for an external store", "store.kind=external,store.urlSecret.name=mine", "weir-valkey"),
		Entry("Valkey without a server", "server.enabled=false", "weir-valkey"),
		Entry("the server", "server.enabled=false", "name: weir-server"),
		Entry("a disruption budget for one replica", "server.replicas=1", "PodDisruptionBudget"),
		Entry("network policies", "networkPolicy.enabled=false", "kind: NetworkPolicy"),
		Entry("the CRDs", "crds.install=false", "CustomResourceDefinition"),
		Entry("aggregation", "rbac.aggregate=false", "aggregate-to"),
		Entry("a fixed user, for OpenShift", "podSecurityContext.runAsUser=null", "runAsUser"),
	)
})
