package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"keyward.dev/keyward/api/compat/secretgen"
)

func TestTenantAndTheAnnotationDialects(t *testing.T) {
	h, u := withTenant(t)
	asks := func(annotation string) func(string) {
		return func(name string) {
			u.apply("secret", "~tenant/"+name, annotations("", annotation, "~data/"+name))
			h.AwaitEvent("~tenant/"+name, "NoConsent", "does not exist or does not allow")
		}
	}
	pulled := u.cannotTell("secret", "pull", asks(replicator+"replicate-from"))
	mirrored := u.cannotTell("secret", "mirror", asks(reflector+"reflects"))
	allow := func(namespace string) {
		h.Object("secret", "~data/"+pulled, allowing(namespace)+firstValue)
		h.Object("secret", "~data/"+mirrored, reflectable("reflection-allowed-namespaces", namespace)+firstValue)
	}
	empty := []*corev1.Secret{h.AwaitData("~tenant/"+pulled, data{}), h.AwaitData("~tenant/"+mirrored, data{})}
	allow("~other")
	h.Untouched(empty...)
	allow("~tenant")
	h.AwaitData("~tenant/"+pulled, first)
	h.AwaitData("~tenant/"+mirrored, first)

	// Both tools push without consent. That takes free names, and shows which are not free.
	for tool, pushing := range map[string]string{
		"replicator": pushTo("~data"),
		"reflector":  autoReflecting("reflection-auto-namespaces", "~data"),
	} {
		taken, free := "/"+tool+"-taken", "/"+tool+"-free"
		h.Object("secret", "~data"+taken, firstValue)
		theirs := h.Secret("~data" + taken)
		for _, name := range []string{taken, free} {
			u.apply("secret", "~tenant"+name, pushing+tenantValue)
		}
		h.AwaitData("~data"+free, tenantData)
		h.AwaitEvent("~tenant"+taken, "Conflict", "~data"+taken, "already exists")
		for _, name := range []string{taken, free} {
			must(t, u.client.Delete(t.Context(), u.decode("secret", "~tenant"+name, "")))
		}
		h.AwaitGone("secret", "~data"+free)
		h.Untouched(theirs)
	}

	// A pushed token Secret is the tenant's own token, and not a request for the neighbour's.
	h.Object("serviceaccount", "~data/robot", "")
	u.apply("serviceaccount", "~tenant/robot", "")
	u.apply("secret", "~tenant/token", annotations("", replicator+"replicate-to", "~data", corev1.ServiceAccountNameKey, "robot")+"type: kubernetes.io/service-account-token")
	token := awaitToken(h, "~data/token", nil)
	equal(t, "the type and the user", []string{string(token.Type), userOf(t, h, token.Data["token"])}, []string{"Opaque", h.Name("system:serviceaccount:~tenant:robot")})
	u.isRefused(apierrors.IsForbidden, "rolebinding", "~tenant/pushed", pushTo("~data")+"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}")

	// What is refused by default, each switch gives away.
	h.Object("secret", "~data/private", firstValue)
	h.Object("configmap", "~data/settings", "data: {mode: fast}")
	theirs := h.Secret(db)
	u.apply("secret", "~tenant/db", pushTo("~data")+tenantValue)
	u.apply("secret", "~tenant/private", annotations(replicator, "replicate-from", "~data/private"))
	u.apply("configmap", "~tenant/settings", annotations(replicator, "replicate-from", "~data/settings"))
	u.apply("secret", "~tenant/bootstrap", pushTo("~data")+"type: bootstrap.kubernetes.io/token\n"+tenantValue)
	h.AwaitEvent("~tenant/settings", "NoConsent")
	h.AwaitEvent("~tenant/bootstrap", "ForbiddenType")
	private := h.AwaitData("~tenant/private", data{})
	h.Untouched(theirs, private)

	h.Stop()
	h.Start("--replicator-permissive")
	h.AwaitData(db, tenantData)
	awaitField(h, "configmap", "~tenant/settings", configData, "map[mode:fast] map[]")
	h.Untouched(private)
	h.Absent("~data/bootstrap")

	h.Stop()
	h.Start("--replicator-permissive", "--allow-all", "--trusted-namespaces=~tenant")
	h.AwaitData("~tenant/private", first)
	h.AwaitSecret("~data/bootstrap", ofType(corev1.SecretTypeBootstrapToken))
}

func TestTenantAndSecretgen(t *testing.T) {
	h, u := withTenant(t)
	const placeholder = "  annotations: {secretgen.carvel.dev/image-pull-secret: ''}\ntype: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: '{}'}"
	loginOf := func(user string) string {
		return `type: kubernetes.io/dockerconfigjson` + "\n" + `stringData: {.dockerconfigjson: '{"auths":{"registry.example.test":{"username":"` + user + `"}}}'}`
	}
	logsInAs := func(user string) func(*corev1.Secret) bool {
		return func(s *corev1.Secret) bool { return strings.Contains(string(s.Data[corev1.DockerConfigJsonKey]), user) }
	}

	// A placeholder needs no grant, and gets only what is exported to its namespace.
	h.Object("secret", "~data/login", loginOf("neighbour"))
	generated(h, "secretexport", "~data/login", "spec: {toNamespaces: [~data]}")
	h.Object("secret", "~data/pull", placeholder)
	u.apply("secret", "~tenant/pull", placeholder)
	h.AwaitSecret("~data/pull", logsInAs("neighbour"))
	h.AwaitData("~tenant/pull", data{corev1.DockerConfigJsonKey: `{"auths":{}}`})
	h.Settle()
	equal(t, "whether the tenant is told of the export", strings.Contains(fmt.Sprint(u.sees("secret", "pull")), h.Name("~data")), false)
	generated(h, "secretexport", "~data/login", "spec: {toNamespaces: [~data, ~tenant]}")
	h.AwaitSecret("~tenant/pull", logsInAs("neighbour"))

	for _, kind := range []string{"password", "certificates.secretgen.k14s.io", "rsakey", "sshkey", "secretexport", "secretimport", "secrettemplate"} {
		u.isRefused(apierrors.IsForbidden, kind, "~tenant/db", "")
	}
	u.grant("secretgen.carvel.dev", "secretimports", "secretexports", "secrettemplates")

	imported := u.cannotTell("secretimport", "import", func(name string) {
		u.apply("secretimport", "~tenant/"+name, fromData)
		h.AwaitTrue("secretimport", "~tenant/"+name, secretgen.ReconcileFailed, noMatch)
	})
	before := u.sees("secretimport", imported)
	generated(h, "secretexport", "~data/"+imported, "spec: {toNamespaces: [~other]}")
	h.Absent("~tenant/" + imported)
	equal(t, "what an export to another namespace shows", u.sees("secretimport", imported), before)
	generated(h, "secretexport", "~data/"+imported, "spec: {toNamespaces: [~tenant]}")
	h.AwaitData("~tenant/"+imported, first)

	// A template reads with the controller's rights, so its inputs must stay at home.
	const composed = "~tenant/composed"
	compose := func(input, more string) {
		u.apply("secrettemplate", composed, fmt.Sprintf(
			"spec: {inputResources: [{name: in, ref: {apiVersion: v1, kind: Secret, name: %q}}], template: {data: {password: $(.in.data.password)}}, %s}", input, more))
	}
	for _, input := range []string{"db", db, "../../~data/secrets/db"} {
		compose(input, "")
		h.AwaitTrue("secrettemplate", composed, secretgen.ReconcileFailed, "cannot fetch")
	}
	h.Object("serviceaccount", "~data/robot", allowingTokens)
	compose("db", "serviceAccountName: robot")
	h.AwaitTrue("secrettemplate", composed, secretgen.ReconcileFailed, "~tenant/robot does not exist")
	h.Absent(composed)
	u.apply("secret", "~tenant/db", tenantValue)
	compose("db", "")
	h.AwaitData(composed, tenantData)

	// An export creates nothing elsewhere. It does feed placeholders, where its own weight lets it win.
	u.apply("secret", "~tenant/offered", loginOf("stranger"))
	u.apply("secretexport", "~tenant/offered", annotations("secretgen.carvel.dev/", "weight", "1")+"spec: {toNamespaces: [~data]}")
	h.AwaitSecret("~data/pull", logsInAs("stranger"))
	h.Absent("~data/offered")
}

func TestTenantReachesOnlyItsOwnNamespaceOnAMember(t *testing.T) {
	h, u := withTenant(t)
	one := h.Joined("~one", "--allowed-namespaces=~data", "--create-namespaces")
	one.Namespace("~data")
	one.Object("secret", db, secondValue)
	theirs := one.Secret(db)
	u.apply("secret", "~tenant/db", tenantValue)

	u.apply(delivery, "~tenant/db", toMembers("{names: [~one]}", ""))
	h.AwaitNotReady(delivery, "~tenant/db", "NoConsent", "allowedNamespaces")
	one.Absent("~tenant/db")
	one.Join("~one", "--allowed-namespaces=~data,~tenant", "--collect-tokens")
	one.AwaitData("~tenant/db", tenantData)

	one.Object("secret", "~data/remote-present", firstValue)
	u.cannotTell(delivery, "remote", func(name string) {
		u.apply(delivery, "~tenant/"+name, toMembers("{names: [~one]}", "namespaces: {names: [~data]}, name: "+name))
		h.AwaitNotReady(delivery, "~tenant/"+name, "NoConsent", "targetNamespaces")
	})
	one.Absent("~data/remote-absent")

	// Tokens are for accounts that were made for the tenant, and no other, even in its own namespace.
	one.Object("serviceaccount", "~tenant/operator", "")
	for _, account := range []string{"operator", "robot"} {
		path := "~tenant/" + account
		u.apply("serviceaccount", path, "")
		u.apply("secret", path, annotations("", corev1.ServiceAccountNameKey, account)+"type: kubernetes.io/service-account-token")
		u.apply(delivery, path, fmt.Sprintf("spec: {source: {name: %[1]s}, to: [{clusters: {names: [~one]}, collect: {name: %[1]s}}]}", account))
	}
	h.AwaitSecret("~tenant/robot-~one", nil)
	h.AwaitNotReady(delivery, "~tenant/operator", "NotPermitted")
	one.Absent("~tenant/operator")
	one.Join("~one", "--existing-accounts")
	awaitToken(one.Harness, "~tenant/operator", nil)
	h.Absent("~tenant/operator-~one")

	// Karmada's policies need a grant. One then selects at home alone, and may overwrite there on any Cluster.
	config := one.Proxy.Config(one.Config())
	h.Namespace("~clusters")
	h.Object("secret", "~clusters/pushed", fmt.Sprintf("stringData: {token: %q, caBundle: %q}", config.BearerToken, config.CAData))
	cluster := fmt.Sprintf("spec: {syncMode: Push, apiEndpoint: %q, secretRef: {namespace: ~clusters, name: pushed}}", config.Host)
	h.Object(karmadaCluster, "~pushed", cluster)
	one.Object("secret", "~tenant/shared", firstValue)
	u.apply("secret", "~tenant/shared", tenantValue)
	policy := selecting("{apiVersion: v1, kind: Secret, name: shared}, {apiVersion: v1, kind: Secret, namespace: ~data, name: db}", "~pushed", "conflictResolution: Overwrite")
	u.isRefused(apierrors.IsForbidden, pp, "~tenant/all", policy)
	u.grant("policy.karmada.io", "propagationpolicies", "clusterpropagationpolicies")
	u.isRefused(apierrors.IsForbidden, cpp, "~all", policy)
	u.isRefused(apierrors.IsForbidden, karmadaCluster, "~own", cluster)
	source := h.Secret(db)
	u.apply(pp, "~tenant/all", policy)
	one.AwaitData("~tenant/shared", tenantData)
	one.Untouched(theirs)
	h.Untouched(source)
}
