package templates_test

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
)

// recordedCase is as much of a recording as a template needs.
type recordedCase struct {
	Name  string
	Vault []struct {
		Path string
		Data map[string]any
	}
	Create []struct {
		Kind             kube.Kind
		Metadata         struct{ Name string }
		Data, StringData map[string]string
		Spec             json.RawMessage
	}
	Want map[string]*struct{ Data, Labels, Annotations map[string]string }
}

func recordedCases(t *testing.T) []recordedCase {
	t.Helper()
	text, err := os.ReadFile("../../../../test/externalsecrets/testdata/external-secrets-cases.json")
	must(t, err)
	var file struct{ Cases []recordedCase }
	must(t, json.Unmarshal(text, &file))
	return file.Cases
}

func TestTheRecordedTemplatesGiveWhatTheOperatorGave(t *testing.T) {
	tested := 0
	for _, recorded := range recordedCases(t) {
		// A Secret's type is checked when it is written.
		if len(recorded.Vault) != 1 || recorded.Vault[0].Path != "$NS/in" || recorded.Name == "template-type-tls-without-key-fails" {
			continue
		}
		var spec api.ExternalSecretSpec
		objects := map[kube.Ref]*kube.Object{}
		for _, created := range recorded.Create {
			if created.Kind == "ExternalSecret" {
				must(t, json.Unmarshal(created.Spec, &spec))
			}
			data := dataOf(created.Data)
			maps.Copy(data, dataOf(created.StringData))
			objects[kube.Ref{Kind: created.Kind, Namespace: namespace, Name: created.Metadata.Name}] = &kube.Object{Data: data}
		}
		if spec.Target.Template == nil {
			continue
		}
		tested++
		t.Run(recorded.Name, func(t *testing.T) {
			keys := map[string]string{}
			for key, content := range recorded.Vault[0].Data {
				keys[key] = content.(string)
			}
			for _, entry := range spec.Data {
				if entry.RemoteRef.DecodingStrategy == api.DecodeBase64 {
					decoded, err := base64.StdEncoding.DecodeString(keys[entry.SecretKey])
					must(t, err)
					keys[entry.SecretKey] = string(decoded)
				}
			}
			template, err := templates.Parse(spec.Target.Template, namespace, objects)
			want := recorded.Want["Secret/app"]
			if want == nil && err != nil {
				return
			}
			must(t, err)
			output, err := template.Render(render.Effort{}, dataOf(keys), &render.Salts{})
			must(t, err)
			got := &struct{ Data, Labels, Annotations map[string]string }{textsOf(output.Data), output.Labels, output.Annotations}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
	if tested < 17 {
		t.Errorf("only %d cases have a template", tested)
	}
}
