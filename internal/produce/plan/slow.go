package plan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// Most templates are quick, and Decide renders those itself. For a slow one it asks for a
// computation, and stops. A later decision finds the result, if it needs the very same rendering.

// ErrRendering is reported only after a while, because a decision that waits for a rendering is quiet.
var ErrRendering = problem.Wait(problem.Progressing, "the template is being rendered")

// awaitRendering returns the result of a computation, or ErrRendering.
func awaitRendering[T any](in *Inputs, computation queue.Computation) (T, error) {
	var none T
	if in.rendering != nil {
		return none, ErrRendering
	}
	result, finished := in.compute(computation)
	if !finished {
		in.rendering = &computation
		return none, ErrRendering
	}
	answer := result.(Answer[T])
	return answer.Value, answer.Err
}

// quicklyOrInBackground does work at once if it is quick. Otherwise it asks for a computation, whose Key and Size describe gives.
func quicklyOrInBackground[T any](in *Inputs, work func(render.Effort) (T, error), describe func() queue.Computation) (T, error) {
	result, err := work(render.Quick())
	if !errors.Is(err, render.ErrSlow) {
		return result, err
	}
	computation := describe()
	computation.Run = func(ctx context.Context) any {
		result, err := work(render.Until(ctx))
		return Answer[T]{result, err}
	}
	return awaitRendering[T](in, computation)
}

// rendered is the result of rendering a template.
type rendered struct {
	data, salted sensitive.Data
	warnings     []string
}

func (in *Inputs) render(template render.Template, values render.Values, salts render.Salts) (rendered, error) {
	work := func(effort render.Effort) (rendered, error) {
		salts := salts // Each attempt collects its own results.
		data, warnings, err := template.RenderWithin(effort, values, &salts)
		return rendered{data, salts.Used, warnings}, err
	}
	return quicklyOrInBackground(in, work, func() queue.Computation {
		return queue.Computation{Key: template.RenderingID(values, &salts), Size: values.Size() + salts.Known.Size() + salts.Published.Size()}
	})
}

// recover works values out of data. It returns a copy, because the result of a computation is shared between decisions.
func (in *Inputs) recover(template render.Template, data sensitive.Data, known render.Values, wanted map[string][]string) (render.Values, error) {
	work := func(effort render.Effort) (render.Values, error) {
		return template.RecoverWithin(effort, data, known, wanted)
	}
	found, err := quicklyOrInBackground(in, work, func() queue.Computation {
		return queue.Computation{Key: template.RecoveryID(data, known, wanted), Size: data.Size() + known.Size()}
	})
	clone := render.Values{}
	for name, parts := range found {
		clone[name] = maps.Clone(parts)
	}
	return clone, err
}

// Unstored is what a decision made at random, and could not store because it waits for a rendering.
// The next decision must use the same, or it would need another rendering, and so on for ever.
// None of it has ever been written anywhere.
type Unstored struct {
	// generation is the owner's when these were made. A new spec gets new ones.
	generation int64
	// emptyLedger has the ID and the key of a ledger that is yet to be created.
	emptyLedger *ledger.Ledger
	values      map[string]unstoredValue
}

type unstoredValue struct {
	parts sensitive.Data
	// computations made its key. They stay wanted, in case the value is not stored in the end.
	computations []queue.Computation
}

// resume returns a copy to which a decision for that generation can add. u may be nil.
func (u *Unstored) resume(generation int64) Unstored {
	if u == nil || u.generation != generation {
		return Unstored{generation: generation, values: map[string]unstoredValue{}}
	}
	return Unstored{generation, u.emptyLedger, maps.Clone(u.values)}
}

func (in *Inputs) newLedger() *ledger.Ledger {
	if in.unstored.emptyLedger == nil {
		in.unstored.emptyLedger = ledger.New()
	}
	return in.unstored.emptyLedger.Clone()
}

// newParts generates a value, unless one that is still good has been generated and not stored.
func (in *Inputs) newParts(name string, generator value.Generator, env value.Env) (sensitive.Data, error) {
	if earlier, made := in.unstored.values[name]; made && isStillGood(earlier.parts, generator, env) {
		in.computations = append(in.computations, earlier.computations...)
		return earlier.parts, nil
	}
	wantedBefore := len(in.computations)
	parts, err := generator.Generate(env)
	if err == nil {
		in.unstored.values[name] = unstoredValue{parts, slices.Clone(in.computations[wantedBefore:])}
	}
	return parts, err
}

// isStillGood is false for a value that has expired, or whose issuer has changed, while it waited.
func isStillGood(parts sensitive.Data, generator value.Generator, env value.Env) bool {
	perishable, expires := generator.(value.Perishable)
	if !expires {
		return true
	}
	life := perishable.Life(parts, env)
	return life.Unfit == "" && env.Now.Before(life.NotAfter)
}
