package externalsecrets

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/test/harness"
)

const fromDBAndPassword = "secretStoreRef: {name: vault}, dataFrom: [{extract: {key: db}}, {sourceRef: {generatorRef: {kind: Password, name: random}}}]"

// refreshAsOperator patches a Secret's data, and leaves the marks and the status that the operator would.
// The operator drops Keyward's mark, unless the ExternalSecret's name has from 28 to 63 characters.
func refreshAsOperator(h *harness.Harness, name, patch string) {
	h.T.Helper()
	path := "~app/" + name
	manager, annotations := name, `"keyward.dev/produced": null, `
	if len(name) > 27 {
		manager, annotations = "sha3/"+operator.Hash(name), ""
	}
	write := func(patch string) {
		h.Kubectl("", "patch", "secret", name, "-n", "~app", "--type=merge", "--field-manager=externalsecrets.external-secrets.io/"+manager, "-p", patch)
	}
	write(patch)
	write(fmt.Sprintf(`{"metadata": {"annotations": {%s%q: %q}}}`, annotations, dataHashAnnotation, operator.Hash(fmt.Sprint(h.Secret(path).Data))))
	h.PatchStatus(externalSecret, path, fmt.Sprintf("{status: {syncedResourceVersion: %q}}", operator.SyncedVersion(harness.Get[reporter](h, externalSecret, path))))
}

func TestWhatTheOperatorHasWrittenMeanwhileIsKept(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"user": "orders", "token": "first-token"})
	h.Object(password, "~app/random", "spec: {}")
	const long = "-with-a-name-of-over-27-characters"
	for _, name := range []string{"added", "removed", "removed" + long, "generated", "generated" + long} {
		pullInto(h, "~app/"+name, fromDB)
		awaitSynced(h, externalSecret, "~app/"+name)
	}
	pullInto(h, "~app/edited", fromDBAndPassword)
	awaitSynced(h, externalSecret, "~app/edited")

	withPassword := data{"user": "orders", "token": "first-token", "password": "their-password"}
	want := map[string]data{"added": {"user": "orders", "token": "first-token", "host": "their-host"}, "edited": withPassword}
	h.WhileDown(func() {
		refreshAsOperator(h, "added", `{"stringData": {"host": "their-host"}}`)
		refreshAsOperator(h, "edited", `{"stringData": {"password": "their-password"}}`)
		h.Patch(externalSecret, "~app/edited", "{spec: {refreshInterval: 2h}}")
		for _, suffix := range []string{"", long} {
			refreshAsOperator(h, "removed"+suffix, `{"data": {"token": null}}`)
			want["removed"+suffix] = data{"user": "orders"}
			pullInto(h, "~app/generated"+suffix, fromDBAndPassword)
			refreshAsOperator(h, "generated"+suffix, `{"stringData": {"password": "their-password"}}`)
			want["generated"+suffix] = withPassword
		}
	})
	awaitSynced(h, externalSecret, "~app/edited")
	h.Settle()
	have := map[string]data{}
	for name := range want {
		have[name] = harness.DataOf(h.Secret("~app/" + name))
	}
	equal(t, "the data after Keyward's return", have, want)
	for name := range want {
		h.Delete("secret", "~app/"+name)
		h.AwaitData("~app/"+name, want[name])
	}
}

// Each ExternalSecret of a shared Secret writes the hash of all its data, so a hash that fits does not show that the operator has written.
func TestAnEditDuringDowntimeIsRepairedInASharedSecret(t *testing.T) {
	h := harness.Stopped(t)
	v := newVault(t, h)
	h.Start()
	h.Namespace("~app")
	v.addStore("~app")
	v.put("db", data{"user": "orders"})
	h.Object(password, "~app/random", "spec: {}")
	const shared = "~app/shared"
	pullInto(h, shared, fromPassword)
	awaitSynced(h, externalSecret, shared)
	pullInto(h, "~app/guest", fromDB, "target: {name: shared, creationPolicy: Merge}")
	awaitSynced(h, externalSecret, "~app/guest")
	want := harness.DataOf(h.Secret(shared))

	h.WhileDown(func() {
		h.Patch("secret", shared, "{stringData: {password: edited}}")
		// The guest does this if its job runs first.
		h.Patch("secret", shared, fmt.Sprintf("{metadata: {annotations: {%s: %q}}}", dataHashAnnotation, operator.Hash(fmt.Sprint(h.Secret(shared).Data))))
	})
	h.AwaitData(shared, want)
}

func TestAReCreatedExternalSecretPublishesNothingBeforeItsFirstRefresh(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"token": "revoked-token"})
	h.Object(password, "~app/random", "spec: {}")
	const app = "~app/app"
	pullInto(h, app, fromDBAndPassword)
	first := syncedData(h, app)
	h.Delete(externalSecret, app)
	h.AwaitGone("secret", app)

	pullInto(h, app, strings.Replace(fromDBAndPassword, "key: db", "key: other", 1))
	awaitFailure(h, externalSecret, app, "SecretSyncedError", "does not exist")
	h.Absent(app)
	v.put("other", data{"token": "second-token"})
	h.AwaitData(app, data{"token": "second-token", "password": first["password"]})
}

func TestAGeneratedValueStaysWithItsKeyWhenSeveralEntriesAreEdited(t *testing.T) {
	h := harness.Stopped(t)
	h.Start()
	h.Namespace("~app")
	h.Object(password, "~app/random", "spec: {}")
	h.Object(password, "~app/other", "spec: {}")
	entry := func(generator, source, key string) string {
		return fmt.Sprintf("{sourceRef: {generatorRef: {kind: Password, name: %s}}, rewrite: [{regexp: {source: %q, target: %s}}]}", generator, source, key)
	}
	apply := func(path string, entries ...string) data {
		pullInto(h, path, "dataFrom: ["+strings.Join(entries, ", ")+"]")
		return syncedData(h, path)
	}

	before := apply("~app/fewer", entry("random", "password", "admin"), entry("random", "password", "app"))
	after := apply("~app/fewer", entry("random", "^password$", "app"))
	equal(t, "the data after one entry has gone and the other was edited", after, data{"app": before["app"]})

	before = apply("~app/more", entry("random", "password", "admin"))
	after = apply("~app/more", entry("random", "password", "guest"), entry("other", "password", "admin"))
	equal(t, "the value whose generator was renamed", after["admin"], before["admin"])
	equal(t, "whether the new entry has the same value", after["guest"] == before["admin"], false)
}
