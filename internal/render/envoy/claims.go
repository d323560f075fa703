package envoy

import "github.com/weir-dev/weir/pkg/rules"

// Claims lists what a policy needs to itself on its target.
func Claims(p *rules.Policy) []string {
	if p.Layer == rules.L4 && p.Scope == rules.Local && p.Algorithm == rules.TokenBucket {
		return []string{"the connection rate"}
	}
	return nil
}
