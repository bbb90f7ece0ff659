package reloader

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// readsBoth is a pod that reads the Secret db and the ConfigMap settings.
const readsBoth = "containers: [{envFrom: [{secretRef: {name: db}}, {configMapRef: {name: settings}}]}]"

// scene is one workload of the namespace shop, with what is around it. Its text is YAML, in which @ stands for Reloader's domain.
type scene struct {
	// flags has semicolons between its arguments.
	flags string
	// kind is Deployment unless it is set, and pod is readsBoth.
	kind                  kube.Kind
	pod, spec             string
	own, template, labels string
	// sources has the metadata of more sources, by Kind/name. There are always db, settings and other.
	sources map[string]string
	// recorded is as in Translate, by Kind/name.
	recorded []string
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "@", domain)), into); err != nil {
		t.Fatal(err)
	}
}

func refOf(text string) kube.Ref {
	kind, name, _ := strings.Cut(text, "/")
	return kube.Ref{Kind: kube.Kind(kind), Namespace: "shop", Name: name}
}

func parseFlags(args string) (*flags, settings, error) {
	f := newFlags()
	if err := f.set.Parse(strings.FieldsFunc(args, func(r rune) bool { return r == ';' })); err != nil {
		return f, settings{}, err
	}
	s, err := f.settings()
	return f, s, err
}

func (s scene) reloader(t *testing.T) *reloader {
	t.Helper()
	_, settings, err := parseFlags(s.flags)
	if err != nil {
		t.Fatal(err)
	}
	sources := fakeSources{}
	for _, all := range []map[string]string{{"Secret/db": "", "ConfigMap/settings": "", "Secret/other": "", "ConfigMap/other": ""}, s.sources} {
		for name, metadata := range all {
			meta := &kube.Meta{Ref: refOf(name)}
			decode(t, "{"+metadata+"}", meta)
			sources[meta.Ref] = meta
		}
	}
	return &reloader{settings: settings, sources: sources, namespaces: fakeNamespaces{}}
}

func (s scene) workload(t *testing.T) *workload.Workload {
	t.Helper()
	if s.kind == "" {
		s.kind = workload.Deployment
	}
	if s.pod == "" {
		s.pod = readsBoth
	}
	spec := "template: {metadata: {annotations: {" + s.template + "}}, spec: {" + s.pod + "}}"
	if s.kind == workload.CronJob {
		spec = "jobTemplate: {spec: {" + spec + "}}"
	}
	object := workload.New(s.kind)
	decode(t, "{kind: "+string(s.kind)+", metadata: {namespace: shop, name: web, labels: {"+s.labels+"}, annotations: {"+s.own+"}}, spec: {"+spec+", "+s.spec+"}}", object)
	return workload.Of(object, "")
}

func (s scene) translate(t *testing.T) plan.Request {
	t.Helper()
	var recorded []kube.Ref
	for _, name := range s.recorded {
		recorded = append(recorded, refOf(name))
	}
	request, err := s.reloader(t).Translate(t.Context(), s.workload(t), recorded)
	if err != nil {
		t.Fatal(err)
	}
	return request
}

// usesOf lists the uses that are ignored, or those that are not, as Kind/name and perhaps /key.
func usesOf(request plan.Request, ignored bool) string {
	var names []string
	for _, use := range plan.SortedUses(request.Uses) {
		if request.Ignored.Has(use.Object) == ignored {
			names = append(names, strings.TrimSuffix(string(use.Object.Kind)+"/"+use.Object.Name+"/"+use.Key, "/"))
		}
	}
	return strings.Join(names, " ")
}

// expectWarning wants exactly one warning that has the text, or none if that is empty.
func expectWarning(t *testing.T, warnings []*problem.Problem, text string) {
	t.Helper()
	if text == "" && len(warnings) == 0 {
		return
	}
	if text == "" || len(warnings) != 1 || !strings.Contains(warnings[0].Message, strings.ReplaceAll(text, "@", domain)) {
		t.Errorf("the warnings are %v, want %q", warnings, text)
	}
}

type fakeSources map[kube.Ref]*kube.Meta

func (f fakeSources) Known(ref kube.Ref) (*kube.Meta, error) {
	if ref.Name == "unreadable" {
		return nil, errors.New("the kind may not be listed")
	}
	return f[ref], nil
}

func (f fakeSources) InNamespace(string) iter.Seq[*kube.Meta] {
	var all []*kube.Meta
	for _, meta := range f {
		all = append(all, meta)
	}
	return slices.Values(all)
}

// fakeNamespaces gives every namespace the label env=prod.
type fakeNamespaces struct{ client.Reader }

func (fakeNamespaces) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*corev1.Namespace).Labels = map[string]string{"env": "prod"}
	return nil
}
