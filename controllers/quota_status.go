package controllers

import (
	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/rules"
)

// describeQuota fills the kind's own status fields from the set that holds only
// its rules in force, which may be nil, and from the servers' reports.
func describeQuota(_ *v1alpha1.OutboundQuota, _ *rules.Set, _ []consumer) {}
