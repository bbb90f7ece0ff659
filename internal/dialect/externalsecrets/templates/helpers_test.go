package templates_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
)

const namespace = "shop"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dataOf(texts map[string]string) sensitive.Data {
	data := sensitive.Data{}
	for key, text := range texts {
		data[key] = sensitive.FromString(text)
	}
	return data
}

func textsOf(data sensitive.Data) map[string]string {
	texts := map[string]string{}
	for key, content := range data {
		texts[key] = string(content.Reveal())
	}
	return texts
}

type texts = map[string]string

func specOf(t *testing.T, manifest string) *api.Template {
	t.Helper()
	var spec api.Template
	must(t, yaml.UnmarshalStrict([]byte(manifest), &spec))
	return &spec
}

func inKey(source string) *api.Template { return &api.Template{Data: texts{"out": source}} }

func literal(source string) *api.Template {
	return &api.Template{TemplateFrom: []api.TemplateFrom{{Literal: &source}}}
}

func parse(t *testing.T, spec *api.Template, objects ...*kube.Object) *templates.Template {
	t.Helper()
	template, err := templates.Parse(spec, namespace, byRef(objects))
	must(t, err)
	return template
}

func byRef(objects []*kube.Object) map[kube.Ref]*kube.Object {
	found := map[kube.Ref]*kube.Object{}
	for _, object := range objects {
		found[object.Ref] = object
	}
	return found
}

func object(kind kube.Kind, name string, data texts) *kube.Object {
	return &kube.Object{Meta: kube.Meta{Ref: kube.Ref{Kind: kind, Namespace: namespace, Name: name}}, Data: dataOf(data)}
}

// attempt parses and renders, with nothing known.
func attempt(spec *api.Template, keys texts, objects ...*kube.Object) (templates.Output, error) {
	template, err := templates.Parse(spec, namespace, byRef(objects))
	if err != nil {
		return templates.Output{}, err
	}
	return template.Render(render.Effort{}, dataOf(keys), &render.Salts{})
}

func rendered(t *testing.T, source string, keys texts) string {
	t.Helper()
	output, err := attempt(inKey(source), keys)
	if err != nil {
		t.Fatalf("%.200s: %v", source, err)
	}
	return string(output.Data["out"].Reveal())
}
