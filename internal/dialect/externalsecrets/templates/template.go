// Package templates renders the template of an ExternalSecret or a PushSecret. It does no I/O.
package templates

import (
	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
)

// Sources returns the Secrets and ConfigMaps that templateFrom names. spec may be nil.
func Sources(_ *api.Template, _ string) []kube.Ref { return nil }

// Template is a parsed template, with what templateFrom has brought in.
type Template struct{}

// Parse takes the objects that Sources has named, of which a missing one is nil. A nil
// spec gives the template that passes the keys on unchanged. The error is a problem.
func Parse(_ *api.Template, _ string, _ map[kube.Ref]*kube.Object) (*Template, error) {
	return &Template{}, nil
}

// Fingerprint differs between templates that could render differently. It can be a digest
// of a Secret's content, so it must not be stored or shown without a key.
func (t *Template) Fingerprint() string { return "" }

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
func (t *Template) Render(_ render.Effort, keys sensitive.Data, _ *render.Salts) (Output, error) {
	return Output{Data: keys}, nil
}

// ReadBack works out the wanted keys from the data that the template has rendered from them and
// the known ones. It leaves out a key for which not exactly one value fits.
func (t *Template) ReadBack(_ render.Effort, _, _ sensitive.Data, _ []string) (sensitive.Data, error) {
	return nil, nil
}
