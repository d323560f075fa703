package controllers

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/weir-dev/weir/internal/report"
	"github.com/weir-dev/weir/pkg/rules"
)

type targetQueue = workqueue.TypedRateLimitingInterface[rules.Target]

// consumer is what one live process says of one target.
type consumer struct {
	report.Target
	name  string
	role  report.Role
	store report.Store
}

// reportBoard holds the reports of unexpired Leases. It wakes a target only when
// what is said of it changes, so renewals cost no reconcile.
type reportBoard struct {
	serverNamespace string

	mu     sync.Mutex
	leases map[types.NamespacedName]*postedLease
}

type postedLease struct {
	byTarget map[string]consumer
	expiry   *time.Timer
}

func newReportBoard(serverNamespace string) *reportBoard {
	return &reportBoard{serverNamespace: serverNamespace, leases: map[types.NamespacedName]*postedLease{}}
}

func (b *reportBoard) source(from cache.Cache) source.TypedSource[rules.Target] {
	type lease = *coordinationv1.Lease
	return source.TypedKind(from, &coordinationv1.Lease{}, handler.TypedFuncs[lease, rules.Target]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[lease], queue targetQueue) {
			b.post(ctx, e.Object, queue)
		},
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[lease], queue targetQueue) {
			b.post(ctx, e.ObjectNew, queue)
		},
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[lease], queue targetQueue) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.replace(client.ObjectKeyFromObject(e.Object), nil, queue)
		},
	})
}

func (b *reportBoard) post(ctx context.Context, lease *coordinationv1.Lease, queue targetQueue) {
	said, expires, err := report.Read(lease)
	if err != nil {
		log.FromContext(ctx).Error(err, "Ignoring a report")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	key := client.ObjectKeyFromObject(lease)
	if time.Until(expires) <= 0 {
		b.replace(key, nil, queue)
		return
	}
	posted := &postedLease{byTarget: map[string]consumer{}}
	for id, target := range said.Targets {
		if said.Role == report.Agent && strings.HasPrefix(id, lease.Namespace+"/") ||
			said.Role == report.Server && lease.Namespace == b.serverNamespace {
			posted.byTarget[id] = consumer{Target: target, name: ptr.Deref(lease.Spec.HolderIdentity, lease.Name), role: said.Role, store: said.Store}
		}
	}
	posted.expiry = time.AfterFunc(time.Until(expires), func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.leases[key] == posted {
			b.replace(key, nil, queue)
		}
	})
	b.replace(key, posted, queue)
}

func (b *reportBoard) replace(key types.NamespacedName, posted *postedLease, queue targetQueue) {
	var before, after map[string]consumer
	if old := b.leases[key]; old != nil {
		old.expiry.Stop()
		before = old.byTarget
		delete(b.leases, key)
	}
	if posted != nil {
		b.leases[key], after = posted, posted.byTarget
	}
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
		if !reflect.DeepEqual(before[id], after[id]) {
			for _, target := range targetOfID(id) {
				queue.Add(target)
			}
		}
	}
}

// consumersOf returns each process once, by name.
func (b *reportBoard) consumersOf(target rules.Target) []consumer {
	b.mu.Lock()
	defer b.mu.Unlock()
	var consumers []consumer
	id := target.ID()
	for _, posted := range b.leases {
		if found, reports := posted.byTarget[id]; reports {
			consumers = append(consumers, found)
		}
	}
	// A target can be in two of a process's Leases while it moves between them.
	slices.SortFunc(consumers, func(a, b consumer) int {
		return cmp.Or(cmp.Compare(a.role, b.role), cmp.Compare(a.name, b.name), cmp.Compare(b.Loaded, a.Loaded))
	})
	return slices.CompactFunc(consumers, func(a, b consumer) bool { return a.role == b.role && a.name == b.name })
}
