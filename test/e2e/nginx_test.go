package e2e

import (
	"net/http"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/test/e2e/node"
	"github.com/weir-dev/weir/test/rig"
)

var _ = Describe("The chart and the nginx example", Ordered, func() {
	var (
		s              site
		notes          string
		operator, edge *node.Pod
	)
	// passing sends six requests. At two a minute, none comes back in that time.
	passing := func(headers ...string) (passed int) {
		GinkgoHelper()
		for range 6 {
			status := send(http.MethodGet, "http://"+s.ServiceAddress(shop, "edge", 80), "", headers...)
			Expect(status).To(BeElementOf(http.StatusOK, http.StatusTooManyRequests))
			if status == http.StatusOK {
				passed++
			}
		}
		return passed
	}
	enforce := func(key string) {
		GinkgoHelper()
		s.apply(nginxPolicy("api", key, 2))
		s.await(policy("api"), v1alpha1.ConditionEnforced, metav1.ConditionTrue)
	}

	BeforeAll(func() {
		s = newSite()
		notes = s.install()
		s.kubectl("apply", "-k", rig.Path("examples", "nginx"))
		operator, edge = s.runOperator(), s.Run(shop, "deployment/edge")
	})

	It("leads to a first policy in its notes", func() {
		s.apply(regexp.MustCompile(`(?s)<<POLICY\n(.*)\nPOLICY`).FindStringSubmatch(notes)[1])
		first := named(&v1alpha1.RateLimitPolicy{}, "default", "edge")
		s.await(first, v1alpha1.ConditionReady, metav1.ConditionTrue)
		commands := regexp.MustCompile(`(?m)^kubectl (-n) (\S+) (get) (\S+) (\S+)`).FindAllStringSubmatch(notes, -1)
		Expect(commands).To(HaveLen(2))
		for _, words := range commands {
			s.kubectl(words[1:]...)
		}
		Expect(s.await(first, v1alpha1.ConditionEnforced, metav1.ConditionUnknown).Reason).To(Equal(v1alpha1.ReasonNoReports))
	})

	It("passes everything before there is a policy", func() {
		Expect(passing()).To(Equal(6))
	})

	It("refuses as soon as the policy is Enforced", func() {
		enforce("clientIP")
		Expect(passing("x-account", "a")).To(Equal(2))
		Expect(passing("x-account", "b")).To(Equal(0))
	})

	It("follows an edit of the key", func() {
		enforce("header.x-account")
		Expect(passing("x-account", "a")).To(Equal(2))
		Expect(passing("x-account", "b")).To(Equal(2))
	})

	It("counts the replicas that have loaded it, and not one that is gone", func() {
		loaded := func() string {
			return s.kubectl("get", "-n", shop, "ratelimit/api", "-o", "jsonpath={.status.loaded}")
		}
		second := s.Run(shop, "deployment/edge")
		Eventually(loaded).Should(Equal("2/2"))
		second.Delete()
		Eventually(loaded).Should(Equal("1/1"))
	})

	It("reports nginx's own refusal, keeps serving under the old limit, and recovers", func(ctx SpecContext) {
		var config corev1.ConfigMap
		Expect(s.Client.Get(ctx, client.ObjectKey{Namespace: shop, Name: edge.Spec.Volumes[2].ConfigMap.Name}, &config)).To(Succeed())
		deliver := func(text string) {
			config.Data["nginx.conf"] = text
			Expect(s.Client.Update(ctx, &config)).To(Succeed())
			edge.SyncVolumes()
		}
		good := config.Data["nginx.conf"]
		deliver(good + "\nworker_proceses 4;\n")
		s.apply(nginxPolicy("api", "header.x-team", 4))

		enforced := s.await(policy("api"), v1alpha1.ConditionEnforced, metav1.ConditionFalse)
		Expect(enforced.Message).To(ContainSubstring(`unknown directive "worker_proceses"`))
		s.await(policy("api"), v1alpha1.ConditionReady, metav1.ConditionFalse)
		Expect(s.health(policy("api"))).To(Equal(health{"Degraded", enforced.Message}))
		Expect(passing("x-account", "c")).To(Equal(2))

		deliver(good)
		s.await(policy("api"), v1alpha1.ConditionEnforced, metav1.ConditionTrue)
		Expect(passing("x-team", "a")).To(Equal(4))
	})

	It("keeps limiting when nginx restarts while no operator runs", func() {
		operator.Delete()
		edge.Restart()
		Expect(passing("x-team", "b")).To(Equal(4))
		operator = s.runOperator()
	})

	It("stops limiting when the policy is deleted", func() {
		s.kubectl("delete", "-n", shop, "ratelimit/api")
		Eventually(func() int { return passing("x-team", "a") }).Should(Equal(6))
	})

	It("needed no permission that it lacks", func() {
		Expect(operator.Log() + edge.Log()).NotTo(ContainSubstring("forbidden"))
	})
})
