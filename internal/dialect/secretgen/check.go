package secretgen

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
)

// This file has what `keyward check` says of each kind.

func (g generatorKind[T, P]) checkManifest(ctx context.Context, object P) (problem.Review, error) {
	_, review := plan.Check(ctx, g.recipeOf(object), g.host.Clock.Now())
	review.Warn(g.check(object)...)
	return review, nil
}

func (e exports) checkManifest(ctx context.Context, export *sharing.SecretExport) (problem.Review, error) {
	return dialect.ReviewOfRoute(e.Translate(ctx, e.host.Views.Cached, exportAPI.Owner(export.Namespace, export.Name)))
}

func (i imports) checkManifest(ctx context.Context, imported *sharing.SecretImport) (problem.Review, error) {
	return dialect.ReviewOfRoute(i.Translate(ctx, i.host.Views.Cached, importAPI.Owner(imported.Namespace, imported.Name)))
}

func (t templates) checkManifest(ctx context.Context, object *sharing.SecretTemplate) (review problem.Review, _ error) {
	recipe, err := t.Translate(ctx, t.host.Views.Cached, templateAPI.Owner(object.Namespace, object.Name))
	if recipe == nil {
		return review, err
	}
	review.Refuse(recipe.Invalid)
	review.Warn(checkSecretTemplate(object)...)
	if len(review.Refusals) > 0 {
		return review, nil
	}
	var inputs []string
	for _, input := range object.Spec.InputResources {
		review.Refuse(problem.From(composer{spec: object.Spec}.checkMayRead(input)))
		if _, err := standInFor(input.Ref.Name, inputs, ""); err != nil {
			review.Refuse(problem.Stall(problem.TemplateError, "unable to resolve input resource %s: %v", input.Name, err))
		}
		inputs = append(inputs, input.Name)
	}
	made, faults := fillWithStandIns(object.Spec.Template, inputs)
	review.Refuse(faults...)
	if len(faults) > 0 {
		return review, nil
	}
	recipe.Type, recipe.Labels, recipe.Annotations = made.Type, made.Labels, made.Annotations
	_, ofContent := plan.Check(ctx, recipe, t.host.Clock.Now())
	review.Add(ofContent)
	review.Refuse(plan.CheckData(made.Type, made.Data, false))
	return review, nil
}

// fillWithStandIns fills a template in which each text that reads an input has been replaced.
func fillWithStandIns(template *sharing.Template, inputs []string) (made plan.Composition, faults []*problem.Problem) {
	template = template.DeepCopy()
	replace := func(section string, texts map[string]string, standIn string) {
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			var err error
			texts[key], err = standInFor(texts[key], inputs, standIn)
			if err != nil {
				faults = append(faults, problem.Stall(problem.TemplateError, "templating %s: key %s: %v", section, key, err))
			}
		}
	}
	content := render.StandIn.Reveal()
	replace("data", template.Data, base64.StdEncoding.EncodeToString(content))
	replace("stringData", template.StringData, `{"`+string(content)+`"}`)
	replace("annotations", template.Metadata.Annotations, "")
	replace("labels", template.Metadata.Labels, "")
	secretType := map[string]string{"type": cmp.Or(template.Type, string(corev1.SecretTypeOpaque))}
	replace("type", secretType, "")
	template.Type = secretType["type"]

	e := &evaluation{inputs: map[string]any{}, secrets: sensitive.Data{}}
	if err := e.fill(&made, template); err != nil && len(faults) == 0 {
		faults = append(faults, problem.From(err))
	}
	return made, faults
}

// standInFor returns a text that reads no input as it is, and standIn for any other.
// It refuses one that cannot be parsed, or whose first path begins with no input's name.
func standInFor(text string, inputs []string, standIn string) (string, error) {
	braced := withBraces(text)
	parsed, err := parseExpression(braced)
	if err != nil || !strings.Contains(braced, "{") {
		return text, err
	}
	empty := map[string]any{}
	for _, input := range inputs {
		empty[input] = map[string]any{}
	}
	if name := firstInputIn(braced); name != "" && empty[name] == nil {
		_, err = parsed.evaluate(empty, false)
	}
	if err != nil {
		return standIn, fmt.Errorf("%w; the inputs are %s", err, cmp.Or(problem.List(inputs, 10), "none so far"))
	}
	return standIn, nil
}

var firstPath = regexp.MustCompile(`^[^{]*\{\.([\w-]+)[.}]`)

func firstInputIn(braced string) string {
	if found := firstPath.FindStringSubmatch(braced); found != nil {
		return found[1]
	}
	return ""
}
