package controllers

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/internal/output"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=create,namespace=weir-system

// EnsurePassword creates a Secret with a random password unless it exists. A
// chart cannot: whatever it generates differs on each `helm template`.
func EnsurePassword(ctx context.Context, writer client.Writer, namespace, name string) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{output.ManagedByLabel: output.ManagedBy}},
		StringData: map[string]string{"password": rand.Text()},
	}
	if err := client.IgnoreAlreadyExists(writer.Create(ctx, secret)); err != nil {
		return fmt.Errorf("creating Secret %s/%s: %w", namespace, name, err)
	}
	return nil
}
