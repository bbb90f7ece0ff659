package generators

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	generatorsapi "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

const namespace = "shop"

var user = operator.ExternalSecret.Owner(namespace, "app")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// cluster has what logins read.
type cluster map[kube.Ref]*kube.Object

func (c cluster) Read(_ context.Context, ref kube.Ref) (*kube.Object, error) { return c[ref], nil }

func (cluster) RequestToken(_ context.Context, account kube.Ref, audiences []string, _ time.Duration) (sensitive.Value, error) {
	return sensitive.FromString(fmt.Sprintf("%s-for-%s", account.Name, strings.Join(audiences, "-"))), nil
}

func (cluster) AcceptsAudiences(context.Context, kube.Ref, []string) (bool, error) { return false, nil }

// view is a kube.View whose reads fail with err, unless that is nil.
type view struct {
	client.Client
	err error
}

func (v *view) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if v.err != nil {
		return v.err
	}
	return v.Client.Get(ctx, key, object, options...)
}

func (*view) Meta(context.Context, kube.Ref) (*kube.Meta, error) { return nil, nil }

// bed is Generators that can reach nothing but loopback.
type bed struct {
	*Generators
	t         *testing.T
	view      *view
	cluster   cluster
	variables map[string]string
}

func newBed(t *testing.T, flags ...string) *bed {
	scheme := runtime.NewScheme()
	must(t, generatorsapi.AddToScheme(scheme))
	b := &bed{t: t, view: &view{Client: fake.NewClientBuilder().WithScheme(scheme).Build()}, cluster: cluster{}, variables: map[string]string{}}
	var settings stores.Settings
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.Bind(set)
	must(t, set.Parse(flags))
	loopback := egress.Network{LoopbackOnly: true}
	host := &dialect.Host{Views: kube.Views{Cached: b.view}, Stores: connect.Settings{Network: loopback, TenantNetwork: loopback}, Config: &rest.Config{}}
	b.Generators = &Generators{host: host, settings: settings, connector: settings.Connector(host), clock: clock.RealClock{}, wanted: make(chan struct{}, 1)}
	b.connector.Cluster = b.cluster
	b.connector.Getenv = func(name string) string { return b.variables[name] }
	return b
}

func (b *bed) secret(name string, texts map[string]string) {
	ref := kube.SecretRef(namespace, name)
	b.cluster[ref] = &kube.Object{Meta: kube.Meta{Ref: ref}, Data: sensitive.Data{}}
	for key, text := range texts {
		b.cluster[ref].Data[key] = sensitive.FromString(text)
	}
}

func (b *bed) account(name string, annotations map[string]string) {
	ref := kube.Ref{Kind: kube.ServiceAccount, Namespace: namespace, Name: name}
	b.cluster[ref] = &kube.Object{Meta: kube.Meta{Ref: ref, Annotations: annotations}}
}

func (b *bed) object(kindName, spec string) client.Object {
	b.t.Helper()
	kind, refusal := kindOf(api.GeneratorRef{Kind: kindName, Name: "g"})
	if refusal != nil {
		b.t.Fatal(refusal)
	}
	object := kind.newObject()
	must(b.t, yaml.Unmarshal([]byte("spec: "+spec), object))
	object.SetName("g")
	if kindName != clusterKind {
		object.SetNamespace(namespace)
	}
	return object
}

// resolve replaces the generator g of that kind, and resolves it for the user.
func (b *bed) resolve(kind, spec string) Generator {
	b.t.Helper()
	object := b.object(kind, spec)
	must(b.t, client.IgnoreNotFound(b.view.Delete(b.t.Context(), object)))
	must(b.t, b.view.Create(b.t.Context(), object))
	resolved, err := b.ResolveFor(b.t.Context(), b.view, user, api.GeneratorRef{Kind: kind, Name: "g"}, "v")
	must(b.t, err)
	return resolved
}

func (b *bed) generate(kind, spec string) map[string]string {
	b.t.Helper()
	resolved := b.resolve(kind, spec)
	if resolved.Refusal != nil {
		b.t.Fatalf("%s: %v", spec, resolved.Refusal)
	}
	parts, err := resolved.Value.(*plan.Generated).Generate(value.Env{NewKey: value.KeySpec.Generate})
	must(b.t, err)
	return b.keysIn(parts, resolved.Value.Parts())
}

// issue does what the engine does with an issued value. It also returns how long the credential has left.
func (b *bed) issue(kind, spec string) (keys map[string]string, left time.Duration, _ error) {
	b.t.Helper()
	if refusal := b.resolve(kind, spec).Refusal; refusal != nil {
		return nil, 0, refusal
	}
	object := b.object(kind, spec)
	defined, err := b.define(object)
	must(b.t, err)
	named := id{kind, object.GetNamespace(), "g"}
	source, err := defined.issuer.source(b.connector, named, scopeOf(named, namespace))
	must(b.t, err)
	connected, err := source.Connect(b.t.Context())
	if err != nil {
		return nil, 0, err
	}
	issued, err := connected.Issue(b.t.Context(), credential.Request{})
	if err != nil {
		return nil, 0, err
	}
	if issued.Lease != nil {
		b.t.Error("the engine would revoke the credential")
	}
	left = issued.Lifetime
	if !issued.NotAfter.IsZero() {
		left = time.Until(issued.NotAfter)
	}
	return b.keysIn(issued.Parts, source.Parts), left.Round(time.Minute), nil
}

func (b *bed) keysIn(parts sensitive.Data, promised []string) map[string]string {
	b.t.Helper()
	keys := map[string]string{}
	for key, content := range parts {
		keys[key] = string(content.Reveal())
	}
	if got := slices.Sorted(maps.Keys(keys)); promised != nil && !slices.Equal(got, slices.Sorted(slices.Values(promised))) {
		b.t.Errorf("the keys are %v, and the value's parts are %v", got, promised)
	}
	return keys
}

func TestAReferenceThatCannotBeServedIsRefusedByName(t *testing.T) {
	b := newBed(t)
	for want, ref := range map[string]api.GeneratorRef{
		"does not support the generator Grafana": {Kind: "Grafana", Name: "g"},
		`apiVersion "example.test/v1"`:           {APIVersion: "example.test/v1", Kind: "Password", Name: "g"},
		"no generator is named":                  {Kind: "Password"},
		"Password shop/g does not exist":         {Kind: "Password", Name: "g"},
		"ClusterGenerator g does not exist":      {Kind: "ClusterGenerator", Name: "g"},
	} {
		resolved, err := b.ResolveFor(t.Context(), b.view, user, ref, "v")
		must(t, err)
		if resolved.Value != nil || resolved.Refusal == nil || !strings.Contains(resolved.Refusal.Message, want) {
			t.Errorf("%v: got %+v, want %q", ref, resolved, want)
		}
	}
}

func TestAFailedReadIsNotTakenForAMissingGenerator(t *testing.T) {
	b, ref := newBed(t), api.GeneratorRef{Kind: "UUID", Name: "g"}
	b.view.err = errors.New("it has failed")
	_, err := b.ResolveFor(t.Context(), b.view, user, ref, "v")
	wantError(t, err, "reading UUID shop/g")

	for _, b.view.err = range []error{&cache.ErrResourceNotCached{}, &meta.NoKindMatchError{}} {
		resolved, err := b.ResolveFor(t.Context(), b.view, user, ref, "v")
		must(t, err)
		wantError(t, resolved.Refusal, "CRD of its kind is not installed")
	}
	if uuids := kinds[1]; !b.hasUsers(uuids) || len(b.wanted) != 1 {
		t.Error("nobody looks for the CRD")
	}
	b.Forget(user)
	if b.hasUsers(kinds[1]) {
		t.Error("a user that has gone still waits for the CRD")
	}
}

func TestASpecThatCannotWorkIsRefusedWithItsCause(t *testing.T) {
	const (
		awsKey = "auth: {secretRef: {accessKeyIDSecretRef: {name: aws, key: id}, secretAccessKeySecretRef: {name: aws, key: secret}}}"
		vault  = "provider: {server: 'http://127.0.0.1:1', auth: {tokenSecretRef: {name: vault, key: token}}}"
	)
	b := newBed(t)
	for _, c := range []struct{ kind, spec, want string }{
		{"Password", "{length: 64}", "16 digits, and only 10 different ones can be had; set allowRepeat"},
		{"Password", "{length: 53, digits: 0, symbols: 0}", "53 letters, and only 52"},
		{"Password", "{length: 27, digits: 0, symbols: 0, noUpper: true}", "27 letters, and only 26"},
		{"Password", "{symbolCharacters: '--__'}", "6 symbols, and only 2"},
		{"Password", "{length: 12, digits: 10, symbols: 2, symbolCharacters: '-1'}", "2 symbols, and only 1"},
		{"Password", "{length: 8, digits: 5, symbols: 4}", "do not fit in a length of 8"},
		{"Password", "{digits: 9000000000000000000, symbols: 9000000000000000000, allowRepeat: true}", "do not fit"},
		{"Password", "{digits: -1}", "negative"},
		{"Password", "{length: 9000000000000000000, allowRepeat: true, secretKeys: [a, b]}", "at most 4096"},
		{"Password", "{length: 4096, allowRepeat: true, secretKeys: [a,b,c,d,e,f,g,h,i,j,k,l,m,o,p,q,r]}", "split the generator"},
		{"Password", "{symbolCharacters: " + strings.Repeat("x", 5000) + "}", "symbolCharacters is longer"},
		{"Password", "{secretKeys: [a, b, a]}", "secretKeys[2]"},
		{"Password", "{secretKeys: ['']}", "secretKeys[0]"},
		{"Password", "{encoding: rot13}", `no encoding "rot13"`},
		{"SSHKey", "{keyType: dsa}", `no keyType "dsa"`},
		{"SSHKey", "{keySize: 512}", "from 1024 to 8192"},
		{"SSHKey", "{keySize: 1000000}", "from 1024 to 8192"},
		{"ClusterGenerator", "{kind: Grafana, generator: {grafanaSpec: {}}}", "ClusterGenerator g: Keyward does not support the generator Grafana"},
		{"ClusterGenerator", "{kind: ClusterGenerator, generator: {}}", "does not support the generator ClusterGenerator"},
		{"ClusterGenerator", "{kind: Password, generator: {uuidSpec: {}}}", "needs generator.passwordSpec"},
		{"ECRAuthorizationToken", "{region: 'example.test/', " + awsKey + "}", "not an AWS region"},
		{"ECRAuthorizationToken", "{region: eu-west-1, auth: {magic: {}}}", "login method magic"},
		{"ECRAuthorizationToken", "{region: eu-west-1}", "--" + providers.ControllerIdentityFlag},
		{"STSSessionToken", "{region: eu-west-1, auth: {jwt: {serviceAccountRef: {name: a}}}}", "in place of auth.jwt"},
		{"STSSessionToken", "{region: eu-west-1, requestParameters: {sessionDuration: 4294968196}, " + awsKey + "}", "from 900 to 129600"},
		{"GCRAccessToken", "{projectID: p, auth: {}}", "--" + providers.ControllerIdentityFlag},
		{"ACRAccessToken", "{registry: a.azurecr.io, auth: {}}", "no login method"},
		{"ACRAccessToken", "{registry: a.azurecr.io, auth: {managedIdentity: {}}}", "--" + providers.ControllerIdentityFlag},
		{"ACRAccessToken", "{registry: a.azurecr.de, environmentType: GermanCloud, auth: {managedIdentity: {}}}", "GermanCloud"},
		{"GithubAccessToken", "{appID: '1', installID: '1/../2'}", "not a number"},
		{"VaultDynamicSecret", "{path: a/../b, " + vault + "}", "the path"},
		{"VaultDynamicSecret", "{path: a, method: POST, parameters: [1], " + vault + "}", "parameters is not a map"},
		{"VaultDynamicSecret", "{path: a, resultType: All, " + vault + "}", `no resultType "All"`},
		{"VaultDynamicSecret", "{path: a, provider: {server: x, auth: {kubernetes: {role: r, serviceAccountRef: {name: a}}}}}", "--" + providers.APITokensFlag},
	} {
		// The fake client would drop the names of unknown login methods, which an informer keeps.
		object := b.object(c.kind, c.spec)
		resolved := b.generatorOf(object, id{c.kind, object.GetNamespace(), "g"}, namespace, "v")
		if resolved.Value != nil || resolved.Refusal == nil || !strings.Contains(resolved.Refusal.Message, c.want) {
			t.Errorf("%s %.80s: got %v, want %q", c.kind, c.spec, resolved.Refusal, c.want)
		}
	}
}

func TestAGeneratorOfAnotherClassIsLeftAlone(t *testing.T) {
	const spec = "{controller: other, path: a, provider: {server: 'http://127.0.0.1:1'}}"
	if !newBed(t).resolve("VaultDynamicSecret", spec).IsOfOtherClass {
		t.Error("it is served by the default class")
	}
	if resolved := newBed(t, "--"+stores.ClassFlag+"=other").resolve("VaultDynamicSecret", spec); resolved.Value == nil {
		t.Errorf("its own class refuses it: %v", resolved.Refusal)
	}
}

func TestCredentialsComeFromTheUsersNamespace(t *testing.T) {
	const spec = "{appID: '1', installID: '2', auth: {privateKey: {secretRef: {name: app, key: pem, namespace: elsewhere}}}}"
	want := []credential.Input{{Object: kube.SecretRef(namespace, "app"), Key: "pem"}}
	for kind, spec := range map[string]string{"GithubAccessToken": spec, clusterKind: "{kind: GithubAccessToken, generator: {githubAccessTokenSpec: " + spec + "}}"} {
		b := newBed(t)
		if got := b.resolve(kind, spec).Value.(*plan.Issued).Inputs(); !slices.Equal(got, want) {
			t.Errorf("%s reads %v", kind, got)
		}
		if !b.isCredential(t.Context(), want[0].Object) || b.isCredential(t.Context(), kube.SecretRef(namespace, "other")) {
			t.Errorf("%s does not reserve just the name of its credential", kind)
		}
	}
}

func TestTheNeededFlagsAreThoseThatAreMissing(t *testing.T) {
	identity, tokens := "--"+providers.ControllerIdentityFlag+"=shop", "--"+providers.APITokensFlag+"=shop"
	for _, c := range []struct{ given, want []string }{
		{nil, []string{tokens, identity}},
		{[]string{identity}, []string{tokens}},
		{[]string{identity, tokens}, nil},
	} {
		b := newBed(t, c.given...)
		b.resolve("ECRAuthorizationToken", "{region: eu-west-1}")
		b.resolve("VaultDynamicSecret", "{path: a, provider: {server: x, auth: {kubernetes: {role: r, serviceAccountRef: {name: a}}}}}")
		// An administrator has written this one, so it needs no flag.
		if resolved := b.resolve(clusterKind, "{kind: GCRAccessToken, generator: {gcrAccessTokenSpec: {projectID: p, auth: {}}}}"); resolved.Refusal != nil {
			t.Error(resolved.Refusal)
		}
		flags := providers.FlagNeeds{}
		must(t, b.addNeededFlags(t.Context(), flags, func() *providers.Connector { return b.connector }))
		if got := flags.Args(); !slices.Equal(got, c.want) {
			t.Errorf("with %v: got %v, want %v", c.given, got, c.want)
		}
	}
}

// These are stored. A change would have each credential issued again, and each password reported as out of date.
func TestTheStoredParametersStayTheSame(t *testing.T) {
	b := newBed(t)
	for _, c := range []struct{ kind, spec, want string }{
		{"Password", "{symbolCharacters: _-, symbols: 1}", `passwords ["password"]: 17 of 52 letters, 6 digits, 1 of "-_", repeat=false, raw`},
		{"SSHKey", "{}", `key RSA-2048 OpenSSH ssh=true ""`},
		{"UUID", "{}", "uuid"},
		{"VaultDynamicSecret", "{path: a, retrySettings: {maxRetries: 1}, provider: {server: x}}",
			"token issued generator vault " + digestOf(`{"provider":{"server":"x"},"path":"a"}`)},
		{"GithubAccessToken", "{appID: '1', installID: '2', auth: {privateKey: {secretRef: {name: a, key: b}}}}",
			"token issued generator github " + digestOf(`{"appID":"1","installID":"2","auth":{"privateKey":{"secretRef":{"name":"a","key":"b"}}}}`)},
	} {
		if got := plan.AsGenerated(b.resolve(c.kind, c.spec).Value).Parameters(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.kind, got, c.want)
		}
	}
}

func digestOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
