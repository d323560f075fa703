package report

import "github.com/weir-dev/weir/pkg/quota"

// QuotaState is what a server sees of an outbound quota. Servers that share a
// store see the same, a few seconds apart.
type QuotaState struct {
	// Limits are those of the key that was in use most recently.
	Limits []quota.LimitUsage `json:"limits"`
}
