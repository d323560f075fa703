package envoy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	listenerType = "type.googleapis.com/envoy.config.listener.v3.Listener"
	clusterType  = "type.googleapis.com/envoy.config.cluster.v3.Cluster"
)

// patchPolicies returns a policy for each of Envoy Gateway's two ways of naming
// listeners; a patch takes no wildcard. Exactly one finds its listeners. One
// policy with both names would always report a failure, and so hide real ones.
func (t *target) patchPolicies(listeners []Listener) ([]*unstructured.Unstructured, error) {
	gateway := t.set.Target
	var byName, byPort []string
	for _, listener := range listeners {
		// One Envoy listener serves a port, under the name of the first Gateway listener on it.
		name := fmt.Sprintf("tcp-%d", listener.Port)
		if (listener.Protocol == "HTTP" || listener.Protocol == "HTTPS") && !slices.Contains(byPort, name) {
			byPort = append(byPort, name)
			byName = append(byName, gateway.Namespace+"/"+gateway.Name+"/"+listener.Name)
		}
	}
	if len(byPort) == 0 {
		return nil, fmt.Errorf("target.name: Gateway %s has no HTTP or HTTPS listener; add one", gateway.Name)
	}
	first, err := t.patchPolicy(gateway.ObjectName(), byName)
	if err != nil {
		return nil, err
	}
	// Both policies add their cluster, so the names must differ. The dot keeps
	// the policy's name from being that of another target's first.
	t.cluster += "-v2"
	second, err := t.patchPolicy(gateway.ObjectName()+".v2", byPort)
	if err != nil {
		return nil, err
	}
	return []*unstructured.Unstructured{first, second}, nil
}

func (t *target) patchPolicy(name string, listeners []string) (*unstructured.Unstructured, error) {
	filters, err := t.filters()
	if err != nil {
		return nil, err
	}
	var patches []any
	for _, f := range filters {
		value, err := t.inline(f)
		if err != nil {
			return nil, err
		}
		for _, listener := range listeners {
			patches = append(patches, fields{"type": listenerType, "name": listener, "operation": fields{
				"op": "add", "jsonPath": "$..http_filters[?(@.name=='" + routerFilter + "')]", "value": runtime.DeepCopyJSON(value),
			}})
		}
	}
	if t.set.UsesServer() {
		cluster, err := t.serverCluster()
		if err != nil {
			return nil, err
		}
		patches = append(patches, fields{"type": clusterType, "name": t.cluster, "operation": fields{"op": "add", "path": "", "value": cluster}})
	}
	return t.object("gateway.envoyproxy.io/v1alpha1", "EnvoyPatchPolicy", name, fields{
		"type":        "JSONPatch",
		"targetRef":   fields{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": t.set.Target.Name},
		"jsonPatches": patches,
	}), nil
}
