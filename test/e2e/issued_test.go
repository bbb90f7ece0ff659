package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	"keyward.dev/keyward/internal/produce/source/github/githubtest"
	"keyward.dev/keyward/internal/produce/source/registry/registrytest"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

func pullsWith(password string) func(*corev1.Secret) bool {
	return func(secret *corev1.Secret) bool {
		var config struct {
			Auths map[string]struct{ Username, Password string }
		}
		err := json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config)
		login := config.Auths[registrytest.ECRHost]
		return err == nil && login.Username == "AWS" && login.Password == password
	}
}

func TestRegistryLoginExample(t *testing.T) {
	const source = "~platform/ecr"
	h := harness.New(t, promptly, "--trusted-namespaces=~platform")
	ecr := registrytest.StartECR(h.Lasting(), "id")
	awaitEverywhere := func(calls int) {
		t.Helper()
		h.Eventually(func() error {
			if got := len(ecr.Passwords()); got != calls {
				return fmt.Errorf("ECR has issued %d logins, want %d", got, calls)
			}
			return nil
		})
		for _, path := range []string{source, "~data/ecr", "~shop/ecr"} {
			h.AwaitSecret(path, pullsWith(ecr.Passwords()[calls-1]))
		}
		h.AwaitReady(managed, source)
	}
	skip := func(d time.Duration) {
		ecr.Advance(d)
		h.Skip(d)
	}
	h.Namespace("~data")
	h.Namespace("~shop")
	h.Apply(strings.NewReplacer(
		`["*"]`, `["~*"]`, "region: eu-west-1", "region: eu-west-1\n          endpoint: "+ecr.URL,
	).Replace(h.Example("registry-login.yaml", "platform")))
	h.AwaitNotReady(managed, source, "CredentialMissing", "~platform/aws")
	h.Object("secret", "~platform/aws", "stringData: {id: id, secret: not-a-real-key}")
	awaitEverywhere(1)
	awaitField(h, "serviceaccount", "~shop/default", func(a *corev1.ServiceAccount) []corev1.LocalObjectReference { return a.ImagePullSecrets },
		[]corev1.LocalObjectReference{{Name: "ecr"}})
	h.Object("secret", db, "stringData: {password: the-first-value}")
	running(h, deployment, web, consuming("imagePullSecrets: [{name: ecr}], "+readsPassword, ""))

	ecr.SetDown(true)
	skip(9 * time.Hour)
	end := harness.Get[v1alpha1.ManagedSecret](h, managed, source).Status.Values[0].NotAfter
	h.AwaitNotReady(managed, source, "Stale", end.UTC().Format(time.RFC3339), "ServerException")
	h.Delete("secret", source)
	h.AwaitSecret(source, pullsWith(ecr.Passwords()[0]))
	ecr.SetDown(false)
	awaitEverywhere(2)
	awaitRollouts(h, 0, web)

	h.WhileDown(func() {
		h.Patch(managed, source, "metadata: {annotations: {keyward.dev/rotate: now}}")
		for _, command := range []string{"status -n ~platform", "trace ecr -n ~platform", "takeover"} {
			// Each may find fault, since the controller is down.
			if output, _ := h.Keyward(strings.Fields(command)...); !strings.Contains(output, "ecr") && command != "takeover" {
				t.Errorf("keyward %s printed: %s", command, output)
			}
		}
		equal(t, "the logins after dry runs", len(ecr.Passwords()), 2)
	})
	awaitEverywhere(3)
}

func TestGitHubTokenExampleAndOtherLogins(t *testing.T) {
	h := harness.Stopped(t)
	azure := azuretest.Start()
	h.AfterChecks(azure.Close)
	h.Start("--azure-endpoint=" + azure.URL)
	github := githubtest.Start(h.Lasting(), githubtest.Grant{Repositories: []string{"website", "other"}, Permissions: map[string]string{"contents": "write"}})
	h.Apply(strings.Replace(h.Example("github-token.yaml", "builds"), "appID:", "url: "+github.URL+"\n        appID:", 1))
	h.AwaitNotReady(managed, "~builds/clone", "CredentialMissing")
	// Whoever supplies a credential chooses whose token is published, so a stranger's copy may not take its name.
	h.Namespace("~stranger")
	h.Object("secret", "~stranger/github-app", "  annotations: {replicator.v1.mittwald.de/replicate-to: ~builds}\nstringData: {key.pem: theirs}")
	h.AwaitEvent("~stranger/github-app", "Conflict", "kept for a credential")
	h.Delete("secret", "~stranger/github-app")
	h.Object("secret", "~builds/github-app", fmt.Sprintf("stringData: {key.pem: %q}", github.PrivateKey))
	grant, _ := github.GrantOf(harness.DataOf(h.AwaitSecret("~builds/clone", nil))["password"])
	equal(t, "the token's rights", grant, githubtest.Grant{Repositories: []string{"website"}, Permissions: map[string]string{"contents": "read"}})
	output, err := h.Keyward("rotate", "clone", "-n", "~builds", "--wait")
	if err != nil || github.Issued() != 2 {
		t.Fatalf("after a rotation, %d tokens have been issued: %v: %s", github.Issued(), err, output)
	}

	// An account's token is used only with its consent, and never for the API server.
	const pull = "~builds/pull"
	clientID := azure.Register(azuretest.Application{Federated: func(token string) bool { return strings.Count(token, ".") == 2 }})
	acr := registrytest.AddACR(azure, "example.azurecr.io", clientID)
	logInWith := func(auth string) {
		h.Object(managed, pull, fmt.Sprintf("spec: {values: {v: {registryLogin: {acr: {registry: example.azurecr.io, auth: {tenantID: %s, clientID: %s, %s}}}}}}", azuretest.TenantID, clientID, auth))
	}
	h.Object("serviceaccount", "~builds/robot", "")
	logInWith("workloadIdentity: {serviceAccountName: robot}")
	h.AwaitNotReady(managed, pull, "NoConsent", "allow-tokens")
	logInWith(fmt.Sprintf("workloadIdentity: {serviceAccountName: robot, audience: %q}", audienceOfAPIServer(h, "~builds", "robot")))
	h.Object("serviceaccount", "~builds/robot", "  annotations: {keyward.dev/allow-tokens: 'true'}")
	h.AwaitNotReady(managed, pull, "InvalidStore", "API server")
	equal(t, "the logins at Entra ID", len(azure.Grants()), 0)
	logInWith("workloadIdentity: {serviceAccountName: robot}")
	login := harness.DataOf(h.AwaitSecret(pull, has("v.registry", "example.azurecr.io")))
	equal(t, "whether the login works", acr.Accepts(login["v.username"], login["v.password"]), true)

	for _, source := range []string{"registryLogin: {}", "password: {}, githubToken: {appID: 1, installationID: 1, privateKey: {name: a, key: b}}"} {
		err := h.TryApply(h.Manifest(managed, "~builds/bad", "spec: {values: {v: {"+source+"}}}"))
		if err == nil || !strings.Contains(err.Error(), "set exactly one of") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func audienceOfAPIServer(h *harness.Harness, namespace, account string) string {
	return strings.TrimSpace(h.Kubectl("", "create", "token", account, "-n", namespace, "-o", "jsonpath={.spec.audiences[0]}"))
}

func TestVaultLeaseExample(t *testing.T) {
	const owner = "~orders/database"
	testbed.NeedServer(t, "postgres")
	h := harness.New(t)
	_, vault := newVault(t, h)
	postgres, err := testbed.StartPostgres(t.Context())
	must(t, err)
	h.AfterChecks(postgres.Stop)
	must(t, vault.MountDatabase(t.Context(), postgres))
	must(t, vault.SetDatabaseRole(t.Context(), "app", "21s", "1h"))
	administer(t, vault, "sys/auth/approle", map[string]any{"type": "approle"})
	administer(t, vault, "sys/policies/acl/app", map[string]any{"policy": `path "database/creds/app" { capabilities = ["read"] }`})
	administer(t, vault, "auth/approle/role/app", map[string]any{"role_id": "app", "token_policies": "app", "token_ttl": "21s", "token_max_ttl": "35s"})
	secretID := administer(t, vault, "auth/approle/role/app/secret-id", nil)["secret_id"]

	logIn := func(secret *corev1.Secret) error {
		connection, err := pgx.Connect(t.Context(), postgres.URL(string(secret.Data["login.username"]), string(secret.Data["login.password"])))
		if err != nil {
			return err
		}
		return connection.Close(t.Context())
	}
	awaitRevoked := func(secret *corev1.Secret) {
		t.Helper()
		h.Eventually(func() error {
			if err := logIn(secret); err == nil || !strings.Contains(err.Error(), "28P01") {
				return errors.Join(err, errors.New("the former login is not refused"))
			}
			return nil
		})
	}
	awaitSuccessor := func(former *corev1.Secret) *corev1.Secret {
		t.Helper()
		next := h.AwaitSecret(owner, func(secret *corev1.Secret) bool {
			return !has("login.username", string(former.Data["login.username"]))(secret)
		})
		must(t, logIn(next))
		return next
	}

	h.Apply(strings.Replace(h.Example("vault-lease.yaml", "orders"), "https://vault.example.test:8200", vault.Address, 1))
	h.Object("secret", "~orders/vault", fmt.Sprintf("stringData: {secret-id: %q}", secretID))
	first := h.AwaitSecret(owner, nil)
	equal(t, "the number of keys", len(first.Data), 2)
	h.AwaitReady(managed, owner)

	// The lease outlives its first term across a crash, and is replaced before its token meets its maximum.
	h.Crash()
	h.Start()
	second := awaitSuccessor(first)
	must(t, logIn(first))
	if age := time.Since(first.CreationTimestamp.Time); age < 22*time.Second {
		t.Errorf("the first login was replaced after %v, so it was not renewed", age)
	}
	h.Eventually(func() error {
		if versions := len(h.History(owner)); versions != 2 {
			return fmt.Errorf("the Secret has had %d versions, want 2", versions)
		}
		return nil
	})

	// From here on no lease runs out by itself.
	must(t, vault.SetDatabaseRole(t.Context(), "app", "1h", "1h"))
	administer(t, vault, "auth/approle/role/app", map[string]any{"token_ttl": "1h", "token_max_ttl": "1h"})
	h.Patch(managed, owner, "{metadata: {annotations: {keyward.dev/rotate: first}}, spec: {values: {login: {vaultLease: {refreshInterval: 1s}}}}}")
	third := awaitSuccessor(second)
	administer(t, vault, "sys/leases/revoke-prefix/database/creds/app", map[string]any{"sync": true})
	fourth := awaitSuccessor(third)

	h.Patch(managed, owner, "{metadata: {annotations: {keyward.dev/rotate: second}}, spec: {values: {login: {rotate: {keepPrevious: {for: 5s}}}}}}")
	fifth := awaitSuccessor(fourth)
	must(t, logIn(fourth))
	h.Crash()
	h.Start()
	awaitRevoked(fourth)
	must(t, logIn(fifth))
	h.Delete(managed, owner)
	awaitRevoked(fifth)
}
