package reference_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"keyward.dev/keyward/internal/app/manifests/reference"
)

const widget = `
spec:
  group: keyward.dev
  scope: Namespaced
  names: {kind: Widget, shortNames: [wd]}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Widget is an example.
        x-kubernetes-validations: [{rule: "size(self.metadata.name) < 9", message: the name is too long}]
        properties:
          spec:
            type: object
            required: [mode, size]
            x-kubernetes-validations: [{rule: "has(self.first) || has(self.second)"}]
            properties:
              mode: {type: string, default: Fast, enum: [Fast, Slow]}
              size: {type: integer, minimum: 0, maximum: 1048576, description: "Takes * or <n>,\nas in ~a*~."}
              names:
                type: array
                maxItems: 4
                x-kubernetes-list-type: set
                items: {type: string, minLength: 1, pattern: "^(a|b)$", description: A name.}
              selector: {type: object, properties: {matchLabels: {type: object}, matchExpressions: {type: array}}}
              first:
                type: object
                x-kubernetes-validations: [{rule: "size(self) > 0", message: set an entry}]
                additionalProperties: &part
                  type: object
                  x-kubernetes-validations: [{rule: "has(self.key)", message: set a key}]
                  properties: {key: {type: string, pattern: "^(a|b)$"}, since: {type: string, format: date-time}}
              second: {<<: *part, description: Another.}
              third: {<<: *part, required: [key]}
`

// Backquotes are tildes here.
func backquoted(text string) string { return strings.ReplaceAll(text, "~", "`") }

func TestTheTablesOfAKind(t *testing.T) {
	text, err := reference.Markdown(fstest.MapFS{"keyward.dev_widgets.yaml": {Data: []byte(backquoted(widget))}})
	if err != nil {
		t.Fatal(err)
	}
	want := backquoted(`
Widget is an example.

~keyward.dev/v1~, namespaced, short name ~wd~.

| Field | Type | Default | Limits | Description |
| --- | --- | --- | --- | --- |
| ~spec~ | object |  |  |  |
| ~spec.first~ | map of object |  |  |  |
| ~spec.first.*.key~ | string |  | [pattern 1](#patterns) |  |
| ~spec.first.*.since~ | time |  |  |  |
| ~spec.mode~ | string | ~Fast~ | ~Fast~, ~Slow~ |  |
| ~spec.names~ | list of string |  | items ≤ 4; unique; each: length ≥ 1; [pattern 1](#patterns) | A name. |
| ~spec.second~ | object |  |  | Another. Fields and rules as in ~spec.first.*~. |
| ~spec.selector~ | LabelSelector |  |  |  |
| ~spec.size~ | integer |  | required; 0–1048576 | Takes \* or \<n>, as in ~a*~. |
| ~spec.third~ | object |  |  |  |
| ~spec.third.key~ | string |  | required; [pattern 1](#patterns) |  |
| ~spec.third.since~ | time |  |  |  |

| Rule on | Message when it is broken |
| --- | --- |
| the object | the name is too long |
| ~spec~ | ~has(self.first) \|\| has(self.second)~ |
| ~spec.first~ | set an entry |
| ~spec.first.*~ | set a key |
| ~spec.third~ | set a key |

## Patterns

| Pattern | Regular expression |
| --- | --- |
| 1 | ~^(a\|b)$~ |
`)
	if _, got, _ := strings.Cut(text, "## Widget\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTheNativeKindsAreEachSpelledOutOnce(t *testing.T) {
	text, err := reference.Markdown(os.DirFS("../../../../deploy/chart/files/crds"))
	if err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]int{
		"## ManagedSecret\n": 1, "## SecretDelivery\n": 1, "## Store\n": 1, "## ClusterStore\n": 1, "## MemberCluster\n": 1,
		"## Password\n":                         0,
		"| `spec.vault.address` |":              1,
		"as in `spec.vault` of [Store](#store)": 1,
	} {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q occurs %d times, want %d", part, got, want)
		}
	}
}

func TestUnusableCRDsAreRefused(t *testing.T) {
	for want, dir := range map[string]fstest.MapFS{
		"no CRD":             {},
		"keyward.dev_a.yaml": {"keyward.dev_a.yaml": {Data: []byte("spec: [")}},
		"one version":        {"keyward.dev_a.yaml": {Data: []byte("spec: {versions: [{name: v1}]}")}},
	} {
		if _, err := reference.Markdown(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
