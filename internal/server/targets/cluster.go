package targets

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/pkg/rules"
)

// Cluster is the ConfigMaps that the operator writes. A target without a token
// answers nobody.
type Cluster struct {
	Config *rest.Config
	// Namespaces confines the watch; empty means all of them.
	Namespaces []string
}

// Watch calls loaded once every ConfigMap has been read, and follows changes
// until ctx ends. While the API server is away, the last rules stay in force.
func (c Cluster) Watch(ctx context.Context, registry *Registry, loaded func()) error {
	client, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return fmt.Errorf("making a Kubernetes client: %w", err)
	}
	namespaces := slices.Compact(slices.Sorted(slices.Values(c.Namespaces)))
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	var running sync.WaitGroup
	var synced []cache.InformerSynced
	for _, namespace := range namespaces {
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewFilteredListWatchFromClient(client.RESTClient(), "configmaps", namespace,
				func(options *metav1.ListOptions) { options.LabelSelector = output.Selector }),
			ObjectType: &corev1.ConfigMap{},
			Transform:  rulesAndToken,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    registry.putConfigMap,
				UpdateFunc: func(_, object any) { registry.putConfigMap(object) },
				DeleteFunc: registry.removeConfigMap,
			},
		})
		synced = append(synced, informer.HasSynced)
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	if cache.WaitForCacheSync(ctx.Done(), synced...) {
		loaded()
	}
	running.Wait()
	return nil
}

// rulesAndToken keeps the data planes' files out of the informer's memory.
func rulesAndToken(object any) (any, error) {
	full, isConfigMap := object.(*corev1.ConfigMap)
	if !isConfigMap {
		return object, nil
	}
	kept := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion},
		Data:       map[string]string{},
	}
	for _, key := range []string{rules.FileName, output.TokenKey, output.PreviousTokenKey} {
		kept.Data[key] = full.Data[key]
	}
	return kept, nil
}

func (r *Registry) putConfigMap(object any) {
	if configMap, isConfigMap := object.(*corev1.ConfigMap); isConfigMap {
		r.put(cache.MetaObjectToName(configMap).String(),
			[]byte(configMap.Data[rules.FileName]), tokenAccess(configMap.Data[output.TokenKey], configMap.Data[output.PreviousTokenKey]))
	}
}

func (r *Registry) removeConfigMap(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		r.remove(name.String())
	}
}
