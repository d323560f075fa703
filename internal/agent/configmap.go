package agent

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/weir-dev/weir/internal/report"
	"github.com/weir-dev/weir/pkg/rules"
)

// ParseConfigMap reads NAMESPACE/NAME, or NAME in the given namespace.
func ParseConfigMap(text, namespace string) (types.NamespacedName, error) {
	id := types.NamespacedName{Namespace: namespace, Name: text}
	if before, after, found := strings.Cut(text, "/"); found {
		id = types.NamespacedName{Namespace: before, Name: after}
	}
	if len(validation.IsDNS1123Label(id.Namespace))+len(validation.IsDNS1123Subdomain(id.Name)) > 0 {
		return id, fmt.Errorf("%q is not NAMESPACE/NAME", text)
	}
	// Any other name would look for ever like a target that has no policy yet.
	http, stream := rules.Target{DataPlane: rules.Nginx}.ObjectName(), rules.Target{DataPlane: rules.NginxStream}.ObjectName()
	if !strings.HasPrefix(id.Name, http) && !strings.HasPrefix(id.Name, stream) {
		return id, fmt.Errorf("a target's ConfigMap is named %sTARGET or %sTARGET, not %s", http, stream, id.Name)
	}
	return id, nil
}

// ConfigMaps returns Sources that watch the API, and that report through one
// Lease in each of their namespaces.
func ConfigMaps(client kubernetes.Interface, ids []types.NamespacedName, log *slog.Logger) []Source {
	var sources []Source
	reporters := map[string]*report.Reporter{}
	for _, id := range ids {
		source := &configMap{client: client, id: id, runsReporter: reporters[id.Namespace] == nil}
		if source.runsReporter {
			reporters[id.Namespace] = report.NewReporter(client.CoordinationV1(),
				report.Options{Role: report.Agent, Namespace: id.Namespace, Log: log})
		}
		source.reporter = reporters[id.Namespace]
		// A pod that has loaded nothing yet still counts among those that should.
		source.Report(report.Target{})
		sources = append(sources, source)
	}
	return sources
}

type configMap struct {
	client       kubernetes.Interface
	id           types.NamespacedName
	reporter     *report.Reporter
	runsReporter bool
}

func (c *configMap) Name() string { return c.id.String() }

func (c *configMap) Report(state report.Target) {
	c.reporter.Update(c.Name(), func(target *report.Target) { *target = state })
}

func (c *configMap) Follow(ctx context.Context, deliver func(Reading)) {
	var (
		mu      sync.Mutex
		objects cache.Store
	)
	// Reading the store under the lock keeps an older version from being delivered last.
	deliverLatest := func() {
		mu.Lock()
		defer mu.Unlock()
		var reading Reading
		if object, exists, _ := objects.GetByKey(c.Name()); exists {
			if reading.Data = object.(*corev1.ConfigMap).Data; reading.Data == nil {
				reading.Data = map[string]string{}
			}
		}
		deliver(reading)
	}
	objects, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.client.CoreV1().RESTClient(), "configmaps", c.id.Namespace,
			fields.OneTermEqualSelector("metadata.name", c.id.Name)),
		ObjectType: &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { deliverLatest() },
			UpdateFunc: func(_, _ any) { deliverLatest() },
			DeleteFunc: func(any) { deliverLatest() },
		},
	})
	// Not waited for: a reflector that is backing off can take many seconds to notice ctx.
	go informer.RunWithContext(ctx)
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) && len(objects.ListKeys()) == 0 {
			deliverLatest()
		}
	}()
	if c.runsReporter {
		c.reporter.Run(ctx)
	}
}
