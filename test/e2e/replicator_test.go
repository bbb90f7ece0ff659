package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const replicator = "replicator.v1.mittwald.de/"

// annotations returns the line of a manifest that has these names, after prefix, and texts.
func annotations(prefix string, pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, fmt.Sprintf("%s%s: %q", prefix, pairs[i], pairs[i+1]))
	}
	return "  annotations: {" + strings.Join(entries, ", ") + "}\n"
}

func pushTo(patterns string, more ...string) string {
	return annotations(replicator, append(more, "replicate-to", patterns)...)
}

func allowing(patterns string) string {
	return annotations(replicator, "replication-allowed", "True", "replication-allowed-namespaces", patterns)
}

var pullFromData = annotations(replicator, "replicate-from", "~data/db")

const firstValue, secondValue = "stringData: {password: the-first-value}", "stringData: {password: the-second-value}"

func withNamespaces(t *testing.T, names string, flags ...string) *harness.Harness {
	t.Helper()
	h := withData(t, flags...)
	for name := range strings.FieldsSeq(names) {
		h.Namespace(name)
	}
	return h
}

// awaitField waits until an object exists, and that part of it is as wanted.
func awaitField[T, F any](h *harness.Harness, kind, path string, field func(*T) F, want F) {
	h.T.Helper()
	h.Eventually(func() error {
		object := harness.Get[T](h, kind, path)
		if object == nil || !reflect.DeepEqual(field(object), want) {
			return fmt.Errorf("%s %s is %+v, want %+v", kind, path, object, want)
		}
		return nil
	})
}

func configData(c *corev1.ConfigMap) string { return fmt.Sprint(c.Data, c.BinaryData) }

func TestReplicatorPull(t *testing.T) {
	h := withNamespaces(t, "~shop ~other")
	h.Object("secret", shopDB, "  labels: {mine: stays}\n"+pullFromData+"stringData: {own: stays}")
	h.AwaitEvent(shopDB, "NoConsent", "does not exist or does not allow")
	h.Object("secret", db, annotations(replicator, "replication-allowed", "true")+firstValue)
	h.AwaitEvent(db, "Doubtful", "allows nothing without")
	h.Settle()
	equal(t, "Events, which must not show that the source came", len(h.Events(shopDB, "NoConsent")), 1)

	h.Object("secret", db, "  labels: {source: only}\n"+allowing("~x,\n  ~sh.*, ")+"stringData: {password: the-first-value, old: leaves}")
	filled := h.AwaitData(shopDB, data{"own": "stays", "password": "the-first-value", "old": "leaves"})
	equal(t, "bookkeeping", []any{filled.Labels, filled.Annotations[replicator+"replicated-keys"]}, []any{data{"mine": "stays"}, "old,password"})
	_, err := time.Parse(time.RFC3339, filled.Annotations[replicator+"replicated-at"])
	must(t, err)
	h.Object("secret", db, allowing("~shop")+secondValue)
	kept := data{"own": "stays", "password": "the-second-value"}
	h.AwaitData(shopDB, kept)
	h.Patch("secret", shopDB, `{metadata: {annotations: {`+replicator+`replicated-from-version: ""}}}`)
	h.AwaitSecret(shopDB, func(s *corev1.Secret) bool {
		return s.Annotations[replicator+"replicated-from-version"] == h.Secret(db).ResourceVersion
	})

	// Permission is withdrawn in the same edit as the next value.
	h.Object("secret", db, allowing("~other")+firstValue)
	h.Settle()
	equal(t, "data without permission", harness.DataOf(h.Secret(shopDB)), kept)

	h.Object("secret", "~other/next", allowing("*")+"stringData: {token: the-third-value}")
	h.Object("secret", shopDB, annotations(replicator, "replicate-from", " ~other/next\n")+"stringData: {own: stays}")
	h.AwaitData(shopDB, data{"own": "stays", "token": "the-third-value"})
	h.Delete("secret", "~other/next")
	h.AwaitData(shopDB, data{"own": "stays"})

	h.Object("secret", db, allowing("~shop")+secondValue)
	h.Object("secret", shopDB, pullFromData+"stringData: {own: stays}")
	h.AwaitData(shopDB, kept)
	h.Patch("secret", shopDB, `{metadata: {annotations: {`+replicator+`replicate-from: null}}}`)
	h.Settle()
	h.Object("secret", db, allowing("~shop")+firstValue)
	h.Settle()
	equal(t, "what stays", []any{harness.DataOf(h.Secret(shopDB)), h.Secret(shopDB).Annotations[replicator+"replicated-keys"]}, []any{kept, "password"})

	h.Object("secret", "~shop/bare", annotations(replicator, "replicate-from", "db"))
	h.AwaitEvent("~shop/bare", "InvalidSpec", "namespace/name")
}

func TestReplicatorPullOfATypedSecretLeavesStubs(t *testing.T) {
	h := withNamespaces(t, "~shop ~other")
	h.Object("secret", db, allowing("~shop")+"stringData: {tls.crt: the-certificate, tls.key: the-private-key}")
	// replicate-from wins over replicate-to, and a target can be pulled from in turn.
	h.Object("secret", shopDB, annotations(replicator, "replicate-from", "~data/db", "replicate-to", "~other", "replication-allowed", "1", "replication-allowed-namespaces", "~other")+
		"type: kubernetes.io/tls\n"+`stringData: {tls.crt: "", tls.key: ""}`)
	h.Object("secret", "~other/chained", annotations(replicator, "replicate-from", shopDB))
	h.AwaitData("~other/chained", harness.DataOf(h.Secret(db)))
	h.Absent("~other/db")
	h.Delete("secret", db)
	equal(t, "type", h.AwaitData(shopDB, data{"tls.crt": "", "tls.key": ""}).Type, corev1.SecretTypeTLS)
}

func TestReplicatorPush(t *testing.T) {
	h := withNamespaces(t, "~dev ~devops ~ci-1 ~gold")
	h.Patch("namespace", "~gold", `{metadata: {labels: {tier: ~gold}}}`)
	h.Patch("namespace", "~data", `{metadata: {labels: {tier: ~gold}}}`)
	h.Object("secret", "~devops/db", "stringData: {}")
	bystander := h.Secret("~devops/db")
	const labelled = "  labels: {app: db, app.kubernetes.io/instance: argo}\n"
	h.Object("secret", db, labelled+pushTo("~dev, ~ci-[0-9]+,", "replicate-to-matching", "tier in (~gold),\n !frozen,")+"type: kubernetes.io/basic-auth\n"+firstValue)
	source := h.Secret(db)
	for _, path := range []string{"~dev/db", "~ci-1/db", "~gold/db"} {
		copied := h.AwaitData(path, first)
		equal(t, path, []any{copied.Type, copied.Labels, len(copied.Annotations), len(copied.OwnerReferences)}, []any{corev1.SecretTypeBasicAuth, data{"app": "db"}, 4, 0})
	}
	h.Untouched(source)

	h.Namespace("~ci-2")
	h.AwaitData("~ci-2/db", first)
	h.Delete("secret", "~ci-2/db")
	h.AwaitData("~ci-2/db", first)
	h.Patch("namespace", "~dev", `{metadata: {labels: {frozen: "1"}}}`)
	h.Patch("namespace", "~gold", `{metadata: {labels: {frozen: "1"}}}`)
	h.AwaitGone("secret", "~gold/db")

	h.Patch("secret", "~dev/db", `{stringData: {username: theirs}, metadata: {labels: {theirs: stays}}}`)
	for _, strip := range []struct {
		text   string
		labels data
	}{{"", data{"theirs": "stays"}}, {"false", data{"app": "db", "theirs": "stays"}}} {
		h.Object("secret", db, labelled+pushTo("~dev, ~ci-1", "strip-labels", strip.text)+"type: kubernetes.io/basic-auth\n"+secondValue)
		h.AwaitSecret("~dev/db", func(s *corev1.Secret) bool { return maps.Equal(s.Labels, strip.labels) })
	}
	h.AwaitGone("secret", "~ci-2/db")
	for _, version := range h.History("~ci-2/db") {
		if version != nil && has("password", "the-second-value")(version) {
			t.Error("the new value reached a namespace that the same edit dropped")
		}
	}

	h.WhileDown(func() { h.Delete("secret", db) })
	h.AwaitGone("secret", "~ci-1/db")
	equal(t, "annotations", h.AwaitData("~dev/db", data{"username": "theirs"}).Annotations[replicator+"replicated-keys"], "")
	h.Untouched(bystander)
}

func TestReplicatorAnnotationsThatMisleadDrawAnEvent(t *testing.T) {
	h := withNamespaces(t, "~dev ~devops ~prod")
	h.Object("secret", db, pushTo("~dev|~prod")+firstValue)
	h.AwaitEvent(db, "Doubtful", "other namespaces than it did")
	copied := h.AwaitData("~prod/db", first)
	h.Absent("~devops/db")

	// A slip of the hand removes nothing.
	h.Object("secret", db, pushTo("~dev ~x, ~pro(d, ~team-*", "replicate-to-matching", ",")+firstValue)
	for _, mentions := range []string{"white space", "not a regular expression", "not a glob", "not a label selector"} {
		h.AwaitEvent(db, "Doubtful", mentions)
	}
	h.Untouched(copied)
	h.Object("secret", db, firstValue)
	h.AwaitGone("secret", "~prod/db")
}

func TestReplicatorRefusesWhatOnlyPermissiveRestores(t *testing.T) {
	h := withNamespaces(t, "~shop ~willing")
	const rules = "rules: [{apiGroups: [\"\"], resources: [pods], verbs: [get]}]"
	h.Object("secret", shopDB, "stringData: {password: their-own-value, own: stays}")
	h.Object("secret", "~willing/db", annotations("keyward.dev/", "fill-from", "~data/db")+"stringData: {own: stays}")
	theirs := h.Secret(shopDB)
	h.Object("secret", db, pushTo("~shop, ~willing")+firstValue)
	h.Object("configmap", db, "data: {a: b}")
	h.Object("configmap", "~shop/settings", pullFromData)
	h.Object("role", "~data/reader", pushTo("~shop")+rules)
	h.Object("secret", "~data/join", pushTo("~shop")+"type: bootstrap.kubernetes.io/token\nstringData: {token-secret: 0123456789abcdef}")

	h.AwaitEvent(db, "Conflict", shopDB, "--replicator-permissive")
	h.AwaitEvent("~shop/settings", "NoConsent", "--replicator-permissive")
	h.AwaitEvent("~data/reader", "NotPermitted", "--trusted-namespaces")
	h.AwaitEvent("~data/join", "ForbiddenType")
	h.AwaitData("~willing/db", data{"own": "stays", "password": "the-first-value"})
	h.Untouched(theirs)
	h.AwaitGone("role", "~shop/reader")

	h.Stop()
	h.Start("--replicator-permissive")
	h.AwaitData(shopDB, data{"own": "stays", "password": "the-first-value"})
	awaitField(h, "configmap", "~shop/settings", configData, "map[a:b] map[]")
	awaitField(h, "role", "~shop/reader", func(r *rbacv1.Role) int { return len(r.Rules) }, 1)
	h.Absent("~shop/join")

	// Turning it off again stops the updates, and takes nothing away.
	merged := h.Secret(shopDB)
	h.Stop()
	h.Start("--replicator-permissive=false")
	h.AwaitEvent(db, "NotPermitted", shopDB)
	h.Untouched(merged)
}

func TestReplicatorsOtherKinds(t *testing.T) {
	h := withNamespaces(t, "~shop ~puller ~barred", "--trusted-namespaces=~data", "-exclude-namespaces", "(, barr")
	both := annotations(replicator, "replicate-to", "~shop, ~barred", "replication-allowed", "t", "replication-allowed-namespaces", "~puller")
	binding := func(role, user string) string {
		return "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: " + role + "}\nsubjects: [{kind: User, name: " + user + "}]"
	}
	verbs := func(r *rbacv1.Role) (all []string) {
		for _, rule := range r.Rules {
			all = append(all, rule.Verbs...)
		}
		return all
	}
	bound := func(b *rbacv1.RoleBinding) (text string) {
		for _, subject := range b.Subjects {
			text += subject.Name + " "
		}
		return text + b.RoleRef.Name
	}
	pullSecrets := func(a *corev1.ServiceAccount) string {
		return fmt.Sprint(a.ImagePullSecrets, a.AutomountServiceAccountToken != nil)
	}

	h.Object("configmap", db, both+"data: {a: b}\nbinaryData: {raw: /w==}")
	h.Object("role", db, both+`rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)
	h.Object("rolebinding", db, both+binding("db", "ann"))
	h.Object("serviceaccount", db, both+"imagePullSecrets: [{name: pull}]\nautomountServiceAccountToken: false")
	for _, kind := range []string{"configmap", "role", "serviceaccount"} {
		h.Object(kind, "~puller/db", pullFromData)
	}
	h.Object("rolebinding", "~puller/db", pullFromData+binding("mine", "bob"))
	for path, role := range map[string]string{shopDB: "db", "~puller/db": "mine"} {
		awaitField(h, "configmap", path, configData, "map[a:b] map[raw:[255]]")
		awaitField(h, "role", path, verbs, []string{"get"})
		awaitField(h, "rolebinding", path, bound, "ann "+role)
		awaitField(h, "serviceaccount", path, pullSecrets, "[{pull}] false")
	}

	h.Object("configmap", db, both+"data: {a: c}")
	h.Patch("role", shopDB, `{rules: [{apiGroups: [""], resources: [pods], verbs: [delete]}]}`)
	h.Delete("rolebinding", db)
	h.Object("rolebinding", db, both+binding("other", "cat"))
	awaitField(h, "configmap", shopDB, configData, "map[a:c] map[]")
	awaitField(h, "role", shopDB, verbs, []string{"get"})
	awaitField(h, "rolebinding", shopDB, bound, "cat other")

	for _, kind := range []string{"configmap", "role", "rolebinding", "serviceaccount"} {
		h.AwaitGone(kind, "~barred/db")
		h.Delete(kind, db)
	}
	for _, kind := range []string{"configmap", "role", "rolebinding", "serviceaccount"} {
		h.AwaitGone(kind, shopDB)
	}
	awaitField(h, "role", "~puller/db", verbs, nil)
	awaitField(h, "rolebinding", "~puller/db", bound, "mine")
	awaitField(h, "serviceaccount", "~puller/db", pullSecrets, "[] false")
	if !strings.Contains(h.Log(), "--exclude-namespaces is invalid") {
		t.Error("the bad pattern was not reported")
	}
}

func TestReplicatorSourcesOwnersAndTokens(t *testing.T) {
	h := withNamespaces(t, "~shop ~third")
	h.Object("secret", shopDB, pushTo("~data")+secondValue)
	h.Object("secret", db, pushTo("~shop")+firstValue)
	a, b := h.Secret(db), h.Secret(shopDB)
	h.AwaitEvent(db, "Conflict", "itself pushed")
	h.Untouched(a, b)

	owner := harness.Get[corev1.Namespace](h, "namespace", "~data")
	h.Object("secret", "~data/owned", fmt.Sprintf("  ownerReferences: [{apiVersion: v1, kind: Namespace, name: ~data, uid: %s}]\n", owner.UID)+pushTo("~shop", "keep-owner-references", "true")+firstValue)
	equal(t, "owners", h.AwaitData("~shop/owned", first).OwnerReferences, []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: owner.Name, UID: owner.UID}})
	h.AwaitEvent("~data/owned", "Doubtful", "cluster-scoped")

	h.Object("serviceaccount", "~data/robot", "")
	h.Object("secret", "~data/token", "  annotations: {kubernetes.io/service-account.name: robot, "+replicator+"replicate-to: ~third}\ntype: kubernetes.io/service-account-token")
	equal(t, "the token's user", userOf(t, h, h.AwaitSecret("~third/token", ofType(corev1.SecretTypeOpaque)).Data["token"]), h.Name("system:serviceaccount:~data:robot"))
}

func TestReplicatorObjectsChangeTheirParts(t *testing.T) {
	h := withNamespaces(t, "~shop ~end ~x-dev")
	h.Object("secret", db, pushTo("~shop, *~x-dev")+"immutable: true\n"+firstValue)
	equal(t, "immutable", h.AwaitData("~x-dev/db", first).Immutable, nil)
	h.Delete("secret", db)
	h.Object("secret", db, pushTo("~shop")+"type: kubernetes.io/basic-auth\n"+firstValue)
	h.AwaitSecret(shopDB, ofType(corev1.SecretTypeBasicAuth))

	// The source moves: the copy is made one, and the old one is deleted.
	h.Patch("secret", shopDB, `{metadata: {annotations: {`+replicator+`replicate-to: ~end}}}`)
	h.AwaitData("~end/db", first)
	h.Delete("secret", db)
	h.Skip(time.Minute)
	h.AwaitData("~end/db", first)

	// However a source stops pushing, its copies go.
	for _, next := range []string{annotations(replicator, "replication-allowed", "true"), annotations(replicator, "replicated-from-version", "1"), pullFromData} {
		h.Object("secret", "~shop/other", pushTo("~end")+firstValue)
		h.AwaitData("~end/other", first)
		h.Object("secret", "~shop/other", next+firstValue)
		h.AwaitGone("secret", "~end/other")
	}
	equal(t, "the moved source", harness.DataOf(h.Secret(shopDB)), first)
}

func TestNobodySeizesWhatOnlyLooksLikeACopy(t *testing.T) {
	h := withNamespaces(t, "~shop ~thief ~refused")
	h.Object("secret", db, allowing("~shop")+firstValue)
	h.Object("secret", "~refused/db", pullFromData)
	h.Object("secret", shopDB, pullFromData)
	h.AwaitData(shopDB, first)
	h.Object("secret", shopDB, annotations(replicator, "replicate-from", "~data/a-slip"))
	h.Skip(time.Minute)
	h.Object("secret", shopDB, "")
	h.Object("secret", "~shop/join", annotations(replicator, "replicated-from-version", "1", "replicated-keys", "password")+"type: bootstrap.kubernetes.io/token\n"+firstValue)
	h.Settle()
	own, token := h.AwaitData(shopDB, first), h.Secret("~shop/join")

	h.Object("secret", "~thief/db", pushTo("~shop")+secondValue)
	h.Object("secret", "~thief/join", pushTo("~shop")+secondValue)
	h.AwaitEvent("~thief/db", "Conflict")
	h.AwaitEvent("~thief/join", "ForbiddenType")
	h.Untouched(own, token)
	equal(t, "Events that call it an orphan", len(h.Events(shopDB, "Orphaned")), 0)
}

func TestReplicatorsFlagsAndMissingRights(t *testing.T) {
	h := harness.Stopped(t)
	h.Namespace("~data")
	h.Namespace("~shop")
	h.Proxy.Refuse(http.StatusForbidden, func(c harness.Call) bool { return strings.HasSuffix(c.Path, "/roles") })
	status := testbed.FreeAddress()
	h.Start("-allow-all", "-sync-by-content=false", "-resync-period", "30m", "-status-addr="+status, "-log-level=TRACE", "-log-format=other",
		"-replicate-secrets=true", "-replicate-configmaps=false", "-replicate-roles=true", "-replicate-role-bindings=true", "-replicate-service-accounts=true")
	for _, path := range []string{"/healthz", "/readyz", "/health/live", "/health/ready"} {
		body, err := testbed.Get(t.Context(), "http://"+status+path)
		must(t, err)
		equal(t, path, body, `{"notReady":[]}`+"\n")
	}

	h.Object("secret", db, annotations(replicator, "replication-allowed", "false")+firstValue)
	h.Object("secret", shopDB, pullFromData)
	h.Object("configmap", db, pushTo("~shop"))
	h.AwaitData(shopDB, first)
	h.Settle()
	h.AwaitGone("configmap", shopDB)
	if !regexp.MustCompile(`may not list this kind.*kind=Role`).MatchString(h.Log()) {
		t.Error("the missing right was not reported")
	}
	h.Proxy.Intercept(nil)
}

func TestReplicatorTakeover(t *testing.T) {
	h := harness.Stopped(t)
	h.Load("testdata/takeover-replicator.yaml", "rep-")
	pushed := func(version string) string {
		return annotations(replicator, "replicated-from-version", version, "replicated-keys", "password", "replicated-at", "2026-01-01T00:00:00Z")
	}
	h.Object("secret", "~rep-named/orphan", pushed("1")+firstValue)
	// Two sources reach this copy. The version that it records says whose it is.
	h.Object("secret", "~rep-pull/tied", pushTo("~rep-named")+secondValue)
	h.Object("secret", "~rep-source/tied", pushTo("~rep-named")+firstValue)
	h.Object("secret", "~rep-named/tied", pushed(h.Secret("~rep-source/tied").ResourceVersion)+firstValue)
	h.Object("secret", "~rep-source/drifted", pushTo("~rep-named")+firstValue)
	h.Object("secret", "~rep-named/drifted", pushed("1")+secondValue)
	h.Object("deployment", "~rep-source/old", `
spec:
  selector: {matchLabels: {app: old}}
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: old, image: example.test/kubernetes-replicator:2}]}}`)
	namespaces := []string{"~rep-source", "~rep-pull", "~rep-named", "~rep-labelled"}
	before := h.Secrets(namespaces...)

	report, err := h.Keyward("takeover", "--compat", "replicator", "-allow-all=false", "-status-addr", ":9102")
	must(t, err)
	for _, line := range []string{
		`repair +Secret ~rep-named/drifted .* keys password`, `orphan +Secret ~rep-named/orphan`, `refuse +Secret ~rep-named/tied +replicator: Secret ~rep-pull/tied`,
		`adopt +Secret ~rep-named/pushed-by-name`, `adopt +Secret ~rep-pull/api-token-copy`, `adopt +ConfigMap ~rep-labelled/pushed-settings`,
		`replicator is still running \(Deployment ~rep-source/old\)`,
	} {
		if !regexp.MustCompile(`(?m)^`+h.Name(line)).MatchString(report) || strings.Contains(report, "-value") {
			t.Errorf("no line %q, or a value, in:\n%s", line, report)
		}
	}
	equal(t, "Secrets after the report", h.Secrets(namespaces...), before)
	h.Delete("deployment", "~rep-source/old")

	h.Start()
	h.AwaitEvent("~rep-named/orphan", "Orphaned")
	h.AwaitData("~rep-named/drifted", first)
	h.Settle()
	delete(before, "~rep-named/drifted")
	for path, old := range before {
		equal(t, path, []any{h.Secret(path).UID, h.Secret(path).Data}, []any{old.UID, old.Data})
	}
	h.Patch("secret", "~rep-source/pushed-by-label", `{stringData: {token: the-next-value}}`)
	h.AwaitData("~rep-labelled/pushed-by-label", data{"token": "the-next-value"})
	h.Delete("secret", "~rep-source/pushed-by-name")
	h.AwaitGone("secret", "~rep-named/pushed-by-name")
	h.Untouched(before["~rep-named/orphan"])
}
