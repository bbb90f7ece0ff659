package stores

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
)

func specOf(t *testing.T, text string) (spec api.StoreSpec) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestConditions(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop-eu", Labels: map[string]string{"team": "shop"}}}
	for condition, want := range map[string]struct{ isMatch, isFaulty bool }{
		"{}":                            {},
		"{namespaces: [shop]}":          {},
		"{namespaces: [bank, shop-eu]}": {isMatch: true},
		"{namespaceRegexes: [op-e]}":    {isMatch: true},
		"{namespaceRegexes: [^eu]}":     {},
		"{namespaceSelector: {}}":       {isMatch: true},
		"{namespaces: [bank], namespaceSelector: {matchLabels: {team: shop}}}":    {isMatch: true},
		"{namespaceSelector: {matchLabels: {team: bank}}}":                        {},
		"{namespaceRegexes: ['(']}":                                               {isFaulty: true},
		"{namespaceSelector: {matchExpressions: [{key: team, operator: Maybe}]}}": {isFaulty: true},
	} {
		object := &storeObject{id: pool.Store{Kind: clusterKind}, spec: specOf(t, "conditions: ["+condition+"]")}
		isMatch, fault := matches(object.spec.Conditions[0], namespace), checkConditions(object)
		if isMatch != want.isMatch || (fault != nil) != want.isFaulty {
			t.Errorf("%s: match %t and fault %v, want %+v", condition, isMatch, fault, want)
		}
	}
}

func TestTiming(t *testing.T) {
	for text, want := range map[string]*timing{
		"{}":                     {},
		"refreshInterval: 0":     {},
		"refreshInterval: '0'":   {},
		"refreshInterval: -5":    {},
		"refreshInterval: 90":    {checkInterval: 90 * time.Second},
		"refreshInterval: 1h":    {checkInterval: time.Hour},
		"refreshInterval: 1ns":   {checkInterval: minCheckInterval},
		"refreshInterval: often": nil,
		"retrySettings: {}":      {retries: pool.Retries{Count: 3, Interval: time.Second}},
		"retrySettings: {maxRetries: 0, retryInterval: 2s}": {retries: pool.Retries{Interval: 2 * time.Second}},
		"retrySettings: {retryInterval: soon}":              nil,
	} {
		got, fault := timingOf(specOf(t, text), &providers.Provider{UsesRetrySettings: true})
		if (fault != nil) != (want == nil) || want != nil && got != *want {
			t.Errorf("%s: got %+v and %v, want %+v", text, got, fault, want)
		}
	}
}

func TestALoginPauseIsOnlyForTheSameSpecAndCredential(t *testing.T) {
	object := &storeObject{}
	object.Generation = 2
	health := pool.Health{Problem: problem.Retry(problem.StoreDenied, "refused"), LoginPause: cloud.CredentialRefused, CredentialVersions: "17"}
	_, message := (&setup{object: object}).verdict(health)
	object.status.Conditions = []api.Condition{{Type: api.Ready, Message: message}}
	if got := recordedLoginPause(object, "17"); got != cloud.CredentialRefused {
		t.Errorf("got the pause %q from %q", got, message)
	}
	changedCredential := recordedLoginPause(object, "7")
	object.Generation++
	if changedSpec := recordedLoginPause(object, "17"); changedCredential != "" || changedSpec != "" {
		t.Errorf("got the pauses %q and %q after a change", changedCredential, changedSpec)
	}
}

func storesOver(t *testing.T, objects ...client.Object) *Stores {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(api.AddToScheme, corev1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	reader := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
	host := &dialect.Host{Client: reader, Views: new(kube.Cluster).Views(reader, reader)}
	settings := Settings{class: "default"}
	return &Stores{host: host, settings: settings, connector: settings.Connector(host)}
}

func vaultSpec(t *testing.T, reference, more string) api.StoreSpec {
	t.Helper()
	return specOf(t, "{provider: {vault: {server: s, auth: {tokenSecretRef: {key: token, "+reference+"}}}}, "+more+"}")
}

func TestWhichSecretsAreCredentials(t *testing.T) {
	s := storesOver(t,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "bank"}},
		&api.SecretStore{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "own"}, Spec: vaultSpec(t, "name: own", "")},
		&api.SecretStore{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "theirs"}, Spec: vaultSpec(t, "name: theirs", "controller: other")},
		&api.ClusterSecretStore{ObjectMeta: metav1.ObjectMeta{Name: "fixed"}, Spec: vaultSpec(t, "name: fixed, namespace: bank", "conditions: [{namespaces: [shop]}]")},
		&api.ClusterSecretStore{ObjectMeta: metav1.ObjectMeta{Name: "users"}, Spec: vaultSpec(t, "name: users", "conditions: [{namespaces: [shop]}]")},
	)
	for path, want := range map[string]bool{
		"shop/own": true, "bank/own": false, "shop/theirs": false, "bank/fixed": true, "shop/fixed": false, "shop/users": true, "bank/users": false,
	} {
		namespace, name, _ := strings.Cut(path, "/")
		if got := s.isCredential(t.Context(), kube.SecretRef(namespace, name)); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}

func TestSelect(t *testing.T) {
	labelled := func(namespace, name, tier string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"tier": tier}}
	}
	s := storesOver(t,
		&api.SecretStore{ObjectMeta: labelled("shop", "b", "prod")}, &api.SecretStore{ObjectMeta: labelled("shop", "a", "prod")},
		&api.SecretStore{ObjectMeta: labelled("shop", "c", "test")}, &api.SecretStore{ObjectMeta: labelled("bank", "d", "prod")},
		&api.ClusterSecretStore{ObjectMeta: labelled("", "e", "prod")},
	)
	for kind, want := range map[string][]api.StoreRef{
		"":                         {{Kind: api.SecretStoreKind, Name: "a"}, {Kind: api.SecretStoreKind, Name: "b"}},
		api.ClusterSecretStoreKind: {{Kind: api.ClusterSecretStoreKind, Name: "e"}},
	} {
		got, err := s.Select(t.Context(), s.host.Views.Cached, "shop", kind, &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "prod"}})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v and %v, want %v", kind, got, err, want)
		}
	}
}

func TestNeededFlags(t *testing.T) {
	storeIn := func(namespace, name, login, more string) client.Object {
		spec := specOf(t, "{provider: {vault: {server: s, auth: {kubernetes: {role: r, "+login+"}}}}, "+more+"}")
		return &api.SecretStore{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}
	}
	s := storesOver(t,
		storeIn("shop", "a", "serviceAccountRef: {name: app}", ""), storeIn("shop", "b", "serviceAccountRef: {name: app}", ""),
		storeIn("bank", "a", "serviceAccountRef: {name: app, audiences: [the-issuer]}", ""),
		storeIn("bank", "b", "", ""), storeIn("trusted", "a", "", ""), storeIn("theirs", "a", "", "controller: other"),
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"issuer": "the-issuer"}`)) }))
	defer server.Close()
	s.host.Config = &rest.Config{Host: server.URL}
	s.host.WaitForKind = func(context.Context, *dialect.Host, client.Object) error { return nil }
	s.settings.controllerIdentity = []string{"trust*"}
	want := []string{"--" + providers.APITokensFlag + "=bank,shop", "--" + providers.ControllerIdentityFlag + "=bank"}
	flags := providers.FlagNeeds{}
	if err := s.AddNeededFlags(t.Context(), flags); err != nil || !slices.Equal(flags.Args(), want) {
		t.Errorf("got %q and %v, want %q", flags.Args(), err, want)
	}
}
