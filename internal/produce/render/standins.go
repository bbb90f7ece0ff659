package render

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// StandIn takes the place of content that a manifest does not show. It is a JSON object, since some types of Secret need one.
var StandIn = sensitive.FromString("{}")

// StandIns takes the place of the values, for a template that is tried before they exist.
type StandIns struct {
	Values Values
	// Unknown names the values whose real content may be of any form, as that of a store may.
	Unknown sets.Set[string]
	// Open names those of them whose parts are not known either.
	Open sets.Set[string]
}

// Try renders each key by itself. It refuses only what no content of the unknown values would mend.
// A key that cannot be known is StandIn in the data.
func (t Template) Try(effort Effort, standIns StandIns) (data sensitive.Data, review problem.Review) {
	data = sensitive.Data{}
	// The keys share the bounds of one run, as they do in Render.
	run := newRun(standIns.Values, &Salts{Key: StandIn})
	run.effort = effort
	for _, key := range t.keys() {
		rendered, err := Template{key: t[key]}.render(run)
		failure := problem.From(err)
		isUnknown := slices.ContainsFunc(standIns.Unknown.UnsortedList(), t[key].Uses)
		if !isUnknown || isRegardlessOfContent(failure) {
			review.Refuse(failure)
		}
		maps.Copy(data, rendered)
		if isUnknown || failure != nil {
			data[key] = StandIn
		}
		if run.steps > maxSteps || run.bytes > maxBytes {
			break // Every further key would fail for the same cause.
		}
		if text, isGo := t[key].(*goTemplate); isGo {
			review.Add(tryReferences(text.source, failure, func(ref reference) error { return standIns.try(key, ref) }))
		}
	}
	for _, warning := range run.warnings {
		review.Warn(problem.Stall(problem.Doubtful, "%s", warning))
	}
	if data.Size() > corev1.MaxSecretSize {
		review.Refuse(problem.From(errTooLarge))
	}
	return data, review
}

func (s StandIns) try(key string, ref reference) error {
	if s.Open.Has(ref.names[0]) && len(ref.names) > 1 {
		return nil
	}
	alone, err := Parse(map[string]string{key: ref.source})
	if err == nil {
		_, err = alone.Render(s.Values, &Salts{})
	}
	return err
}

// Try is Template.Try for one program, whose dot has the keys that there will be, with contents that are not known.
func (p *Program) Try(effort Effort, place Place, dot map[string]string) (review problem.Review) {
	_, err := NewSession(effort, &Salts{Key: StandIn}).Execute(place, p, dot)
	failure := problem.From(err)
	if isRegardlessOfContent(failure) {
		review.Refuse(failure)
	}
	// A template for any set of keys may well test for one before it uses it, so there are no warnings.
	review.Refuse(tryReferences(p.source, failure, func(ref reference) error {
		alone, err := p.language.NewParser().Parse(ref.source)
		if err == nil {
			_, err = NewBriefSession().Execute(place, alone, dot)
		}
		return err
	}).Refusals...)
	return review
}

// Keys returns the keys of its dot that the program names.
func (p *Program) Keys() (keys []string) {
	for _, ref := range referencesIn(p.source) {
		keys = append(keys, ref.names[0])
	}
	return keys
}

// tryReferences finds the names that do not exist, also behind a call that a stand-in has made fail.
// failure is that of the whole text, or nil.
func tryReferences(source string, failure *problem.Problem, try func(reference) error) (review problem.Review) {
	for _, ref := range referencesIn(source) {
		switch fault := problem.From(try(ref)); {
		case fault == nil:
		case !ref.isConditional, failure != nil && *failure == *fault:
			review.Refuse(fault)
		default:
			review.Warn(problem.Stall(fault.Reason, "%s. The template fails once it takes this branch", fault.Message))
		}
	}
	return review
}

func isRegardlessOfContent(failure *problem.Problem) bool {
	return failure != nil && strings.Contains(failure.Message, ": wrong number of args for ")
}
