package configconnector

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
)

// controller runs the jobs of both kinds, and has each kind follow the other.
type controller struct {
	*connector
	secrets  *reconciler[secret, *secret]
	versions *reconciler[version, *version]
}

func newController(shared *connector) *controller {
	c := &controller{connector: shared}
	c.secrets = newReconciler(shared, kindOptions[*secret]{
		kind: secretKind, plural: secretPlural,
		status:   func(o *secret) *api.Status { return &o.Status.Status },
		update:   func(ctx context.Context, o *secret, _ *writer) error { return c.updateSecret(ctx, o) },
		warnings: secretWarnings,
		changed:  func(key client.ObjectKey) { c.versions.queue.Add(queue.Prompt, c.parents.Dependents(key)...) },
	})
	c.versions = newReconciler(shared, kindOptions[*version]{
		kind: versionKind, plural: versionPlural,
		status:   func(o *version) *api.Status { return &o.Status.Status },
		update:   c.updateVersion,
		warnings: versionWarnings,
		gone:     c.forgetVersion,
	})
	return c
}

func (c *controller) followSources(context.Context) error {
	c.host.Cluster.Subscribe(func(ref kube.Ref) { c.versions.queue.Add(queue.Prompt, c.sources.Dependents(ref)...) })
	return nil
}

// updateVersion applies the decisions about a Version, with the writes to the cluster that make them safe against a crash.
func (c *controller) updateVersion(ctx context.Context, o *version, w *writer) error {
	job, err := c.beginVersion(ctx, o, w.ready)
	if err != nil {
		return err
	}
	defer job.unlock()
	decision, err := job.applyStateAndDecideContent(ctx)
	if err != nil {
		return err
	}

	switch decision.action {
	case addVersion:
		err = w.markUnrecorded(ctx)
	case borrowVersion:
		// This is stored before the status, because the status is what makes a deletion act on the version.
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, borrowedAnnotation, decision.number)
		err = w.saveMetadata(ctx)
	}
	if err != nil {
		return err
	}
	moved, err := job.applyContent(ctx, decision)
	if !moved {
		return err
	}

	if decision.action == addVersion {
		c.host.Events.Record(ctx, w.about, event.Normal("VersionAdded", "added %s", job.at))
	}
	if parent, named := parentKey(o); named {
		c.secrets.queue.Add(queue.Prompt, parent) // One of its aliases may be waiting for this version.
	}
	return job.applyStateOfNewVersion(ctx)
}
