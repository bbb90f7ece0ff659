package templates

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
)

// Output is what a template makes.
type Output struct {
	// Data follows the template's mergePolicy.
	Data                sensitive.Data
	Labels, Annotations map[string]string
	// Warnings hold no value.
	Warnings []string
}

// Render fills the template from the keys that were read. Random and salted functions, and those of the
// clock, give what salts knows for as long as their inputs are the same. The error is a problem, or as effort says.
func (t *Template) Render(effort render.Effort, keys sensitive.Data, salts *render.Salts) (Output, error) {
	output := Output{Data: sensitive.Data{}}
	if t.keepsKeys {
		maps.Copy(output.Data, keys)
	}
	if len(t.parts) == 0 {
		return output, nil
	}
	if salts == nil {
		salts = &render.Salts{}
	}
	r := rendering{session: render.NewSession(effort, salts), sections: map[string]*section{}}
	dot := render.FlatDot(keys)
	for _, part := range t.parts {
		if err := r.add(part, dot); err != nil {
			return Output{}, err
		}
	}
	for key, content := range r.section(inData).entries {
		output.Data[key] = sensitive.FromString(content)
	}
	output.Labels = r.section(inLabels).entries
	output.Annotations = r.section(inAnnotations).entries
	output.Warnings = r.session.Warnings()
	return output, nil
}

// rendering collects the entries of all parts.
type rendering struct {
	session  *render.Session
	sections map[string]*section
}

// section is the data, the labels or the annotations.
type section struct {
	entries map[string]string
	// origins names the part that each entry has come from.
	origins map[string]string
	size    int
}

func (r *rendering) section(name string) *section {
	if r.sections[name] == nil {
		r.sections[name] = &section{}
	}
	return r.sections[name]
}

func (r *rendering) add(p part, dot map[string]string) error {
	entries, err := p.render(r.session, dot)
	if err != nil {
		return err
	}
	into := r.section(p.place.Section)
	if into.entries == nil {
		into.entries = map[string]string{}
		into.origins = map[string]string{}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := checkEntry(p.place.Section, key, entries[key]); err != nil {
			return r.session.Explain(err)
		}
		if former, isTaken := into.entries[key]; isTaken {
			r.session.Warn(fmt.Sprintf("it replaces the %s %s that comes from %s", p.place.Section, key, into.origins[key]))
			into.size -= len(key) + len(former)
		}
		into.entries[key] = entries[key]
		into.origins[key] = p.place.Name
		into.size += len(key) + len(entries[key])
	}
	if limit := limitOf(p.place.Section); into.size > limit {
		return problem.Stall(problem.TooLarge, "%s: the %ss pass %d KiB together, which is the most that a Secret can hold", p.place.Name, p.place.Section, limit>>10)
	}
	return nil
}

func limitOf(section string) int {
	if section == inData {
		return corev1.MaxSecretSize
	}
	return apivalidation.TotalAnnotationSizeLimitB
}

// checkEntry refuses what the API server would, whose own message quotes the text at fault.
// A name that is not valid is not quoted either, since a YAML map can have a piece of a value there.
func checkEntry(section, key, content string) error {
	var faults []string
	switch section {
	case inData:
		faults = validation.IsConfigMapKey(key)
	case inLabels:
		faults = validation.IsQualifiedName(key)
	case inAnnotations:
		faults = validation.IsQualifiedName(strings.ToLower(key))
	}
	switch {
	case len(faults) > 0:
		return render.Errorf("the name of one %s is not valid: %s", section, faults[0])
	case section == inLabels && len(validation.IsValidLabelValue(content)) > 0:
		return render.Errorf("the value of the label %s is not valid; it takes up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", key)
	}
	return nil
}

// ReadBack works out the wanted keys from the data that the template has rendered from them and
// the known ones. It leaves out a key for which not exactly one value fits.
func (t *Template) ReadBack(effort render.Effort, data, known sensitive.Data, wanted []string) (sensitive.Data, error) {
	if len(t.parts) > 0 {
		return render.ReadBack(effort, t.renderKey, data, known, wanted)
	}
	found := sensitive.Data{}
	for _, key := range wanted {
		if content, exists := data[key]; exists && t.keepsKeys {
			found[key] = content
		}
	}
	return found, nil
}

var errNotRendered = errors.New("the template does not make that key")

// renderKey runs only as many parts as it takes to find the one that wins, so a key that hides its values holds up no other.
func (t *Template) renderKey(session *render.Session, key string, dot map[string]string) (string, error) {
	for _, part := range slices.Backward(t.parts) {
		if part.place.Section != inData || part.place.Key != "" && part.place.Key != key {
			continue
		}
		entries, err := part.render(session, dot)
		if content, exists := entries[key]; exists || err != nil {
			return content, err
		}
	}
	if content, exists := dot[key]; exists && t.keepsKeys {
		return content, nil
	}
	return "", errNotRendered
}
