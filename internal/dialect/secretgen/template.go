package secretgen

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

const (
	maxInputs  = 64
	maxEntries = 1024
)

var templateAPI = owned.API{Dialect: name, Kind: "SecretTemplate"}

type templates struct {
	host *dialect.Host
	dialect.CRD
	accounts *accounts
}

func installTemplates(h *dialect.Host, restricted bool) dialect.Starter {
	t := templates{h, h.CRD(sharing.GroupVersion.Group, "secrettemplates"), &accounts{host: h, restricted: restricted}}
	h.Produce.Register(templateAPI, t)
	dialect.CheckManifests(h, t.checkManifest)
	return dialect.Serve(h, h.Produce, templateAPI, &sharing.SecretTemplate{}, nil)
}

func (t templates) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*produce.Recipe, error) {
	object, err := kube.Find[sharing.SecretTemplate](ctx, view, owner.Namespace, owner.Name)
	if object == nil {
		return nil, err
	}
	recipe := &produce.Recipe{
		Instance:    templateAPI.Instance(sharing.GroupVersion.String(), object),
		Composer:    composer{object.Namespace, object.Spec, t.accounts},
		Policy:      plan.Policy{Metadata: secretMetadata{}},
		Terminating: object.DeletionTimestamp != nil,
	}
	switch template := object.Spec.Template; {
	case template == nil:
		recipe.Invalid = invalid("Validating 'spec.template': Expected to be non-empty")
	case len(object.Spec.InputResources) > maxInputs,
		len(template.Data)+len(template.StringData)+len(template.Metadata.Labels)+len(template.Metadata.Annotations) > maxEntries:
		recipe.Invalid = problem.Stall(problem.TooLarge, "a SecretTemplate can have at most %d inputs and %d entries", maxInputs, maxEntries)
	}
	return recipe, nil
}

func (t templates) Report(ctx context.Context, outcome produce.Outcome) (bool, error) {
	object, err := kube.Find[sharing.SecretTemplate](ctx, t.host.Views.Cached, outcome.Recipe.Namespace, outcome.Recipe.Name)
	if object == nil {
		return false, err
	}
	report := func(outcome produce.Outcome) (bool, error) { return t.writeStatus(ctx, outcome) }
	return specWarnings(checkSecretTemplate(object), &object.Status.Status).Report(ctx, t.host, outcome, report)
}

func (t templates) writeStatus(ctx context.Context, outcome produce.Outcome) (bool, error) {
	p := outcome.Problem
	if p != nil && isFailedWrite(p) {
		p = problem.Stall(p.Reason, "creating/updating secret: %s", p.Message)
	}
	return dialect.UpdateStatus(ctx, t.host, outcome.Recipe.Instance, func(object *sharing.SecretTemplate) {
		object.Status.Status = statusWith(object.Generation, p, outcome.Caveat)
		if outcome.Secret != "" {
			object.Status.Secret = corev1.LocalObjectReference{Name: object.Name}
		}
	})
}

func isFailedWrite(p *problem.Problem) bool {
	return strings.HasPrefix(p.Message, "creating ") || strings.HasPrefix(p.Message, "updating ") || p.Reason == problem.Conflict
}
