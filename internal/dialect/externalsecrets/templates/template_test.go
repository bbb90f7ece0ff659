package templates_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
)

func TestEachFieldOfATemplate(t *testing.T) {
	keys := texts{"user": "app", "n": "1.10"}
	files := object(kube.ConfigMap, "files", texts{"a": "{{ .user }}!", "map": "k: {{ .user }}\nempty:\n", "encoded": "{{ b64enc .user }}"})
	hidden := object(kube.Secret, "hidden", texts{"a": "from the Secret"})
	for _, c := range []struct {
		spec                      string
		data, labels, annotations texts
		warning                   string
	}{
		{spec: `{type: Opaque}`, data: keys},
		{spec: `{data: {a: '{{ .user }}'}}`, data: texts{"a": "app"}},
		{spec: `{mergePolicy: Merge, data: {user: '{{ upper .user }}', a: '{{ .user }}'}}`, data: texts{"user": "APP", "a": "app", "n": "1.10"}},
		{spec: `{metadata: {labels: {l: '{{ .user }}'}, annotations: {a.test/B: '{{ .n }}'}}}`, data: keys, labels: texts{"l": "app"}, annotations: texts{"a.test/B": "1.10"}},
		{spec: `{templateFrom: [{target: lAbElS, literal: 'l: a'}]}`, labels: texts{"l": "a"}},
		{spec: `{templateFrom: [{literal: ''}]}`},
		{spec: `{templateFrom: [{configMap: {name: files, items: [{key: a}, {key: map, templateAs: KeysAndValues}]}}]}`, data: texts{"a": "app!", "k": "app", "empty": ""}},
		{spec: `{templateFrom: [{target: Annotations, configMap: {name: files, items: [{key: a}]}}]}`, annotations: texts{"a": "app!"}},
		{spec: `{templateFrom: [{valuesDecodingStrategy: Base64, configMap: {name: files, items: [{key: encoded}]}, literal: 'b: Pz8/'}]}`, data: texts{"encoded": "app", "b": "???"}},
		{spec: `{templateFrom: [{valuesDecodingStrategy: Auto, literal: '{a: Pz8_, b: not base64}'}]}`, data: texts{"a": "???", "b": "not base64"}},
		{spec: `{templateFrom: [{literal: '{a: yes, b: {{ .n }}, c: "no"}'}]}`, data: texts{"a": "true", "b": "1.1", "c": "no"}, warning: "YAML has changed"},
		{spec: `{templateFrom: [{literal: "a: b\na: c"}]}`, data: texts{"a": "c"}, warning: "a name twice"},
		{
			spec: `{templateFrom: [{configMap: {name: files, items: [{key: a}]}, secret: {name: hidden, items: [{key: a}]}}]}`,
			data: texts{"a": "from the Secret"}, warning: "replaces the key a that comes from templateFrom[0], key a of ConfigMap shop/files",
		},
		{spec: `{data: {a: wins}, templateFrom: [{literal: 'a: loses'}]}`, data: texts{"a": "wins"}, warning: "template.data[a]: it replaces the key a that comes from templateFrom[0].literal"},
	} {
		output, err := attempt(specOf(t, c.spec), keys, files, hidden)
		if err != nil {
			t.Errorf("%s: %v", c.spec, err)
		}
		if diff := cmp.Diff([]texts{c.data, c.labels, c.annotations}, []texts{textsOf(output.Data), output.Labels, output.Annotations}, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", c.spec, diff)
		}
		if warnings := strings.Join(output.Warnings, "\n"); !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%s: got the warnings %q, want %q", c.spec, warnings, c.warning)
		}
	}
}

func TestNoSpecPassesTheKeysOn(t *testing.T) {
	keys := dataOf(texts{"a": "1"})
	if output, err := parse(t, nil).Render(render.Quick(), keys, nil); !output.Data.Equal(keys) {
		t.Errorf("got %v, %v", textsOf(output.Data), err)
	}
}

func TestSourcesAreNamedOnceAndAreLimited(t *testing.T) {
	spec := specOf(t, `{templateFrom: [{configMap: {name: a, items: []}, secret: {name: a, items: []}}, {configMap: {name: a, items: []}}]}`)
	want := []kube.Ref{{Kind: kube.ConfigMap, Namespace: namespace, Name: "a"}, kube.SecretRef(namespace, "a")}
	if got := templates.Sources(spec, namespace); !slices.Equal(got, want) || templates.Sources(nil, namespace) != nil {
		t.Errorf("got %v", got)
	}
	for i := range 40 {
		spec.TemplateFrom = append(spec.TemplateFrom, api.TemplateFrom{Secret: &api.TemplateRef{Name: fmt.Sprint(i)}})
	}
	if _, err := attempt(spec, nil); len(templates.Sources(spec, namespace)) > 0 || !strings.Contains(fmt.Sprint(err), "more than 32") {
		t.Errorf("got %v", err)
	}
}

func TestTheFingerprintChangesWithAllThatMatters(t *testing.T) {
	const from = `templateFrom: [{configMap: {name: a, items: [{key: k%s}]}%s}]`
	seen := map[string]string{}
	for _, content := range []string{"a: b", "a: c"} {
		for _, spec := range []string{
			fmt.Sprintf(from, "", ""), fmt.Sprintf(from, ", templateAs: KeysAndValues", ""), fmt.Sprintf(from, "", ", target: Labels"),
			fmt.Sprintf(from, "", ", valuesDecodingStrategy: Auto"), fmt.Sprintf(from, "", "") + "\nmergePolicy: Merge",
			fmt.Sprintf(from, "", "") + "\ndata: {a: b}", fmt.Sprintf(from, "", "") + "\nmetadata: {labels: {a: b}}",
		} {
			source := object(kube.ConfigMap, "a", texts{"k": content})
			fingerprint := parse(t, specOf(t, spec), source).Fingerprint()
			if other, isTaken := seen[fingerprint]; isTaken || fingerprint != parse(t, specOf(t, spec), source).Fingerprint() {
				t.Errorf("%s has no fingerprint of its own; see %s", spec, other)
			}
			seen[fingerprint] = spec
		}
	}
}

const canary = "canary"

func TestErrorsNameTheCauseAndShowNoValue(t *testing.T) {
	keys := texts{"pw": canary + " [%zz", "user": "app"}
	secret := func(source string) *kube.Object { return object(kube.Secret, "s", texts{"k": source}) }
	const fromSecret = `{templateFrom: [{secret: {name: s, items: [{key: k}]}}]}`
	ledger := secret("")
	ledger.Type = kube.LedgerType
	for _, c := range []struct {
		spec   *api.Template
		source *kube.Object
		want   string
	}{
		{spec: inKey("a\n{{ .password }}"), want: `template.data[out]: line 2, at .password: there is no key "password"; the template is given pw`},
		{spec: inKey(`{{ env "HOME" }}`), want: "env is not available"},
		{spec: inKey(`{{ expandenv "$HOME" }}`), want: "expandenv is not available"},
		{spec: inKey(`{{ define "a" }}{{ getHostByName "a" }}{{ end }}`), want: "getHostByName is not available"},
		{spec: inKey(`{{ _leave 400 }}`), want: `no function "_leave"`},
		{spec: inKey(`{{ if }}`), want: "line 1: missing value for if"},
		{spec: inKey(`{{ fail "give a user" }}`), want: `at fail "give a user": the template has called fail`},
		{spec: inKey(`{{ fail .pw }}`), want: "has called fail"},
		{spec: inKey(`{{ hasKey . "a" }}`), want: "expected map[string]interface {}; got map[string]string"},
		{spec: inKey(`{{ eq .pw 1 }}`), want: "at eq (.pw) 1: error calling eq: incompatible types"},
		{spec: inKey(`{{ eq (list .pw) (list .pw) }}`), want: "wrong kind"},
		{spec: inKey(`{{ range .pw }}{{ end }}`), want: "wrong kind"},
		{spec: inKey(`{{ .pw | call }}`), want: "wrong kind"},
		{spec: inKey(`{{ urlParse (print "a://" .pw) }}`), want: "not a URL"},
		{spec: inKey(`{{ regexFind .pw "" }}`), want: "not a regular expression"},
		{spec: inKey(`{{ mustToDate "2006" .pw }}`), want: "not a time"},
		{spec: inKey(`{{ mustFromJson .pw }}`), want: "not JSON"},
		{spec: inKey(`{{ (semver "1.0.0").SetPrerelease .pw }}`), want: "wrong kind"},
		{spec: inKey(`{{ genSelfSignedCertWithKey "a" (list .pw) nil 1 (genPrivateKey "ecdsa") }}`), want: "IP address"},
		{spec: inKey(`{{ pkcs12key .pw }}`), want: "not a PKCS#12 file"},
		{spec: inKey(`{{ pemToPkcs12 .pw .pw }}`), want: "no certificate in PEM"},
		{spec: inKey(`{{ jwkPublicKeyPem .pw }}`), want: "in JWK"},
		{spec: inKey(`{{ filterPEM "a" .pw }}`), want: "no PEM block of that type"},
		{spec: literal("a: b\nc: \"{{ .pw }}"), want: "of its output is not YAML"},
		{spec: literal("a: [{{ quote .pw }}]"), want: "not a YAML map of names to texts"},
		{spec: literal("{{ quote .pw }}: a"), want: "the name of one key is not valid"},
		{spec: specOf(t, `{metadata: {labels: {l: '{{ .pw }}'}}}`), want: "the value of the label l is not valid"},
		{spec: specOf(t, `{data: {'': a}}`), want: "the name of one key is not valid"},
		{spec: specOf(t, `{templateFrom: [{valuesDecodingStrategy: Base64, literal: 'a: {{ .pw }}'}]}`), want: "not Base64"},
		{spec: specOf(t, `{templateFrom: [{target: spec.a, literal: 'a: b'}]}`), want: `does not support the target "spec.a"`},
		{spec: specOf(t, `{engineVersion: v1}`), want: `engineVersion "v1"`},
		{spec: specOf(t, fromSecret), want: "templateFrom[0]: Secret shop/s does not exist"},
		{spec: specOf(t, fromSecret), source: object(kube.Secret, "s", nil), want: `has no key "k"`},
		{spec: specOf(t, fromSecret), source: ledger, want: "is a ledger"},
		// A template that comes from a Secret is itself secret.
		{spec: specOf(t, fromSecret), source: secret("\n{{ canary }}"), want: "key k of Secret shop/s: line 2: it calls a function that does not exist"},
		{spec: specOf(t, fromSecret), source: secret("{{ $canary }}"), want: "line 1: it is not a valid Go template"},
		{spec: specOf(t, fromSecret), source: secret("{{ .canary }}"), want: "it names a key that does not exist"},
		{spec: specOf(t, fromSecret), source: secret("{{ .pw.canary }}"), want: "line 1"},
		{spec: specOf(t, fromSecret), source: secret(`{{ template "canary" }}`), want: "line 1"},
		{spec: specOf(t, fromSecret), source: secret(`{{ define "canary" }}{{ fail "canary" }}{{ end }}{{ template "canary" }}`), want: "line 1: the template has called fail"},
	} {
		var objects []*kube.Object
		if c.source != nil {
			objects = append(objects, c.source)
		}
		if _, err := attempt(c.spec, keys, objects...); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), canary) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// The operator lets these pass in silence. The result stays the same, with a warning.
func TestAFailureThatBecomesAValueIsWarnedOf(t *testing.T) {
	for source, c := range map[string]struct{ want, warning string }{
		`{{ b64dec .pw }}`:                  {"illegal base64 data at input byte 6", "b64dec has given the text of an error"},
		`{{ b32dec .pw }}`:                  {"illegal base32 data at input byte 0", "b32dec has given the text of an error"},
		`{{ hexdec "abc" }}`:                {"encoding/hex: odd length hex string", "hexdec has given the text of an error"},
		`{{ hexdec "6869" }}`:               {"hi", ""},
		`{{ fromJson .pw | toJson }}`:       {"null", "fromJson has given null"},
		`{{ fromYaml .pw | keys }}`:         {"[Error]", "fromYaml has given only the key Error"},
		`{{ toJson "\xff" }}`:               {`"\ufffd"`, "toJson was given bytes that are not UTF-8"},
		`{{ first (list) }}`:                {"<no value>", "a result is null"},
		`{{ htpasswd "a:" .pw }}`:           {"invalid username: a:", "has a colon"},
		`{{ bcrypt (repeat 20 .pw)|empty}}`: {"false", "at most 72 bytes"},
	} {
		output, err := attempt(inKey(source), texts{"pw": canary + "!"})
		must(t, err)
		got, warnings := string(output.Data["out"].Reveal()), strings.Join(output.Warnings, "\n")
		if got != c.want || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") || strings.Contains(warnings, canary) {
			t.Errorf("%s: got %q and %q", source, got, warnings)
		}
	}
}

func TestToYamlWritesWhatKubernetesDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 2))
	text := func(pieces ...string) (text string) {
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	// The library's order is well defined for two keys.
	for range 3000 {
		document := texts{}
		for range 2 {
			document[text("a", "B", "é", "0", "1", "9", "10", "-", "_", " ")] = text("yes", "1.10", "a b ", "\n", ": ", "<", strings.Repeat("long ", 20))
		}
		want, err := yaml.Marshal(document)
		must(t, err)
		if got := rendered(t, `{{ toYaml . }}`, document); got != strings.TrimSuffix(string(want), "\n") {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	if got, want := rendered(t, `{{ fromYaml "a: [1e7, 1.5, null, {}, on]" | toYaml }}`, nil), "a:\n- 10000000\n- 1.5\n- null\n- {}\n- true"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoOrderIsLeftToChance(t *testing.T) {
	const source = `{{ toYaml . }} {{ $d := toJson . | fromJson }}{{ keys $d }} {{ values $d }}`
	keys := texts{"a9": "1", "a10": "2", "a1b": "3", "a2": "4", "a1c": "5"}
	want := rendered(t, source, keys)
	for range 50 {
		if got := rendered(t, source, keys); got != want {
			t.Fatalf("got %q, and then %q", want, got)
		}
	}
}

func TestReadBack(t *testing.T) {
	all := texts{"user": "app", "password": `p@ss "w/rd&`, "token": "0123456789abcdef"}
	for spec, want := range map[string]string{
		`null`:           "password token",
		`{type: Opaque}`: "password token",
		`{metadata: {labels: {a: '{{ .user }}'}}}`:                                                   "password token",
		`{mergePolicy: Merge, data: {password: '{{ sha256sum .password }}'}}`:                        "token",
		`{data: {url: 'redis://{{ .user }}:{{ .password | urlquery }}@db/{{ b64enc .token }}'}}`:     "password token",
		`{data: {all: '{{ toJson . }}'}}`:                                                            "password token",
		`{data: {env: '{{ range $k, $v := . }}{{ upper $k }}={{ quote $v }};{{ end }}'}}`:            "password token",
		`{templateFrom: [{literal: "a: {{ quote .password }}\nb: x{{ .token }}"}]}`:                  "password token",
		`{data: {a: '{{ htpasswd .user .password }} and {{ randAlpha 4 }} and {{ .token }}'}}`:       "token",
		`{data: {a: '{{ .password }}{{ .token }}'}}`:                                                 "",
		`{data: {a: '{{ trunc 8 .token }}', b: '{{ lower .password }}'}}`:                            "",
		`{data: {a: '{{ trunc 30 .token }}', b: '{{ printf "%.30s" .password }}'}}`:                  "",
		`{data: {a: '{{ .token | replace "0" "1" }}', b: '{{ .password | default "x" | squote }}'}}`: "password",
	} {
		template := parse(t, nil)
		if spec != "null" {
			template = parse(t, specOf(t, spec))
		}
		output, err := template.Render(render.Effort{}, dataOf(all), &render.Salts{})
		must(t, err)
		found, err := template.ReadBack(render.Quick(), output.Data, dataOf(texts{"user": "app"}), []string{"password", "token"})
		must(t, err)
		wanted := texts{}
		for key := range strings.FieldsSeq(want) {
			wanted[key] = all[key]
		}
		if diff := cmp.Diff(wanted, textsOf(found)); diff != "" {
			t.Errorf("%s: %s", spec, diff)
		}
	}
}

func TestTextsShareABudget(t *testing.T) {
	text, err := templates.ParseText(`{{ .remoteRef.key | upper }}{{ range 1000 }}{{ end }}`)
	must(t, err)
	budget, dot := templates.NewBudget(), map[string]texts{"remoteRef": {"key": "a"}}
	if got, err := text.Render(budget, dot); got != "A" || !text.IsRepeatable() {
		t.Errorf("got %q, %v", got, err)
	}
	for i := 0; i < 100 && err == nil; i++ {
		_, err = text.Render(budget, dot)
	}
	if !strings.Contains(fmt.Sprint(err), "steps") {
		t.Errorf("a hundred renderings: %v", err)
	}

	slow, err := templates.ParseText(`{{ genPrivateKey "rsa" }}`)
	must(t, err)
	if _, err := slow.Render(templates.NewBudget(), nil); slow.IsRepeatable() || !strings.Contains(fmt.Sprint(err), "too long to be used here") {
		t.Errorf("a key: %v", err)
	}
}

func TestTheExampleOfThePage(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/reference/externalsecrets/templates.md")
	must(t, err)
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	manifest, _, _ := strings.Cut(rest, "```")
	var example api.ExternalSecret
	must(t, yaml.UnmarshalStrict([]byte(manifest), &example))
	output, err := attempt(example.Spec.Target.Template, texts{"user": "orders", "password": "p@ss"})
	must(t, err)
	if got := textsOf(output.Data); got["url"] != "postgres://orders:p%40ss@db.example.test/orders" || !strings.HasPrefix(got["htpasswd"], "orders:$2a$") || len(output.Warnings) > 0 {
		t.Errorf("got %v and %v", got, output.Warnings)
	}
}
