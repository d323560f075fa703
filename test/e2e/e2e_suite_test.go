// Package e2e installs Weir as a user does, on a real API server, and runs the
// installed containers as local processes.
package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/test/e2e/node"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/kube"
)

const (
	system = "weir-system"
	shop   = "shop"
)

var chart = rig.Path("charts", "weir")

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "End to end")
}

// run returns a command's standard output. The error holds its standard error.
func run(dir string, env []string, program string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command(program, args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return string(out), err
}

// template renders the chart offline, with each KEY=VALUE set.
func template(values ...string) (string, error) {
	return run("", nil, rig.Tool("helm"), "template", "weir", chart, "--namespace", system, "--set", strings.Join(values, ","))
}

// site is a cluster whose namespaces enforce the restricted Pod Security level, and a node for it.
type site struct {
	*kube.Cluster
	*node.Node
}

func newSite() site {
	GinkgoHelper()
	cluster := kube.Start()
	s := site{cluster, node.New(cluster)}
	s.kubectl("create", "namespace", system)
	s.kubectl("create", "namespace", shop)
	s.kubectl("label", "namespace", system, shop, "pod-security.kubernetes.io/enforce=restricted")
	return s
}

func (s site) kubectl(args ...string) string {
	GinkgoHelper()
	out, err := s.Kubectl("", args...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

func (s site) apply(manifests string) {
	GinkgoHelper()
	Expect(s.Kubectl(manifests, "apply", "-f", "-")).Error().NotTo(HaveOccurred())
}

func (s site) helm(args ...string) string {
	GinkgoHelper()
	out, err := run("", nil, rig.Tool("helm"), append(args, "--kubeconfig", s.Kubeconfig, "--namespace", system)...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

// install installs or upgrades the chart, with each KEY=VALUE set, and returns its notes.
func (s site) install(values ...string) string {
	GinkgoHelper()
	notes := s.helm("upgrade", "--install", "weir", chart, "--set", strings.Join(values, ","))
	s.awaitCRDs()
	return notes
}

func (s site) awaitCRDs() {
	GinkgoHelper()
	Eventually(s.Kubectl).WithArguments("", "get", "ratelimitpolicies,waitingrooms,outboundquotas").ShouldNot(BeEmpty())
}

func (s site) runOperator() *node.Pod {
	GinkgoHelper()
	return s.Run(system, "deployment/weir-operator")
}

// can tells whether RBAC lets a user do what the words say.
func (s site) can(user, words string) bool {
	GinkgoHelper()
	answer, _ := s.Kubectl("", append([]string{"auth", "can-i", "--as", user}, strings.Fields(words)...)...) // "no" exits 1
	Expect(answer).To(MatchRegexp(`^(yes|no)\b`))
	return strings.HasPrefix(answer, "yes")
}

func named[M v1alpha1.Manifest](empty M, namespace, name string) M {
	empty.SetNamespace(namespace)
	empty.SetName(name)
	return empty
}

func policy(name string) *v1alpha1.RateLimitPolicy {
	return named(&v1alpha1.RateLimitPolicy{}, shop, name)
}

// await fetches the manifest until a condition of its newest generation has that status.
func (s site) await(manifest v1alpha1.Manifest, conditionType string, status metav1.ConditionStatus) (condition *metav1.Condition) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		g.Expect(s.Client.Get(GinkgoT().Context(), client.ObjectKeyFromObject(manifest), manifest)).To(Succeed())
		g.Expect(manifest.CommonStatus().ObservedGeneration).To(Equal(manifest.GetGeneration()))
		condition = meta.FindStatusCondition(manifest.CommonStatus().Conditions, conditionType)
		g.Expect(condition).To(HaveField("Status", status))
	}).Should(Succeed())
	return condition
}

// nginxPolicy allows that many requests a minute for each value of key, at the nginx of examples/nginx.
func nginxPolicy(name, key string, requests int) string {
	return fmt.Sprintf(`
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: %s, namespace: shop}
spec:
  layer: L7
  algorithm: TokenBucket
  target: {dataPlane: Nginx, name: edge}
  key: [%s]
  limits: [{requests: %d, period: 1m}]
`, name, key, requests)
}

// send makes a request on a new connection, with headers as NAME, VALUE, and returns its status.
func send(method, url, body string, headers ...string) int {
	GinkgoHelper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Close = true
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	Expect(response.Body.Close()).To(Succeed())
	return response.StatusCode
}

// output returns the data of a ConfigMap in the namespace shop.
func (s site) output(name string) map[string]string {
	GinkgoHelper()
	var configMap corev1.ConfigMap
	Expect(s.Client.Get(GinkgoT().Context(), client.ObjectKey{Namespace: shop, Name: name}, &configMap)).To(Succeed())
	return configMap.Data
}

// secret returns one key of a Secret in Weir's namespace.
func (s site) secret(name, key string) string {
	GinkgoHelper()
	var secret corev1.Secret
	Expect(s.Client.Get(GinkgoT().Context(), client.ObjectKey{Namespace: system, Name: name}, &secret)).To(Succeed())
	return string(secret.Data[key])
}
