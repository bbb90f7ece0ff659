package e2e

import (
	"context"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/test/harness"
)

// userOf returns who the cluster takes the bearer of token to be.
func userOf(t *testing.T, h *harness.Harness, token []byte) string {
	t.Helper()
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: string(token)}}
	must(t, h.Client().Create(context.Background(), review))
	return review.Status.User.Username
}

func TestAnImportedTokenStays(t *testing.T) {
	h := harness.New(t)
	h.Kubectl(h.Example("secretgen/token-import.yaml", "robots", "pipelines"), "apply", "-f", "-")

	h.AwaitTrue("secretimport", "~pipelines/deployer-token", secretgen.ReconcileSucceeded)
	copied := h.AwaitSecret("~pipelines/deployer-token", ofType(corev1.SecretTypeOpaque))
	equal(t, "the token's user", userOf(t, h, copied.Data["token"]), h.Name("system:serviceaccount:~robots:deployer"))
	equal(t, "the account annotation", copied.Annotations[corev1.ServiceAccountNameKey], "")

	// Using the token has labelled the source. That must not reach the copy.
	h.Untouched(copied)
	equal(t, "versions of the copy", len(h.History("~pipelines/deployer-token")), 1)
	h.AwaitTrue("secretimport", "~pipelines/deployer-token", secretgen.ReconcileSucceeded)
}

func TestAGeneratedSecretIsKept(t *testing.T) {
	h := harness.New(t)
	const path, ledger = "~queues/broker", "~queues/broker.password.ledger"
	h.Kubectl(h.Example("secretgen/password.yaml", "queues"), "apply", "-f", "-")
	h.AwaitTrue("password", path, secretgen.ReconcileSucceeded)
	value := harness.DataOf(h.AwaitSecret(path, ofType("broker-login")))
	equal(t, "length", len(value["password"]), 10)

	h.Patch("password", path, `{metadata: {labels: {tier: gold}, annotations: {note: first}}}`)
	h.AwaitSecret(path, func(s *corev1.Secret) bool { return s.Labels["tier"] == "gold" && s.Annotations["note"] == "first" })
	h.Patch("secret", path, `{metadata: {labels: {theirs: stays}}}`)
	h.Patch("password", path, `{metadata: {labels: {tier: null, app: renamed}, annotations: {note: null}}}`)
	secret := h.AwaitSecret(path, func(s *corev1.Secret) bool { return s.Labels["app"] == "renamed" && s.Annotations["note"] == "" })
	equal(t, "labels", secret.Labels, data{"app": "renamed", "theirs": "stays"})
	equal(t, "data", harness.DataOf(secret), value)

	h.Delete("secret", path)
	h.AwaitData(path, value)
	h.AwaitEvent(path, "Restored", "the same value", "keyward rotate password/broker")

	h.WhileDown(func() { h.Delete("secret", path) })
	h.AwaitData(path, value)

	h.WhileDown(func() {
		h.Delete("secret", path)
		h.Delete("secret", ledger)
	})
	h.AwaitTrue("password", path, secretgen.ReconcileFailed, "cannot be recovered")
	h.Absent(path)
}

func TestAPlaceholderIsFilledAfterEachSync(t *testing.T) {
	h := harness.New(t)
	namespaces := []string{"registries", "website"}
	h.Kubectl(h.Example("replicator/source.yaml", namespaces...), "apply", "-f", "-")
	placeholder := h.Example("replicator/placeholder.yaml", namespaces...)
	value := harness.DataOf(h.Secret("~registries/pull"))

	for _, sync := range [][]string{{"apply"}, {"apply"}, {"apply", "--server-side", "--force-conflicts"}, {"replace"}} {
		h.Kubectl(placeholder, append(sync, "-f", "-")...)
		h.AwaitData("~website/pull", value)
	}

	h.Patch("secret", "~registries/pull", `{stringData: {.dockerconfigjson: '{"auths":{"second.example.test":{}}}'}}`)
	source := h.Secret("~registries/pull")
	filled := h.AwaitData("~website/pull", harness.DataOf(source))
	equal(t, "replicated-keys", filled.Annotations["replicator.v1.mittwald.de/replicated-keys"], ".dockerconfigjson")
	equal(t, "replicated-from-version", filled.Annotations["replicator.v1.mittwald.de/replicated-from-version"], source.ResourceVersion)
}
