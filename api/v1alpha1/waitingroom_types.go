package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WaitingRoom queues new visitors while they arrive faster than the service can take them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=weir
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WaitingRoom struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec WaitingRoomSpec `json:"spec"`

	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status WaitingRoomStatus `json:"status,omitzero"`
}

// WaitingRoomSpec is what the user asks for.
type WaitingRoomSpec struct {
	// +optional
	Target *Target `json:"target,omitempty"`
}

// WaitingRoomStatus is what the operator reports.
type WaitingRoomStatus struct {
	Status `json:",inline"`
}

// WaitingRoomList is a list of WaitingRoom objects.
//
// +kubebuilder:object:root=true
type WaitingRoomList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []WaitingRoom `json:"items"`
}

// KindName implements Manifest.
func (*WaitingRoom) KindName() string { return "WaitingRoom" }

// TargetRef implements Manifest.
func (m *WaitingRoom) TargetRef() Target { return m.Spec.Target.orDataPlane("Nginx") }

// CommonStatus implements Manifest.
func (m *WaitingRoom) CommonStatus() *Status { return &m.Status.Status }
