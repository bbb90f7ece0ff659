package native

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

// moves translates spec.movedFrom, and has an object translated again when something that its move depends on changes.
type moves struct {
	host     *dialect.Host
	retained *retainedLedgers

	// sources has the object that each one names, and consents that object's namespace if it is another.
	sources  tracker.Tracker[owned.Owner, owned.Owner]
	consents tracker.Tracker[owned.Owner, string]
	// searches has the namespace whose retained ledgers matter to each object that has no values yet.
	searches tracker.Tracker[owned.Owner, string]
}

func installMoves(h *dialect.Host) *moves {
	m := &moves{host: h}
	m.retained = newRetainedLedgers(h.Cluster, func(namespace string) { m.refresh(m.searches.Dependents(namespace)) })
	return m
}

// follow must have returned before any ManagedSecret is served, or every ledger would count as retained.
func (m *moves) follow(ctx context.Context) error {
	err := dialect.Watch(ctx, m.host, &v1alpha1.ManagedSecret{}, dialect.Handlers[*v1alpha1.ManagedSecret]{
		Changed: func(managed *v1alpha1.ManagedSecret) {
			m.retained.noteOwner(managedOwner(managed), managed.CreationTimestamp.Time)
			m.refresh(m.sources.Dependents(managedOwner(managed)))
		},
		Deleted: func(managed *v1alpha1.ManagedSecret) {
			m.retained.noteDeletion(managedOwner(managed))
			m.refresh(m.sources.Dependents(managedOwner(managed)))
			m.reportOnNewcomers(managed)
		},
	})
	if err != nil {
		return err
	}
	return dialect.Follow(ctx, m.host, &corev1.Namespace{}, func(namespace *corev1.Namespace) { m.refresh(m.consents.Dependents(namespace.Name)) })
}

func (m *moves) refresh(owners []owned.Owner) {
	for _, owner := range owners {
		m.host.Produce.Refresh(owner)
	}
}

func (m *moves) forget(owner owned.Owner) {
	m.sources.Forget(owner)
	m.consents.Forget(owner)
	m.searches.Forget(owner)
}

func managedOwner(managed *v1alpha1.ManagedSecret) owned.Owner {
	return managedSecretAPI.Owner(managed.Namespace, managed.Name)
}

// formerOwner returns the object that movedFrom names, or nil.
func formerOwner(managed *v1alpha1.ManagedSecret) *owned.Owner {
	from := managed.Spec.MovedFrom
	if from == nil {
		return nil
	}
	return new(managedSecretAPI.Owner(cmp.Or(string(from.Namespace), managed.Namespace), string(from.Name)))
}

// resolve completes a recipe's Move. A read that fails becomes its Refusal, which holds up no object whose move is over.
func (m *moves) resolve(ctx context.Context, view kube.View, recipe *produce.Recipe) {
	if recipe.Move == nil {
		m.forget(recipe.Owner)
		return
	}
	if err := m.describeSource(ctx, view, recipe); err != nil {
		recipe.Move = &plan.Move{From: recipe.Move.From, Refusal: problem.From(err)}
	}
}

// describeSource looks at nothing in another namespace until that has consented.
func (m *moves) describeSource(ctx context.Context, view kube.View, recipe *produce.Recipe) error {
	move, from := recipe.Move, recipe.Move.From
	mayTake := func(string) bool { return true }
	if from.Namespace != recipe.Namespace {
		m.consents.Set(recipe.Owner, from.Namespace)
		namespace, err := kube.Find[corev1.Namespace](ctx, view, "", from.Namespace)
		if namespace == nil {
			move.NoNamespace = true
			return err
		}
		mayTake = func(name string) bool {
			return allowsMove(namespace.Annotations[v1alpha1.AnnotationAllowMovesTo], name, recipe.Namespace)
		}
	}
	if !mayTake(from.Name) {
		return problem.Wait(problem.NoConsent, "namespace %s has not agreed to this move; add %s=%s to its annotation %s, or remove movedFrom",
			from.Namespace, from.Name, recipe.Namespace, v1alpha1.AnnotationAllowMovesTo)
	}
	if !m.host.Cluster.Watches(from.Namespace) {
		return m.host.Cluster.OutOfReach(from.Namespace)
	}

	m.sources.Set(recipe.Owner, from)
	source, err := kube.Find[v1alpha1.ManagedSecret](ctx, view, from.Namespace, from.Name)
	if err != nil {
		return err
	}
	if source != nil && hasLastingValues(source.Spec) {
		move.Exists = true
		move.Earlier = formerOwner(source)
	}
	if len(recipe.Past.Published) > 0 {
		m.searches.Forget(recipe.Owner)
		return nil
	}
	m.searches.Set(recipe.Owner, from.Namespace)
	move.Lookalikes = m.retained.lookalikes(from.Namespace, recipe, mayTake)
	return nil
}

// hasLastingValues reports whether a spec has a value that cannot be had again from elsewhere.
func hasLastingValues(spec v1alpha1.ManagedSecretSpec) bool {
	for _, v := range spec.Values {
		if slices.Contains([]bool{v.Password != nil, v.Bytes != nil, v.UUID != nil, v.Key != nil, v.SSHKey != nil, v.Certificate != nil, v.Account != nil}, true) {
			return true
		}
	}
	return false
}

// allowsMove reads the text of AnnotationAllowMovesTo.
func allowsMove(text, name, toNamespace string) bool {
	return slices.ContainsFunc(glob.Parse(text), func(entry string) bool {
		names, namespaces, hasNames := strings.Cut(entry, "=")
		if !hasNames {
			names, namespaces = "*", entry
		}
		return glob.List{names}.Match(name) && glob.List{namespaces}.Match(toNamespace)
	})
}
