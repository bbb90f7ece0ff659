package externalsecrets

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/produce/source/github/githubtest"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const (
	dataHashAnnotation = "reconcile.external-secrets.io/data-hash"
	fromDB             = "secretStoreRef: {name: vault}, dataFrom: [{extract: {key: db}}]"
	fromPassword       = "dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: random}}}]"
)

// pullInto applies an ExternalSecret with these fields in its spec.
func pullInto(h *harness.Harness, path string, fields ...string) {
	h.T.Helper()
	h.Object(externalSecret, path, "spec: {"+strings.Join(fields, ", ")+"}")
}

// keyFromDB is the fields of a spec that fills one key from a property of db.
func keyFromDB(key, property string) string {
	return fmt.Sprintf("secretStoreRef: {name: vault}, data: [{secretKey: %s, remoteRef: {key: db, property: %s}}]", key, property)
}

func forceSync(h *harness.Harness, path string) {
	h.T.Helper()
	h.Patch(externalSecret, path, fmt.Sprintf("{metadata: {annotations: {force-sync: 'at %d'}}}", time.Now().UnixNano()))
}

func syncedData(h *harness.Harness, path string) data {
	h.T.Helper()
	awaitSynced(h, externalSecret, path)
	return harness.DataOf(h.Secret(path))
}

// awaitOther returns the Secret's data once a key has another value.
func awaitOther(h *harness.Harness, path, key, former string) data {
	h.T.Helper()
	return harness.DataOf(h.AwaitSecret(path, func(secret *corev1.Secret) bool { return string(secret.Data[key]) != former }))
}

// valuesEver counts the different values that a key has had.
func valuesEver(h *harness.Harness, path, key string) int {
	values := map[string]bool{}
	for _, version := range h.History(path) {
		if content := harness.DataOf(version)[key]; content != "" && content != "edited" {
			values[content] = true
		}
	}
	return len(values)
}

// The operator replaces generated values for a deleted or edited Secret, a new label, a re-created object or a polled neighbour key.
func TestAGeneratedValueChangesOnlyWhenItsPolicyAsks(t *testing.T) {
	h, v := withVault(t)
	v.put("shop/db", data{"user": "first-user"})
	page, err := os.ReadFile("../../docs/reference/externalsecrets/externalsecret.md")
	must(t, err)
	example := strings.ReplaceAll(strings.TrimPrefix(strings.Split(string(page), "```")[1], "yaml"), "namespace: shop", "namespace: ~app")
	h.Apply(example)
	h.Object(password, "~app/random", "spec: {}")
	pullInto(h, "~app/timed", fromPassword)
	pullInto(h, "~app/once", fromPassword, "refreshPolicy: CreatedOnce")
	pullInto(h, "~app/frozen", fromPassword, "target: {immutable: true}")
	const app, key = "~app/app", "session-key"
	first, timed, once, frozen := syncedData(h, app), syncedData(h, "~app/timed"), syncedData(h, "~app/once"), syncedData(h, "~app/frozen")

	h.Delete("secret", app)
	h.AwaitData(app, first)
	h.Patch("secret", app, "{stringData: {session-key: edited}}")
	h.AwaitData(app, first)
	h.Patch(externalSecret, app, "{metadata: {labels: {team: shop}, annotations: {note: new}}}")
	equal(t, "the data after a new label", syncedData(h, app), first)
	h.Patch(externalSecret, app, `{spec: {target: {template: {mergePolicy: Merge, data: {cookie: 'key={{ index . "session-key" }}'}}}}}`)
	equal(t, "the value in an edited template", syncedData(h, app)["cookie"], "key="+first[key])
	h.Delete(externalSecret, app)
	h.AwaitGone("secret", app)
	h.Apply(example)
	equal(t, "the data of a re-created object", syncedData(h, app), first)
	h.Patch(password, "~app/session", "{spec: {length: 30}}")
	awaitReady(h, externalSecret, app, "SecretSynced", "secret synced. Warning: ", "next rotation")
	forceSync(h, "~app/once")

	v.put("shop/db", data{"user": "second-user"})
	h.Skip(61 * time.Minute)
	h.AwaitData(app, data{"user": "second-user", key: first[key]})
	awaitOther(h, "~app/timed", "password", timed["password"])
	h.Delete("secret", "~app/frozen")
	h.AwaitData("~app/frozen", frozen)

	v.put("shop/db", data{"user": "third-user"})
	out, err := h.Keyward("refresh", "externalsecret/app", "-n", "~app")
	must(t, err)
	equal(t, "what refresh prints", strings.TrimSpace(out), "externalsecret/app refreshed")
	equal(t, "the data after a refresh", harness.DataOf(h.Secret(app)), data{"user": "third-user", key: first[key]})

	forceSync(h, app)
	second := awaitOther(h, app, key, first[key])
	equal(t, "the length of the new value", len(second[key]), 30)
	_, err = h.Keyward("rotate", "externalsecret/app", "-n", "~app", "--wait")
	must(t, err)
	equal(t, "the data under CreatedOnce", harness.DataOf(h.Secret("~app/once")), once)
	_, err = h.Keyward("rotate", "once", "-n", "~app", "--wait")
	must(t, err)
	h.Settle()
	equal(t, "how many values each has had", []int{valuesEver(h, app, key), valuesEver(h, "~app/timed", "password"), valuesEver(h, "~app/once", "password")}, []int{3, 2, 2})

	out, err = h.Keyward("status", "-n", "~app")
	must(t, err)
	if strings.Contains(out, "Pending") || strings.Count(strings.ToLower(out), "externalsecret") < 4 {
		t.Errorf("status does not show four objects that are Ready:\n%s", out)
	}
}

func TestTheStoreIsNotReadAgainWhileASlowTemplateIsRendered(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"password": "first-password"})
	// These take more than the second after which a sync that had failed would read again.
	hashes := 24
	if testbed.HasRaceDetector() {
		hashes = 2
	}
	pullInto(h, "~app/slow", fromDB, fmt.Sprintf(`target: {template: {data: {hashes: '{{ range $i := until %d }}{{ bcrypt (print $.password $i) }}{{ end }}'}}}`, hashes))
	awaitSynced(h, externalSecret, "~app/slow")
	equal(t, "the reads", v.Count(storetest.Read), 1)
}

func TestTheStoreIsNotReadAgainWhileASlowIssuerIsAwaited(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"password": "first-password"})
	github := githubtest.Start(h.Lasting(), githubtest.Grant{})
	slowGitHub := storetest.NewProxy(h.Lasting(), github.URL)
	slowGitHub.Inject(func(storetest.Call) storetest.Fault {
		time.Sleep(3 * time.Second) // A sync that had failed would read again after one.
		return storetest.Pass
	})
	h.Object("secret", "~app/github", fmt.Sprintf("stringData: {pem: %q}", github.PrivateKey))
	h.Object("githubaccesstoken", "~app/github", fmt.Sprintf(
		"spec: {url: %q, appID: '%d', installID: '%d', auth: {privateKey: {secretRef: {name: github, key: pem}}}}",
		slowGitHub.URL, githubtest.AppID, githubtest.InstallationID))
	pullInto(h, "~app/slow", keyFromDB("password", "password"), "dataFrom: [{sourceRef: {generatorRef: {kind: GithubAccessToken, name: github}}}]")
	awaitSynced(h, externalSecret, "~app/slow")
	equal(t, "the reads", v.Count(storetest.Read), 1)
}

// The operator reads for each entry of each object, rewrites salted and random results at each refresh, and does not watch templateFrom.
func TestRefreshesShareReadsAndWriteOnlyWhatHasChanged(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"user": "orders", "password": "first-password"})
	h.Object("configmap", "~app/template", "data: {dsn: 'one:{{ .user }}'}")
	pullInto(h, "~app/salted", fromDB, `target: {template: {data: {hash: '{{ bcrypt .password }}', nonce: '{{ randAlphaNum 20 }}'}, `+
		`templateFrom: [{configMap: {name: template, items: [{key: dsn}]}}]}}`)
	paths := []string{"~app/salted"}
	for i := range 5 {
		paths = append(paths, fmt.Sprint("~app/plain-", i))
		pullInto(h, paths[i+1], keyFromDB("again", "user"), "dataFrom: [{extract: {key: db}}]")
	}
	refreshTimes := map[string]time.Time{}
	var secrets []*corev1.Secret
	for _, path := range paths {
		awaitSynced(h, externalSecret, path)
		refreshTimes[path] = harness.Get[reporter](h, externalSecret, path).Status.RefreshTime.Time
		secrets = append(secrets, h.Secret(path), h.Secret(path+".externalsecret.ledger"))
	}
	equal(t, "the first reads", v.Count(storetest.Read), 1)

	h.Skip(61 * time.Minute)
	h.Eventually(func() error {
		for path, before := range refreshTimes {
			if harness.Get[reporter](h, externalSecret, path).Status.RefreshTime.Sub(before) < time.Hour {
				return fmt.Errorf("%s has not been refreshed", path)
			}
		}
		return nil
	})
	h.Untouched(secrets...)
	awaitMetric(h, `externalsecret_sync_calls_total{name="salted",namespace="~app"} 1`)

	want := harness.DataOf(secrets[0])
	want["dsn"] = "two:orders"
	h.Object("configmap", "~app/template", "data: {dsn: 'two:{{ .user }}'}")
	h.AwaitData("~app/salted", want)
	equal(t, "all reads", v.Count(storetest.Read), 2)

	out, err := h.Keyward("trace", "salted", "-n", "~app")
	must(t, err)
	for _, part := range []string{"ExternalSecret ~app/salted", "~app/template", "SecretStore"} {
		if !strings.Contains(out, h.Name(part)) {
			t.Errorf("the trace lacks %s:\n%s", part, out)
		}
	}
}

// The operator needs the provider for a repair, and does not repair under Orphan.
func TestEveryPolicyIsRepairedDuringAnOutage(t *testing.T) {
	h, v := withVault(t)
	want := data{"password": "first-password"}
	v.put("db", want)
	policies := map[string]string{
		"owner": "target: {deletionPolicy: Delete}", "orphan": "target: {creationPolicy: Orphan}",
		"either": "target: {creationPolicy: CreateOrMerge, deletionPolicy: Merge}", "once": "refreshPolicy: CreatedOnce",
	}
	for name, fields := range policies {
		pullInto(h, "~app/"+name, fromDB, fields)
		equal(t, "the data of "+name, syncedData(h, "~app/"+name), want)
	}
	pullInto(h, "~app/none", fromDB, "target: {creationPolicy: None}")
	awaitSynced(h, externalSecret, "~app/none")
	h.Absent("~app/none", "~app/none.externalsecret.ledger")

	v.Inject(storetest.Always(http.StatusServiceUnavailable))
	h.WhileDown(func() {
		h.Advance(61 * time.Minute)
		for name := range policies {
			h.Delete("secret", "~app/"+name)
		}
	})
	for name := range policies {
		h.AwaitData("~app/"+name, want)
		h.Patch("secret", "~app/"+name, "{stringData: {password: edited}}")
		h.AwaitData("~app/"+name, want)
	}
	awaitFailure(h, externalSecret, "~app/owner", "SecretSyncedError", "could not get secret data from provider: ", "503")
	h.AwaitEvent("~app/owner", "UpdateFailed")
	awaitSynced(h, externalSecret, "~app/once")

	v.put("db", data{"password": "second-password"})
	v.Inject(nil)
	h.AwaitData("~app/orphan", data{"password": "second-password"})
	for _, name := range []string{"owner", "either", "none"} {
		awaitSynced(h, externalSecret, "~app/"+name)
	}
	h.Delete(externalSecret, "~app/orphan")
	h.AwaitGone("secret", "~app/orphan.externalsecret.ledger")
	h.AwaitData("~app/orphan", data{"password": "second-password"})
}

// The operator takes and wipes unrelated Secrets, and refreshes for another writer's change.
func TestOnlyAnExternalSecretsOwnKeysAreJudged(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"user": "orders", "password": "first-password"})
	h.Object("secret", "~app/unrelated", "  labels: {reconcile.external-secrets.io/managed: 'true'}\nstringData: {theirs: kept}")
	unrelated := h.Secret("~app/unrelated")
	pullInto(h, "~app/unrelated", fromDB)
	awaitFailure(h, externalSecret, "~app/unrelated", "SecretSyncedError", "already exists", "Merge")
	h.Untouched(unrelated)

	const shared, merge = "~app/shared", "target: {name: shared, creationPolicy: Merge}"
	pullInto(h, shared, keyFromDB("user", "user"))
	pullInto(h, "~app/guest", keyFromDB("password", "password"), merge)
	h.AwaitData(shared, data{"user": "orders", "password": "first-password"})
	pullInto(h, "~app/rival", keyFromDB("password", "user"), merge)
	awaitFailure(h, externalSecret, "~app/rival", "SecretSyncedError", "ExternalSecret ~app/guest has written password")
	h.Delete(externalSecret, "~app/rival")
	h.Settle()
	reads := v.Count(storetest.Read)
	h.Patch("secret", shared, "{stringData: {theirs: kept, password: edited}}")
	h.AwaitData(shared, data{"user": "orders", "password": "first-password", "theirs": "kept"})
	h.Delete("secret", shared)
	h.AwaitData(shared, data{"user": "orders", "password": "first-password"})
	equal(t, "the reads for other writers' changes", v.Count(storetest.Read), reads)

	h.Patch(externalSecret, shared, "{spec: {target: {creationPolicy: Orphan}}}")
	h.AwaitSecret(shared, func(secret *corev1.Secret) bool {
		return len(secret.OwnerReferences) == 0 && secret.Labels["reconcile.external-secrets.io/created-by"] == ""
	})

	// A copy keeps what is merged into it, and gets none of its source's marks.
	h.Namespace("~team", "~app")
	v.addStore("~team")
	h.Object("secretdelivery", shared, "spec: {source: {name: shared}, copyMetadata: {labels: ['*'], annotations: ['*']}, to: [{namespaces: {names: [~team]}}]}")
	copied := h.AwaitData("~team/shared", data{"user": "orders", "password": "first-password"})
	equal(t, "the copy's labels", len(copied.Labels), 0)
	pullInto(h, "~team/guest", keyFromDB("login", "user"), merge)
	v.put("db", data{"user": "orders", "password": "second-password"})
	forceSync(h, "~app/guest")
	h.AwaitData("~team/shared", data{"user": "orders", "password": "second-password", "login": "orders"})
}

// The operator's messages hide the cause, it is Ready over a stale immutable Secret, and colliding keys and bad schedules pass in silence.
// It has also let an ExternalSecret make a token.
func TestStatusNamesEachCauseAndWarnsOfWhatIsIgnored(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"user": "orders", "password": "first-password"})
	h.Object(secretStore, "~app/odd", "spec: {provider: {doppler: {project: shop}}}")
	h.Object(secretStore, "~app/theirs", "spec: {controller: other, provider: {fake: {data: []}}}")
	h.Object("serviceaccount", "~app/robot", "")
	h.Object("secret", "~app/token", "  annotations: {kubernetes.io/service-account.name: robot}\ntype: kubernetes.io/service-account-token")
	h.Object("secret", "~app/odd", "  annotations: {"+dataHashAnnotation+": stale}\nstringData: {theirs: kept}")
	odd := h.Secret("~app/odd")

	failures := map[string][]string{
		"property": {keyFromDB("a", "absent"), "could not get secret data from provider: data[0]", "absent"},
		"template": {fromDB + ", target: {template: {data: {a: '{{ .absent }}'}}}", "could not update secret: ", "template.data[a]"},
		"manifest": {fromDB + ", target: {manifest: {apiVersion: v1, kind: ConfigMap}}", "target.manifest"},
		"odd":      {"secretStoreRef: {name: odd}, dataFrom: [{extract: {key: db}}], target: {creationPolicy: Merge}", "doppler"},
		"mfa":      {"dataFrom: [{sourceRef: {generatorRef: {kind: MFA, name: code}}}]", "generator MFA"},
		"account":  {fromDB + ", target: {template: {type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: robot}}}}", "can grant access"},
		"token":    {fromDB + ", target: {creationPolicy: Merge}", "can grant access"},
	}
	warnings := map[string][]string{
		"collision": {keyFromDB("password", "user") + ", dataFrom: [{extract: {key: db}}]", "secret synced. Warning: data[0]: ", "password"},
		"window":    {fromDB + ", syncWindows: {kind: deny, windows: [{schedule: at noon, duration: 1h}]}", "secret synced. Warning: ", "windows[0] is skipped"},
		"decoding":  {fromDB + ", target: {template: {data: {a: '{{ b64dec \"!\" | len }}'}}}", "secret synced. Warning: ", "b64dec"},
	}
	for name, test := range failures {
		pullInto(h, "~app/"+name, test[0])
	}
	for name, test := range warnings {
		pullInto(h, "~app/"+name, test[0])
	}
	pullInto(h, "~app/ignored", "secretStoreRef: {name: theirs}, dataFrom: [{extract: {key: db}}]")
	pullInto(h, "~app/missing", fromDB, "target: {creationPolicy: Merge}")
	pullInto(h, "~app/frozen", fromDB, "target: {immutable: true}")
	pullInto(h, "~app/once", fromDB, "refreshInterval: '0'")
	for name, test := range failures {
		awaitFailure(h, externalSecret, "~app/"+name, "SecretSyncedError", test[1:]...)
	}
	for name, test := range warnings {
		awaitReady(h, externalSecret, "~app/"+name, "SecretSynced", test[1:]...)
	}
	awaitReady(h, externalSecret, "~app/missing", "SecretMissing", "CreationPolicy=Merge. Warning: ", "create it")
	for _, fields := range []string{
		"refreshPolicy: OnChange", fromDB + ", target: {creationPolicy: Merge, deletionPolicy: Delete}",
		fromDB + ", target: {creationPolicy: None, deletionPolicy: Merge}", fromDB + ", target: {template: {type: bootstrap.kubernetes.io/token}}",
	} {
		if h.TryApply(h.Manifest(externalSecret, "~app/refused", "spec: {"+fields+"}")) == nil {
			t.Errorf("the CRD accepts %s", fields)
		}
	}

	syncedData(h, "~app/frozen")
	syncedData(h, "~app/once")
	second := data{"user": "orders", "password": "second-password"}
	v.put("db", second)
	forceSync(h, "~app/frozen")
	awaitReady(h, externalSecret, "~app/frozen", "SecretSynced", "is immutable", "delete it")
	h.Delete("secret", "~app/frozen")
	h.AwaitData("~app/frozen", second)
	h.Patch(externalSecret, "~app/once", "{spec: {target: {template: {mergePolicy: Merge}}}}")
	awaitReady(h, externalSecret, "~app/once", "SecretSynced", "keyward refresh externalsecret/once")
	_, err := h.Keyward("refresh", "once", "-n", "~app")
	must(t, err)
	equal(t, "the data after a refresh", harness.DataOf(h.Secret("~app/once")), second)

	h.Untouched(odd)
	h.Absent("~app/ignored", "~app/account")
	equal(t, "the status for another class", harness.Get[api.ExternalSecret](h, externalSecret, "~app/ignored").Status, api.ExternalSecretStatus{})
}

// The operator copies the marks of deployment tools, never removes a label for a long name, and shows an unsalted hash of the data.
func TestASecretGetsNoTrackingMarkAndNoGuessableHash(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"pin": "1234"})
	const long = "~app/a-name-of-more-than-27-characters"
	h.Kubectl(h.Manifest(externalSecret, long, "  labels: {team: shop, app.kubernetes.io/instance: shop}\n"+
		"  annotations: {argocd.argoproj.io/tracking-id: shop, example.com/contact: the-operations-team}\nspec: {"+fromDB+"}"), "apply", "-f", "-")
	h.Object(password, "~app/random", "spec: {}")
	pullInto(h, "~app/random", fromPassword)
	pullInto(h, "~app/piece", fromPassword, "target: {template: {data: {pin: '{{ trunc 4 .password }}'}, metadata: {finalizers: [example.com/keep]}}}")
	hasHash := func(secret *corev1.Secret) bool {
		return secret.Annotations[dataHashAnnotation] == operator.Hash(fmt.Sprint(secret.Data))
	}
	hashed := func() (has []bool) {
		for _, path := range []string{long, "~app/random", "~app/piece"} {
			awaitSynced(h, externalSecret, path)
			has = append(has, h.Secret(path).Annotations[dataHashAnnotation] != "")
		}
		return has
	}
	equal(t, "which have a hash", hashed(), []bool{false, true, false})
	secret := h.Secret(long)
	equal(t, "the labels", secret.Labels, map[string]string{
		"team": "shop", "reconcile.external-secrets.io/managed": "true", "reconcile.external-secrets.io/created-by": operator.Hash(h.Name(long)),
	})
	equal(t, "the annotations", slices.Sorted(maps.Keys(secret.Annotations)), []string{"example.com/contact", "keyward.dev/produced"})
	equal(t, "the field manager", secret.ManagedFields[0].Manager, "externalsecrets.external-secrets.io/sha3/"+operator.Hash(secret.Name))
	equal(t, "the finalizers", h.Secret("~app/piece").Finalizers, []string{"example.com/keep"})
	h.Patch(externalSecret, long, "{metadata: {labels: {team: null}}}")
	h.AwaitSecret(long, func(secret *corev1.Secret) bool { return secret.Labels["team"] == "" })

	h.Stop()
	h.Start("--externalsecrets-data-hash")
	h.AwaitSecret(long, hasHash)
	h.AwaitSecret("~app/piece", hasHash)
	h.Stop()
	h.Start("--externalsecrets-data-hash=false")
	v.put("db", data{"pin": "5678"})
	forceSync(h, long)
	equal(t, "which have a hash after a change", hashed(), []bool{false, true, true})
	h.Patch(externalSecret, "~app/piece", "{spec: {target: {template: {metadata: null}}}}")
	awaitSynced(h, externalSecret, "~app/piece")
	h.Patch("secret", "~app/piece", "{metadata: {finalizers: null}}")
}

// A generated value that the operator has made may be only inside a rendered key, or only in a hash.
func TestGeneratedValuesAreReadBackOrKeptAtATakeover(t *testing.T) {
	h := harness.Stopped(t)
	v := newVault(t, h)
	h.Namespace("~app")
	v.addStore("~app")
	v.put("db", data{"user": "orders"})
	h.Object(password, "~app/random", "spec: {}")
	served := func(name, template string, content data) {
		path := "~app/" + name
		pullInto(h, path, "secretStoreRef: {name: vault}, dataFrom: [{extract: {key: db}}, {sourceRef: {generatorRef: {kind: Password, name: random}}}]",
			"target: {creationPolicy: Orphan, template: {data: "+template+"}}")
		h.PatchStatus(externalSecret, path, fmt.Sprintf("{status: {binding: {name: %s}, refreshTime: %q, syncedResourceVersion: %q}}",
			name, time.Now().UTC().Format(time.RFC3339), operator.SyncedVersion(harness.Get[reporter](h, externalSecret, path))))
		h.Object("secret", path, fmt.Sprintf("stringData: {text: %q, nonce: %q}", content["text"], content["nonce"]))
		h.Patch("secret", path, fmt.Sprintf("{metadata: {annotations: {%s: %q}}}", dataHashAnnotation, operator.Hash(fmt.Sprint(h.Secret(path).Data))))
	}
	inURL := data{"text": "pg://orders:their-password@db", "nonce": "their-nonce"}
	inHash := data{"text": strings.Repeat("5e", 32), "nonce": "their-other-nonce"}
	served("url", "{text: 'pg://{{ .user }}:{{ .password }}@db', nonce: '{{ randAlpha 12 }}'}", inURL)
	served("hash", "{text: '{{ sha256sum .password }}', nonce: '{{ randAlpha 12 }}'}", inHash)
	report, err := h.Keyward("takeover", "--compat=externalsecrets")
	must(t, err)
	if !strings.Contains(report, "refresh only its remote keys") {
		t.Errorf("the report does not warn of the interval:\n%s", report)
	}

	h.Start()
	awaitReady(h, externalSecret, "~app/hash", "SecretSynced", "cannot be read back")
	awaitSynced(h, externalSecret, "~app/url")
	h.Settle()
	equal(t, "the data that was taken over", harness.DataOf(h.Secret("~app/url")), inURL)
	for _, name := range []string{"url", "hash"} {
		h.Patch(externalSecret, "~app/"+name, "{spec: {target: {template: {data: {plain: '{{ .password }}'}}}}}")
	}
	equal(t, "the value that was read back", syncedData(h, "~app/url")["plain"], "their-password")
	awaitFailure(h, externalSecret, "~app/hash", "SecretSyncedError", "cannot be read back", "keyward rotate externalsecret/hash")
	h.Delete("secret", "~app/hash")
	h.AwaitData("~app/hash", inHash)
	_, err = h.Keyward("rotate", "externalsecret/hash", "-n", "~app", "--wait")
	must(t, err)
	equal(t, "the length of the new value", len(syncedData(h, "~app/hash")["plain"]), 24)
}
