package externalsecret

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// onePassword is a generator with the operator's key.
type onePassword struct{ value.UUID }

func (onePassword) Parts() []string { return []string{"password"} }

// syncerOf finds that the store "odd" and the generator kind Odd are not supported, and that the store "theirs" is of another class.
func syncerOf(t *testing.T, object *api.ExternalSecret) *syncer {
	t.Helper()
	unsupported := problem.Stall(problem.Unsupported, "it is odd")
	entries, err := entriesOf(object, resolver{
		store: func(ref api.StoreRef) (*stores.Store, error) {
			return &stores.Store{Refusal: map[string]*problem.Problem{"odd": unsupported}[ref.Name], IsOfOtherClass: ref.Name == "theirs"}, nil
		},
		generator: func(ref api.GeneratorRef, name string) (generators.Generator, error) {
			if ref.Kind == "Odd" {
				return generators.Generator{Refusal: unsupported}, nil
			}
			return generators.Generator{Value: &plan.Generated{Named: plan.Named(name), Generator: onePassword{}}}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return &syncer{object: object, entries: entries, timing: timingOf(object, noon)}
}

func TestWhatIsRefusedAndWhetherTheSecretIsStillRepaired(t *testing.T) {
	const twice = "data: [{secretKey: a, remoteRef: {key: x}}, {secretKey: a, remoteRef: {key: z}}]"
	const accountToken = "target: {template: {type: kubernetes.io/service-account-token, "
	many := "data: [" + strings.Repeat("{secretKey: a, remoteRef: {key: x}},", maxEntries+1) + "]"
	for _, test := range []struct{ spec, want string }{
		{remoteEntry, "served"},
		{"refreshPolicy: OnChange", "repaired: it has neither data nor dataFrom"},
		{remoteEntry + "\nrefreshInterval: 1d", "repaired: refreshInterval"},
		{remoteEntry + "\ntarget: {creationPolicy: CreateOrMerge, deletionPolicy: Delete}", "repaired: deletionPolicy Delete"},
		{remoteEntry + "\ntarget: {creationPolicy: None, deletionPolicy: Merge}", "repaired: deletionPolicy Merge"},
		{twice, "repaired: data[1] repeats"},
		{twice + "\ntarget: {deletionPolicy: Merge}", "served"},
		{"data: [{secretKey: a, remoteRef: {key: x}, sourceRef: {generatorRef: {kind: UUID, name: u}}}]", "repaired: data[0] names a generator"},
		{"dataFrom: [{extract: {key: x}, find: {path: z}}]", "repaired: dataFrom[0] must have exactly one"},
		{"dataFrom: [{}]", "repaired: dataFrom[0] must have exactly one"},
		{many, "left: data and dataFrom have more"},
		{remoteEntry + "\ntarget: {name: ../x}", "left: target.name"},
		{remoteEntry + "\ntarget: {manifest: {apiVersion: v1, kind: ConfigMap}}", "left: Keyward does not support target.manifest"},
		{remoteEntry + "\ntarget: {template: {type: bootstrap.kubernetes.io/token}}", "left: a Secret of type bootstrap"},
		{remoteEntry + "\n" + accountToken + "metadata: {annotations: {kubernetes.io/service-account.name: x}}}}", "left: a Secret of type kubernetes.io/service"},
		{remoteEntry + "\n" + accountToken + "templateFrom: [{literal: x, target: annotations}]}}", "left: a Secret of type kubernetes.io/service"},
		{remoteEntry + "\nsecretStoreRef: {name: odd}", "left: it is odd"},
		{generatorEntry + "\nsecretStoreRef: {name: odd}", "served"},
		{"dataFrom: [{sourceRef: {generatorRef: {kind: Odd, name: x}}}]", "left: it is odd"},
		{generatorEntry + "\nsecretStoreRef: {name: theirs}", "ignored"},
		{"dataFrom: [{extract: {key: x}, sourceRef: {storeRef: {name: theirs}}}]", "ignored"},
	} {
		got := "served"
		switch recipe := syncerOf(t, objectWith(t, test.spec)).recipe(owned.Instance{}); {
		case recipe.Ignored:
			got = "ignored"
		case recipe.Invalid != nil:
			got = "left: " + recipe.Invalid.Message
		case recipe.Sync.Fault != nil:
			got = "repaired: " + recipe.Sync.Fault.Message
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%.200s\n got: %s\nwant: %s", test.spec, got, test.want)
		}
	}
}

func TestAGeneratedValueKeepsItsIdentityThroughOneEdit(t *testing.T) {
	nameOf := func(kind, name, key string) string {
		from := api.DataFrom{SourceRef: &api.SourceRef{GeneratorRef: &api.GeneratorRef{Kind: kind, Name: name}}}
		if key != "" {
			from.Rewrite = []api.Rewrite{{Regexp: &api.RewriteRegexp{Source: "password", Target: key}}}
		}
		return generatedValueName(from)
	}
	former := nameOf("Password", "db", "admin")
	check(t, "a name that ledgers have", nameOf("Password", "db", ""), "password.db")
	check(t, "another", former, "password.db_1298e388")
	for name, want := range map[string]bool{
		nameOf("Password", "db", "root"): true, nameOf("Password", "db", ""): true, nameOf("Password", "strong", "admin"): true,
		nameOf("ClusterGenerator", "db", "admin"): true, nameOf("Password", "mail", "smtp"): false, nameOf("SSHKey", "db", "admin"): false,
	} {
		check(t, "whether "+name+" continues it", new(syncer).Continues(name, former), want)
	}
}

func TestWhichSecretsCountAsTheOperators(t *testing.T) {
	data := sensitive.Data{"a": sensitive.FromString("hi"), "b": {}}
	const printed = "map[a:[104 105] b:[]]"
	controlledBy := func(apiVersion, kind, name string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
	}
	hashed := map[string]string{dataHash: operator.Hash(printed)}
	ours := controlledBy("external-secrets.io/v1beta1", "ExternalSecret", "app")
	for name, test := range map[string]struct {
		policy  string
		meta    kube.Meta
		isBound bool
		want    string
	}{
		"unmarked":               {"Owner", kube.Meta{}, false, "unrelated"},
		"only labelled":          {"Owner", kube.Meta{Labels: map[string]string{managedLabel: "true"}}, true, "unrelated"},
		"controlled":             {"Owner", kube.Meta{Owners: ours, Annotations: hashed}, false, "intact [a b]"},
		"edited":                 {"Owner", kube.Meta{Owners: ours, Annotations: map[string]string{dataHash: operator.Hash("other")}}, false, "served [a b]"},
		"of an old release":      {"Owner", kube.Meta{Labels: map[string]string{createdByLabel: fmt.Sprintf("%x", md5.Sum([]byte("shop/app")))}, Annotations: map[string]string{dataHash: fmt.Sprintf("%x", md5.Sum([]byte(printed)))}}, false, "intact [a b]"},
		"a restored orphan":      {"Orphan", kube.Meta{Annotations: hashed}, false, "intact [a b]"},
		"created for another":    {"Orphan", kube.Meta{Annotations: hashed, Labels: map[string]string{createdByLabel: operator.Hash("shop/other")}}, false, "unrelated"},
		"merged into":            {"Merge", kube.Meta{Annotations: hashed}, true, "intact [a]"},
		"merged into by another": {"Merge", kube.Meta{Annotations: hashed}, false, "unrelated"},
		"another's":              {"Orphan", kube.Meta{Owners: controlledBy("external-secrets.io/v1", "ExternalSecret", "other")}, false, "refused"},
		"another's, to merge":    {"Merge", kube.Meta{Owners: controlledBy("external-secrets.io/v1", "ExternalSecret", "other")}, false, "unrelated"},
		"another controller's":   {"Owner", kube.Meta{Owners: controlledBy("example.com/v1", "ExternalSecret", "app")}, false, "refused"},
	} {
		object := objectWith(t, remoteEntry, "target: {creationPolicy: "+test.policy+"}")
		test.meta.Ref = secretOf(object)
		if test.isBound {
			object.Status.Binding.Name = "app"
		}
		got := "unrelated"
		switch claim := syncerOf(t, object).Claim(&kube.Object{Meta: test.meta, Data: data}); {
		case claim.Refusal != nil:
			got = "refused"
		case claim.Intact:
			got = fmt.Sprint("intact ", claim.Wrote.Keys)
		case claim.Served:
			got = fmt.Sprint("served ", claim.Wrote.Keys)
		}
		check(t, name, got, test.want)
	}
}

func TestAGeneratedValueIsReadBackFromWhereItWasRendered(t *testing.T) {
	const renamed = "dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: db}}, rewrite: [{regexp: {source: password, target: pw}}]}]"
	for name, test := range map[string]struct {
		spec         []string
		key, content string
		want         string
	}{
		"a key of its own":     {[]string{generatorEntry}, "password", "s3cret", "s3cret"},
		"a rewritten key":      {[]string{renamed}, "pw", "s3cret", "s3cret"},
		"inside a text":        {[]string{renamed, `target: {template: {data: {url: "redis://:{{ .pw }}@host"}}}`}, "url", "redis://:s3cret@host", "s3cret"},
		"beside an unread key": {[]string{generatorEntry, remoteEntry, `target: {template: {data: {url: "pg://{{ .a }}:{{ .password }}@host"}}}`}, "url", "pg://me:s3cret@host", "s3cret"},
		"a digest":             {[]string{generatorEntry, `target: {template: {data: {sum: "{{ sha1sum .password }}"}}}`}, "sum", strings.Repeat("a", 40), ""},
	} {
		object := objectWith(t, test.spec...)
		layout, err := syncerOf(t, object).Layout(nil)
		if err != nil {
			t.Fatal(err)
		}
		wanted := generatedValueNames(object)
		found, err := layout.ReadBack(render.Effort{}, sensitive.Data{test.key: sensitive.FromString(test.content)}, nil, wanted)
		if err != nil {
			t.Fatal(err)
		}
		check(t, name, string(found[wanted[0]]["password"].Reveal()), test.want)
	}
}

func TestDataIsUnguessableOnlyIfItHoldsAWholeRandomValue(t *testing.T) {
	const password = `q7"Zk&2m/Xp9+Lw4Rt6`
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for text, want := range map[string]bool{
		"x" + password + "y": true, url.QueryEscape(password): true, `q7\"Zk\u00262m/Xp9+Lw4Rt6`: true,
		encoded(password): true, encoded("a:" + password): true, encoded("abc:" + password): true,
		password[:8]: false, "static": false,
	} {
		check(t, text, holds(sensitive.Data{"key": sensitive.FromString(text)}, []byte(password)), want)
	}
}
