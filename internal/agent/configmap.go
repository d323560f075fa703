package agent

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/weir-dev/weir/internal/report"
	"github.com/weir-dev/weir/pkg/rules"
)

const (
	readTimeout = 10 * time.Second
	askAgain    = time.Second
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
	// Not waited for: a reflector that is backing off can take many seconds to notice ctx.
	go func() {
		// An informer would keep to itself why it has nothing, and back off for up to a minute.
		for reading := c.read(ctx); ctx.Err() == nil; reading = c.read(ctx) {
			if deliver(reading); reading.Err == nil {
				c.watch(ctx, deliver)
				return
			}
			time.Sleep(wait.Jitter(askAgain, 1))
		}
	}()
	if c.runsReporter {
		c.reporter.Run(ctx)
	}
}

func (c *configMap) selector() fields.Selector {
	return fields.OneTermEqualSelector("metadata.name", c.id.Name)
}

// read lists, as the informer will, so that it needs the same permission.
func (c *configMap) read(ctx context.Context) Reading {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list, err := c.client.CoreV1().ConfigMaps(c.id.Namespace).List(ctx, metav1.ListOptions{FieldSelector: c.selector().String()})
	if err != nil || len(list.Items) == 0 {
		return Reading{Err: err}
	}
	return readingOf(&list.Items[0])
}

func (c *configMap) watch(ctx context.Context, deliver func(Reading)) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.client.CoreV1().RESTClient(), "configmaps", c.id.Namespace, c.selector()),
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { deliver(readingOf(object.(*corev1.ConfigMap))) },
			UpdateFunc: func(_, object any) { deliver(readingOf(object.(*corev1.ConfigMap))) },
			DeleteFunc: func(any) { deliver(Reading{}) },
		},
	})
	informer.RunWithContext(ctx)
}

func readingOf(object *corev1.ConfigMap) Reading {
	if object.Data == nil {
		return Reading{Data: map[string]string{}}
	}
	return Reading{Data: object.Data}
}
