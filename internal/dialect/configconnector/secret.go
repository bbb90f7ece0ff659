package configconnector

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
)

// defaultProject writes the project into the object, as Config Connector's webhook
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

// updateSecret gathers what a spec refers to, and has the client bring Google to that. The client decides what differs.
func (c *connector) updateSecret(ctx context.Context, o *secret) error {
	at := wantedBy(o)
	spec, err := specOf(o, func(kind referencedKind, ref api.Ref) (string, error) { return c.resolve(ctx, kind, o.Namespace, ref) })
	if err != nil {
		return err
	}
	if err := c.refuseMove(ctx, secretRecords(o), at); err != nil {
		return err
	}
	google, err := c.google(ctx, at.project)
	if err != nil {
		return err
	}
	info, err := google.EnsureSecret(ctx, at.secret, spec)
	if info.Name != "" {
		observeSecret(o, at, info)
	}
	if problem.Is(err, problem.InputMissing) {
		return problem.Retry(dependencyNotReady, "%v", err)
	}
	return err
}
