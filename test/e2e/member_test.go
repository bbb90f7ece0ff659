package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const membercluster = "membercluster"

// open lets ~data deliver to any of the test's namespaces on a member.
var open = []string{"--allowed-namespaces=~data", "--target-namespaces=~*", "--create-namespaces"}

// toMembers is the spec of a delivery of db. more continues its one destination.
func toMembers(clusters, more string) string {
	return fmt.Sprintf("spec:\n  source: {name: db}\n  to: [{clusters: %s, %s}]\n", clusters, more)
}

// withMember has the Secret db, and the member ~one.
func withMember(t *testing.T, flags ...string) (*harness.Harness, *harness.Member) {
	t.Helper()
	h := withData(t)
	setSource(h, first)
	return h, h.Joined("~one", flags...)
}

func everything(harness.Call) bool { return true }

func TestDeliveryToMembers(t *testing.T) {
	h, one := withMember(t, append(open, "--label=env=prod")...)
	two := h.Joined("~two", "--label=env=prod")
	if version := harness.Get[v1alpha1.MemberCluster](h, membercluster, "~one").Status.Version; !strings.HasPrefix(version, "v1.") {
		t.Fatalf("the version is %q", version)
	}
	const prod = "{selector: {matchLabels: {env: prod}}}"

	delivered(h, toMembers(prod, "")+"  keys: {rename: {password: PASSWORD}}")
	renamed := data{"PASSWORD": first["password"]}
	one.AwaitData(db, renamed)
	awaitCounts(h, v1alpha1.TargetCounts{Wanted: 1, Current: 1, Skipped: 1})
	h.Object(delivery, db, toMembers("{names: [~one, ~two, ~three]}", ""))
	h.AwaitNotReady(delivery, db, "MemberMissing", "~three", "2 targets")
	one.AwaitData(db, first)

	// Allowed, but it may not create the namespace.
	two.Join("~two", "--allowed-namespaces=~data")
	h.Object(delivery, db, toMembers(prod, ""))
	h.AwaitNotReady(delivery, db, "NamespaceMissing", "~data", "~two", "createNamespaces")
	two.Namespace("~data")
	two.AwaitData(db, first)
	h.AwaitReady(delivery, db, "2 of 2")

	one.Patch("secret", db, `{stringData: {password: damaged, theirs: stays}}`)
	one.AwaitData(db, data{"password": first["password"], "theirs": "stays"})
	h.AwaitEvent(db, "Repaired", "~data/db on ~one")
	two.Delete("secret", db)
	two.AwaitData(db, first)
	setSource(h, second)
	two.AwaitData(db, second)

	// A member that only matches is skipped if it refuses, but not if there is no telling.
	h.Patch(membercluster, "~two", `{spec: {allowedNamespaces: {selector: {matchExpressions: [{key: a, operator: Near}]}}}}`)
	h.AwaitNotReady(delivery, db, "InvalidMember", "~two")
	h.Patch(membercluster, "~two", `{spec: {allowedNamespaces: {selector: null}, targetNamespaces: [elsewhere]}}`)
	two.AwaitGone("secret", db)
	h.AwaitReady(delivery, db, "1 of 1")
	h.Patch(membercluster, "~two", `{spec: {targetNamespaces: null}}`)
	two.AwaitData(db, second)

	h.Patch(membercluster, "~one", `{metadata: {labels: {env: test}}}`)
	one.AwaitData(db, data{"theirs": "stays"})
	h.WhileDown(func() { h.Delete(delivery, db) })
	two.AwaitGone("secret", db)
	equal(t, "the namespace's phase", harness.Get[corev1.Namespace](one.Harness, "namespace", "~data").Status.Phase, corev1.NamespaceActive)
}

func TestNamespacesOfAMember(t *testing.T) {
	h, one := withMember(t, "--allowed-namespaces=~data", "--target-namespaces={namespace},~team-*", "--create-namespaces")
	for _, name := range []string{"~team-a", "~team-b", "~other"} {
		one.Object("namespace", name, "  labels: {tier: ~gold}")
	}
	one.Object("secret", "~team-b/login", secondValue)
	theirs := one.Secret("~team-b/login")

	h.Object(delivery, db, toMembers("{names: [~one]}", "name: login, namespaces: {selector: {matchLabels: {tier: ~gold}}}"))
	h.AwaitNotReady(delivery, db, "Conflict", "~team-b/login on ~one")
	one.AwaitData("~team-a/login", first)
	awaitCounts(h, v1alpha1.TargetCounts{Wanted: 2, Current: 1, Skipped: 1})
	one.Untouched(theirs)
	one.Patch("secret", "~team-b/login", `{metadata: {annotations: {keyward.dev/fill-from: ~data/db}}}`)
	one.AwaitData("~team-b/login", first)

	one.Object("namespace", "~team-c", "  labels: {tier: ~gold}")
	one.AwaitData("~team-c/login", first)
	one.Patch("namespace", "~team-a", `{metadata: {labels: {tier: null}}}`)
	one.AwaitGone("secret", "~team-a/login")

	// A namespace is made only for a copy that is allowed, and has something in it.
	h.Object(delivery, "~data/refused", "spec: {source: {name: db}, to: [{clusters: {names: [~one]}, namespaces: {names: [~forbidden]}}]}")
	h.Object(delivery, "~data/empty", "spec: {source: {name: none}, to: [{clusters: {names: [~one]}, namespaces: {names: [~team-z]}}]}")
	h.AwaitNotReady(delivery, "~data/refused", "NoConsent", "~forbidden", "targetNamespaces")
	h.AwaitNotReady(delivery, "~data/empty", "SourceMissing")
	h.Settle()
	equal(t, "calls that create a namespace", len(one.Proxy.Calls(func(c harness.Call) bool { return c.IsWrite() && c.Path == "/api/v1/namespaces" })), 0)

	// Withdrawing consent removes the copies, also of a suspended delivery. An invited Secret only loses our keys.
	h.Patch(delivery, db, `{spec: {suspend: true}}`)
	h.AwaitReady(delivery, db, "suspended")
	one.Join("~one", "--allowed-namespaces=")
	one.AwaitGone("secret", "~team-c/login")
	one.AwaitData("~team-b/login", data{})
	h.AwaitNotReady(delivery, db, "NoConsent", "allowedNamespaces")
}

func TestAMemberIsStoppedChangedAndBroughtBack(t *testing.T) {
	h, one := withMember(t, open...)
	two := h.Joined("~two", open...)
	const both = "{names: [~one, ~two]}"
	delivered(h, toMembers(both, ""))
	h.Object(delivery, "~data/doomed", toMembers(both, "name: doomed"))
	h.AwaitReady(delivery, "~data/doomed")
	h.Object(delivery, "~data/retained", toMembers("{names: [~one]}", "name: retained"))
	uid, retained := one.Secret(db).UID, one.AwaitData("~data/retained", first).UID

	one.Down(func() {
		h.AwaitNotReady(membercluster, "~one", "MemberUnreachable")
		h.AwaitNotReady(delivery, db, "MemberUnreachable", "member ~one")
		setSource(h, second)
		h.Delete(delivery, "~data/doomed")
		two.AwaitData(db, second)
		two.AwaitGone("secret", "~data/doomed")
		awaitCounts(h, v1alpha1.TargetCounts{Wanted: 2, Current: 1})
		h.WhileDown(func() {})
		h.Patch(delivery, "~data/retained", `{spec: {deletionPolicy: Retain}}`)
		h.Settle()
		h.Delete(delivery, "~data/retained")
		h.Settle()
	})
	equal(t, "the copy's UID", one.AwaitData(db, second).UID, uid)
	one.AwaitGone("secret", "~data/doomed")
	h.AwaitReady(membercluster, "~one")
	h.AwaitReady(delivery, db)
	equal(t, "the retained copy's UID", one.AwaitData("~data/retained", first).UID, retained)

	// Its storage fails, while its server answers.
	one.Proxy.Refuse(http.StatusServiceUnavailable, func(c harness.Call) bool { return c.Path == "/api/v1/secrets" })
	one.Proxy.Sever()
	h.AwaitNotReady(delivery, db, "MemberUnreachable", "Service Unavailable")
	one.Proxy.Intercept(nil)
	h.AwaitReady(delivery, db)

	// It is cut off, and changed meanwhile.
	one.Proxy.Refuse(http.StatusUnauthorized, everything)
	one.Proxy.Sever()
	h.AwaitNotReady(membercluster, "~one", "MemberDenied", "credential")
	one.Delete("secret", db)
	one.Proxy.Intercept(nil)
	one.AwaitData(db, second)
}

var goroutines = regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)

func goroutinesOf(h *harness.Harness) (count int) {
	h.T.Helper()
	_, _ = fmt.Sscan(goroutines.FindStringSubmatch(h.Metrics())[1], &count)
	return count
}

func TestAHangingMemberDelaysNothingAndCanBeRemoved(t *testing.T) {
	h, one := withMember(t, open...)
	h.Namespace("~shop", "~data")
	// More deliveries than a member has workers, or the hub.
	const many = 40
	for i := range many {
		h.Object(delivery, fmt.Sprint("~data/db-", i), fmt.Sprintf("spec: {source: {name: db}, to: [{clusters: {names: ['~*']}, name: db-%d}]}", i))
	}
	delivered(h, toShop)
	h.Settle()
	alone := goroutinesOf(h)

	two := h.Joined("~two", open...)
	last := fmt.Sprint("~data/db-", many-1)
	h.AwaitReady(delivery, last, "2 of 2")
	h.Settle()
	watched := map[string]bool{}
	for _, call := range two.Proxy.Calls(harness.Call.IsWatch) {
		watched[call.Path] = true
	}
	equal(t, "kinds watched", len(watched), 4)
	equal(t, "connections", two.Proxy.Connections(), 1)

	two.Proxy.Hang(everything)
	setSource(h, second)
	h.AwaitData(shopDB, second)
	one.AwaitData(last, second)
	h.AwaitNotReady(delivery, last, "Progressing")
	h.AwaitNotReady(membercluster, "~two", "MemberUnreachable", "in time")

	h.Delete(membercluster, "~two")
	h.AwaitReady(delivery, last, "1 of 1")
	h.Eventually(func() error {
		if now, connections := goroutinesOf(h), two.Proxy.Connections(); now > alone+2 || connections > 0 {
			return fmt.Errorf("%d goroutines, of %d before, and %d connections", now, alone, connections)
		}
		return nil
	})
	equal(t, "the copy that was left", harness.DataOf(two.Secret(last)), first)
}

func TestARefusedListIsNotAnEmptyOne(t *testing.T) {
	h, one := withMember(t, open...)
	delivered(h, toMembers("{names: [~one]}", ""))
	copied := one.Secret(db)
	one.Proxy.Refuse(http.StatusForbidden, func(c harness.Call) bool { return c.Path == "/api/v1/secrets" })
	since := time.Now()
	one.Proxy.Sever()
	h.AwaitNotReady(membercluster, "~one", "MemberDenied", "may not list Secrets")
	h.AwaitNotReady(delivery, db, "MemberDenied", "~one")
	one.Proxy.Intercept(nil)
	h.AwaitReady(delivery, db)
	h.AwaitReady(membercluster, "~one")
	one.Untouched(copied)
	equal(t, "writes", len(one.Proxy.Since(since, harness.Call.IsWrite)), 0)
}

func TestARoleInAFewNamespacesIsEnough(t *testing.T) {
	h := withData(t)
	one := h.Member()
	one.Object("namespace", "~data", "")
	one.Object("namespace", "~shop", "  labels: {tier: ~gold}")
	one.Join("~one", "--allowed-namespaces=~data", "--target-namespaces=~*", "--watch-namespaces=~data,~shop", "--collect-tokens")
	granted := func(kinds string) int {
		return strings.Count(one.Kubectl("", "get", kinds, "-A", "-o", "name"), h.Name("/keyward-~one"))
	}
	equal(t, "roles and bindings, and cluster-wide ones", []int{granted("roles,rolebindings"), granted("clusterroles,clusterrolebindings")}, []int{4, 0})

	setSource(h, first)
	delivered(h, toMembers("{names: [~one]}", "namespaces: {names: [~data], selector: {matchLabels: {tier: ~gold}}}"))
	one.AwaitData(db, first)
	one.Delete("secret", shopDB)
	copied := one.AwaitData(shopDB, first)
	tokenFor(h, "robot", "collect: {name: robot}")
	h.AwaitReady(delivery, robotToken, "2 of 2")

	h.Object(delivery, "~data/beyond", toMembers("{names: [~one]}", "namespaces: {names: [~elsewhere]}"))
	h.AwaitNotReady(delivery, "~data/beyond", "NotWatched", "~elsewhere")

	// Labels that can no longer be read take no copy away.
	var roles rbacv1.RoleList
	must(t, one.Client().List(t.Context(), &roles))
	h.WhileDown(func() {
		for _, role := range roles.Items {
			if role.Namespace == h.Name("~shop") {
				role.Rules = role.Rules[1:]
				must(t, one.Client().Update(t.Context(), &role))
			}
		}
	})
	h.AwaitNotReady(delivery, db, "MemberDenied", "namespace ~shop")
	one.Untouched(copied)
}

func TestTwoHubsShareAMember(t *testing.T) {
	h, one := withMember(t, open...)
	h.Object(delivery, "~data/theirs", toMembers("{names: [~one]}", "name: theirs"))
	delivered(h, toMembers("{names: [~one]}", ""))
	h.AwaitReady(delivery, "~data/theirs")
	copies := []*corev1.Secret{one.Secret(db), one.Secret("~data/theirs")}

	id := harness.Get[v1alpha1.MemberCluster](h, membercluster, "~one").Status.HubID

	// Under another id it is another hub, with one delivery of the same name and one less.
	h.Stop()
	h.Delete(delivery, "~data/theirs")
	setSource(h, second)
	h.Start("--hub-id=another")
	h.AwaitNotReady(delivery, db, "Conflict", "hub "+id, "--hub-id")
	one.Untouched(copies...)

	h.Stop()
	h.Start("--hub-id=" + id)
	one.AwaitData(db, second)
	one.AwaitGone("secret", "~data/theirs")
}

func TestOneClusterUnderTwoNames(t *testing.T) {
	h, one := withMember(t, open...)
	delivered(h, toMembers("{names: [~one]}", ""))
	copied := one.Secret(db)
	one.Join("~again", open...)
	one.Untouched(copied)

	h.Object(delivery, db, toMembers("{names: ['~*']}", ""))
	h.AwaitNotReady(delivery, db, "Conflict", "as member ~one")
	h.Delete(membercluster, "~one")
	h.AwaitReady(delivery, db, "1 of 1")
	setSource(h, second)
	equal(t, "the copy's UID", one.AwaitData(db, second).UID, copied.UID)
}

func TestAMembersOwnKeywardLeavesSentCopiesAlone(t *testing.T) {
	h := withData(t)
	setSource(h, first)
	// The hub is its own member, so both ends run Keyward.
	file := filepath.Join(h.Dir(), "kubeconfig")
	must(t, testbed.WriteKubeconfig(file, h.Config()))
	output, err := h.Keyward(append([]string{"join", "~self", "--member-kubeconfig", file}, open...)...)
	equal(t, "the output", output, h.Name("membercluster/~self joined\n"))
	must(t, err)
	source := h.Secret(db)

	h.Object(delivery, db, toMembers("{names: [~self]}", "namespaces: {names: [~data, ~shop]}"))
	h.AwaitNotReady(delivery, db, "Conflict", "the source itself")
	copied := h.AwaitData(shopDB, first)
	h.Patch("namespace", "~shop", `{metadata: {annotations: {keyward.dev/accept-from: ~data}}}`)
	h.Object(delivery, "~data/local", toShop)
	h.AwaitNotReady(delivery, "~data/local", "Conflict", "hub")
	h.Untouched(source, copied)
}

func TestKubeconfigCredentials(t *testing.T) {
	helper := filepath.Join(t.TempDir(), "token-helper")
	h := withData(t, "--member-commands="+helper)
	one := h.Member()
	setSource(h, first)
	file, err := os.ReadFile(one.File)
	must(t, err)
	token := "token: " + one.Config().BearerToken
	credential := func(key, user string) {
		h.Object("secret", "keyward-system/~one-kubeconfig", fmt.Sprintf("stringData: {%s: %q}", key, strings.Replace(string(file), token, user, 1)))
	}

	h.Object(membercluster, "~one", "spec: {kubeconfig: {name: ~one-kubeconfig}, allowedNamespaces: {names: [~data]}, createNamespaces: true}")
	h.Object(delivery, db, toMembers("{names: [~one]}", ""))
	h.AwaitNotReady(membercluster, "~one", "CredentialMissing", "keyward-system/~one-kubeconfig")
	h.AwaitNotReady(delivery, db, "CredentialMissing", "member ~one")
	credential("value", token+"\n    tokenFile: "+one.File)
	h.AwaitNotReady(membercluster, "~one", "InvalidMember", "tokenFile")
	equal(t, "calls with a refused kubeconfig", len(one.Proxy.Calls(everything)), 0)
	credential("value", "token: a-token-that-is-wrong")
	h.AwaitNotReady(membercluster, "~one", "MemberDenied")
	credential("value", token)
	one.AwaitData(db, first)
	h.AwaitReady(membercluster, "~one")

	script := fmt.Sprintf("#!/bin/sh\ntouch \"$0.ran\"\necho '{\"status\": {\"token\": \"%s\"}}'\n", one.Config().BearerToken)
	for _, path := range []string{helper, helper + "-unlisted"} {
		must(t, os.WriteFile(path, []byte(script), 0o700))
	}
	credential("kubeconfig", "exec: {apiVersion: client.authentication.k8s.io/v1, command: "+helper+"-unlisted}")
	h.AwaitNotReady(membercluster, "~one", "NotPermitted", "--member-commands")
	credential("kubeconfig", "exec: {apiVersion: client.authentication.k8s.io/v1, command: "+helper+"}")
	setSource(h, second)
	one.AwaitData(db, second)
	ran, err := filepath.Glob(helper + "*.ran")
	must(t, err)
	equal(t, "commands run", ran, []string{helper + ".ran"})
}

func TestJoinAndUnjoin(t *testing.T) {
	h, one := withMember(t, open...)
	other := h.Member()
	delivered(h, toMembers("{names: [~one]}", ""))
	copied := one.Secret(db)
	made := func() []string {
		all := one.Kubectl("", "get", "secrets,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings", "-A", "-o", "name")
		// Before 1.24, Kubernetes adds a token of its own.
		return regexp.MustCompile(h.Name(`(?m)^\S*/keyward-~one-\w+$`)).FindAllString(all, -1)
	}
	equal(t, "objects on the member", len(made()), 4)

	account := "system:serviceaccount:" + strings.Replace(harness.Get[v1alpha1.MemberCluster](h, membercluster, "~one").Annotations["keyward.dev/joined"], "/", ":", 1)
	for right, want := range map[string]bool{"create secrets": true, "delete namespaces": false, "create rolebindings": false, "get pods": false} {
		_, err := one.TryKubectl("", append([]string{"auth", "can-i", "--as", account}, strings.Fields(right)...)...)
		equal(t, right, err == nil, want)
	}

	// Joining again changes only what it names.
	one.Join("~one", "--label=env=prod")
	one.Untouched(copied)

	h.Object(membercluster, "~manual", "spec: {kubeconfig: {name: none}}")
	for args, want := range map[string]string{
		"join ~one --member-kubeconfig " + other.File:                                 "another cluster",
		"unjoin ~one --member-kubeconfig " + other.File:                               "--hub-only",
		"join ~manual --member-kubeconfig " + other.File:                              "not made by",
		"join ~bad --allowed-namespaces Not_A_Name --member-kubeconfig " + other.File: "allowedNamespaces",
		"join ~bad --member-context missing --member-kubeconfig " + other.File:        "missing",
		"join ~bad --server http://127.0.0.1:1 --member-kubeconfig " + other.File:     "https",
		"join ~one --watch-namespaces ~data --member-kubeconfig " + one.File:          "cannot create one",
		"unjoin ~never --member-kubeconfig " + other.File:                             "no member",
		"join ~bad --system-namespace ~not-there --member-kubeconfig " + other.File:   "not-there",
	} {
		if output, err := h.Keyward(strings.Fields(args)...); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: %v, %q; want %q", args, err, output, want)
		}
	}
	if left := other.Kubectl("", "get", "serviceaccounts", "-A", "-o", "name"); strings.Contains(left, h.Name("keyward-~")) {
		t.Errorf("a refused join left an account:\n%s", left)
	}

	output, err := h.Keyward("unjoin", "~one", "--member-kubeconfig", one.File)
	must(t, err)
	equal(t, "the output", output, h.Name("membercluster/~one unjoined; its copies stay\n"))
	equal(t, "objects on the member", len(made()), 0)
	h.AwaitGone(membercluster, "~one")
	h.Absent("keyward-system/member-~one")
	h.AwaitNotReady(delivery, db, "MemberMissing")
	one.Untouched(copied)

	one.Join("~one", open...)
	output, err = h.Keyward("unjoin", "~one", "--remove-copies", "--member-kubeconfig", one.File)
	if must(t, err); one.Secret(db) != nil {
		t.Errorf("the copy is there after: %s", output)
	}
}
