package controllers_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/kube"
)

func TestControllers(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Controllers")
}

// systemNamespace is the operator's own, and so the one that servers report from.
const systemNamespace = "weir-system"

var (
	cluster *kube.Cluster
	// operatorKubeconfig has exactly the rights of config/rbac/role.yaml.
	operatorKubeconfig string
	// namespace is new for each spec, and the only one that its operator watches.
	namespace string
)

var _ = BeforeSuite(func() {
	cluster = kube.Start(kube.WeirCRDs())
	kubectl("create", "namespace", systemNamespace)
	kubectl("apply", "-f", rig.Path("config", "rbac", "role.yaml"))
	kubectl("create", "clusterrolebinding", "operator", "--clusterrole=weir-operator", "--user=operator")
	kubectl("create", "rolebinding", "operator", "--role=weir-operator", "--user=operator", "-n", systemNamespace)
	user, err := cluster.Environment.AddUser(envtest.User{Name: "operator"}, nil)
	Expect(err).NotTo(HaveOccurred())
	kubeconfig, err := user.KubeConfig()
	Expect(err).NotTo(HaveOccurred())
	operatorKubeconfig = filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(operatorKubeconfig, kubeconfig, 0o600)).To(Succeed())
})

var _ = BeforeEach(func() { namespace = cluster.NewNamespace() })

func kubectl(args ...string) string {
	GinkgoHelper()
	out, err := cluster.Kubectl("", args...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

type operator struct {
	*gexec.Session
	metricsURL string
}

func startOperator(args ...string) operator {
	GinkgoHelper()
	metrics := rig.FreeAddress()
	return operator{metricsURL: "http://" + metrics + "/metrics", Session: rig.Start(exec.Command(rig.Weir(), append([]string{
		"operator", "--kubeconfig", operatorKubeconfig, "--namespace", systemNamespace,
		"--watch-namespaces", namespace, "--metrics-address", metrics,
	}, args...)...))}
}

func get(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (o operator) metrics() (string, error) { return get(o.metricsURL) }

var writeCounters = regexp.MustCompile(`rest_client_requests_total\{.*method="(POST|PUT|PATCH|DELETE)"\} \d+`)

// staysQuiet waits for the operator's own count of write requests, no-ops included, to stand still.
func (o operator) staysQuiet(during func()) {
	GinkgoHelper()
	writes := func() []string {
		text, err := o.metrics()
		Expect(err).NotTo(HaveOccurred())
		return writeCounters.FindAllString(text, -1)
	}
	var settled []string
	Eventually(func() bool {
		before := settled
		settled = writes()
		return settled != nil && slices.Equal(before, settled)
	}).WithPolling(200 * time.Millisecond).MustPassRepeatedly(3).Should(BeTrue())
	during()
	Consistently(writes, "1s").Should(Equal(settled))
}

// apply takes an object in YAML and puts it in the spec's namespace.
func apply(text string) {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
	object.SetNamespace(namespace)
	Expect(cluster.Client.Apply(GinkgoT().Context(), client.ApplyConfigurationFromUnstructured(object),
		client.FieldOwner("user"), client.ForceOwnership)).To(Succeed())
}

func applyPolicy(name, spec string) {
	GinkgoHelper()
	apply(fmt.Sprintf("{apiVersion: weir.dev/v1alpha1, kind: RateLimitPolicy, metadata: {name: %s}, spec: {%s}}", name, spec))
}

// on is the spec of a token bucket of that many a second.
func on(dataPlane rules.DataPlane, target string, count int) string {
	layer := "L7"
	if dataPlane == rules.Weir {
		layer = "App"
	}
	return fmt.Sprintf("layer: %s, algorithm: TokenBucket, target: {dataPlane: %s, name: %s}, limits: [{requests: %d, period: 1s}]",
		layer, dataPlane, target, count)
}

// These pass the CRD and are refused by a renderer.
var (
	nginxCannotMatch = ", when: [{attribute: header.x, operator: In, values: [" + strings.Repeat("😀", 256) + "]}]"
	envoyCannotMatch = ", when: [{attribute: clientIP, operator: In, values: ['2001:db8::/96']}]"
)

func fetch[T client.Object](name string, object T) (T, error) {
	return object, cluster.Client.Get(GinkgoT().Context(), client.ObjectKey{Namespace: namespace, Name: name}, object)
}

func remove(object client.Object) {
	GinkgoHelper()
	Expect(cluster.Client.Delete(GinkgoT().Context(), object)).To(Succeed())
}

func update(object client.Object) {
	GinkgoHelper()
	Expect(cluster.Client.Update(GinkgoT().Context(), object)).To(Succeed())
}

func policy(name string) *v1alpha1.RateLimitPolicy {
	GinkgoHelper()
	return rig.Must(fetch(name, &v1alpha1.RateLimitPolicy{}))
}

// condition gives "True Reason: message" for the policy's current generation.
func condition(name, conditionType string) func() string {
	return func() string {
		current := policy(name)
		found := meta.FindStatusCondition(current.Status.Conditions, conditionType)
		Expect(meta.IsStatusConditionTrue(current.Status.Conditions, "Ready") &&
			meta.IsStatusConditionTrue(current.Status.Conditions, "Stalled")).To(BeFalse(), "Ready and Stalled at once")
		if found == nil || found.ObservedGeneration != current.Generation {
			return ""
		}
		return fmt.Sprintf("%s %s: %s", found.Status, found.Reason, found.Message)
	}
}

func awaitReady(names ...string) {
	GinkgoHelper()
	for _, name := range names {
		Eventually(condition(name, "Ready")).Should(HavePrefix(string(metav1.ConditionTrue)))
	}
}

// health is what Flux and Helm make of the policy.
func health(name string) func() kstatus.Status {
	return func() kstatus.Status {
		object := &unstructured.Unstructured{Object: rig.Must(runtime.DefaultUnstructuredConverter.ToUnstructured(policy(name)))}
		return rig.Must(kstatus.Compute(object)).Status
	}
}

func configMap(name string) func() (*corev1.ConfigMap, error) {
	return func() (*corev1.ConfigMap, error) { return fetch(name, &corev1.ConfigMap{}) }
}

func ruleSet(configMapName string) (*rules.Set, error) {
	found, err := configMap(configMapName)()
	if err != nil {
		return nil, err
	}
	return rules.Parse([]byte(found.Data[rules.FileName]))
}

// inForce gives a ConfigMap's policies as "name=count name=count".
func inForce(configMapName string) func() (string, error) {
	return func() (string, error) {
		set, err := ruleSet(configMapName)
		if err != nil {
			return "", err
		}
		var policies []string
		for _, p := range set.Policies {
			policies = append(policies, fmt.Sprintf("%s=%d", p.Name, p.Limits[0].Count))
		}
		return strings.Join(policies, " "), nil
	}
}
