package restore

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

const (
	// publishPatience is how long the controller gets to publish a CA, before it is taken not to be running.
	publishPatience = 15 * time.Second
	publishPoll     = 100 * time.Millisecond
)

// restoreLedger gathers, decides and writes, once.
func (r *restorer) restoreLedger(ctx context.Context, saved backup.Ledger) (decision, error) {
	if err := r.prepareNamespace(ctx, saved.Ref.Namespace); err != nil {
		return decision{}, err
	}
	s, stored, err := r.gather(ctx, saved)
	if err != nil {
		return decision{}, err
	}
	d := decide(s, r.ReplaceRegenerated)
	if d.content != nil {
		secret, err := ledgerSecret(saved, stored, d.content)
		if err != nil {
			return decision{}, err
		}
		if err := r.write(ctx, secret); err != nil {
			return decision{}, err
		}
		r.noteFinal(saved.Ref, d.content)
		if s.live != nil && rankOf(d.content) != rankOther {
			r.awaitPublished(ctx, s.published, d.content.Edition)
		}
	}
	if !d.action.IsOpen() {
		r.unusedCAs = append(r.unusedCAs, unusedCAs(cmp.Or(d.content, s.live), s.live, saved.Content)...)
	}
	return d, nil
}

// ledgerSecret returns the Secret that holds content. stored, unless nil, is the one that it changes.
func ledgerSecret(saved backup.Ledger, stored *corev1.Secret, content *ledger.Ledger) (*corev1.Secret, error) {
	data, err := content.Encode()
	for err == nil && data.Size() > corev1.MaxSecretSize {
		if !content.Shrink() {
			return nil, blockedError("the ledger would pass 1 MiB")
		}
		data, err = content.Encode()
	}
	if err != nil {
		return nil, err
	}
	if stored != nil {
		return withData(stored, data.Reveal()), nil
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: saved.Ref.Namespace, Name: saved.Ref.Name, Labels: map[string]string{ledger.Label: "true"}},
		Type:       kube.LedgerType, Data: data.Reveal(),
	}
	if saved.Mark != nil {
		text, err := saved.Mark.Encode(saved.Ref)
		if err != nil {
			return nil, err
		}
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, string(owned.Produced), text)
	}
	if saved.MovedTo != "" {
		// Without it, a hint could take values again that have been purged since they moved.
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, ledger.MovedToAnnotation, saved.MovedTo)
	}
	return secret, nil
}

// withData keeps the resourceVersion, so that the write fails if the controller has changed the Secret since it was read.
func withData(stored *corev1.Secret, data map[string][]byte) *corev1.Secret {
	secret := stored.DeepCopy()
	secret.Data = data
	return secret
}

// awaitPublished waits until a CA's Secret has that edition, so that the certificates which follow find their own CA there.
// If it gives up, they are at worst issued again, and so still match.
func (r *restorer) awaitPublished(ctx context.Context, published *owned.Mark, edition int64) {
	if r.DryRun || published == nil || r.controllerIsAway {
		return
	}
	namespace, name, _ := strings.Cut(published.On, "/")
	err := wait.PollUntilContextTimeout(ctx, publishPoll, publishPatience, true, func(ctx context.Context) (bool, error) {
		secret, err := kube.Find[corev1.Secret](ctx, r.cluster, namespace, name)
		if secret == nil {
			return true, err
		}
		mark, _ := owned.ProducedBy(published.Owner, &kube.Meta{Ref: kube.SecretRef(namespace, name), Annotations: secret.Annotations})
		return mark == nil || mark.Edition >= edition, nil
	})
	if err != nil {
		r.controllerIsAway = true
		r.note("Secret %s did not get its restored CA in %v. Check that the controller runs.", published.On, publishPatience)
	}
}
