package keys

import (
	"errors"
	"fmt"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
)

// A chain of steps could double a key at each one, and runs in a worker. These limits are far above real use.
const (
	maxSteps       = 32
	maxPriorities  = 1000
	maxReplacement = 512
	// maxKey is for keys between two steps, which can be whole paths in a store.
	maxKey = 2048
	// maxKeyBytes is for all keys that all steps make.
	maxKeyBytes     = 8 << 20
	maxPatternSteps = 50_000_000
	maxMergedBytes  = 8 << 20
)

// Rewrites is the parsed steps of a rewrite.
type Rewrites struct {
	steps []step
	// doubts are about steps that are valid, and probably not what was meant.
	doubts []string
}

// step is one entry of a rewrite. It does not change the data that it is given.
type step interface {
	apply(sensitive.Data, *work) (sensitive.Data, error)
}

// ParseRewrites checks the steps.
func ParseRewrites(specs []api.Rewrite) (Rewrites, error) {
	if len(specs) > maxSteps {
		return Rewrites{}, problem.Stall(problem.TooLarge, "a rewrite can have at most %d steps", maxSteps)
	}
	var r Rewrites
	for i, spec := range specs {
		parsed, err := parseStep(spec)
		if err != nil {
			return Rewrites{}, problem.Stall(problem.InvalidSpec, "rewrite[%d]: %v", i, err)
		}
		r.steps = append(r.steps, parsed)
		if replacing, ok := parsed.(replace); ok {
			if doubt := replacing.source.CheckReplacement(replacing.target); doubt != nil {
				r.doubts = append(r.doubts, fmt.Sprintf("rewrite[%d]: %v", i, doubt))
			}
		}
	}
	return r, nil
}

// parseStep gives an empty entry a step too, because any entry switches the conversion of keys off.
func parseStep(spec api.Rewrite) (step, error) {
	switch {
	case spec.Merge != nil && len(spec.Merge.Priority) > maxPriorities:
		return nil, fmt.Errorf("a priority can have at most %d keys", maxPriorities)
	case spec.Merge != nil:
		return parseMerge(*spec.Merge)
	case spec.Regexp != nil:
		return parseReplace(*spec.Regexp)
	case spec.Transform != nil:
		return parseTransform(spec.Transform.Template)
	}
	return unchanged{}, nil
}

// Apply takes each step in turn. The keys that it returns need not be valid in a Secret.
func (r Rewrites) Apply(data sensitive.Data) (rewritten sensitive.Data, warnings []string, err error) {
	w := &work{patternSteps: maxPatternSteps, rendering: templates.NewBudget().AllowMissingKeys()}
	w.warnings = append(w.warnings, r.doubts...)
	for i, step := range r.steps {
		data, err = step.apply(data, w)
		if err != nil {
			return nil, nil, fmt.Errorf("rewrite[%d]: %w", i, err)
		}
	}
	return data, append(w.warnings, w.rendering.Warnings()...), nil
}

// work is one run of all the steps, which share its limits.
type work struct {
	patternSteps                          pattern.Steps
	rendering                             *templates.Budget
	keyBytes, mergedBytes, mergedElements int
	warnings                              []string
}

var errTooMuchWork = problem.Stall(problem.TooLarge, "the rewrite takes too much work; use fewer or simpler steps, or read fewer keys")

func (w *work) spendOnJSON(bytes, elements int) error {
	w.mergedBytes += bytes
	w.mergedElements += elements
	if w.mergedBytes > maxMergedBytes || w.mergedElements > egress.MaxElements {
		return errTooMuchWork
	}
	return nil
}

// rename gives each key a new name. Where two get the same, the operator keeps either at random. We keep the one that sorts last.
func (w *work) rename(data sensitive.Data, nameOf func(key string) (string, error)) (sensitive.Data, error) {
	renamed := make(sensitive.Data, len(data))
	origins := make(map[string]string, len(data))
	hasWarned := false
	for _, key := range sorted(data) {
		if len(key) > maxKey {
			return nil, problem.Stall(problem.TooLarge, "the key %.80q has more than %d bytes", key, maxKey)
		}
		name, err := nameOf(key)
		if err != nil {
			return nil, err
		}
		w.keyBytes += len(name)
		if w.keyBytes > maxKeyBytes || w.patternSteps.RanOut() {
			return nil, errTooMuchWork
		}
		if earlier, taken := origins[name]; taken && !hasWarned {
			w.warnings = append(w.warnings, fmt.Sprintf("the rewrite gives both %.80q and %.80q the key %.80q, so the first is left out", earlier, key, name))
			hasWarned = true
		}
		origins[name] = key
		renamed[name] = data[key]
	}
	return renamed, nil
}

type unchanged struct{}

func (unchanged) apply(data sensitive.Data, _ *work) (sensitive.Data, error) { return data, nil }

// replace is the step that replaces each match of a regular expression.
type replace struct {
	source *pattern.Search
	target string
}

func parseReplace(spec api.RewriteRegexp) (step, error) {
	if len(spec.Target) > maxReplacement {
		return nil, fmt.Errorf("a target can have at most %d bytes", maxReplacement)
	}
	source, err := pattern.NewSearch(spec.Source)
	return replace{source, spec.Target}, err
}

func (r replace) apply(data sensitive.Data, w *work) (sensitive.Data, error) {
	return w.rename(data, func(key string) (string, error) { return r.source.Replace(key, r.target, &w.patternSteps), nil })
}

// transform is the step that renders each new key from the old one.
type transform struct{ text *templates.Text }

func parseTransform(source string) (step, error) {
	text, err := templates.ParseText(source)
	if err != nil {
		return nil, err
	}
	if !text.IsRepeatable() {
		return nil, errors.New("a transform cannot use random functions or the clock, because the keys would change at each refresh")
	}
	return transform{text}, nil
}

func (t transform) apply(data sensitive.Data, w *work) (sensitive.Data, error) {
	return w.rename(data, func(key string) (string, error) { return t.text.Render(w.rendering, map[string]string{"value": key}) })
}
