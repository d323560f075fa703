package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/pkg/room"
)

// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=weir-room-keys,verbs=get;update,namespace=weir-system

const roomKeysInterval = 5 * time.Second

// roomKeys keeps the Secret whose keys sign tickets and passes. It polls, so
// that the operator needs no permission to list or watch Secrets.
type roomKeys struct {
	manager   manager.Manager
	namespace string
}

// Start implements manager.Runnable, and so runs on the leader only.
func (k roomKeys) Start(ctx context.Context) error {
	logged := rate.Sometimes{Interval: time.Minute}
	for ticks := time.Tick(roomKeysInterval); ; {
		if err := k.keep(ctx, time.Now()); err != nil && ctx.Err() == nil {
			logged.Do(func() {
				k.manager.GetLogger().Error(err, "keeping the waiting rooms' keys", "secret", k.namespace+"/"+output.RoomKeysSecret)
			})
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func (k roomKeys) keep(ctx context.Context, now time.Time) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.namespace, Name: output.RoomKeysSecret}}
	err := k.manager.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(secret), secret)
	switch {
	case apierrors.IsNotFound(err):
		secret.Labels = map[string]string{output.ManagedByLabel: output.ManagedBy}
		putKeys(secret, room.NewKeyring())
		return client.IgnoreAlreadyExists(k.manager.GetClient().Create(ctx, secret))
	case err != nil:
		return err
	case secret.Labels[output.ManagedByLabel] != output.ManagedBy:
		return nil // the user brought these keys, and rotates them
	}
	ring, err := room.ParseKeyring(secret.Data[output.RoomKeysKey])
	if err != nil {
		return fmt.Errorf("%s: %w; repair it, or delete the Secret for new keys", output.RoomKeysKey, err)
	}
	kept := ring.Pruned(now)
	if _, rotate := secret.Annotations[output.RotateAnnotation]; rotate {
		delete(secret.Annotations, output.RotateAnnotation)
		kept = kept.Rotated(now)
	} else if len(kept.Keys) == len(ring.Keys) {
		return nil
	}
	putKeys(secret, kept)
	return k.manager.GetClient().Update(ctx, secret)
}

func putKeys(secret *corev1.Secret, ring *room.Keyring) {
	data, _ := json.Marshal(ring) // bytes and times of this era cannot fail
	secret.Data = map[string][]byte{output.RoomKeysKey: data}
}
