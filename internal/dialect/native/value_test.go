package native

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
)

func managedSecretWith(t *testing.T, values string) *v1alpha1.ManagedSecret {
	t.Helper()
	managed := &v1alpha1.ManagedSecret{}
	if err := yaml.UnmarshalStrict([]byte(values), &managed.Spec.Values); err != nil {
		t.Fatal(err)
	}
	return managed
}

func joinedKeys(template render.Template) string {
	return strings.Join(slices.Sorted(maps.Keys(template)), " ")
}

func TestEachSourceHasItsDefaultKeys(t *testing.T) {
	for source, want := range map[string]string{
		`{password: {length: 20}}`:                      "v",
		`{bytes: {length: 16, encoding: hex}}`:          "v",
		`{uuid: {}, rotate: {keepPrevious: {for: 1h}}}`: "v v.previous",
		`{key: {}}`:    "v.key v.pub",
		`{sshKey: {}}`: "v.key v.pub",
		`{certificate: {dnsNames: [shop.example.test]}}`:  "v.bundle.crt v.crt v.key",
		`{serviceAccountToken: {name: a, duration: 1h}}`:  "v",
		`{secretKeyRef: {name: a, key: b}}`:               "v",
		`{configMapKeyRef: {name: a, key: b}}`:            "v",
		`{registryLogin: {ecr: {region: a, auth: {}}}}`:   "v.password v.registry v.username",
		`{githubToken: {appID: 1}}`:                       "v",
		`{store: {name: a, key: b}}`:                      "v",
		`{store: {name: a, key: b, allProperties: true}}`: "",
	} {
		recipe, _ := recipeOf(managedSecretWith(t, "v: "+source), issuers{})
		if got := joinedKeys(recipe.Template); recipe.Invalid != nil || got != want {
			t.Errorf("%s has the keys %q, want %q; its problem is %v", source, got, want, recipe.Invalid)
		}
	}
}

// login stands for a source that the default template has never heard of.
type login struct{ plan.Value }

func (login) Name() string    { return "login" }
func (login) Parts() []string { return []string{"username", "password"} }

func TestANewKindOfPartHasItsNameInItsKey(t *testing.T) {
	if got := joinedKeys(defaultKeys(login{})); got != "login.password login.username" {
		t.Errorf("the keys are %q", got)
	}
}

func TestEachUseOfAStoreFillsInItsOwnValue(t *testing.T) {
	recipe, uses := recipeOf(managedSecretWith(t, `{a: {store: {name: vault, key: pulled}}, b: {uuid: {}, home: {name: vault, key: shared}}, c: {uuid: {}}}`), issuers{})
	for _, use := range uses {
		use.remote.Key = use.key.Key
	}
	pulled, shared := recipe.Values[0].(*plan.Pulled).Remote.Key, plan.AsGenerated(recipe.Values[1]).Shared.Remote.Key
	if len(uses) != 2 || pulled != "pulled" || shared != "shared" {
		t.Errorf("%d uses gave the keys %q and %q", len(uses), pulled, shared)
	}
}

func TestAValueComesAfterItsIssuer(t *testing.T) {
	for values, want := range map[string]string{
		`{a: {certificate: {issuer: {value: z}}}, b: {uuid: {}}, z: {certificate: {isCA: true}}}`: "z a b",
		`{a: {certificate: {issuer: {value: b}}}, b: {uuid: {}}}`:                                 "value a: its issuer b is not a certificate of this object that has isCA",
		`{a: {certificate: {isCA: true, issuer: {value: a}}}}`:                                    "value a: it is among its own issuers",
		`{a: {}}`: "value a: it has no source that this release knows",
	} {
		recipe, _ := recipeOf(managedSecretWith(t, values), issuers{})
		var words []string
		for _, v := range recipe.Values {
			words = append(words, v.Name())
		}
		if recipe.Invalid != nil {
			words = append(words, recipe.Invalid.Message)
		}
		if got := strings.Join(words, " "); got != want {
			t.Errorf("%s gives %q, want %q", values, got, want)
		}
	}
}
