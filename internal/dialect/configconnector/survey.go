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
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/gcp"
)

// rehearsal makes the jobs' own passes, and writes neither to the cluster nor to Google.
type rehearsal struct {
	*connector
	projects rehearsals
	passed   map[client.ObjectKey]*secret
}

// parentsView shows SecretManagerSecrets with the status that their passes would have written.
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

// survey says what the jobs would do. It takes their place.
func (c *connector) survey(ctx context.Context) ([]owned.Finding, error) {
	var secrets api.SecretManagerSecretList
	var versions api.SecretManagerSecretVersionList
	// The report says already which kinds could not be listed.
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
	r := &rehearsal{projects: rehearsals{real: c.google, byProject: map[string]*gcp.Rehearsal{}}, passed: map[client.ObjectKey]*secret{}}
	host := *c.host
	host.Views.Cached = parentsView{View: host.Views.Cached, parents: r.passed}
	r.connector = newConnector(&host, c.served, r.projects.client)
	outcomes := r.run(ctx, inOrder(secrets.Items), inOrder(versions.Items))
	return findingsOf(outcomes), ctx.Err()
}

// inOrder puts deletions first, so that the others meet what those leave.
func inOrder[T any, P dialect.Pointer[T]](items []T) (objects []P) {
	for i := range items {
		objects = append(objects, &items[i])
	}
	slices.SortFunc(objects, func(a, b P) int {
		switch going := a.GetDeletionTimestamp() != nil; {
		case going == (b.GetDeletionTimestamp() != nil):
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		case going:
			return -1
		}
		return 1
	})
	return objects
}

func (r *rehearsal) run(ctx context.Context, secrets []*secret, versions []*version) (outcomes []*outcome) {
	waiting := map[*outcome]*secret{}
	for _, o := range secrets {
		out := r.secret(ctx, o)
		if outcomes = append(outcomes, out); problem.Is(out.err, dependencyNotReady) {
			waiting[out] = o
		}
	}
	for _, o := range versions {
		outcomes = append(outcomes, r.version(ctx, o))
	}
	// An alias may have waited for one of those versions.
	for out, o := range waiting {
		again := r.secret(ctx, o)
		out.changes, out.err, out.unread = append(out.changes, again.changes...), again.err, again.unread
	}
	return outcomes
}

func (r *rehearsal) secret(ctx context.Context, o *secret) *outcome {
	before := o.Status
	out := rehearse(ctx, r, r.secrets, o)
	if out.unread != nil && !out.deleted && len(secretRecords(o)) == 0 {
		// Its Versions would otherwise be refused for what only we could not read.
		o.Status.ExternalRef = wantedBy(o).String()
	}
	r.passed[client.ObjectKeyFromObject(o)] = o
	out.subject = cmp.Or(o.Status.ExternalRef, o.Status.Name)
	out.restated = o.Status.Name != before.Name || o.Status.ExternalRef != before.ExternalRef
	return out
}

func (r *rehearsal) version(ctx context.Context, o *version) *outcome {
	before, number := o.Status, numberOf(o)
	out := rehearse(ctx, r, r.versions, o)
	out.subject, out.formerVersion = cmp.Or(o.Status.ExternalRef, o.Status.Name), number
	out.restated = o.Status.Name != before.Name || o.Status.ExternalRef != before.ExternalRef
	data := o.Spec.SecretData
	if data == nil || out.deleted {
		return out
	}
	if data.ValueFrom != nil && data.ValueFrom.SecretKeyRef != nil {
		out.sourceKey = data.ValueFrom.SecretKeyRef.Key
	}
	// The pass stopped at Google, and the source needs only the cluster.
	if out.unforeseen() && isEnabled(o) {
		if _, _, err := r.payloadOf(ctx, o); err != nil {
			out.err = err
		}
	}
	return out
}

func rehearse[T any, P dialect.Pointer[T]](ctx context.Context, r *rehearsal, s *server[T, P], o P) *outcome {
	out := &outcome{owner: owned.API{Dialect: name, Kind: s.kind}.Owner(o.GetNamespace(), o.GetName()), deleted: o.GetDeletionTimestamp() != nil}
	p := s.begin(o, &event.Announced{})
	if p.rehearsed = true; out.deleted {
		out.err = s.destroy(ctx, o, p)
	} else {
		out.err = s.update(ctx, o, p)
		out.warnings = s.warnings(o)
	}
	out.changes = r.projects.drain()
	out.unread, _ = errors.AsType[*gcp.UnreadError](out.err)
	return out
}
