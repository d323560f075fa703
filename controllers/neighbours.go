package controllers

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/internal/plan"
	"github.com/weir-dev/weir/pkg/rules"
)

// neighboursOf returns what is in force on the other targets that may reach the same pods.
func (r *reconciler) neighboursOf(ctx context.Context, input *plan.Input) ([]*rules.Set, error) {
	var list corev1.ConfigMapList
	if err := r.outputs.List(ctx, &list, client.InNamespace(input.Target.Namespace),
		client.MatchingLabels{output.DataPlaneLabel: string(input.Target.DataPlane)}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ConfigMaps: %w", err)
	}
	states := map[rules.Target]state{}
	for i := range list.Items {
		for _, target := range targetOfConfigMap(&list.Items[i]) {
			states[target], _ = r.recall(target, &list.Items[i])
		}
	}
	// The cache may lack what was written a moment ago.
	r.mu.Lock()
	maps.Copy(states, r.written)
	r.mu.Unlock()
	var neighbours []*rules.Set
	for target, other := range states {
		if input.MayShareWith(target, other.workload) {
			if set := other.set(); set != nil {
				neighbours = append(neighbours, set)
			}
		}
	}
	return neighbours, nil
}
