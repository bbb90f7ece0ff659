package plan

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
)

const (
	// maxMarkedSources keeps the mark small. Only trace and the search for cycles use them.
	maxMarkedSources = 200
	maxSyncWarnings  = 5
)

// layoutValues returns the remote values as they were last read, and the generated ones that the ledger has.
func (d *Draft) layoutValues() render.Values {
	values := render.Values{}
	maps.Copy(values, d.sync.record.Read)
	for _, v := range d.Recipe.Generated() {
		if entry := d.Ledger.Entries[v.Name()]; entry != nil {
			values[v.Name()] = entry.Current.Parts
		}
	}
	return values
}

// layoutResult is the result of rendering a layout.
type layoutResult struct {
	Rendered
	salted sensitive.Data
}

func (d *Draft) renderLayout() (layoutResult, error) {
	layout, values := d.sync.layout, d.layoutValues()
	salts := render.Salts{Key: d.Ledger.Key, Known: d.Ledger.Salted, Now: d.Now}
	if content := d.sync.record.Content; content != nil {
		salts.Published = content.Data
	}
	work := func(effort render.Effort) (layoutResult, error) {
		salts := salts // Each attempt collects its own results.
		rendered, err := layout.Render(effort, values, &salts)
		return layoutResult{rendered, salts.Used}, err
	}
	return quicklyOrInBackground(d.inputs, work, func() queue.Computation {
		key := render.Template{}.RenderingID(values, &salts) + d.shape()
		return queue.Computation{Key: key, Size: values.Size() + salts.Known.Size() + salts.Published.Size()}
	})
}

// renderContent makes the record's content from the values as they now are.
func (d *Draft) renderContent() error {
	if unread := d.unreadValues(); len(unread) > 0 {
		return d.cannotReadBack(unread)
	}
	result, err := d.renderLayout()
	if err != nil {
		return err
	}
	record := &d.sync.record
	var content *ledger.Content
	switch {
	case result.Vacancy == "":
		content, err = d.contentOf(result.Rendered)
		if err != nil {
			return err
		}
		d.Ledger.Salted = result.salted
	case result.Vacancy == ledger.LeftAsItWas && !d.isRenamed():
		content = record.Content
	}
	if d.Recipe.Unpublished {
		d.Ledger.Salted = nil
		return nil
	}

	if !content.Equal(record.Content) || d.isRenamed() {
		d.sync.changed = true
		d.Ledger.PulledChanges++
	}
	record.Secret, record.Content, record.Vacancy = d.Recipe.Ref().Name, content, result.Vacancy
	record.Unverified, record.Searched = false, false
	record.Shape = d.shape()
	record.Values = d.generatedNames()
	record.Sources = d.allSources()
	record.Warnings = result.Warnings[:min(len(result.Warnings), maxSyncWarnings)]
	return nil
}

// contentOf refuses what the API server would, so that the ledger keeps the last content that could be published.
func (d *Draft) contentOf(rendered Rendered) (*ledger.Content, error) {
	recipe := *d.Recipe
	recipe.Labels = merged(recipe.Labels, rendered.Labels)
	recipe.Annotations = merged(recipe.Annotations, rendered.Annotations)
	recipe.Type = cmp.Or(recipe.Type, d.presentType())
	if d.Secret != nil && recipe.Policy.Merge && recipe.Type != d.Secret.Type {
		return nil, problem.Stall(problem.TypeMismatch, "%s has type %s, not %s, and is not ours to replace; re-create it, or ask for no type", d.Secret.Ref, d.Secret.Type, recipe.Type)
	}
	if err := cmp.Or(recipe.validate(d.inputs.snapshot.Trusted), checkKeyNames(maps.Keys(rendered.Data))); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(recipe.Annotations)) {
		if !utf8.ValidString(recipe.Annotations[name]) {
			return nil, problem.Stall(problem.TemplateError, "annotation %s would not be text; encode it, as with base64", name)
		}
	}
	whole := d.withOthersKeys(rendered.Data)
	if whole.Size() > corev1.MaxSecretSize {
		return nil, problem.Stall(problem.TooLarge, "the data of %s would pass 1 MiB, which is the most that a Secret can hold; read fewer or smaller values", recipe.Ref())
	}
	if !recipe.Unpublished && !d.awaitsSecret() {
		if err := checkKeys(recipe.Type, whole); err != nil {
			return nil, err
		}
	}
	return &ledger.Content{Type: recipe.Type, Data: rendered.Data, Labels: recipe.Labels, Annotations: recipe.Annotations}, nil
}

// presentType is the type for a recipe that names none.
func (d *Draft) presentType() corev1.SecretType {
	switch content := d.sync.record.Content; {
	case d.Secret != nil:
		return d.Secret.Type
	case content != nil && !d.isRenamed():
		return content.Type
	}
	return corev1.SecretTypeOpaque
}

// generatedNames includes the values that a fault has left with no Generator.
func (d *Draft) generatedNames() (names []string) {
	for _, v := range d.Recipe.Values {
		if AsGenerated(v) != nil {
			names = append(names, v.Name())
		}
	}
	return names
}

// allSources returns the layout's objects and the remote secrets, whether or not this decision has read those.
func (d *Draft) allSources() []kube.Ref {
	sources := slices.DeleteFunc(slices.Clone(d.inputs.sources), func(ref kube.Ref) bool { return ref.Kind == remoteKind })
	for _, v := range d.Recipe.Fetched() {
		if source := v.source(); len(sources) < maxMarkedSources && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources
}

func merged[M ~map[string]V, V any](below, above M) M {
	all := make(M, len(below)+len(above))
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}
