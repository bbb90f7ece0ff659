package pushsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
)

var errRendering = problem.Wait(problem.Progressing, "the template is being rendered")

// rendering is a template's output for each source.
type rendering struct {
	outputs []templates.Output
	salted  sensitive.Data
	err     error
}

// applyTemplate adds the template's keys and metadata to those of each source.
func (t *translation) applyTemplate(ctx context.Context, sources []*source) error {
	spec := t.object.Spec.Template
	if spec == nil {
		t.record.salted = nil
		return nil
	}
	objects := map[kube.Ref]*kube.Object{}
	for _, ref := range templates.Sources(spec, t.owner.Namespace) {
		object, err := t.input(ctx, ref)
		if err != nil {
			return fmt.Errorf("templateFrom: %w", err)
		}
		objects[ref] = object
	}
	template, err := templates.Parse(spec, t.owner.Namespace, objects)
	if err != nil {
		return err
	}
	result := t.render(ctx, template, sources)
	if result.err != nil {
		return result.err
	}
	t.record.salted = result.salted
	for i, from := range sources {
		output := result.outputs[i]
		from.Type = cmp.Or(spec.Type, from.Type)
		from.Data = merged(from.Data, output.Data)
		from.Labels = merged(from.Labels, output.Labels)
		from.Annotations = merged(from.Annotations, output.Annotations)
		t.warnings = append(t.warnings, output.Warnings...)
	}
	return nil
}

func merged[M ~map[string]V, V any](below, above M) M {
	all := make(M, len(below)+len(above))
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}

// render leaves slow work to the background, so that it holds no worker.
func (t *translation) render(ctx context.Context, template *templates.Template, sources []*source) rendering {
	before := render.Salts{Key: t.record.key, Known: t.record.salted, Now: t.now}
	id, size := fmt.Sprint(t.record.UID, " ", template.Fingerprint()), 0
	var inputs []sensitive.Data
	for _, from := range sources {
		inputs = append(inputs, from.Data)
		id += fmt.Sprintf(" %q %s", from.name, from.version)
		size += from.Data.Size()
	}
	run := func(effort render.Effort) rendering { return renderEach(template, effort, inputs, before) }
	if t.isDryRun.Load() {
		return run(render.Until(ctx))
	}
	// Once its salts are known, a slow template is often quick. Its computation then
	// ends, so that a certificate in it can be made again when that is due.
	if result := run(render.Quick()); !errors.Is(result.err, render.ErrSlow) {
		return result
	}
	t.computations = []queue.Computation{{Key: id, Size: size, Run: func(ctx context.Context) any { return run(render.Until(ctx)) }}}
	if result, isFinished := t.renderings.Results(t.owner)[id].(rendering); isFinished {
		return result
	}
	return rendering{err: errRendering}
}

func renderEach(template *templates.Template, effort render.Effort, inputs []sensitive.Data, before render.Salts) rendering {
	result, size := rendering{salted: sensitive.Data{}}, 0
	for _, input := range inputs {
		salts := &render.Salts{Key: before.Key, Known: merged(before.Known, result.salted), Now: before.Now}
		output, err := template.Render(effort, input, salts)
		if err != nil {
			return rendering{err: err}
		}
		maps.Copy(result.salted, salts.Used)
		size += output.Data.Size()
		if size > maxBytes || result.salted.Size() > maxSaltedBytes {
			return rendering{err: tooLarge("its template makes more than %d MiB, or %d KiB of random results", maxBytes>>20, maxSaltedBytes>>10)}
		}
		result.outputs = append(result.outputs, output)
	}
	return result
}
