package configconnector

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/gcp"
)

// dryRun makes the same decisions as the jobs, and applies them to a simulated Google. The simulation
// is needed because decisions build on each other: a Version is added to a secret that is yet to be created.
type dryRun struct {
	*connector
	projects simulations
	// updated has the SecretManagerSecrets as their jobs would leave them.
	updated map[client.ObjectKey]*secret
}

// parentsView shows SecretManagerSecrets with the status that their jobs would have written.
type parentsView struct {
	kube.View
	parents map[client.ObjectKey]*secret
}

func (v parentsView) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if o, ok := into.(*secret); ok && v.parents[key] != nil {
		v.parents[key].DeepCopyInto(o)
		return nil
	}
	return v.View.Get(ctx, key, into, options...)
}

// dryRun says what the jobs would do. It writes neither to the cluster nor to Google.
func (c *controller) dryRun(ctx context.Context) ([]owned.Finding, error) {
	var secrets api.SecretManagerSecretList
	var versions api.SecretManagerSecretVersionList
	// A kind that could not be listed is skipped, since the report names it already.
	if c.secrets.cached {
		if err := c.host.Views.Cached.List(ctx, &secrets); err != nil {
			return nil, err
		}
	}
	if c.versions.cached {
		if err := c.host.Views.Cached.List(ctx, &versions); err != nil {
			return nil, err
		}
	}
	outcomes := newDryRun(c.connector).run(ctx, inOrder(secrets.Items), inOrder(versions.Items))
	return findingsOf(outcomes), ctx.Err()
}

func newDryRun(c *connector) *dryRun {
	r := &dryRun{projects: simulations{real: c.google, byProject: map[string]*gcp.Simulation{}}, updated: map[client.ObjectKey]*secret{}}
	host := *c.host
	host.Views.Cached = parentsView{View: host.Views.Cached, parents: r.updated}
	r.connector = &connector{host: &host, served: c.served, google: r.projects.client}
	return r
}

// inOrder puts deletions first, so that the other objects find Google as the deletions leave it.
func inOrder[T any, P dialect.Pointer[T]](items []T) (objects []P) {
	for i := range items {
		objects = append(objects, &items[i])
	}
	slices.SortFunc(objects, func(a, b P) int {
		switch deleted := a.GetDeletionTimestamp() != nil; {
		case deleted == (b.GetDeletionTimestamp() != nil):
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		case deleted:
			return -1
		}
		return 1
	})
	return objects
}

func (r *dryRun) run(ctx context.Context, secrets []*secret, versions []*version) (outcomes []*outcome) {
	waiting := map[*outcome]*secret{}
	for _, o := range secrets {
		out := r.secret(ctx, o)
		outcomes = append(outcomes, out)
		if problem.Is(out.err, dependencyNotReady) {
			waiting[out] = o
		}
	}
	for _, o := range versions {
		outcomes = append(outcomes, r.version(ctx, o))
	}
	// An alias may have waited for one of those versions.
	for out, o := range waiting {
		again := r.secret(ctx, o)
		out.changes = append(out.changes, again.changes...)
		out.err = again.err
		out.unread = again.unread
	}
	return outcomes
}

func (r *dryRun) secret(ctx context.Context, o *secret) *outcome {
	before := o.Status
	out := r.outcomeOf(ctx, o, secretKind, secretPlural, func(ctx context.Context) error { return r.updateSecret(ctx, o) })
	if !out.deleted {
		out.warnings = secretWarnings(o)
	}
	if out.unread != nil && !out.deleted && len(secretRecords(o)) == 0 {
		// Without a record its Versions would be refused, though the controller may well be able to read the secret.
		o.Status.ExternalRef = wantedBy(o).String()
	}
	r.updated[client.ObjectKeyFromObject(o)] = o
	out.remoteName = cmp.Or(o.Status.ExternalRef, o.Status.Name)
	out.recordChanged = o.Status.Name != before.Name || o.Status.ExternalRef != before.ExternalRef
	return out
}

func (r *dryRun) version(ctx context.Context, o *version) *outcome {
	before := o.Status
	formerVersion := numberOf(o)
	out := r.outcomeOf(ctx, o, versionKind, versionPlural, func(ctx context.Context) error { return r.updateVersion(ctx, o) })
	out.formerVersion = formerVersion
	out.remoteName = cmp.Or(o.Status.ExternalRef, o.Status.Name)
	out.recordChanged = o.Status.Name != before.Name || o.Status.ExternalRef != before.ExternalRef
	if out.deleted {
		return out
	}
	out.warnings = versionWarnings(o)
	if isPinned(o) {
		return out
	}
	if from := o.Spec.SecretData.ValueFrom; from != nil && from.SecretKeyRef != nil {
		out.sourceKey = from.SecretKeyRef.Key
	}
	// Even if Google could not be read, a fault in the source can be found.
	if out.isUncertain() && isEnabled(o) {
		if _, _, err := r.payloadOf(ctx, o); err != nil {
			out.err = err
		}
	}
	return out
}

// outcomeOf simulates one object's job. update is for an object that is not being deleted.
func (r *dryRun) outcomeOf(ctx context.Context, o client.Object, kind, plural string, update func(context.Context) error) *outcome {
	ctx, cancel := context.WithTimeout(ctx, googleTimeout)
	defer cancel()
	out := &outcome{owner: owned.API{Dialect: name, Kind: kind}.Owner(o.GetNamespace(), o.GetName()), deleted: o.GetDeletionTimestamp() != nil}
	if out.deleted {
		out.err = r.cleanUp(ctx, o, plural)
	} else {
		out.err = r.reconcile(ctx, o, update)
	}
	out.changes = r.projects.drain()
	out.unread, _ = errors.AsType[*gcp.UnreadError](out.err)
	return out
}

func (r *dryRun) reconcile(ctx context.Context, o client.Object, update func(context.Context) error) error {
	if _, err := r.admit(o); err != nil {
		return err
	}
	if err := r.completeMetadata(ctx, o); err != nil {
		return err
	}
	return update(ctx)
}

func (r *dryRun) updateVersion(ctx context.Context, o *version) error {
	job, err := r.beginVersion(ctx, o, readinessOf(o, &o.Status.Status, r.host.Clock))
	if err != nil {
		return err
	}
	defer job.unlock()
	decision, err := job.applyStateAndDecideContent(ctx)
	if err != nil {
		return err
	}
	moved, err := job.applyContent(ctx, decision)
	if !moved {
		return err
	}
	return job.applyStateOfNewVersion(ctx)
}

func (r *dryRun) cleanUp(ctx context.Context, o client.Object, plural string) error {
	job := r.beginDeletion(o, plural)
	defer job.end()
	decision, err := job.decide(ctx)
	if err != nil || decision.action == "" {
		return err
	}
	return job.apply(ctx, decision)
}
