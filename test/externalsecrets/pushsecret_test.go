package externalsecrets

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

const pushFinalizer = "pushsecret.externalsecrets.io/finalizer"

// pushOf is the body of a PushSecret from the Secret "source" to the store "vault". more is further fields of its spec.
func pushOf(more string, entries ...string) string {
	return fmt.Sprintf("spec: {secretStoreRefs: [{name: vault}], selector: {secret: {name: source}}, data: [%s], %s}", strings.Join(entries, ", "), more)
}

// pushTo makes a PushSecret in ~app, from the Secret "source" to a store, with the deletion policy Delete.
func pushTo(h *harness.Harness, name, store string, entries ...string) {
	h.T.Helper()
	h.Object(pushSecret, "~app/"+name, strings.Replace(pushOf("deletionPolicy: Delete", entries...), "vault", store, 1))
}

// to is an entry of data. key and property may be empty.
func to(key, remoteKey, property string) string {
	return fmt.Sprintf("{match: {secretKey: %q, remoteRef: {remoteKey: %q, property: %q}}}", key, remoteKey, property)
}

func (v *vault) wantVersion(key string, want int) {
	v.h.T.Helper()
	_, version := v.get(key)
	equal(v.h.T, "the version of "+key, version, want)
}

// putMarked writes a secret as the operator does.
func (v *vault) putMarked(key string, fields data) {
	v.h.T.Helper()
	v.put(key, fields)
	_, err := v.admin.Logical().Write("secret/metadata/"+key, map[string]any{"custom_metadata": data{"managed-by": "external-secrets"}})
	must(v.h.T, err)
}

func (v *vault) customMetadata(key string) map[string]any {
	v.h.T.Helper()
	metadata, err := v.admin.KVv2("secret").GetMetadata(context.Background(), key)
	must(v.h.T, err)
	return metadata.CustomMetadata
}

// secretCalls counts the requests that concern secrets, and not the store's health.
func (v *vault) secretCalls() (count int) {
	for _, call := range v.Calls() {
		if strings.HasPrefix(call.Path, "/v1/secret/") {
			count++
		}
	}
	return count
}

func pushStatus(h *harness.Harness, path string) push.Status {
	return harness.Get[push.PushSecret](h, pushSecret, path).Status
}

func awaitNoPushRecord(h *harness.Harness) {
	h.T.Helper()
	h.Eventually(func() error {
		if records := h.PushRecords(); len(records) > 0 {
			return fmt.Errorf("a record is still there: %v", records[0].Annotations)
		}
		return nil
	})
}

// The operator pushes a changed source only at its next refresh. It adds a version for each property, and reports none.
func TestAChangedSourceIsPushedAtOnceAsOneVersion(t *testing.T) {
	h, v := withVault(t)
	h.Apply(strings.ReplaceAll(h.Example("externalsecrets/push.yaml", "shop"), "~shop", "~app"))
	awaitSynced(h, pushSecret, "~app/db")
	const key = "orders/db"
	equal(t, "an entry in status", pushStatus(h, "~app/db").SyncedPushSecrets["SecretStore/vault"]["orders/db/user"],
		push.Data{Match: push.Match{SecretKey: "user", RemoteRef: push.RemoteRef{RemoteKey: key, Property: "user"}}, ConversionStrategy: "None"})
	v.await(key, data{"user": "orders", "password": "example-password"})
	v.wantVersion(key, 1)
	equal(t, "the operator's mark", v.customMetadata(key)["managed-by"], any("external-secrets"))
	equal(t, "the message", operator.ReadyIn(pushStatus(h, "~app/db").Conditions).Message, "PushSecret synced successfully")

	h.Patch("secret", "~app/db", "{stringData: {user: billing, password: second-password}}")
	v.await(key, data{"user": "billing", "password": "second-password"})
	h.AwaitEvent("~app/db", "Published", "version 2 of "+key)

	// Neither a label on the source nor a restart is a reason to call the store.
	h.Settle()
	calls, refreshed := v.secretCalls(), pushStatus(h, "~app/db").RefreshTime
	h.Patch("secret", "~app/db", "{metadata: {labels: {team: shop}}}")
	h.WhileDown(func() {})
	h.Settle()
	equal(t, "the calls to Vault", v.secretCalls(), calls)
	equal(t, "the refreshTime", pushStatus(h, "~app/db").RefreshTime, refreshed)

	h.WhileDown(func() { h.Patch("secret", "~app/db", "{stringData: {password: changed-while-down}}") })
	v.await(key, data{"user": "billing", "password": "changed-while-down"})
	v.wantVersion(key, 3)

	// A check that is due repairs the secret, and is written to status.
	h.Settle()
	v.put(key, data{"user": "someone", "theirs": "kept"})
	past := time.Now().Add(-90 * time.Minute).UTC()
	h.PatchStatus(pushSecret, "~app/db", fmt.Sprintf("{status: {refreshTime: %q}}", past.Format(time.RFC3339)))
	v.await(key, data{"user": "billing", "password": "changed-while-down", "theirs": "kept"})
	h.Eventually(func() error {
		if at := pushStatus(h, "~app/db").RefreshTime; time.Since(at.Time) > time.Hour {
			return fmt.Errorf("refreshTime is still %v", at)
		}
		return nil
	})
	v.wantVersion(key, 5)

	for command, line := range map[string]string{
		"status -n ~app":                    `pushsecret/db +externalsecrets +Ready`,
		"trace db -n ~app":                  regexp.QuoteMeta(key) + `.*current`,
		"takeover --compat=externalsecrets": `keep .*` + regexp.QuoteMeta(key) + ` +externalsecrets: PushSecret`,
	} {
		// The exit code of takeover also tells of the controller that is running.
		if output, _ := h.Keyward(strings.Fields(h.Name(command))...); !regexp.MustCompile(line).MatchString(output) {
			t.Errorf("keyward %s lacks %q:\n%s", command, line, output)
		}
	}
}

// The operator's status hides a push that is half done, and a template's error sets none.
func TestReadyNamesWhatKeepsAPushFromBeingWhole(t *testing.T) {
	h, v := withVault(t)
	h.Object("secret", "~app/source", "stringData: {user: orders, password: first-password}\ndata: {blob: /w==}")
	v.put("foreign", data{"password": "not-pushed-by-anyone"})
	h.Object("configmap", "~app/layout", "data: {url: '{{ .missing }}'}")
	h.Object(secretStore, "~app/other", "spec: {provider: {doppler: {}}}")
	h.Object(secretStore, "~app/theirs", "spec: {controller: theirs, provider: {fake: {data: []}}}")

	h.Object(pushSecret, "~app/half", pushOf("", to("password", "good", "p"), to("password", "foreign", "new")))
	h.Object(pushSecret, "~app/key", pushOf("", to("user", "login", "user"), to("token", "login", "token")))
	h.Object(pushSecret, "~app/template", pushOf("template: {templateFrom: [{configMap: {name: layout, items: [{key: url}]}}]}", to("url", "rendered", "url")))
	h.Object(pushSecret, "~app/binary", pushOf("", to("blob", "binary", "blob")))
	h.Object(pushSecret, "~app/provider", strings.Replace(pushOf("", to("", "x", "")), "vault", "other", 1))
	h.Object(pushSecret, "~app/class", strings.Replace(pushOf("", to("", "x", "")), "vault", "theirs", 1))
	h.Object(pushSecret, "~app/nothing", strings.Replace(pushOf("", to("", "x", "")), "source", "absent", 1))

	awaitFailure(h, pushSecret, "~app/half", "Errored", "set secret failed: 1 of 2", `"foreign"`, "managed-by: external-secrets")
	equal(t, "what is listed as pushed", len(pushStatus(h, "~app/half").SyncedPushSecrets["SecretStore/vault"]), 1)
	awaitFailure(h, pushSecret, "~app/key", "Errored", `Secret ~app/source has no key "token"`)
	awaitFailure(h, pushSecret, "~app/template", "Errored", "missing")
	awaitReady(h, pushSecret, "~app/binary", "Synced", "PushSecret synced successfully", `"blob" is not UTF-8`)
	awaitFailure(h, pushSecret, "~app/provider", "Errored", "doppler")
	awaitFailure(h, pushSecret, "~app/nothing", "Errored", "could not get source secret", "~app/absent")
	v.await("good", data{"p": "first-password"})
	v.await("binary", data{"blob": "\ufffd"})
	v.await("login", nil)
	v.wantVersion("foreign", 1)

	h.Patch("configmap", "~app/layout", `{data: {url: '{{ .user }}:{{ .password | bcrypt }}'}}`)
	h.Patch("secret", "~app/source", "{stringData: {token: the-late-token}}")
	h.Delete(pushSecret, "~app/half")
	awaitSynced(h, pushSecret, "~app/template")
	awaitSynced(h, pushSecret, "~app/key")
	v.await("login", data{"user": "orders", "token": "the-late-token"})
	equal(t, "the status of another class's PushSecret", pushStatus(h, "~app/class"), push.Status{})

	// A salted result stays as it is through a restart and a forced check.
	h.WhileDown(func() { h.Patch(pushSecret, "~app/template", "{metadata: {annotations: {force-sync: '1'}}}") })
	awaitSynced(h, pushSecret, "~app/template")
	v.wantVersion("rendered", 1)
}

// The operator's pushers share one mark, so they overwrite and delete each other's secrets. So do the sources of one selector.
func TestPushersKeepToTheirOwnSecretsAndProperties(t *testing.T) {
	h, v := withVault(t)
	h.Object("secret", "~app/source", "stringData: {a: value-of-key-a, b: value-of-key-b}")
	both := data{"a": "value-of-key-a", "b": "value-of-key-b"}
	v.putMarked("whole", both)
	h.Object(pushSecret, "~app/first", pushOf("deletionPolicy: Delete", to("", "whole", ""), to("a", "shared", "a")))
	awaitSynced(h, pushSecret, "~app/first")
	v.wantVersion("whole", 1)

	h.Object(pushSecret, "~app/second", pushOf("deletionPolicy: Delete", to("b", "shared", "b")))
	h.Object(pushSecret, "~app/rival", pushOf("deletionPolicy: Delete", to("b", "whole", "x"), to("b", "shared", "a")))
	h.Object(pushSecret, "~app/modest", pushOf("deletionPolicy: Delete, updatePolicy: IfNotExists", to("b", "shared", "a"), to("", "whole", "")))
	awaitSynced(h, pushSecret, "~app/second")
	awaitFailure(h, pushSecret, "~app/rival", "Errored", "0 of 2")
	awaitReady(h, pushSecret, "~app/modest", "Synced", "Existing secrets in providers unchanged.")
	h.Delete(pushSecret, "~app/rival")
	h.Delete(pushSecret, "~app/modest")
	h.Settle()
	v.await("shared", both)
	v.await("whole", both)

	h.Delete(pushSecret, "~app/first")
	v.await("whole", nil)
	v.await("shared", data{"b": "value-of-key-b"})

	// Under None the value stays, and is free for a successor. The policy changes only a moment before the deletion.
	h.Patch(pushSecret, "~app/second", "{spec: {deletionPolicy: None}}")
	h.Delete(pushSecret, "~app/second")
	awaitNoPushRecord(h)
	v.await("shared", data{"b": "value-of-key-b"})
	equal(t, "the metadata that is left", v.customMetadata("shared"), map[string]any{"managed-by": "external-secrets"})

	h.Patch(secretStore, "~app/vault", "{metadata: {labels: {push: here}}}")
	for _, name := range []string{"one", "two"} {
		h.Object("secret", "~app/"+name, fmt.Sprintf("  labels: {push: me}\nstringData: {%s: '{\"from\": \"%[1]s\"}'}", name))
	}
	h.Object(pushSecret, "~app/selecting", `
spec:
  secretStoreRefs: [{labelSelector: {matchLabels: {push: here}}}]
  selector: {secret: {selector: {matchLabels: {push: me}}}}
  deletionPolicy: Delete
  dataTo: [{storeRef: {name: vault}, rewrite: [{regexp: {source: ^, target: keys/}}]}]`)
	awaitSynced(h, pushSecret, "~app/selecting")
	h.Object("secret", "~app/three", "  labels: {push: me}\nstringData: {three: '{\"from\": \"three\"}'}")
	h.Patch("secret", "~app/two", "{metadata: {labels: null}}")
	v.await("keys/three", data{"from": "three"})
	v.await("keys/two", nil)
	v.await("keys/one", data{"from": "one"})
	v.wantVersion("keys/one", 1)
}

// The operator's finalizers outlive it, and then block every deletion.
func TestRemoteSecretsAreDeletedWithoutAFinalizer(t *testing.T) {
	h, v := withVault(t)
	value := data{"a": "value-of-key-a"}
	h.Object("secret", "~app/source", "stringData: {a: value-of-key-a}")
	h.Object("secret", "~app/brief", "stringData: {a: value-of-key-a}")
	h.Namespace("~other")
	v.addStore("~other")
	h.Object("secret", "~other/source", "stringData: {a: value-of-key-a}")
	h.Object(pushSecret, "~app/down", pushOf("deletionPolicy: Delete", to("", "down", ""), to("", "dropped", "")))
	h.Object(pushSecret, "~app/brief", strings.Replace(pushOf("deletionPolicy: Delete", to("", "brief", "")), "source", "brief", 1))
	h.Object(pushSecret, "~app/failing", pushOf("deletionPolicy: Delete", to("", "failing", "")))
	h.Object(pushSecret, "~other/both", pushOf("deletionPolicy: Delete", to("", "both", "")))
	for _, path := range []string{"~app/down", "~app/brief", "~app/failing", "~other/both"} {
		awaitSynced(h, pushSecret, path)
		equal(t, "the finalizers of "+path, len(harness.Get[push.PushSecret](h, pushSecret, path).Finalizers), 0)
	}

	h.Object(pushSecret, "~app/down", pushOf("deletionPolicy: Delete", to("", "down", "")))
	h.Delete("secret", "~app/brief")
	v.await("dropped", nil)
	v.await("brief", nil)
	awaitFailure(h, pushSecret, "~app/brief", "SourceDeleted", "could not get source secret")

	h.WhileDown(func() {
		equal(t, "what is listed for a deleted source", len(pushStatus(h, "~app/brief").SyncedPushSecrets), 0)
		h.Delete(pushSecret, "~app/brief")
		h.Delete(pushSecret, "~app/down")
		h.Delete(secretStore, "~other/vault")
		h.Delete(pushSecret, "~other/both")

		// The operator was stopped before it could deal with this deletion.
		v.putMarked("left", value)
		h.Object(pushSecret, "~app/left", "  finalizers: ["+pushFinalizer+"]\n"+pushOf("deletionPolicy: Delete", to("", "left", "")))
		h.PatchStatus(pushSecret, "~app/left", "{status: {syncedPushSecrets: {SecretStore/vault: {left: "+to("", "left", "")+"}}}}")
		h.Delete(pushSecret, "~app/left")
	})
	h.AwaitGone(pushSecret, "~app/left")
	fields, _ := v.get("left")
	equal(t, "the secret of a PushSecret whose finalizer is released", fields, nil)
	v.await("down", nil)
	v.await("both", nil)

	// A store that fails holds up nothing, and is given up in time.
	v.Inject(storetest.Always(http.StatusServiceUnavailable))
	h.Delete(secretStore, "~app/vault")
	h.Delete(pushSecret, "~app/failing")
	h.AwaitEvent("~app/failing", "StoreError", "failing")
	h.Stop()
	h.Advance(3 * time.Minute)
	h.Start()
	h.AwaitEvent("~app/failing", "Abandoned", "was not deleted")
	awaitNoPushRecord(h)
	v.await("failing", value)
}

// Uninstalling is no request to delete anything.
func TestAPushSecretThatGoesWithItsCRDDeletesNothing(t *testing.T) {
	h := harness.Alone(t, "--compat=externalsecrets")
	v := newVault(t, h)
	h.Start("--compat=externalsecrets")
	h.Namespace("~app")
	v.addStore("~app")
	h.Object("secret", "~app/source", "stringData: {a: value-of-key-a}")
	h.Object(pushSecret, "~app/push", pushOf("deletionPolicy: Delete", to("", "stays", "")))
	awaitSynced(h, pushSecret, "~app/push")

	h.Kubectl("", "delete", "crd", "pushsecrets.external-secrets.io")
	h.Delete("secret", "~app/source")
	h.WhileDown(func() {})
	h.Settle()
	v.await("stays", data{"a": "value-of-key-a"})
}

// The operator generates and pushes a new value at each new label, and for each re-created object.
func TestAPushedGeneratorsValueChangesOnlyWhenAsked(t *testing.T) {
	h, v := withVault(t)
	h.Object(password, "~app/random", "spec: {length: 24}")
	spec := func(remoteKey string) string {
		return "spec: {secretStoreRefs: [{name: vault}], selector: {generatorRef: {kind: Password, name: random}}, data: [" + to("password", remoteKey, "password") + "]}"
	}
	h.Object(pushSecret, "~app/new", spec("new"))
	awaitSynced(h, pushSecret, "~app/new")
	first, _ := v.get("new")
	equal(t, "the length of the password", len(first["password"]), 24)
	h.Absent("~app/new")

	h.Patch(pushSecret, "~app/new", "{metadata: {labels: {team: shop}}}")
	awaitSynced(h, pushSecret, "~app/new")
	h.Delete(pushSecret, "~app/new")
	awaitNoPushRecord(h)
	h.WhileDown(func() {
		h.Object(pushSecret, "~app/new", spec("new"))
		v.putMarked("old", data{"password": "made-by-the-operator"})
		h.Object(pushSecret, "~app/old", spec("old"))
		h.PatchStatus(pushSecret, "~app/old", fmt.Sprintf("{status: {refreshTime: %q, syncedResourceVersion: %s, syncedPushSecrets: {SecretStore/vault: {old/password: %s}}}}",
			time.Now().UTC().Format(time.RFC3339), operator.SyncedVersion(harness.Get[push.PushSecret](h, pushSecret, "~app/old")), to("password", "old", "password")))
	})
	awaitSynced(h, pushSecret, "~app/new")
	awaitSynced(h, pushSecret, "~app/old")
	h.Absent("~app/old.pushsecret.ledger")
	v.wantVersion("new", 1)
	v.wantVersion("old", 1)

	for _, name := range []string{"new", "old"} {
		h.Patch(pushSecret, "~app/"+name, "{metadata: {annotations: {force-sync: now}}}")
		awaitSynced(h, pushSecret, "~app/"+name)
		v.wantVersion(name, 2)
	}
	h.Skip(61 * time.Minute)
	h.AwaitEvent("~app/new", "Published", "version 3")
	h.Settle()
	v.wantVersion("new", 3)
}
