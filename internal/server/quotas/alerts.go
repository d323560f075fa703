package quotas

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/internal/server"
	"github.com/weir-dev/weir/pkg/quota"
)

const (
	queueLength     = 1024
	deliveryTimeout = 5 * time.Second
	attempts        = 4
	firstRetry      = 500 * time.Millisecond
)

// alert is the webhook's body. Chat services show Text and ignore the rest.
type alert struct {
	Text      string       `json:"text"`
	Namespace string       `json:"namespace"`
	Quota     string       `json:"quota"`
	Limit     string       `json:"limit,omitempty"`
	Reason    quota.Reason `json:"reason"`
	KeyID     string       `json:"keyID,omitempty"`
	ResetAt   time.Time    `json:"resetAt"`
	ItemsLeft int64        `json:"itemsLeft,omitempty"`

	uid string
}

func newAlert(e *entry, call quota.Call, decision quota.Decision) alert {
	a := alert{
		Text:      fmt.Sprintf("OutboundQuota %s/%s is exhausted: %s", e.target.Namespace, e.Name, decision.Explain()),
		Namespace: e.target.Namespace, Quota: e.Name, uid: e.UID,
		Limit: decision.Limit, Reason: decision.Reason, ResetAt: decision.ResetAt,
		KeyID: quota.KeyID(call.Key), ItemsLeft: max(call.ItemsLeft, 0),
	}
	if a.KeyID != "" {
		a.Text += "; key ID " + a.KeyID
	}
	if a.ItemsLeft > 0 {
		a.Text += fmt.Sprintf("; items left: %d", a.ItemsLeft)
	}
	return a
}

// channel is one way out for alerts. Each has its own queue, so that a webhook
// that hangs holds back neither Events nor callers.
type channel struct {
	name    string
	queue   chan alert
	deliver func(context.Context, alert) error
}

type alerter struct {
	log      *slog.Logger
	channels []channel
}

func newAlerter(host *server.Host, webhook string) (*alerter, error) {
	a := &alerter{log: host.Log}
	if webhook != "" {
		// The URL is often a secret, so no message repeats it.
		address, err := url.Parse(webhook)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, errors.New("--quota-webhook: not an http or https URL")
		}
		a.channels = append(a.channels, channel{"webhook", make(chan alert, queueLength), postTo(webhook)})
	}
	if host.Kube != nil {
		client, err := eventsclient.NewForConfig(host.Kube)
		if err != nil {
			return nil, fmt.Errorf("making a Kubernetes client: %w", err)
		}
		a.channels = append(a.channels, channel{"Event", make(chan alert, queueLength), recordIn(client)})
	}
	return a, nil
}

func (a *alerter) raise(raised alert) {
	a.log.Warn(raised.Text)
	for _, c := range a.channels {
		select {
		case c.queue <- raised:
		default:
			a.log.Error("alert dropped: too many are waiting", "to", c.name, "quota", raised.Namespace+"/"+raised.Quota)
		}
	}
}

// run delivers until ctx ends, and then what is left for one more timeout: no
// other replica will raise these.
func (a *alerter) run(ctx context.Context) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(deliveryTimeout, cancel) })
	var channels sync.WaitGroup
	for _, c := range a.channels {
		channels.Go(func() {
			for ctx.Err() == nil || len(c.queue) > 0 {
				select {
				case next := <-c.queue:
					if err := c.persist(lasting, next); err != nil {
						a.log.Error("alert not delivered", "to", c.name, "quota", next.Namespace+"/"+next.Quota, "error", err)
					}
				case <-ctx.Done():
				}
			}
		})
	}
	channels.Wait()
	return nil
}

func (c channel) persist(ctx context.Context, a alert) error {
	for attempt := 1; ; attempt++ {
		bounded, cancel := context.WithTimeout(ctx, deliveryTimeout)
		err := c.deliver(bounded, a)
		cancel()
		if err == nil || attempt == attempts {
			return err
		}
		select {
		case <-time.After(firstRetry << (attempt - 1)):
		case <-ctx.Done():
			return err
		}
	}
}

func postTo(webhook string) func(context.Context, alert) error {
	// Following a redirect would turn the POST into a GET that delivers nothing.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return func(ctx context.Context, a alert) error {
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

func recordIn(client eventsclient.EventsGetter) func(context.Context, alert) error {
	const controller = "weir.dev/server"
	instance, err := os.Hostname()
	if err != nil {
		instance = controller
	}
	return func(ctx context.Context, a alert) error {
		_, err := client.Events(a.Namespace).Create(ctx, &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{GenerateName: a.Quota + "-"},
			EventTime:  metav1.NowMicro(), ReportingController: controller, ReportingInstance: instance,
			Type: corev1.EventTypeWarning, Action: "Reserve", Reason: "QuotaExhausted", Note: a.Text,
			Regarding: corev1.ObjectReference{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: "OutboundQuota",
				Namespace: a.Namespace, Name: a.Quota, UID: types.UID(a.uid),
			},
		}, metav1.CreateOptions{})
		return err
	}
}
