package rollout

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// KeySecret is in the system namespace, and holds the key of all markers.
const KeySecret = "keyward-digest-key"

const (
	keyField = "key"
	keySize  = 32
)

// digestKey is made when the first workload needs it. If its Secret is deleted
// it is put back, and if the key is lost the markers start afresh.
type digestKey struct {
	ref    kube.Ref
	client KeyClient

	mu    sync.Mutex
	value sensitive.Value
	// stale says that the Secret has changed since it was last read.
	stale atomic.Bool
}

func (k *digestKey) get(ctx context.Context) (sensitive.Value, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	wasStale := k.stale.Swap(false)
	switch {
	case k.value.Len() == 0:
		value, err := k.readOrCreate(ctx)
		if err != nil {
			return sensitive.Value{}, err
		}
		k.value = value
	case wasStale:
		k.restore(ctx)
	}
	return k.value, nil
}

func (k *digestKey) readOrCreate(ctx context.Context) (sensitive.Value, error) {
	found, err := ReadKey(ctx, k.client, k.ref.Namespace)
	if err != nil || found.Len() > 0 {
		return found, err
	}
	random := make([]byte, keySize)
	_, _ = rand.Read(random) // This never fails.
	value := sensitive.New(random)
	return value, k.create(ctx, value)
}

// restore puts a deleted Secret back. A Secret with another key is left for the next start,
// because the markers were made with the key in use. No failure here holds up a restart.
func (k *digestKey) restore(ctx context.Context) {
	found, err := ReadKey(ctx, k.client, k.ref.Namespace)
	if err == nil && found.Len() == 0 {
		_ = k.create(ctx, k.value)
	}
}

func (k *digestKey) create(ctx context.Context, value sensitive.Value) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: k.ref.Namespace, Name: k.ref.Name},
		Data:       map[string][]byte{keyField: value.Reveal()},
	}
	if err := k.client.Create(ctx, secret); err != nil {
		return fmt.Errorf("creating %s: %w", k.ref, err)
	}
	return nil
}

// ReadKey returns the key of the markers, which is empty if there is none yet.
func ReadKey(ctx context.Context, reader client.Reader, systemNamespace string) (sensitive.Value, error) {
	ref := kube.SecretRef(systemNamespace, KeySecret)
	secret, err := kube.Find[corev1.Secret](ctx, reader, ref.Namespace, ref.Name)
	switch {
	case err != nil:
		return sensitive.Value{}, fmt.Errorf("reading %s: %w", ref, err)
	case secret == nil:
		return sensitive.Value{}, nil
	case len(secret.Data[keyField]) < keySize:
		return sensitive.Value{}, problem.Retry(problem.InvalidSource, "%s does not hold a key; delete it to have a new one made", ref)
	default:
		return sensitive.New(secret.Data[keyField]), nil
	}
}
