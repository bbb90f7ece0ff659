package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/harness"
)

const (
	pp, cpp, karmadaCluster = "propagationpolicy", "clusterpropagationpolicy", "clusters.cluster.karmada.io"

	allSecrets = "{apiVersion: v1, kind: Secret}"
	// karmadasOwn is what marks a copy that Karmada made.
	karmadasOwn = "  labels: {karmada.io/managed: 'true'}\n  annotations: {resourcetemplate.karmada.io/uid: 0a1b2c3d}\n"
)

// pushed registers a member as Karmada's join does. Its credential is in ~clusters.
func pushed(h *harness.Harness, name, more string) *harness.Member {
	h.T.Helper()
	m := h.Member()
	config := m.Proxy.Config(m.Config())
	h.Object("namespace", "~clusters", "")
	h.Object("secret", "~clusters/"+name, fmt.Sprintf("stringData: {token: %q, caBundle: %q}", config.BearerToken, config.CAData))
	h.Object(karmadaCluster, name, fmt.Sprintf("spec: {syncMode: Push, apiEndpoint: %q, secretRef: {namespace: ~clusters, name: %s}, %s}", config.Host, name, more))
	return m
}

// selecting is a policy's spec. more continues it.
func selecting(selectors, clusters, more string) string {
	return fmt.Sprintf("spec: {resourceSelectors: [%s], placement: {clusterAffinity: {clusterNames: [%s]}}, %s}", selectors, clusters, more)
}

func TestEachMemberMintsItsOwnToken(t *testing.T) {
	h := harness.New(t)
	members := []*harness.Member{pushed(h, "~member1", ""), pushed(h, "~member3", "")}
	h.Kubectl(h.Example("karmada/token.yaml", "tooling", "member"), "apply", "-f", "-")
	const path = "~tooling/auditor-token"

	var tokens []*corev1.Secret
	for _, m := range members {
		tokens = append(tokens, checkOwnToken(t, h, m, path, "system:serviceaccount:~tooling:auditor"))
	}
	equal(t, "the other member's user", userOf(t, members[0].Harness, tokens[1].Data["token"]), "")
	h.AwaitEvent("~tooling/secrets", "MemberMissing", "~member2")
	if table := h.Kubectl("", "get", karmadaCluster, "~member1"); !regexp.MustCompile(`v1\.\S+ +Push +True`).MatchString(table) {
		t.Errorf("the Cluster is not shown as ready:\n%s", table)
	}

	// Selecting the account too, and editing the Secret, leave the token as it is.
	h.Patch("serviceaccount", "~tooling/auditor", `{automountServiceAccountToken: false, imagePullSecrets: [{name: ours}]}`)
	members[0].Patch("serviceaccount", "~tooling/auditor", `{imagePullSecrets: [{name: theirs}]}`)
	h.Object(pp, "~tooling/accounts", selecting("{apiVersion: v1, kind: ServiceAccount}", "~member1", ""))
	h.Patch("secret", path, `{metadata: {labels: {edited: "yes"}}}`)
	awaitField(members[0].Harness, "serviceaccount", "~tooling/auditor", func(a *corev1.ServiceAccount) string {
		return fmt.Sprint(a.ImagePullSecrets, a.AutomountServiceAccountToken != nil)
	}, "[{theirs} {ours}] true")
	for i, m := range members {
		equal(t, "the token", m.AwaitSecret(path, func(s *corev1.Secret) bool { return s.Labels["edited"] == "yes" }).Data, tokens[i].Data)
	}
	h.Settle()
	equal(t, "conflicts", len(h.Events("~tooling/default", "Conflict"))+len(h.Events("~tooling/auditor", "Conflict")), 0)
}

func TestWhatKarmadaDeletesWhen(t *testing.T) {
	h := withData(t)
	one, two := pushed(h, "~one", ""), pushed(h, "~two", "")
	const settings = "~data/settings"
	both := allSecrets + ", {apiVersion: v1, kind: ConfigMap}"
	h.Object("secret", db, "  labels: {app: shop, app.kubernetes.io/instance: shop}\n  annotations: {note: kept}\n"+firstValue)
	h.Object("configmap", settings, "data: {mode: fast}")
	h.Object(pp, "~data/all", selecting(both, "~one, ~two", ""))
	copied := one.AwaitData(db, first)
	equal(t, "labels and the annotation", []any{copied.Labels, copied.Annotations["note"]}, []any{data{"app": "shop", "karmada.io/managed": "true"}, "kept"})
	awaitField(two.Harness, "configmap", settings, configData, "map[mode:fast] map[]")
	one.Patch("secret", db, `{stringData: {extra: key}}`)
	one.AwaitData(db, first)

	// Suspension holds updates, and lets deletions through.
	h.Object(pp, "~data/all", selecting(both, "~one, ~two", "suspension: {dispatchingOnClusters: {clusterNames: [~two]}}"))
	h.Settle()
	h.Patch("secret", db, `{stringData: {password: `+second["password"]+`}}`)
	one.AwaitData(db, second)
	h.AwaitEvent(db, "Suspended", "~two")
	equal(t, "the suspended copy", harness.DataOf(two.Secret(db)), first)
	h.Delete("configmap", settings)
	two.AwaitGone("configmap", settings)
	h.Object(pp, "~data/all", selecting(both, "~one", "suspension: {dispatching: true}"))
	two.AwaitGone("secret", db)

	// With no policy the copies stay, and go with their template.
	copied = one.Secret(db)
	h.Patch(pp, "~data/all", `{metadata: {finalizers: [karmada.io/propagation-policy-controller]}}`)
	h.Delete(pp, "~data/all")
	h.AwaitGone(pp, "~data/all")
	h.AwaitEvent(db, "Orphaned", "not updated")
	setSource(h, first)
	h.WhileDown(func() {})
	one.Untouched(copied)
	h.Delete("secret", db)
	one.AwaitGone("secret", db)

	// Preserved copies outlast both their placement and their template.
	setSource(h, first)
	h.Object(pp, "~data/all", selecting(both, "~one, ~two", "preserveResourcesOnDeletion: true"))
	kept := []*corev1.Secret{one.AwaitData(db, first), two.AwaitData(db, first)}
	h.Object(pp, "~data/all", selecting(both, "~one", "preserveResourcesOnDeletion: true"))
	h.Settle()
	h.Delete("secret", db)
	h.WhileDown(func() {})
	one.Untouched(kept[0])
	two.Untouched(kept[1])

	// So do those on a member that leaves.
	h.Object("secret", "~data/last", firstValue)
	h.Object(pp, "~data/all", selecting(both, "", ""))
	copied = two.AwaitData("~data/last", first)
	h.Settle()
	h.Delete(karmadaCluster, "~two")
	two.Untouched(copied)
	equal(t, "namespaces deleted", len(one.Proxy.Calls(func(c harness.Call) bool {
		return c.Method == http.MethodDelete && strings.HasSuffix(c.Path, h.Name("~data"))
	})), 0)
}

func TestKarmadaPrecedenceAndTaints(t *testing.T) {
	h := withData(t)
	one, two := pushed(h, "~one", "region: east"), pushed(h, "~two", "region: west")
	setSource(h, first)
	h.Object(cpp, "~wide", selecting("{apiVersion: v1, kind: Secret, namespace: ~data}", "~one", "priority: 9"))
	one.AwaitData(db, first)
	h.AwaitSecret(db, func(s *corev1.Secret) bool {
		return s.Annotations["clusterpropagationpolicy.karmada.io/name"] == h.Name("~wide")
	})

	// A claim stands against a better policy, which gets what is new, and the rest once the claimant has gone.
	h.Object(pp, "~data/west", "spec: {resourceSelectors: ["+allSecrets+"], placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: region, operator: In, values: [west]}]}}}}")
	h.WhileDown(func() { h.Object("secret", "~data/new", secondValue) })
	two.AwaitData("~data/new", second)
	two.Absent(db)
	one.Absent("~data/new")
	h.Delete(cpp, "~wide")
	two.AwaitData(db, first)
	one.AwaitGone("secret", db)

	// A taint keeps new copies away, and those that are there current.
	h.Patch(karmadaCluster, "~two", `{spec: {taints: [{key: draining, effect: NoSchedule}]}}`)
	h.Settle()
	h.Object("secret", "~data/late", firstValue)
	setSource(h, second)
	two.AwaitData(db, second)
	two.Absent("~data/late")
	h.Patch(pp, "~data/west", `{spec: {placement: {clusterTolerations: [{key: draining, operator: Exists}]}}}`)
	two.AwaitData("~data/late", first)
}

func TestWhatKarmadaPoliciesNeverSend(t *testing.T) {
	h := withData(t, "--skipped-propagating-namespaces=~skip.*")
	one := pushed(h, "~one", "")
	h.Namespace("~other")
	h.Namespace("~skipped")
	for _, path := range []string{"~other/db", "~other/spread", "~skipped/db", "keyward-system/~credential"} {
		h.Object("secret", path, firstValue)
	}
	value := produced(h, "spec: {values: {password: {password: {}}}}")

	h.Object(pp, "~data/greedy", selecting(allSecrets+", {apiVersion: v1, kind: Secret, namespace: ~other, name: db}, {apiVersion: apps/v1, kind: Deployment}", "", "propagateDeps: true"))
	h.Object(pp, "~other/spread", "spec: {resourceSelectors: [{apiVersion: v1, kind: Secret, name: spread}], placement: {spreadConstraints: [{spreadByField: cluster, maxGroups: 1}]}}")
	h.Settle()
	var selectors []string
	for _, scope := range []string{"namespace: ~clusters", "namespace: ~skipped", "name: ~credential", "namespace: ~other, name: spread"} {
		selectors = append(selectors, "{apiVersion: v1, kind: Secret, "+scope+"}")
	}
	h.Object(cpp, "~wide", selecting(strings.Join(selectors, ", "), "", ""))
	h.Object(karmadaCluster, "~pulling", "spec: {syncMode: Pull}")

	one.AwaitData(db, value)
	h.AwaitEvent("~data/greedy", "NotPermitted", "~other")
	h.AwaitEvent("~data/greedy", "Unsupported", "apps/v1 Deployment")
	h.AwaitEvent("~data/greedy", "Unsupported", "propagateDeps")
	h.AwaitEvent("~other/spread", "Unsupported", "sends nothing", "spreadConstraints")
	h.AwaitEvent("~clusters/~one", "NotPermitted", "credential")
	h.AwaitEvent("default/~pulling", "Unsupported", "pull mode")
	h.Settle()
	var created []string
	for _, call := range one.Proxy.Calls(harness.Call.IsWrite) {
		created = append(created, call.String())
	}
	equal(t, "writes to the member", created, []string{"POST /api/v1/namespaces", h.Name("POST /api/v1/namespaces/~data/secrets")})
}

func TestKarmadaTakeover(t *testing.T) {
	h := harness.Stopped(t)
	one := pushed(h, "~one", "")
	const account = "  annotations: {kubernetes.io/service-account.name: robot}\ntype: kubernetes.io/service-account-token"
	for _, c := range []*harness.Harness{h, one.Harness} {
		c.Namespace("~data")
	}
	for _, name := range []string{"same", "drifted", "foreign", "seized", "spared", "missing"} {
		h.Object("secret", "~data/"+name, firstValue)
	}
	h.Patch("secret", "~data/seized", `{metadata: {annotations: {work.karmada.io/conflict-resolution: overwrite}}}`)
	h.Object("serviceaccount", "~data/robot", "")
	h.Object("secret", robotToken, account)
	one.Object("secret", "~data/same", karmadasOwn+firstValue)
	one.Object("secret", "~data/drifted", karmadasOwn+secondValue)
	one.Object("secret", "~data/unselected", karmadasOwn+secondValue)
	one.Object("serviceaccount", "~data/robot", karmadasOwn)
	one.Object("secret", robotToken, "  labels: {karmada.io/managed: 'true'}\n"+account)
	for _, name := range []string{"foreign", "seized", "spared"} {
		one.Object("secret", "~data/"+name, secondValue)
	}
	h.Object("secret", "~data/handmade", account)
	one.Object("secret", "~data/handmade", account)
	awaitToken(one.Harness, robotToken, nil)
	awaitToken(one.Harness, "~data/handmade", nil)
	selectors := allSecrets + ", {apiVersion: v1, kind: ServiceAccount}"
	h.Object(pp, "~data/all", selecting(selectors, "~one, ~gone", ""))
	h.Object(pp, "~data/lazy", selecting("{apiVersion: v1, kind: Secret, name: none}", "~one", "activationPreference: Lazy"))
	h.Object("deployment", "~data/karmada-controller-manager", `
spec:
  selector: {matchLabels: {app: old}}
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: old, image: example.test/old:1}]}}`)
	before, templates := one.Secrets("~data"), h.Secrets("~data")

	start := time.Now()
	report, err := h.Keyward("takeover", "--compat", "karmada", "--stores-loopback-only")
	must(t, err)
	for _, line := range []string{
		`adopt +Secret ~data/same on karmada/~one`, `repair +Secret ~data/drifted on .* keys password`, `refuse +Secret ~data/foreign on .*Overwrite`,
		`repair +Secret ~data/seized on`, `create +Secret ~data/missing on`, `adopt +Secret ~data/robot-token on`, `adopt +ServiceAccount ~data/robot on`,
		`warn +PropagationPolicy ~data/all .*~gone`, `refuse +PropagationPolicy ~data/lazy .*activationPreference`,
		`karmada is still running \(Deployment ~data/karmada-controller-manager\)`,
	} {
		if !regexp.MustCompile(`(?m)^`+h.Name(line)).MatchString(report) || strings.Contains(report, "-value") {
			t.Errorf("no line %q, or a value, in:\n%s", line, report)
		}
	}
	equal(t, "writes to the member", len(one.Proxy.Since(start, harness.Call.IsWrite)), 0)
	equal(t, "templates after the report", h.Secrets("~data")["~data/same"], templates["~data/same"])
	h.Delete("deployment", "~data/karmada-controller-manager")

	h.Start()
	for _, name := range []string{"same", "drifted", "seized"} {
		equal(t, name+"'s UID", one.AwaitData("~data/"+name, first).UID, before["~data/"+name].UID)
	}
	h.AwaitEvent("~data/foreign", "Conflict", "on karmada/~one")
	one.Untouched(before["~data/foreign"], before["~data/unselected"])
	equal(t, "the token", one.Secret(robotToken).Data, before[robotToken].Data)

	// The template's word outranks the policy's.
	h.Patch("secret", "~data/spared", `{metadata: {annotations: {work.karmada.io/conflict-resolution: abort}}}`)
	h.Settle()
	h.Object(pp, "~data/all", selecting(selectors, "~one", "conflictResolution: Overwrite"))
	one.AwaitData("~data/foreign", first)
	one.Untouched(before["~data/spared"])
	equal(t, "a token that was taken over", one.AwaitSecret("~data/handmade", func(s *corev1.Secret) bool { return s.Labels["karmada.io/managed"] != "" }).Data, before["~data/handmade"].Data)
	h.Delete("secret", "~data/same")
	one.AwaitGone("secret", "~data/same")
}

func TestKarmadaCopiesAcrossAnOutageAndARebuiltHub(t *testing.T) {
	h := withData(t)
	one := pushed(h, "~one", "")
	setSource(h, first)
	h.Object("secret", "~data/older", firstValue)
	h.Object(pp, "~data/all", selecting(allSecrets, "", ""))
	one.AwaitData(db, first)

	// This copy's template was made before the hub was, so it was another hub's, and may yet be restored.
	older := one.AwaitData("~data/older", first)
	h.WhileDown(func() {
		older.Annotations["keyward.dev/sent"] = regexp.MustCompile(`"since":"\d+`).ReplaceAllString(older.Annotations["keyward.dev/sent"], `"since":"2020`)
		must(t, one.Client().Update(t.Context(), older))
		h.Delete("secret", "~data/older")
		one.Proxy.Refuse(http.StatusServiceUnavailable, everything)
	})
	h.Delete(pp, "~data/all")
	h.Settle()
	h.Delete("secret", db)
	h.Settle()
	one.Proxy.Intercept(nil)
	one.AwaitGone("secret", db)
	one.Untouched(older)
}
