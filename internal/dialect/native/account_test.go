package native

import (
	"net"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
)

func TestFaultsOfAccounts(t *testing.T) {
	const postgres = "postgres: {address: db.shop.svc, admin: {name: admin}, database: shop, role: app}"
	with := func(fields string) string { return "values: {login: {account: {" + postgres + ", " + fields + "}}}" }
	for spec, want := range map[string]string{
		with(""):                        "",
		with("checkInterval: 1s"):       "at least 5s",
		with("password: {length: 300}"): "at most 256",
		with(`password: {length: 9, classes: [symbols], symbols: "-'"}`):                                                                 "no single quote",
		with("deletionPolicy: Delete"):                                                                                                   "set spec.deletionPolicy to Delete too",
		with("deletionPolicy: Delete") + ", deletionPolicy: Delete":                                                                      "",
		with("") + `, template: {data: {p: "{{ .login.password }}"}}`:                                                                    "publish its part username too",
		with("") + `, template: {data: {all: "{{ toJson .login }}"}}`:                                                                    "",
		strings.Replace(with(""), "db.shop.svc", `"postgres://db/app"`, 1):                                                               "is not HOST or HOST:PORT",
		strings.Replace(with(""), "role: app", "role: app, tls: {ca: x, caSecretRef: {name: ca, key: ca}}", 1):                           "not both",
		`values: {login: {account: {redis: {address: db, user: app}}}}, template: {data: {p: "{{ .login.password }}"}}`:                  "",
		"values: {a: {account: {" + postgres + "}}, b: {account: {" + strings.Replace(postgres, ".svc", ".svc.cluster.local", 1) + "}}}": "name the same account",
	} {
		managed := &v1alpha1.ManagedSecret{}
		if err := yaml.UnmarshalStrict([]byte("{spec: {"+spec+"}}"), managed); err != nil {
			t.Fatal(err)
		}
		recipe, _ := recipeOf(managed, issuers{})
		if got := recipe.Invalid; (got == nil) != (want == "") || got != nil && !strings.Contains(got.Message, want) {
			t.Errorf("%s\n got: %v\nwant: %s", spec, got, want)
		}
	}
}

func TestADatabaseIsReachedByTheTenantsNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var spec valueSpec
	spec.issuers.Network = egress.Network{AllowLoopback: true}
	endpoint := spec.endpointOf(v1alpha1.DatabaseConnection{Address: v1alpha1.DatabaseAddress(listener.Addr().String())})
	if _, err := endpoint.Network.Dial(t.Context(), "tcp", endpoint.Address); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v, want a refusal of the controller's own Pod", err)
	}
}
