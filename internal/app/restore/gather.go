package restore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// blockedError says why an entry cannot be restored until someone acts.
type blockedError string

func (e blockedError) Error() string { return string(e) }

// prepareNamespace returns an error unless Secrets can be created in the namespace. It asks once for each.
func (r *restorer) prepareNamespace(ctx context.Context, name string) error {
	if _, isKnown := r.namespaces[name]; !isKnown {
		r.namespaces[name] = r.ensureNamespace(ctx, name)
	}
	return r.namespaces[name]
}

func (r *restorer) ensureNamespace(ctx context.Context, name string) error {
	namespace, err := kube.Find[corev1.Namespace](ctx, r.cluster, "", name)
	switch {
	case apierrors.IsForbidden(err):
		return nil // A tenant may not read its namespace. If there is none, the write says so.
	case err != nil:
		return fmt.Errorf("reading namespace %s: %w", name, err)
	case namespace != nil && namespace.DeletionTimestamp != nil:
		return blockedError("namespace " + name + " is being deleted; restore again once it has gone")
	case namespace != nil:
		return nil
	case !r.CreateNamespaces:
		return blockedError("namespace " + name + " does not exist; restore again once it does, or use --create-namespaces")
	}
	if !r.DryRun {
		err := r.cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		if client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating namespace %s: %w", name, err)
		}
	}
	r.newNamespaces = append(r.newNamespaces, name)
	return nil
}

// survey notes the state of the cluster before anything is written.
func (r *restorer) survey(ctx context.Context, file *backup.File) (err error) {
	saved := map[kube.Ref]*ledger.Ledger{}
	for _, one := range file.Ledgers {
		saved[one.Ref] = one.Content
	}
	if r.published, err = backup.Published(ctx, r.cluster, r.Namespace); err != nil {
		return err
	}
	return backup.EachLedger(ctx, r.cluster, r.Namespace, func(secret *corev1.Secret) error {
		// What cannot be decoded is reported when its turn comes, if it is in the file.
		if content, err := ledger.Decode(sensitive.FromBytes(secret.Data)); err == nil {
			ref := kube.SecretRef(secret.Namespace, secret.Name)
			r.noteFinal(ref, content)
			r.notePurgeAfterMove(ref, content)
			r.noteUnmatchedMoves(ref, content)
			if saved[ref] != nil {
				r.olderAtStart[ref] = compare(saved[ref], content).olderCertificates()
			}
		}
		return nil
	})
}

func (r *restorer) notePurgeAfterMove(ref kube.Ref, content *ledger.Ledger) {
	for _, hint := range content.Hints {
		if hint.Ledger != "" && content.PurgedEdition > 0 {
			r.purgedIn[hint.Ledger] = ref.Path()
		}
	}
}

// noteFinal keeps the ledgers whose certificates the controller does not issue again, to check those at the end.
func (r *restorer) noteFinal(ref kube.Ref, content *ledger.Ledger) {
	if content != nil && content.Verbatim != nil && ledger.IsNameFor("Certificate", ref.Name) {
		r.certificates[ref] = content
	}
}

// gather reads the ledger live. It also returns its Secret, or nil.
func (r *restorer) gather(ctx context.Context, saved backup.Ledger) (snapshot, *corev1.Secret, error) {
	s := snapshot{now: time.Now(), saved: saved, published: r.published[saved.Ref], olderAtStart: r.olderAtStart[saved.Ref]}
	if saved.MovedTo == "" {
		s.purgedIn = r.purgedIn[saved.Content.ID]
	}
	stored, err := r.readOwnSecret(ctx, saved.Ref)
	if err != nil {
		return snapshot{}, nil, err
	}
	if stored != nil {
		s.live, s.damage = ledger.Decode(sensitive.FromBytes(stored.Data))
	}
	if decide(s, true).content == nil {
		return s, stored, nil // The owner could only hold back a write.
	}
	s.owner, err = r.readOwner(ctx, saved)
	return s, stored, err
}

// readOwnSecret returns nil if there is no such Secret, and an error if there is one that a restore must not write.
func (r *restorer) readOwnSecret(ctx context.Context, ref kube.Ref) (*corev1.Secret, error) {
	secret, err := kube.Find[corev1.Secret](ctx, r.cluster, ref.Namespace, ref.Name)
	switch {
	case err != nil || secret == nil:
		return nil, err
	case secret.Type != kube.LedgerType:
		return nil, blockedError(ref.String() + " is not Keyward's, and is left as it is; remove it, and restore again")
	case secret.DeletionTimestamp != nil:
		return nil, blockedError(ref.String() + " is being deleted; restore again once it has gone")
	}
	if later := owned.CheckFormat(&kube.Meta{Ref: ref, Annotations: secret.Annotations}); later != nil {
		return nil, blockedError(later.Message)
	}
	return secret, nil
}

func (r *restorer) readOwner(ctx context.Context, saved backup.Ledger) (owner, error) {
	i := slices.IndexFunc(r.OwnerKinds, func(kind schema.GroupVersionKind) bool { return ledger.IsNameFor(kind.Kind, saved.Ref.Name) })
	if i < 0 || r.unserved.Has(r.OwnerKinds[i]) {
		return owner{}, nil
	}
	kind := r.OwnerKinds[i]
	name := strings.TrimSuffix(saved.Ref.Name, "."+strings.ToLower(kind.Kind)+".ledger")
	if saved.Mark != nil && dialect.IsObjectName(saved.Mark.Owner.Name) {
		name = saved.Mark.Owner.Name // A long name is shortened in its ledger's.
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	switch err := r.cluster.Get(ctx, client.ObjectKey{Namespace: saved.Ref.Namespace, Name: name}, object); {
	case meta.IsNoMatchError(err):
		r.unserved.Insert(kind)
		return owner{}, nil
	case apierrors.IsNotFound(err):
		return owner{}, nil
	case err != nil:
		return owner{}, fmt.Errorf("reading %s %s: %w", kind.Kind, name, err)
	}
	return owner{
		requests: dialect.Requests(object), answers: dialect.Answers(object),
		shared:    valuesWhere(object, func(v v1alpha1.Value) bool { return v.Home != nil }),
		protected: valuesWhere(object, func(v v1alpha1.Value) bool { return v.Protected }),
	}, nil
}

// valuesWhere names those of a ManagedSecret's values that match. No other kind has any.
func valuesWhere(object *unstructured.Unstructured, matches func(v1alpha1.Value) bool) sets.Set[string] {
	names := sets.New[string]()
	var managed v1alpha1.ManagedSecret
	if object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &managed) // The schema has checked it.
	}
	for name, v := range managed.Spec.Values {
		if matches(v) {
			names.Insert(name)
		}
	}
	return names
}
