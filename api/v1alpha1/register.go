// Package v1alpha1 holds Weir's custom resources.
//
// +kubebuilder:object:generate=true
// +groupName=weir.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate ../../bin/controller-gen object crd paths=. output:crd:dir=../../config/crd/bases
//go:generate go run ../../hack/crdgen ../..

// GroupVersion is the API group and version of every kind here.
var GroupVersion = schema.GroupVersion{Group: "weir.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&RateLimitPolicy{}, &RateLimitPolicyList{},
		&WaitingRoom{}, &WaitingRoomList{},
		&OutboundQuota{}, &OutboundQuotaList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Manifest is a RateLimitPolicy, a WaitingRoom or an OutboundQuota.
//
// +kubebuilder:object:generate=false
type Manifest interface {
	metav1.Object
	runtime.Object
	// KindName is known even where a client has left TypeMeta empty.
	KindName() string
	// TargetRef returns spec.target with the kind's default data plane filled in.
	TargetRef() Target
	CommonStatus() *Status
}

// Manifests returns an empty object of each kind.
func Manifests() []Manifest {
	return []Manifest{&RateLimitPolicy{}, &WaitingRoom{}, &OutboundQuota{}}
}
