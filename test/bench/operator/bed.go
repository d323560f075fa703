package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/kube"
)

const patience = 5 * time.Minute

// bed is an API server and the weir processes that run against it.
type bed struct {
	*kube.Cluster
	weir      string
	processes []*exec.Cmd
}

func newBed() (*bed, error) {
	log.SetLogger(logr.Discard())
	weir, err := rig.BuildWeir()
	if err != nil {
		return nil, err
	}
	cluster, err := kube.Launch(kube.WeirCRDs())
	return &bed{Cluster: cluster, weir: weir}, err
}

func (b *bed) close() {
	b.stopProcesses()
	_ = b.Stop()
}

func (b *bed) stopProcesses() {
	for _, process := range b.processes {
		_ = process.Process.Signal(syscall.SIGTERM)
		_ = process.Wait()
	}
	b.processes = nil
}

func (b *bed) start(command string, args ...string) (*exec.Cmd, error) {
	process := exec.Command(b.weir, append([]string{command, "--kubeconfig", b.Kubeconfig}, args...)...)
	if err := process.Start(); err != nil {
		return nil, err
	}
	b.processes = append(b.processes, process)
	return process, nil
}

type operator struct {
	pid     int
	metrics string
}

// startOperator creates the namespace and confines an operator to it.
func (b *bed) startOperator(namespace string) (operator, error) {
	if err := b.Client.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); client.IgnoreAlreadyExists(err) != nil {
		return operator{}, err
	}
	address := rig.FreeAddress()
	process, err := b.start("operator", "--watch-namespaces", namespace, "--metrics-address", address)
	if err != nil {
		return operator{}, err
	}
	o := operator{process.Process.Pid, "http://" + address + "/metrics"}
	return o, await(50*time.Millisecond, func() bool { return o.sum(`controller_runtime_max_concurrent_reconciles.*`) > 0 })
}

// sum adds the series that match, and gives zero while the operator does not answer.
func (o operator) sum(series string) (total int) {
	response, err := http.Get(o.metrics)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	for _, match := range regexp.MustCompile(`(?m)^`+series+` (\S+)$`).FindAllSubmatch(text, -1) {
		value, _ := strconv.ParseFloat(string(match[1]), 64)
		total += int(value)
	}
	return total
}

func (o operator) writes() int {
	return o.sum(`rest_client_requests_total.*method="(?:POST|PUT|PATCH|DELETE)"\}`)
}

func (o operator) statusWrites() int {
	return o.sum(`rest_client_requests_total\{code="200".*method="PUT"\}`)
}

// settle waits until the operator has no work left, Events included.
func (o operator) settle() error {
	last := -1
	return await(time.Second, func() bool {
		before := last
		last = o.writes()
		return last == before && o.sum(`controller_runtime_active_workers.*`) == 0
	})
}

func await(every time.Duration, done func() bool) error {
	return wait.PollUntilContextTimeout(context.Background(), every, patience, true, func(context.Context) (bool, error) { return done(), nil })
}

// createAll creates objects four at a time, as a GitOps tool would.
func (b *bed) createAll(count int, object func(i int) client.Object) error {
	var creates errgroup.Group
	creates.SetLimit(4)
	for i := range count {
		creates.Go(func() error { return b.Client.Create(context.Background(), object(i)) })
	}
	return creates.Wait()
}

// newPolicy limits each client address on a path of the policy's own.
func newPolicy(namespace string, i int, dataPlane v1alpha1.DataPlane, target string) *v1alpha1.RateLimitPolicy {
	return &v1alpha1.RateLimitPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("policy-%d", i)},
		Spec: v1alpha1.RateLimitPolicySpec{
			Layer: "L7", Algorithm: "TokenBucket", Target: &v1alpha1.Target{DataPlane: dataPlane, Name: v1alpha1.TargetName(target)},
			Key:    v1alpha1.Key{"clientIP"},
			When:   v1alpha1.Conditions{{Attribute: "path", Operator: "Prefix", Values: []string{fmt.Sprintf("/service-%d", i)}}},
			Limits: []v1alpha1.Limit{{Requests: 1, Period: "1m"}},
		},
	}
}
