package secretgen

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
)

// reasonPublished is the reason of a failure that follows a success. It keeps status showing that a value has been published.
const reasonPublished = "AfterPublishing"

type generatorObject[T any] interface {
	dialect.Pointer[T]
	GetStatus() *api.Status
}

// generatorKind is what tells the four generators apart.
type generatorKind[T any, P generatorObject[T]] struct {
	kind        string
	defaultType corev1.SecretType
	// defaultData is the stringData that applies when the object gives none.
	defaultData map[string]string
	// variables maps each $(name) to a part of the value.
	variables map[string]string
	// read returns the object's template, which may be nil, and its value. It returns a value beside an error too.
	read func(P) (*generator.SecretTemplate, *plan.Generated, error)

	host *dialect.Host
	dialect.CRD
}

func installGenerator[T any, P generatorObject[T]](h *dialect.Host, g generatorKind[T, P]) dialect.Starter {
	g.host = h
	g.CRD = h.CRD(generator.GroupVersion.Group, g.valueName()+"s")
	h.Produce.Register(g.api(), g)
	dialect.CheckManifests(h, g.checkManifest)
	return dialect.Serve(h, h.Produce, g.api(), P(new(T)), nil)
}

func (g generatorKind[T, P]) api() owned.API { return owned.API{Dialect: name, Kind: g.kind} }

func (g generatorKind[T, P]) valueName() string { return strings.ToLower(g.kind) }

func (g generatorKind[T, P]) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*produce.Recipe, error) {
	object, err := kube.Find[T, P](ctx, view, owner.Namespace, owner.Name)
	if object == nil {
		return nil, err
	}
	return g.recipeOf(object), nil
}

func (g generatorKind[T, P]) recipeOf(object P) *produce.Recipe {
	template, v, err := g.read(object)
	template = cmp.Or(template, &generator.SecretTemplate{})
	v.Named = plan.Named(g.valueName())
	recipe := &produce.Recipe{
		Instance:    g.api().Instance(generator.GroupVersion.String(), object),
		Values:      []plan.Value{v},
		Template:    render.Template{},
		Type:        cmp.Or(template.Type, g.defaultType),
		Labels:      inherited(object.GetLabels(), template.Metadata.Labels),
		Annotations: inherited(object.GetAnnotations(), template.Metadata.Annotations),
		Policy:      plan.Policy{Edits: acceptEdits{}, Metadata: secretMetadata{}},
		Past:        g.pastOf(object),
		Requests:    dialect.Requests(object),
		Terminating: object.GetDeletionTimestamp() != nil,
	}
	if err != nil {
		recipe.Invalid = problem.Stall(problem.InvalidSpec, "%v", err)
	}
	data := template.StringData
	if len(data) == 0 {
		data = g.defaultData
	}
	for key, text := range data {
		recipe.Template[key] = expand(text, v.Name(), g.variables)
	}
	return recipe
}

func (g generatorKind[T, P]) pastOf(object P) produce.Past {
	past, status := dialect.Past(object), object.GetStatus()
	if hasPublished(status) || isBackup(object) {
		past.Published = []string{g.valueName()}
	}
	past.Restored = len(past.Published) > 0 && len(status.Conditions) == 0
	return past
}

// isBackup reports whether kubectl applied object from a dump of another one that
// had succeeded. It is the only sign of a past on a backup from before Keyward.
func isBackup(object client.Object) bool {
	var applied struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   api.Status        `json:"status"`
	}
	if json.Unmarshal([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied) != nil {
		return false
	}
	return applied.Metadata.UID != "" && applied.Metadata.Name == object.GetName() && hasPublished(&applied.Status)
}

func hasPublished(status *api.Status) bool {
	return slices.ContainsFunc(status.Conditions, func(c api.Condition) bool {
		return c.Type == api.ReconcileSucceeded || c.Reason == reasonPublished
	})
}

func (g generatorKind[T, P]) Report(ctx context.Context, outcome produce.Outcome) (bool, error) {
	recipe := outcome.Recipe
	object, err := kube.Find[T, P](ctx, g.host.Views.Cached, recipe.Namespace, recipe.Name)
	if object == nil || object.GetUID() != recipe.UID || object.GetGeneration() != recipe.Generation {
		return false, err // The object has changed, so another outcome will follow.
	}
	report := func(outcome produce.Outcome) (bool, error) { return g.writeStatus(ctx, outcome) }
	return specWarnings(g.check(object), object.GetStatus()).Report(ctx, g.host, outcome, report)
}

func (g generatorKind[T, P]) writeStatus(ctx context.Context, outcome produce.Outcome) (bool, error) {
	p := inSecretgenWords(outcome.Problem, plan.AsGenerated(outcome.Recipe.Values[0]))
	if p != nil && p.Reason == problem.Progressing {
		return false, nil // secretgen's status has no condition for work in progress.
	}
	return dialect.ReportValues(ctx, g.host, outcome, func(object P) {
		status := statusWith(object.GetGeneration(), p, outcome.Caveat)
		if p != nil && hasPublished(object.GetStatus()) {
			status.Conditions[0].Reason = reasonPublished
		}
		*object.GetStatus() = status
	})
}
