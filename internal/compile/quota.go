package compile

import (
	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/rules"
)

func quota(source rules.Source, _ *v1alpha1.OutboundQuotaSpec, _ rules.DataPlane) (rules.Quota, error) {
	return rules.Quota{Source: source}.Normalized()
}
