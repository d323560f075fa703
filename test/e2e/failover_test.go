package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/e2e/node"
)

var _ = Describe("An operator that dies", Ordered, func() {
	const policies = 10
	var (
		s      site
		leader *node.Pod
	)
	name := func(i int) string { return fmt.Sprintf("p%d", i) }
	editAll := func(requests int) {
		GinkgoHelper()
		patch := fmt.Appendf(nil, `{"spec":{"limits":[{"requests":%d,"period":"1m"}]}}`, requests)
		for i := range policies {
			Expect(s.Client.Patch(GinkgoT().Context(), policy(name(i)), client.RawPatch(types.MergePatchType, patch))).To(Succeed())
		}
	}
	expectWritten := func(count, requests int) {
		GinkgoHelper()
		for i := range count {
			s.await(policy(name(i)), v1alpha1.ConditionReady, metav1.ConditionTrue)
		}
		set, err := rules.Parse([]byte(s.output("weir-nginx-edge")[rules.FileName]))
		Expect(err).NotTo(HaveOccurred())
		Expect(set.Policies).To(HaveLen(count))
		Expect(set.Policies).To(HaveEach(HaveField("Limits", ConsistOf(HaveField("Count", BeEquivalentTo(requests))))))
	}

	BeforeAll(func() {
		s = newSite()
		s.install("operator.replicas=2")
		leader = s.runOperator()
		manifests := ""
		for i := range policies {
			manifests += "---" + nginxPolicy(name(i), "clientIP", 1)
		}
		s.apply(manifests)
		expectWritten(policies, 1)
	})

	It("converges after kill -9 in a burst of edits", func() {
		for requests := 2; requests <= 20; requests++ {
			editAll(requests)
			if requests == 10 {
				leader.Kill()
			}
		}
		leader.Restart()
		expectWritten(policies, 20)
	})

	It("is replaced by a second replica, which also sees what was deleted meanwhile", func() {
		s.runOperator()
		leader.Kill()
		editAll(30)
		s.kubectl("delete", "-n", shop, "ratelimit", name(policies-1))
		expectWritten(policies-1, 30)
	})
})
