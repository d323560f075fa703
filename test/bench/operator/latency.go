package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/nginx"
)

const (
	latencyNamespace = "default"
	latencyRounds    = 100
)

// consumer is a data plane that is given one new policy after another.
type consumer struct {
	policy func(i int) *v1alpha1.RateLimitPolicy
	// request is one that policy i counts.
	request func(i int) (*http.Request, error)
}

func applyToRefusal(b *bed) (*measure.Table, error) {
	if _, err := b.startOperator(latencyNamespace); err != nil {
		return nil, err
	}
	proxy, err := nginx.New()
	if err != nil {
		return nil, err
	}
	defer proxy.Close()
	defer b.stopProcesses()
	backend := httptest.NewServer(http.NotFoundHandler())
	defer backend.Close()
	table := &measure.Table{
		Title:   fmt.Sprintf("From the start of an apply to the first 429, over %d new policies in a row", latencyRounds),
		Columns: []string{"Through", "p50", "p99", "Goal: p99 under 1 s"},
	}
	for _, path := range []struct {
		name  string
		start func() (consumer, error)
	}{
		{"`weir agent --configmap` and nginx", func() (consumer, error) { return startAgent(b, proxy, backend.URL) }},
		{"`weir serve`", func() (consumer, error) { return startServer(b) }},
	} {
		through, err := path.start()
		if err != nil {
			return nil, err
		}
		waits, err := through.measure(b)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.name, err)
		}
		p99 := waits[len(waits)*99/100]
		table.Add(path.name, milliseconds(waits[len(waits)/2]), milliseconds(p99), measure.Verdict(p99 < time.Second))
	}
	return table, nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%d ms", d.Milliseconds()) }

// measure leaves out the first policy, which also waits for the process to start.
func (c consumer) measure(b *bed) ([]time.Duration, error) {
	caller := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	var waits []time.Duration
	for i := range latencyRounds + 1 {
		start := time.Now()
		if err := b.Client.Create(context.Background(), c.policy(i)); err != nil {
			return nil, err
		}
		if err := await(2*time.Millisecond, func() bool {
			request, err := c.request(i)
			if err != nil {
				return false
			}
			response, err := caller.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusTooManyRequests
		}); err != nil {
			return nil, err
		}
		waits = append(waits, time.Since(start))
	}
	return slices.Sorted(slices.Values(waits[1:])), nil
}

func startAgent(b *bed, proxy *nginx.Instance, backendURL string) (consumer, error) {
	address, dir := rig.FreeAddress(), proxy.Path("agent")
	if err := proxy.Configure(nginx.Config{HTTP: fmt.Sprintf(
		"include %[1]s/current/http.conf; server { listen %[2]s; include %[1]s/current/server.conf; location / { proxy_pass %[3]s; } }",
		dir, address, backendURL)}); err != nil {
		return consumer{}, err
	}
	_, err := b.start("agent", append([]string{"--configmap", latencyNamespace + "/weir-nginx-edge", "--to", dir, "--"}, proxy.Command()...)...)
	return consumer{
		policy: func(i int) *v1alpha1.RateLimitPolicy { return newPolicy(latencyNamespace, i, "Nginx", "edge") },
		request: func(i int) (*http.Request, error) {
			return http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s/service-%d", address, i), nil)
		},
	}, err
}

func startServer(b *bed) (consumer, error) {
	const offset = 1000 // past the agent's policies
	address := rig.FreeAddress()
	_, err := b.start("serve", "--store", "memory", "--http", address, "--grpc", rig.FreeAddress())
	var configMap corev1.ConfigMap
	return consumer{
		policy: func(i int) *v1alpha1.RateLimitPolicy {
			policy := newPolicy(latencyNamespace, offset+i, "Weir", "app")
			policy.Spec.Layer, policy.Spec.Scope = "App", "Global"
			return policy
		},
		request: func(i int) (*http.Request, error) {
			if configMap.Data[output.TokenKey] == "" {
				if err := b.Client.Get(context.Background(), client.ObjectKey{Namespace: latencyNamespace, Name: "weir-weir-app"}, &configMap); err != nil {
					return nil, err
				}
			}
			request, err := http.NewRequest(http.MethodPost, "http://"+address+"/v1/check", strings.NewReader(fmt.Sprintf(
				`{"target": "%s/weir-weir-app", "attributes": {"clientIP": "192.0.2.1", "path": "/service-%d"}}`, latencyNamespace, offset+i)))
			if err == nil {
				request.Header.Set("Authorization", "Bearer "+configMap.Data[output.TokenKey])
			}
			return request, err
		},
	}, err
}
