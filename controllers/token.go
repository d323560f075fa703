package controllers

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/internal/output"
)

const (
	// retireAnnotation is the time at which the previous token is removed.
	retireAnnotation = "weir.dev/previous-token-until"
	// tokenOverlap outlasts the kubelet's delivery, and leaves time to restart
	// applications that hold the token in their environment.
	tokenOverlap = time.Hour
)

// keepToken rotates a target's token on request, and later retires the old one.
// A proxy whose token is refused passes requests uncounted, so both tokens
// arrive in one write and work side by side. It updates configMap, and returns
// how long until it is due again, or zero.
func (r *reconciler) keepToken(ctx context.Context, configMap *corev1.ConfigMap) (time.Duration, error) {
	if configMap == nil || !owned(configMap) {
		return 0, nil
	}
	_, rotate := configMap.Annotations[output.RotateAnnotation]
	overlaps := configMap.Data[output.PreviousTokenKey] != "" || configMap.Annotations[retireAnnotation] != ""
	retireAt, _ := time.Parse(time.RFC3339, configMap.Annotations[retireAnnotation]) // without a time it is due
	left := time.Until(retireAt)
	switch {
	case !rotate && !overlaps:
		return 0, nil
	case !rotate && left > 0:
		return left, nil
	}
	change := client.MergeFromWithOptions(configMap.DeepCopy(), client.MergeFromWithOptimisticLock{})
	delete(configMap.Annotations, output.RotateAnnotation)
	delete(configMap.Annotations, retireAnnotation)
	delete(configMap.Data, output.PreviousTokenKey)
	left = 0
	if token := configMap.Data[output.TokenKey]; rotate && tokenSyntax.MatchString(token) {
		configMap.Data[output.PreviousTokenKey], configMap.Data[output.TokenKey] = token, rand.Text()
		configMap.Annotations[retireAnnotation] = time.Now().Add(tokenOverlap).UTC().Format(time.RFC3339)
		left = tokenOverlap
	}
	if err := r.client.Patch(ctx, configMap, change); err != nil {
		return 0, fmt.Errorf("rotating the token of ConfigMap %s: %w", configMap.Name, err)
	}
	r.metrics.wrote("ConfigMap")
	return left, nil
}
