package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/pkg/rules"
)

const token = "0123456789abcdef0123456789abcdef"

// work is one kind of traffic and the limits that it meets.
type work struct {
	algorithm rules.Algorithm
	// limits all apply to each call, each with a key of its own.
	limits int
	count  int64
	period rules.Period
	keys   int
	// bystanders are further policies, about other paths.
	bystanders int
	callers    int
	// refused says that every key is over its limit.
	refused bool
}

func usual(algorithm rules.Algorithm, limits int) work {
	return work{algorithm: algorithm, limits: limits, count: 1000, period: rules.Minute, keys: 10_000, callers: 64}
}

var (
	overLimit    = work{algorithm: rules.FixedWindow, limits: 1, count: 1, period: rules.Day, keys: 10_000, callers: 64, refused: true}
	oneCaller    = work{algorithm: rules.TokenBucket, limits: 1, count: 1000, period: rules.Minute, keys: 10_000, callers: 1}
	hotKey       = work{algorithm: rules.TokenBucket, limits: 1, count: 100_000_000, period: rules.Minute, keys: 1, callers: 64}
	manyPolicies = work{algorithm: rules.TokenBucket, limits: 1, count: 1000, period: rules.Minute, keys: 10_000, callers: 64, bystanders: 99}
	// A call brings 16 new keys, so that ten million take seconds.
	newKeys = work{algorithm: rules.TokenBucket, limits: 16, count: 10, period: rules.Day, callers: 64}

	allWork = []work{
		usual(rules.TokenBucket, 1), usual(rules.TokenBucket, 4), usual(rules.FixedWindow, 1), usual(rules.FixedWindow, 4),
		usual(rules.SlidingWindow, 1), usual(rules.SlidingWindow, 4), overLimit, hotKey, manyPolicies, newKeys,
	}
)

// asPeerSees drops what a peer has no notion of, so that equal work is run once.
func (w work) asPeerSees() work {
	w.algorithm = rules.FixedWindow
	return w
}

func (w work) name() string {
	return strings.ToLower(fmt.Sprintf("%s-%dx%d-%d", w.algorithm, w.limits, w.count, w.bystanders))
}

func (w work) target() rules.Target {
	return rules.Target{Namespace: "bench", DataPlane: rules.Envoy, Name: w.name()}
}

func keyAttribute(limit int) rules.Attribute {
	return rules.Attribute(fmt.Sprint("header.x-key-", limit))
}

func keyValue(limit, key int) string { return fmt.Sprintf("customer-%02d-%08d", limit, key) }

func (w work) policy(name, path string) rules.Policy {
	policy := rules.Policy{
		Source: rules.Source{Name: name}, Layer: rules.L7, Algorithm: w.algorithm, Scope: rules.Global,
		When: []rules.Condition{{Attribute: rules.Path, Operator: rules.Prefix, Values: []string{path}}},
	}
	for i := range w.limits {
		policy.Limits = append(policy.Limits,
			rules.Limit{Name: fmt.Sprint("limit-", i), Count: w.count, Period: w.period, Key: []rules.Attribute{keyAttribute(i)}})
	}
	return policy
}

func (w work) writeWeirRules(dir string) error {
	set := rules.Set{Version: rules.FormatVersion, Target: w.target(), Policies: []rules.Policy{w.policy("api", "/api")}}
	for i := range w.bystanders {
		set.Policies = append(set.Policies, w.policy(fmt.Sprint("other-", i), fmt.Sprint("/other/", i)))
	}
	data, err := set.Marshal()
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, set.Target.ID(), output.TokenKey), token); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, set.Target.ID(), rules.FileName), string(data))
}

func (w work) writeRatelimitConfig(dir string) error {
	unit := map[rules.Period]string{rules.Minute: "minute", rules.Day: "day"}[w.period]
	config := fmt.Sprintf("domain: %s\ndescriptors:\n", w.name())
	for i := range w.limits {
		config += fmt.Sprintf("- {key: key%d, rate_limit: {unit: %s, requests_per_unit: %d}}\n", i, unit, w.count)
	}
	return writeFile(filepath.Join(dir, w.name()+".yaml"), config)
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
