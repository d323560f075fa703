package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const fivePerMinute = `apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: edge}
spec:
  layer: L7
  algorithm: TokenBucket
  target: {dataPlane: Nginx}
  key: [clientIP]
  limits:
    - {requests: 5, period: 1m}
`

const badPairing = `apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: precise}
spec:
  layer: L4
  algorithm: SlidingWindow
  key: [clientIP]
  limits:
    - {requests: 5, period: 1m}
`

const otherDataPlanes = `apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: gateway}
spec:
  layer: L7
  algorithm: TokenBucket
  target: {dataPlane: Envoy}
  limits:
    - {requests: 100, period: 1s}
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: billing}
spec:
  layer: App
  algorithm: FixedWindow
  target: {dataPlane: Resilience4j}
  limits:
    - {requests: 50, period: 1s}
`

func (s *stage) showUnlimited(ctx context.Context) error {
	heading("Without a policy, every request passes")
	return s.sendTen(ctx, 10)
}

func (s *stage) showEnforced(ctx context.Context) error {
	heading("Five a minute for each client")
	if err := s.kubectl(
		call{input: fivePerMinute, words: "apply -f -"},
		call{words: "wait --for=condition=Enforced --timeout=1m ratelimit/edge"},
		call{words: "get ratelimit"},
	); err != nil {
		return err
	}
	return s.sendTen(ctx, 5)
}

func (s *stage) showRejected(context.Context) error {
	heading("A pairing that cannot work is rejected at once")
	if err := s.kubectl(call{input: badPairing, words: "apply -f -"}); err == nil {
		return errors.New("the API server accepted a sliding window at layer L4")
	}
	return nil
}

func (s *stage) showOtherOutputs(context.Context) error {
	heading("The same kind of policy, compiled for Envoy and for a Java application")
	return s.kubectl(
		call{input: otherDataPlanes, words: "apply -f -"},
		call{words: "wait --for=condition=Ready --timeout=1m ratelimit/gateway ratelimit/billing"},
		call{words: `get configmap weir-envoy-gateway -o jsonpath={.data.weir-local\.json}`},
		call{words: `get configmap weir-resilience4j-billing -o jsonpath={.data.application\.yaml}`},
	)
}

// call is one kubectl command and its standard input.
type call struct{ words, input string }

// kubectl shows each command and what it prints, up to the first that fails.
func (s *stage) kubectl(calls ...call) error {
	for _, c := range calls {
		if c.input == "" {
			fmt.Printf("$ kubectl %s\n", c.words)
		} else {
			fmt.Printf("$ kubectl %s <<EOF\n%sEOF\n", c.words, c.input)
		}
		out, err := s.cluster.Kubectl(c.input, append(strings.Fields(c.words), "--namespace", namespace)...)
		if err == nil && out == "" {
			err = fmt.Errorf("kubectl %s printed nothing", c.words)
		}
		fmt.Printf("%s\n\n", strings.TrimSpace(out))
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) sendTen(ctx context.Context, shouldPass int) error {
	passed := 0
	for i := range 10 {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address+"/", nil)
		if err != nil {
			return err
		}
		request.Close = true // a kept connection would stay with the worker from before the policy
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		fmt.Printf("request %2d: %s", i+1, response.Status)
		if response.StatusCode == http.StatusOK {
			passed++
		} else {
			fmt.Printf(", Retry-After: %s", response.Header.Get("Retry-After"))
		}
		fmt.Println()
	}
	if passed != shouldPass {
		return fmt.Errorf("%d requests passed, not %d", passed, shouldPass)
	}
	return nil
}
