// Command offline times `weir validate` and `weir render` as whole processes.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os/exec"
	"strconv"
	"time"

	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig"
)

var specs = []string{
	"layer: L7\n  algorithm: LeakyBucket\n  target: {dataPlane: Nginx, name: edge-%d}",
	"layer: L7\n  algorithm: TokenBucket\n  target: {dataPlane: Envoy, name: local-%d}",
	"layer: L7\n  algorithm: SlidingWindow\n  scope: Global\n  target: {dataPlane: Envoy, name: global-%d}",
	"layer: App\n  algorithm: FixedWindow\n  target: {name: app-%d}",
}

// manifests gives policies of two limits each, ten to a target, on four kinds of target.
func manifests(policies int) []byte {
	var text []byte
	for i := range policies {
		text = fmt.Appendf(text, `---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: policy-%d, namespace: shop}
spec:
  `+specs[i/10%len(specs)]+`
  key: [header.x-account]
  when:
    - {attribute: path, operator: Prefix, values: [/service-%[1]d]}
  limits:
    - {name: account, requests: 600, period: 1m}
    - {name: everyone, requests: 500, period: 1s, shared: true}
`, i, i/10)
	}
	return text
}

func main() {
	weir, err := rig.BuildWeir()
	if err != nil {
		log.Fatal(err)
	}
	table := &measure.Table{Title: "Offline commands", Columns: []string{"Command", "Policies", "Time", "CPU", "Goal: 1,000 in under 1 s"}}
	for _, command := range []string{"validate", "render"} {
		for _, policies := range []int{1, 1000, 10_000} {
			input := manifests(policies)
			samples, err := measure.Interleave(3, func() (measure.Sample, error) { return run(weir, command, input) })
			if err != nil {
				log.Fatal(err)
			}
			goal := ""
			if policies == 1000 {
				goal = measure.Verdict(samples[0].Wall < time.Second)
			}
			table.Add("`weir "+command+"`", strconv.Itoa(policies),
				fmt.Sprintf("%.2f s", samples[0].Wall.Seconds()), fmt.Sprintf("%.2f s", samples[0].CPU.Seconds()), goal)
		}
	}
	fmt.Println(table)
}

func run(weir, command string, input []byte) (measure.Sample, error) {
	process := exec.Command(weir, command, "-f", "-")
	process.Stdin = bytes.NewReader(input)
	start := time.Now()
	if out, err := process.CombinedOutput(); err != nil {
		return measure.Sample{}, fmt.Errorf("weir %s: %w: %.500s", command, err, out)
	}
	return measure.Sample{Calls: 1, Wall: time.Since(start), CPU: process.ProcessState.UserTime() + process.ProcessState.SystemTime()}, nil
}
