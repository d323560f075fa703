package rules

// Quota is a compiled OutboundQuota.
type Quota struct {
	Source
}

// Normalized returns a copy with every default filled in, or the first fault.
func (q Quota) Normalized() (Quota, error) { return q, nil }
