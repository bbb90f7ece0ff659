package configconnector

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
)

// defaultProject stamps the project on the object, as Config Connector's webhook
// does, so that a later change to the Namespace moves nothing.
func (c *connector) defaultProject(ctx context.Context, o *secret) error {
	if o.Annotations[projectAnnotation] != "" {
		return nil
	}
	if records := addresses(o.Status.ExternalRef); len(records) > 0 {
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, projectAnnotation, records[0].project)
		return nil
	}
	project, err := c.projectOf(ctx, o)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&o.ObjectMeta, projectAnnotation, project)
	return nil
}

// wantedBy is the secret that an object asks for, once it has its project.
func wantedBy(o *secret) address {
	return address{project: o.Annotations[projectAnnotation], secret: cmp.Or(o.Spec.ResourceID, o.Name)}
}

func (c *connector) applySecret(ctx context.Context, o *secret, _ *pass) error {
	at := wantedBy(o)
	spec, err := specOf(o, func(kind referencedKind, ref api.Ref) (string, error) { return c.resolve(ctx, kind, o.Namespace, ref) })
	if err != nil {
		return err
	}
	if err := c.stays(ctx, secretRecords(o), at); err != nil {
		return err
	}
	google, err := c.google(ctx, at.project)
	if err != nil {
		return err
	}
	info, err := google.EnsureSecret(ctx, at.secret, spec)
	if info.Name != "" {
		o.Status.Name, o.Status.ExternalRef, o.Status.ObservedState = info.Name, at.String(), nil
		if len(info.VersionAliases) > 0 {
			o.Status.ObservedState = &api.SecretObservedState{VersionAliases: info.VersionAliases}
		}
	}
	if problem.Is(err, problem.InputMissing) {
		return problem.Retry(dependencyNotReady, "%v", err)
	}
	return err
}

// claims reports whether o has recorded a secret, or is about to take it over.
func (c *connector) claims(ctx context.Context, o *secret, at address) (bool, error) {
	if records := secretRecords(o); len(records) > 0 || cmp.Or(o.Spec.ResourceID, o.Name) != at.secret || !c.served.Match(o.Namespace) {
		return at.mayBe(records), nil
	}
	o = o.DeepCopy()
	if err := c.defaultProject(ctx, o); err != nil {
		return false, err
	}
	return at.mayBe([]address{wantedBy(o)}), nil
}

// removeSecret goes by the status alone: the spec may name what was never ours.
func (c *connector) removeSecret(ctx context.Context, o *secret, permit func() error) error {
	records := secretRecords(o)
	if len(records) == 0 {
		return nil
	}
	at := records[0]
	var all api.SecretManagerSecretList
	if err := c.host.Views.Cached.List(ctx, &all); err != nil {
		return err
	}
	for _, other := range all.Items {
		if other.UID == o.UID || other.DeletionTimestamp != nil {
			continue
		}
		if claimed, err := c.claims(ctx, &other, at); err != nil {
			return err
		} else if claimed {
			return spared("another " + secretKind + " manages " + at.String())
		}
	}
	google, err := c.google(ctx, at.project)
	if err != nil {
		return err
	}
	state, err := google.Inspect(ctx, at.secret)
	if err != nil {
		return err
	}
	if err := permit(); err != nil {
		return err
	}
	return google.Delete(ctx, at.secret, state)
}
