package templates

import (
	"maps"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
)

// WithoutSources returns a copy of a spec, which may be nil, that names no ConfigMap or Secret. isWhole says that it never did.
func WithoutSources(spec *api.Template) (inline *api.Template, isWhole bool) {
	if spec == nil {
		return nil, true
	}
	inline, isWhole = spec.DeepCopy(), true
	for i := range inline.TemplateFrom {
		from := &inline.TemplateFrom[i]
		isWhole = isWhole && from.ConfigMap == nil && from.Secret == nil
		from.ConfigMap, from.Secret = nil, nil
	}
	return inline, isWhole
}

// Keys is the keys of a Secret or of a template's dot, as far as a manifest shows them.
type Keys struct {
	// Data has stand-ins for the contents.
	Data sensitive.Data
	// MayHaveMore says that a store or a source decides on further keys.
	MayHaveMore bool
}

// Try is Render for keys whose contents are not known. It refuses only what no content would mend.
func (t *Template) Try(effort render.Effort, keys Keys) (output Keys, review problem.Review) {
	output.Data = sensitive.Data{}
	if t.keepsKeys {
		maps.Copy(output.Data, keys.Data)
		output.MayHaveMore = keys.MayHaveMore
	}
	for _, part := range t.parts {
		dot := render.FlatDot(keys.Data)
		if keys.MayHaveMore {
			for _, key := range part.program.Keys() {
				dot[key] = string(render.StandIn.Reveal())
			}
		}
		review.Add(part.program.Try(effort, part.place, dot))
		switch place := part.place; {
		case place.Key == "":
			output.MayHaveMore = output.MayHaveMore || place.Section == inData
		case checkEntry(place.Section, place.Key, "") != nil:
			review.Refuse(problem.Stall(problem.TemplateError, "%s: %v", place.Name, checkEntry(place.Section, place.Key, "")))
		case place.Section == inData:
			output.Data[place.Key] = render.StandIn
		}
	}
	return output, review
}
