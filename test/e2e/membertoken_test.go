package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/harness"
)

const robotToken = "~data/robot-token"

// tokenFor makes an account of ~data, and delivers a token Secret for it to ~one.
func tokenFor(h *harness.Harness, account, more string) {
	h.T.Helper()
	h.Object("serviceaccount", "~data/"+account, "")
	h.Object("secret", "~data/"+account+"-token", "  annotations: {kubernetes.io/service-account.name: "+account+"}\ntype: kubernetes.io/service-account-token")
	h.Object(delivery, "~data/"+account+"-token", fmt.Sprintf("spec: {source: {name: %s-token}, to: [{clusters: {names: [~one]}, %s}]}", account, more))
}

func awaitToken(h *harness.Harness, path string, not []byte) *corev1.Secret {
	h.T.Helper()
	return h.AwaitSecret(path, func(s *corev1.Secret) bool { return len(s.Data["token"]) > 0 && !bytes.Equal(s.Data["token"], not) })
}

// checkOwnToken fails unless a member's token is for its own account, is no good
// on the hub, and nothing of the hub's token Secret has been sent there.
func checkOwnToken(t *testing.T, h *harness.Harness, m *harness.Member, path, user string) *corev1.Secret {
	t.Helper()
	original := awaitToken(h, path, nil)
	minted := awaitToken(m.Harness, path, original.Data["token"])
	equal(t, "the type", minted.Type, corev1.SecretTypeServiceAccountToken)
	equal(t, "the user on the member", userOf(t, m.Harness, minted.Data["token"]), h.Name(user))
	equal(t, "the user on the hub", userOf(t, h, minted.Data["token"]), "")
	for _, call := range m.Proxy.Calls(everything) {
		for _, private := range [][]byte{original.Data["token"], original.Data["ca.crt"], []byte(original.Annotations[corev1.ServiceAccountUIDKey])} {
			if bytes.Contains(call.Body, private) {
				t.Errorf("%s has some of the hub's token Secret", call)
			}
		}
	}
	return minted
}

// worksAs reports whether the bearer of a kubeconfig is let in by its cluster.
func worksAs(t *testing.T, kubeconfig []byte) bool {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(t, err)
	c, err := client.New(config, client.Options{})
	must(t, err)
	// No account may review tokens, so this tells a known user from an unknown one.
	return apierrors.IsForbidden(c.Create(t.Context(), &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: "x"}}))
}

func TestMembersExample(t *testing.T) {
	h := harness.New(t)
	flags := []string{"--label=env=prod", "--allowed-namespaces=~payments", "--create-namespaces", "--collect-tokens"}
	members := map[string]*harness.Member{"~one": h.Joined("~one", flags...), "~two": h.Joined("~two", flags...)}
	h.Kubectl(h.Example("members.yaml", "payments"), "apply", "-f", "-")
	const path = "~payments/scanner-token"
	h.AwaitReady(delivery, "~payments/api", "2 of 2")
	h.AwaitReady(delivery, path, "4 of 4")

	for name, m := range members {
		equal(t, "the password", harness.DataOf(m.Secret("~payments/api")), harness.DataOf(h.Secret("~payments/api")))
		minted := checkOwnToken(t, h, m, path, "system:serviceaccount:~payments:scanner")
		kubeconfig := h.Secret("~payments/scanner-" + name).Data["kubeconfig"]
		equal(t, "the kubeconfig has that token", bytes.Contains(kubeconfig, minted.Data["token"]), true)
		equal(t, "the kubeconfig works", worksAs(t, kubeconfig), true)
		equal(t, "edits on the member", len(m.Proxy.Calls(func(c harness.Call) bool { return c.IsWrite() && c.Method != http.MethodPost })), 0)
	}
}

func TestAMintedTokenFollowsItsAccount(t *testing.T) {
	h, one := withMember(t, append(open, "--collect-tokens")...)
	const user, collected = "system:serviceaccount:~data:robot", "~data/robot-~one"
	tokenFor(h, "robot", "collect: {name: robot}")
	minted := checkOwnToken(t, h, one, robotToken, user)
	h.AwaitReady(delivery, robotToken)

	// A new token on the hub is no reason for one on the member.
	h.Patch("secret", robotToken, `{data: {token: null}}`)
	awaitToken(h, robotToken, nil)
	h.Settle()
	equal(t, "the member's token", one.Secret(robotToken).Data, minted.Data)

	one.Delete("serviceaccount", "~data/robot")
	renewed := awaitToken(one.Harness, robotToken, minted.Data["token"])
	equal(t, "the new token's user", userOf(t, one.Harness, renewed.Data["token"]), h.Name(user))
	holdsIt := func(s *corev1.Secret) bool { return bytes.Contains(s.Data["kubeconfig"], renewed.Data["token"]) }
	h.AwaitSecret(collected, holdsIt)
	h.Delete("secret", collected)
	h.AwaitSecret(collected, holdsIt)

	one.Join("~one", "--collect-tokens=false")
	h.AwaitGone("secret", collected)
	h.AwaitNotReady(delivery, robotToken, "NoConsent", "tokens.collect")

	tokenFor(h, "robot", "tokens: Share")
	shared := one.AwaitSecret(robotToken, ofType(corev1.SecretTypeOpaque))
	equal(t, "the shared token", shared.Data, h.Secret(robotToken).Data)
	equal(t, "its account annotations", shared.Annotations[corev1.ServiceAccountNameKey]+shared.Annotations[corev1.ServiceAccountUIDKey], "")
	one.AwaitGone("serviceaccount", "~data/robot")

	tokenFor(h, "robot", "tokens: Mint")
	awaitToken(one.Harness, robotToken, shared.Data["token"])
	h.AwaitReady(delivery, robotToken, "1 of 1")
	h.WhileDown(func() { h.Delete(delivery, robotToken) })
	one.AwaitGone("secret", robotToken)
	one.AwaitGone("serviceaccount", "~data/robot")
}

func TestTokensForAnAccountThatIsNotOurs(t *testing.T) {
	h, one := withMember(t, "--allowed-namespaces=~data,~rival", "--target-namespaces=~*", "--collect-tokens")
	one.Namespace("~data")
	one.Object("serviceaccount", "~data/robot", "")
	account := harness.Get[corev1.ServiceAccount](one.Harness, "serviceaccount", "~data/robot")
	tokenFor(h, "robot", "collect: {name: robot}")
	h.AwaitNotReady(delivery, robotToken, "NotPermitted", "ServiceAccount ~data/robot on ~one", "existing accounts")
	one.Absent(robotToken)

	one.Join("~one", "--existing-accounts")
	minted := awaitToken(one.Harness, robotToken, nil)
	h.AwaitNotReady(delivery, robotToken, "NotPermitted", "not collected")
	h.Absent("~data/robot-~one")

	// The member's own administrator makes the account anew.
	h.WhileDown(func() {
		one.Delete("serviceaccount", "~data/robot")
		one.Object("serviceaccount", "~data/robot", "")
	})
	renewed := awaitToken(one.Harness, robotToken, minted.Data["token"])
	equal(t, "the new token's user", userOf(t, one.Harness, renewed.Data["token"]), h.Name("system:serviceaccount:~data:"+account.Name))
	h.Delete(delivery, robotToken)
	one.AwaitGone("secret", robotToken)

	// An account that was made for one namespace of the hub is not another's.
	one.Join("~one", "--existing-accounts=false")
	tokenFor(h, "builder", "")
	h.AwaitReady(delivery, "~data/builder-token")
	h.Namespace("~rival")
	h.Object("serviceaccount", "~rival/builder", "")
	h.Object("secret", "~rival/mine", "  annotations: {kubernetes.io/service-account.name: builder}\ntype: kubernetes.io/service-account-token")
	h.Object(delivery, "~rival/mine", "spec: {source: {name: mine}, to: [{clusters: {names: [~one]}, namespaces: {names: [~data]}, collect: {name: got}}]}")
	h.AwaitNotReady(delivery, "~rival/mine", "NotPermitted", "not created for namespace ~rival")
	one.Absent("~data/mine")
	if harness.Get[corev1.ServiceAccount](one.Harness, "serviceaccount", "~data/robot") == nil {
		t.Error("an account that is not ours was deleted")
	}
}

func TestTwoTokensShareAnAccount(t *testing.T) {
	h, one := withMember(t, append(open, "--collect-tokens")...)
	tokenFor(h, "robot", "")
	h.AwaitReady(delivery, robotToken)
	h.Object(delivery, "~data/second", "spec: {source: {name: robot-token}, to: [{clusters: {names: [~one]}, name: second, collect: {name: second}}]}")
	h.AwaitReady(delivery, "~data/second")
	first := one.Secret("~data/second")

	h.Delete(delivery, robotToken)
	one.AwaitGone("secret", robotToken)
	one.Untouched(first)

	// The account stays for a token that is suspended, too.
	h.Object(delivery, "~data/third", "spec: {source: {name: robot-token}, to: [{clusters: {names: [~one]}, name: third}]}")
	h.AwaitReady(delivery, "~data/third")
	h.Patch(delivery, "~data/third", `{spec: {suspend: true}}`)
	h.AwaitReady(delivery, "~data/third", "suspended")
	suspended := one.Secret("~data/third")
	h.Patch(delivery, "~data/second", `{spec: {to: [{clusters: {names: [~none]}}]}}`)
	one.AwaitGone("secret", "~data/second")
	one.Untouched(suspended)
	h.Delete(delivery, "~data/third")
	one.AwaitGone("serviceaccount", "~data/robot")
	h.Patch(delivery, "~data/second", `{spec: {to: [{clusters: {names: [~one]}, name: second, collect: {name: second}}]}}`)
	h.AwaitReady(delivery, "~data/second", "2 of 2")
	kept, collected := one.Secret("~data/second"), h.Secret("~data/second-~one")

	// Removing the member deletes nothing, on either side.
	h.Delete(membercluster, "~one")
	h.AwaitNotReady(delivery, "~data/second", "MemberMissing")
	h.Untouched(collected)
	one.Untouched(kept)
	h.Delete(delivery, "~data/second")
	h.AwaitGone("secret", "~data/second-~one")
}

func TestBadClusterDestinations(t *testing.T) {
	h, _ := withMember(t, append(open, "--collect-tokens")...)
	for more, want := range map[string]string{
		"attachTo: [default]":                 "attachTo",
		"tokens: Share, collect: {name: got}": "only a minted token",
		"store: {name: vault, key: db}":       "or else store",
	} {
		if err := h.TryApply(h.Manifest(delivery, db, toMembers("{names: [~one]}", more))); err == nil || !bytes.Contains([]byte(err.Error()), []byte(want)) {
			t.Errorf("%s: %v; want %q", more, err, want)
		}
	}
	h.Object(delivery, db, toMembers("{names: [~one]}", "collect: {name: got}, namespaces: {names: ['~*']}"))
	h.AwaitNotReady(delivery, db, "InvalidSpec", "one namespace")
	h.Object(delivery, db, toMembers("{names: [~one]}", "collect: {name: got}"))
	h.AwaitNotReady(delivery, db, "InvalidSpec", "nothing to collect")
	h.Object(delivery, db, toMembers("{names: [~one]}", "collect: {name: got}}, {clusters: {names: [~one]}, name: other, collect: {name: got}"))
	h.AwaitNotReady(delivery, db, "InvalidSpec", "same name")
	h.Object(delivery, db, toMembers("{selector: {matchExpressions: [{key: a, operator: Near}]}}", ""))
	h.AwaitNotReady(delivery, db, "InvalidSpec", "selector")
}
