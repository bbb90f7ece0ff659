package native

import (
	"fmt"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/plan"
)

func issuedIn(t *testing.T, namespace, source string) (*plan.Issued, *problem.Problem) {
	t.Helper()
	managed := managedSecretWith(t, "v: "+source)
	managed.Namespace = namespace
	recipe, _ := recipeOf(managed, issuers{systemNamespace: "keyward-system"})
	if recipe.Invalid != nil {
		return nil, recipe.Invalid
	}
	return recipe.Values[0].(*plan.Issued), nil
}

// Translating calls nothing, so no identity is looked for here.
func TestOnlyTheSystemNamespaceHasTheControllersIdentity(t *testing.T) {
	for _, login := range []string{
		`ecr: {region: eu-west-1, auth: {ambient: {}}}`,
		`ecr: {region: eu-west-1, auth: {ambient: {}, accessKey: {id: {name: a, key: b}, secret: {name: a, key: c}}}}`,
		`google: {registry: gcr.io, auth: {ambient: {}}}`,
		`acr: {registry: a.azurecr.io, auth: {ambient: {}}}`,
	} {
		source := "{registryLogin: {" + login + "}}"
		if _, refusal := issuedIn(t, "shop", source); refusal == nil || refusal.Reason != problem.NotPermitted {
			t.Errorf("%s, for a tenant: %v", login, refusal)
		}
		if _, refusal := issuedIn(t, "keyward-system", source); refusal != nil {
			t.Errorf("%s, for an administrator: %v", login, refusal)
		}
	}
}

// Parameters are stored. If those of an unchanged spec changed, an upgrade would replace the credential and restart its workloads.
func TestTheParametersAndInputsOfIssuedValues(t *testing.T) {
	const vault = `address: "https://vault", path: a/b, auth: {kubernetes: {role: r, serviceAccountName: robot}}`
	for source, want := range map[string]string{
		`{registryLogin: {ecr: {region: eu-west-1, auth: {accessKey: {id: {name: a, key: b}, secret: {name: a, key: c}}}}}}`: "token issued ecr 5f0cd52d1d8 [{Secret shop/a b} {Secret shop/a c}]",
		`{registryLogin: {google: {registry: gcr.io, auth: {serviceAccountKey: {name: a, key: b}}}}}`:                        "token issued google 7940aebe [{Secret shop/a b}]",
		`{registryLogin: {acr: {registry: a.azurecr.io, auth: {clientSecret: {name: a, key: b}}}}}`:                          "token issued acr 8e49f31dabe [{Secret shop/a b}]",
		`{githubToken: {appID: 1, installationID: 2, privateKey: {name: a, key: b}}}`:                                        "token issued github 02979859 [{Secret shop/a b}]",
		`{vaultLease: {` + vault + `}}`:                                           "token issued vault 72a93f674 [{ServiceAccount shop/robot }]",
		`{vaultLease: {` + vault + `, refreshInterval: 1m}, rotate: {every: 1d}}`: "token issued vault 72a93f674 [{ServiceAccount shop/robot }]",
	} {
		v, refusal := issuedIn(t, "shop", source)
		if refusal != nil {
			t.Fatal(refusal)
		}
		if got := fmt.Sprintf("%.28s %v", v.Parameters(), v.Inputs()); got != want {
			t.Errorf("%s:\n got: %s\nwant: %s", source, got, want)
		}
	}
}
