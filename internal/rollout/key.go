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
// it is put back, and if it is lost the markers start afresh.
type digestKey struct {
	ref kube.Ref

	mu    sync.Mutex
	value sensitive.Value
	// changed says that the Secret has, since it was last read.
	changed atomic.Bool
}

func (k *digestKey) get(ctx context.Context, reader client.Reader, writer client.Writer) (sensitive.Value, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.changed.Swap(false) && k.value.Len() > 0 {
		return k.value, nil
	}
	found, err := ReadKey(ctx, reader, k.ref.Namespace)
	switch {
	case k.value.Len() > 0 && (err != nil || found.Len() > 0):
		// The markers are of the key in use, so a new one waits for the next start.
	case err != nil:
		return found, err
	case found.Len() > 0:
		k.value = found
	default:
		next := k.value
		if next.Len() == 0 {
			random := make([]byte, keySize)
			_, _ = rand.Read(random) // never fails
			next = sensitive.New(random)
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.ref.Namespace, Name: k.ref.Name}, Data: map[string][]byte{keyField: next.Reveal()}}
		if err := writer.Create(ctx, secret); err != nil && k.value.Len() == 0 {
			return found, fmt.Errorf("creating %s: %w", k.ref, err)
		}
		k.value = next
	}
	return k.value, nil
}

// ReadKey returns the key of the markers, which is empty if there is none yet.
func ReadKey(ctx context.Context, reader client.Reader, systemNamespace string) (sensitive.Value, error) {
	ref := kube.SecretRef(systemNamespace, KeySecret)
	switch secret, err := kube.Find[corev1.Secret](ctx, reader, ref.Namespace, ref.Name); {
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
