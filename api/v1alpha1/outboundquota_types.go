package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OutboundQuota stops a job before a provider's allowance runs out.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=outboundquotas,categories=weir
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OutboundQuota struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec OutboundQuotaSpec `json:"spec"`

	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status OutboundQuotaStatus `json:"status,omitzero"`
}

// OutboundQuotaSpec is what the user asks for.
type OutboundQuotaSpec struct {
	// +optional
	Target *Target `json:"target,omitempty"`
}

// OutboundQuotaStatus is what the operator reports.
type OutboundQuotaStatus struct {
	Status `json:",inline"`
}

// OutboundQuotaList is a list of OutboundQuota objects.
//
// +kubebuilder:object:root=true
type OutboundQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []OutboundQuota `json:"items"`
}

// KindName implements Manifest.
func (*OutboundQuota) KindName() string { return "OutboundQuota" }

// TargetRef implements Manifest.
func (m *OutboundQuota) TargetRef() Target { return m.Spec.Target.orDataPlane("Weir") }

// CommonStatus implements Manifest.
func (m *OutboundQuota) CommonStatus() *Status { return &m.Status.Status }
