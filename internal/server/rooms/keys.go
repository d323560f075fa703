package rooms

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/internal/server"
	"github.com/weir-dev/weir/pkg/room"
)

// keyInterval is well within the minute for which a new key waits before it signs.
const keyInterval = 5 * time.Second

// secretKeys follows the operator's Secret. It polls, so that the server needs
// no permission but to get that one object.
type secretKeys struct {
	secrets coreclient.SecretInterface
	needed  func() bool
	log     *slog.Logger
	ring    atomic.Pointer[room.Keyring]
}

// newSecretKeys tries to read the keys before the server takes its first call.
func newSecretKeys(host *server.Host, needed func() bool) (*secretKeys, error) {
	client, err := coreclient.NewForConfig(host.Kube)
	if err != nil {
		return nil, fmt.Errorf("making a Kubernetes client: %w", err)
	}
	keys := &secretKeys{secrets: client.Secrets(host.Namespace), needed: needed, log: host.Log}
	_ = keys.read(context.Background()) // follow tries again, and says what is wrong
	return keys, nil
}

func (k *secretKeys) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, keyInterval)
	defer cancel()
	secret, err := k.secrets.Get(ctx, output.RoomKeysSecret, metav1.GetOptions{})
	if err != nil {
		return err
	}
	ring, err := room.ParseKeyring(secret.Data[output.RoomKeysKey])
	if err != nil {
		return fmt.Errorf("%s: %w", output.RoomKeysKey, err)
	}
	k.ring.Store(ring)
	return nil
}

func (k *secretKeys) follow(ctx context.Context) error {
	logged := rate.Sometimes{Interval: time.Minute}
	for {
		pause := keyInterval
		if k.ring.Load() == nil {
			pause = time.Second
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		if err := k.read(ctx); err != nil && ctx.Err() == nil && k.needed() {
			logged.Do(func() {
				k.log.Warn("room keys not read; the last ones stay, and without any, passes are good on this server only",
					"secret", output.RoomKeysSecret, "error", err)
			})
		}
	}
}
