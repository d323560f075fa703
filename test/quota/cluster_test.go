package quota_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/kube"
	"github.com/weir-dev/weir/test/rig/serve"
	"github.com/weir-dev/weir/test/rig/valkey"
)

// documented returns the manual's first manifest of a kind.
func documented(kind string) string {
	GinkgoHelper()
	page, err := os.ReadFile(rig.Path("docs", "outbound-quota.md"))
	Expect(err).NotTo(HaveOccurred())
	block := regexp.MustCompile("```yaml\n(apiVersion: .*\nkind: " + kind + "\n[^`]*)```").FindSubmatch(page)
	Expect(block).NotTo(BeNil())
	return string(block[1])
}

var _ = It("runs the manual's quota and CronJob command in a cluster, and shows the result in kubectl", func() {
	cluster := kube.Start(kube.WeirCRDs())
	kubectl := func(args string) (string, error) {
		return cluster.Kubectl("", append([]string{"-n", "batch"}, strings.Fields(args)...)...)
	}
	eventually := func(args string) AsyncAssertion {
		return Eventually(kubectl).WithArguments(args).WithPolling(300 * time.Millisecond)
	}
	Expect(kubectl("create namespace batch")).Error().NotTo(HaveOccurred())
	Expect(cluster.Kubectl(documented("OutboundQuota")+"---\n"+documented("CronJob"), "apply", "-f", "-")).Error().NotTo(HaveOccurred())
	rig.Start(exec.Command(rig.Weir(), "operator", "--kubeconfig", cluster.Kubeconfig))

	By("not being Ready on the memory store")
	server := serve.Start(serve.Options{Kubeconfig: cluster.Kubeconfig})
	eventually("get outboundquota video-api -o yaml").Should(ContainSubstring("reason: StoreMissing"))
	Eventually(server.Session.Terminate()).Should(gexec.Exit(0))
	server = serve.Start(serve.Options{Kubeconfig: cluster.Kubeconfig, Store: valkey.Start(valkey.Options{}).URL()})
	eventually("get outboundquotas").Should(MatchRegexp(`LIMIT +USED +REMAINING +NEXT RESET +READY.*\nvideo-api +daily +0 +9900 +\S+T0[78]:00:00Z +True`))

	By("running the command, with a provider that has three calls above the margin")
	dir, p := GinkgoT().TempDir(), startProvider(103, 48*time.Hour)
	token, err := kubectl("get configmap weir-weir-nightly-sync -o jsonpath={.data.token}")
	Expect(err).NotTo(HaveOccurred())
	Expect(os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "ids.txt"), []byte(lines(numbered("v", 5))), 0o600)).To(Succeed())
	var cronJob batchv1.CronJob
	Expect(yaml.UnmarshalStrict([]byte(documented("CronJob")), &cronJob)).To(Succeed())
	here := strings.NewReplacer("/tools/weir", rig.Weir(), "=/quota", "="+dir, "=/data", "="+dir,
		"http://weir-server.weir-system:8080", server.HTTP, "https://api.example.com", p.url)
	command := here.Replace(strings.Join(cronJob.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Command, "\n"))
	Expect(command).To(And(ContainSubstring(server.HTTP), ContainSubstring(p.url)), "the command must stay on this machine")
	words := strings.Split(command, "\n")
	finished(rig.Start(exec.Command(words[0], words[1:]...)), 0)
	Expect(p.items()).To(Equal(numbered("v", 3)))

	eventually("get outboundquotas").Should(MatchRegexp(`video-api +daily +9900 +0 +\S+Z +True`))
	eventually("wait --for=condition=Enforced --timeout=0 outboundquota/video-api").Should(ContainSubstring("condition met"))
	eventually("get events --field-selector=reason=QuotaExhausted --no-headers").Should(
		MatchRegexp(`^\S+ +Warning +QuotaExhausted +outboundquota/video-api .*items left: 2\n$`))
})
