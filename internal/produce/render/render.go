// Package render turns named values into the data of a Secret, within fixed
// bounds, and can work the values back out of that data. It reads nothing but
// its arguments, and its errors quote templates but never values.
package render

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Values maps each value's name to its parts.
type Values map[string]sensitive.Data

// Previous is the name in Values of a value's former version, during an overlap.
func Previous(name string) string { return "previous:" + name }

// named is the name of an extra part, which no property can have. It shows that the other
// parts are properties, so that a property called "value" is not taken for the whole value.
const named = "\x00"

// Named returns a value whose parts are these properties.
func Named(properties sensitive.Data) sensitive.Data {
	parts := sensitive.Data{named: {}}
	maps.Copy(parts, properties)
	return parts
}

// Template maps each key of a Secret to what makes its content.
type Template map[string]Text

// Text makes the content of one key.
type Text interface {
	// Uses reports whether the content may depend on that value.
	Uses(name string) bool
	// String is the text as it was written.
	String() string

	render(run *run) (string, error)
}

// Render returns the Secret's data. The error is a problem.
func (t Template) Render(values Values, salts *Salts) (sensitive.Data, error) {
	return t.render(newRun(values, salts))
}

// RenderWithin is Render, unless it gives up as effort says. Its warnings are about
// content that the programs which read it are known to refuse.
func (t Template) RenderWithin(effort Effort, values Values, salts *Salts) (data sensitive.Data, warnings []string, err error) {
	run := newRun(values, salts)
	run.effort = effort
	data, err = t.render(run)
	if run.gaveUp != nil {
		return nil, nil, run.gaveUp
	}
	return data, run.warnings, err
}

func (t Template) render(run *run) (sensitive.Data, error) {
	data, size := make(sensitive.Data, len(t)), 0
	for _, key := range t.keys() {
		if part, ok := t[key].(optional); ok && run.values[part.Splice[0].Name] == nil {
			continue
		}
		run.key = key
		content, err := t[key].render(run)
		if err != nil {
			return nil, inKey(key, err)
		}
		size += len(content)
		if size > corev1.MaxSecretSize {
			return nil, inKey(key, errTooLarge)
		}
		data[key] = sensitive.FromString(content)
		if pemtext.HasJoinedBlocks(data[key].Reveal()) {
			run.warn("it has two PEM blocks with no line break between them, and readers lose both; add one, or pass the text through pemCertificates")
		}
	}
	return data, nil
}

// Fingerprint differs between templates that were written differently.
func (t Template) Fingerprint() string {
	sum := sha256.New()
	for _, key := range t.keys() {
		_, _ = fmt.Fprintf(sum, "%q=%q,", key, t[key].String())
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func (t Template) keys() []string { return slices.Sorted(maps.Keys(t)) }

var errTooLarge = problem.Stall(problem.TooLarge, "the output passes 1 MiB, which is the most that a Secret can hold")

func inKey(key string, err error) error {
	reason := problem.TemplateError
	if problem.Is(err, problem.TooLarge) {
		reason = problem.TooLarge
	}
	return problem.Stall(reason, "template of key %s: %v", key, err)
}
