// Package templates renders the template of an ExternalSecret or a PushSecret. It does no I/O.
package templates

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
)

// The parts of a Secret that a template can fill, as messages name their entries.
const (
	inData        = "key"
	inLabels      = "label"
	inAnnotations = "annotation"
)

// Template is a parsed template, with what templateFrom has brought in.
type Template struct {
	// parts is in the order of rendering, in which the later wins.
	parts []part
	// keepsKeys puts the rendered keys over those that were read.
	keepsKeys bool
	// digest is of all that parts was made from.
	digest [sha256.Size]byte
}

// part is one text of a template. It gives one entry, or a YAML map of them if its place has no key.
type part struct {
	place    render.Place
	program  *render.Program
	decoding api.DecodingStrategy
}

// Parse takes the objects that Sources has named, of which a missing one is nil. A nil
// spec gives the template that passes the keys on unchanged. The error is a problem.
func Parse(spec *api.Template, namespace string, objects map[kube.Ref]*kube.Object) (*Template, error) {
	if spec == nil {
		return &Template{keepsKeys: true}, nil
	}
	if err := checkChoices(spec); err != nil {
		return nil, err
	}
	texts, err := textsFrom(spec, namespace, objects)
	if err != nil {
		return nil, err
	}
	texts = slices.Concat(texts,
		inline("template.data", inData, spec.Data),
		inline("template.metadata.labels", inLabels, spec.Metadata.Labels),
		inline("template.metadata.annotations", inAnnotations, spec.Metadata.Annotations))

	t := &Template{keepsKeys: spec.MergePolicy == "Merge" || len(spec.Data)+len(spec.TemplateFrom) == 0}
	parser, digest := language().NewParser(), sha256.New()
	for _, text := range texts {
		program, err := text.parse(parser)
		if err != nil {
			return nil, problem.From(fmt.Errorf("%s: %w", text.place.Name, err))
		}
		t.parts = append(t.parts, part{text.place, program, text.decoding})
		_, _ = fmt.Fprintf(digest, "%q%q%t%d:", text.place, text.decoding, text.isSecret, len(text.source))
		digest.Write(text.source)
	}
	digest.Sum(t.digest[:0])
	return t, nil
}

// checkChoices refuses what the operator's own CRDs may have let in.
func checkChoices(spec *api.Template) error {
	if version := cmp.Or(spec.EngineVersion, "v2"); version != "v2" {
		return problem.Stall(problem.Unsupported, "Keyward does not support template.engineVersion %.20q; write the template for v2", version)
	}
	if !slices.Contains([]string{"", "Replace", "Merge"}, spec.MergePolicy) {
		return problem.Stall(problem.InvalidSpec, "there is no template.mergePolicy %.40q; use Replace or Merge", spec.MergePolicy)
	}
	return nil
}

// text is a part that has yet to be parsed.
type text struct {
	place    render.Place
	source   []byte
	isSecret bool
	decoding api.DecodingStrategy
}

func (t text) parse(parser *render.Parser) (*render.Program, error) {
	if t.isSecret {
		return parser.ParseSecret(string(t.source))
	}
	return parser.Parse(string(t.source))
}

func inline(field, section string, sources map[string]string) (texts []text) {
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		// A place with no key would be taken for a YAML map. This key is refused as the empty one would be.
		place := render.Place{Name: fmt.Sprintf("%s[%.253s]", field, key), Section: section, Key: cmp.Or(key, " ")}
		texts = append(texts, text{place: place, source: []byte(sources[key])})
	}
	return texts
}

func sectionOf(target string) (section string, exists bool) {
	section, exists = map[string]string{"": inData, "data": inData, "labels": inLabels, "annotations": inAnnotations}[strings.ToLower(target)]
	return section, exists
}

// Fingerprint differs between templates that could render differently. It can be a digest
// of a Secret's content, so it must not be stored or shown without a key.
func (t *Template) Fingerprint() string { return fmt.Sprintf("%x-%t", t.digest, t.keepsKeys) }
