package node

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/weir-dev/weir/test/rig"
)

const (
	patience = time.Minute
	polling  = 50 * time.Millisecond
)

// Pod is a pod whose one container runs as a local process.
type Pod struct {
	corev1.Pod

	node       *Node
	volumes    map[string]string // folders by volume name
	addresses  map[int32]string  // by container port
	kubeconfig string
	session    *gexec.Session
}

// Run creates one pod of a workload, such as deployment/weir-operator, and
// returns once its probes pass. Admission judges the pod as it would any other.
func (n *Node) Run(namespace, workload string) *Pod {
	ginkgo.GinkgoHelper()
	text, err := n.cluster.Kubectl("", "get", "--namespace", namespace, workload, "--output=yaml")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	var owner struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Template             corev1.PodTemplateSpec
			VolumeClaimTemplates []corev1.PersistentVolumeClaim
		}
	}
	gomega.Expect(yaml.Unmarshal([]byte(text), &owner)).To(gomega.Succeed())

	p := &Pod{node: n, volumes: map[string]string{}, addresses: map[int32]string{}}
	p.ObjectMeta, p.Spec = owner.Spec.Template.ObjectMeta, owner.Spec.Template.Spec
	p.Namespace, p.GenerateName = namespace, owner.Metadata.Name+"-"
	gomega.Expect(p.Spec.Containers).To(gomega.HaveLen(1))
	for _, claim := range owner.Spec.VolumeClaimTemplates {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + owner.Metadata.Name},
		}})
	}
	gomega.Expect(n.cluster.Client.Create(ginkgo.GinkgoT().Context(), &p.Pod)).To(gomega.Succeed())

	n.exposeServices()
	for _, port := range p.Spec.Containers[0].Ports {
		p.addresses[port.ContainerPort] = rig.FreeAddress()
	}
	p.mountVolumes()
	p.mountToken()
	for _, container := range p.Spec.InitContainers {
		out, err := p.command(container, container.Command, container.Args).CombinedOutput()
		gomega.Expect(err).NotTo(gomega.HaveOccurred(), "init container %s: %s", container.Name, out)
	}
	p.start()
	return p
}

func (p *Pod) start() {
	ginkgo.GinkgoHelper()
	container := p.Spec.Containers[0]
	log := gexec.NewPrefixedWriter("["+p.Name+"] ", ginkgo.GinkgoWriter)
	session, err := gexec.Start(p.command(container, container.Command, container.Args), log, log)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	p.node.mu.Lock()
	if p.session == nil {
		p.node.pods = append(p.node.pods, p)
	}
	p.session = session
	p.node.mu.Unlock()

	gomega.Expect(container.ReadinessProbe).NotTo(gomega.BeNil())
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		gomega.Eventually(func() error {
			if session.ExitCode() != -1 {
				return gomega.StopTrying(p.Name + " exited: " + p.Log())
			}
			return p.probe(probe)
		}, patience, polling).Should(gomega.Succeed())
	}
}

func (p *Pod) probe(probe *corev1.Probe) error {
	switch {
	case probe == nil:
		return nil
	case probe.Exec != nil:
		return p.command(p.Spec.Containers[0], probe.Exec.Command, nil).Run()
	case probe.TCPSocket != nil:
		return connect(p.address(probe.TCPSocket.Port))
	}
	response, err := http.Get("http://" + p.address(probe.HTTPGet.Port) + probe.HTTPGet.Path)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answered %s", probe.HTTPGet.Path, response.Status)
	}
	return nil
}

// Address returns where the container's port of that name listens.
func (p *Pod) Address(port string) string { return p.address(intstr.FromString(port)) }

// address is empty for a port that the container does not declare.
func (p *Pod) address(port intstr.IntOrString) string {
	for _, declared := range p.Spec.Containers[0].Ports {
		if declared.Name == port.String() || declared.ContainerPort == port.IntVal {
			return p.addresses[declared.ContainerPort]
		}
	}
	return ""
}

// command builds a process that gets only PATH and GORACE of the test's own environment.
func (p *Pod) command(container corev1.Container, command, args []string) *exec.Cmd {
	ginkgo.GinkgoHelper()
	env := p.environment(container)
	var words []string
	for _, word := range append(append([]string{}, command...), args...) {
		words = append(words, p.localize(container, expand(word, env)))
	}
	if !filepath.IsAbs(words[0]) {
		words[0] = rig.Tool(words[0])
	}
	process := exec.Command(words[0], words[1:]...)
	process.Env = []string{
		"PATH=" + rig.Path("bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"GORACE=" + os.Getenv("GORACE"),
		"KUBECONFIG=" + p.kubeconfig,
	}
	for name, value := range env {
		process.Env = append(process.Env, name+"="+p.localize(container, value))
	}
	// A container's processes end together.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return process
}

// PID returns the id of the container's first process.
func (p *Pod) PID() int { return p.session.Command.Process.Pid }

// Log returns what the container has printed since it last started.
func (p *Pod) Log() string {
	return string(p.session.Out.Contents()) + string(p.session.Err.Contents())
}

// Kill ends the container with SIGKILL, if it runs.
func (p *Pod) Kill() {
	ginkgo.GinkgoHelper()
	if p.session.ExitCode() == -1 {
		gomega.Expect(syscall.Kill(-p.PID(), syscall.SIGKILL)).To(gomega.Succeed())
		p.session.Wait(patience)
	}
}

// Restart kills the container and starts it again, on the same volumes.
func (p *Pod) Restart() {
	ginkgo.GinkgoHelper()
	p.Kill()
	p.Revive()
}

// Revive starts the container again if it has ended.
func (p *Pod) Revive() {
	ginkgo.GinkgoHelper()
	if p.session.ExitCode() != -1 {
		p.start()
	}
}

// Delete stops the container as an eviction does, and expects a clean exit.
func (p *Pod) Delete() {
	ginkgo.GinkgoHelper()
	gomega.Expect(p.session.Terminate().Wait(patience)).To(gexec.Exit(0))
	gomega.Expect(p.node.cluster.Client.Delete(ginkgo.GinkgoT().Context(), &p.Pod, client.GracePeriodSeconds(0))).To(gomega.Succeed())
}
