package quotas

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/quota"
)

const (
	// alertInterval is how often a replica looks for alerts that it did not cause.
	alertInterval = 2 * time.Second
	// deliveryTimeout is well within the lease, so that no two replicas deliver at once.
	deliveryTimeout = 5 * time.Second
	alertLease      = 10 * time.Second
	// pauseLabel stands in the metric's limit label for a pause that the provider asked for.
	pauseLabel = "(Retry-After)"
)

// channel is one way out for alerts. Each has its own place in a quota's outbox,
// so that a webhook that hangs holds back neither Events nor callers.
type channel struct {
	name string
	send func(context.Context, *entry, quota.Alert) error
	wake chan struct{}
}

func (s *service) openChannels(webhook string) error {
	add := func(name string, send func(context.Context, *entry, quota.Alert) error) {
		s.channels = append(s.channels, channel{name, send, make(chan struct{}, 1)})
	}
	add("log", func(_ context.Context, e *entry, a quota.Alert) error {
		s.exhausted.WithLabelValues(e.target.ID(), e.Name, cmp.Or(a.Limit, pauseLabel)).Inc()
		s.host.Log.Warn(a.Text)
		return nil
	})
	if webhook != "" {
		// The URL is often a secret, so no message repeats it.
		address, err := url.Parse(webhook)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return errors.New("--quota-webhook: not an http or https URL")
		}
		add("webhook", postTo(webhook))
	}
	if s.host.Kube != nil {
		client, err := eventsclient.NewForConfig(s.host.Kube)
		if err != nil {
			return fmt.Errorf("making a Kubernetes client: %w", err)
		}
		add("Event", recordIn(client))
	}
	return nil
}

func (s *service) hurryAlerts() {
	for _, c := range s.channels {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// deliver empties the quotas' outboxes into a channel until ctx ends. What is
// left then waits in the store for another replica.
func (s *service) deliver(ctx context.Context, c channel) error {
	for ticks := time.Tick(alertInterval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		case <-c.wake:
		}
		for _, entries := range s.loaded() {
			for _, e := range entries {
				err := e.store.DeliverAlerts(ctx, c.name, alertLease, func(ctx context.Context, a quota.Alert) error {
					// Broken off by a shutdown, it might arrive and yet be sent again.
					bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryTimeout)
					defer cancel()
					return c.send(bounded, e, a)
				})
				if err != nil && ctx.Err() == nil && !errors.Is(err, quota.ErrUnavailable) {
					s.host.Log.Error("alert not delivered yet", "to", c.name, "quota", e.target.Namespace+"/"+e.Name, "error", err)
				}
			}
		}
	}
}

func postTo(webhook string) func(context.Context, *entry, quota.Alert) error {
	// Following a redirect would turn the POST into a GET that delivers nothing.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return func(ctx context.Context, _ *entry, a quota.Alert) error {
		body, err := json.Marshal(a)
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, bytes.NewReader(body))
		if err != nil {
			return errors.Unwrap(err)
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return errors.Unwrap(err) // the *url.Error around it holds the URL
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("it answered %d", response.StatusCode)
		}
		return nil
	}
}

func recordIn(client eventsclient.EventsGetter) func(context.Context, *entry, quota.Alert) error {
	const controller = "weir.dev/server"
	instance, err := os.Hostname()
	if err != nil {
		instance = controller
	}
	return func(ctx context.Context, e *entry, a quota.Alert) error {
		_, err := client.Events(a.Namespace).Create(ctx, &eventsv1.Event{
			// One name for each alert makes a second delivery harmless.
			ObjectMeta: metav1.ObjectMeta{Name: "quota-exhausted-" + a.ID},
			EventTime:  metav1.NowMicro(), ReportingController: controller, ReportingInstance: instance,
			Type: corev1.EventTypeWarning, Action: "Reserve", Reason: "QuotaExhausted", Note: a.Text,
			Regarding: corev1.ObjectReference{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: "OutboundQuota",
				Namespace: a.Namespace, Name: a.Quota, UID: types.UID(e.UID),
			},
		}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	}
}
