package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/test/harness"
)

const (
	day       = 24 * time.Hour
	twoValues = onePassword + "    other: {uuid: {}}\n"
)

// rotate runs keyward rotate or rollback, and waits for it.
func rotate(h *harness.Harness, command string) {
	h.T.Helper()
	if output, err := h.Keyward(append(strings.Fields(command), "--wait", "--timeout=1m")...); err != nil {
		h.T.Fatalf("keyward %s: %v\n%s", command, err, output)
	}
}

// refused runs the command line, which must fail and say why.
func refused(h *harness.Harness, command, mentions string) {
	h.T.Helper()
	if output, err := h.Keyward(strings.Fields(command)...); err == nil || !strings.Contains(output, h.Name(mentions)) {
		h.T.Fatalf("keyward %s: want a failure with %q, got %v: %s", command, mentions, err, output)
	}
}

func request(h *harness.Harness, kind, path, text string) {
	h.T.Helper()
	h.Patch(kind, path, fmt.Sprintf(`{metadata: {annotations: {keyward.dev/rotate: %q}}}`, text))
}

// valuesHeld returns each different value that a key of a Secret has had.
func valuesHeld(h *harness.Harness, path, key string) sets.Set[string] {
	h.Settle()
	held := sets.New[string]()
	for _, version := range h.History(path) {
		if version != nil {
			held.Insert(string(version.Data[key]))
		}
	}
	return held
}

func TestRotationExample(t *testing.T) {
	h := harness.New(t)
	const path = "~gateway/api"
	h.Kubectl(h.Example("rotation.yaml", "gateway"), "apply", "-f", "-")
	h.AwaitReady(managed, path)
	original := harness.DataOf(h.Secret(path))
	status := valueStatus(h, path, "apiKey")
	equal(t, "the first rotation", status.NextRotation.Sub(status.Since.Time), 30*day)
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	equal(t, "the scheduled time", valueStatus(h, path, "sessionKey").NextRotation.In(berlin).Format("2 15:04"), "1 04:00")

	// Three half-years and eighteen months are missed. Each value rotates once.
	h.Skip(550 * day)
	rotated := awaitChange(h, path, "apiKey", original)
	equal(t, "the former value, in the same write", rotated["apiKey.previous"], original["apiKey"])
	equal(t, "values of apiKey", len(valuesHeld(h, path, "apiKey")), 2)
	equal(t, "values of sessionKey", len(valuesHeld(h, path, "sessionKey")), 2)

	h.Skip(day)
	equal(t, "after the overlap", awaitChange(h, path, "apiKey.previous", rotated)["apiKey"], rotated["apiKey"])
	equal(t, "keys", len(h.Secret(path).Data), 2)
}

func TestTheClockAloneRotatesAndEndsAnOverlap(t *testing.T) {
	h := withData(t)
	const template = "\n" + `  template: {data: {now: "{{ .password }}", before: '{{ previous "password" }}', both: '{{ rotating "password" }}'}}`
	h.Object(managed, db, `
spec:
  values:
    password: {password: {}, rotate: {every: 2s, keepPrevious: {for: 1h}}}`+template)
	h.AwaitSecret(db, has("both", "true"))
	rotated := produced(h, `
spec:
  values:
    password: {password: {}, rotate: {keepPrevious: {for: 4s}}}`+template)
	equal(t, "the former value", string(h.History(db)[1].Data["before"]), string(h.History(db)[0].Data["now"]))
	h.AwaitData(db, data{"now": rotated["now"], "before": rotated["now"], "both": "false"})
}

func TestARequestIsHonouredOnce(t *testing.T) {
	h := withData(t)
	manifest := h.Manifest(managed, db, `  annotations: {keyward.dev/rotate: "from git"}`+twoValues)
	h.Kubectl(manifest, "apply", "-f", "-")
	h.AwaitReady(managed, db)
	original := harness.DataOf(h.Secret(db))

	request(h, managed, db, " by hand ;values= password, ")
	rotated := awaitChange(h, db, "password", original)
	equal(t, "the value that was not named", rotated["other"], original["other"])
	h.AwaitEvent(db, "Rotated", "password on request")

	h.Kubectl(manifest, "apply", "-f", "-")
	h.Settle()
	h.Kubectl(manifest, "replace", "--force", "-f", "-")
	h.AwaitReady(managed, db)
	h.WhileDown(func() { h.Delete("secret", dbLedger) })
	h.AwaitEvent(db, "LedgerRebuilt")
	h.Settle()
	equal(t, "data", harness.DataOf(h.Secret(db)), rotated)

	// A refused request is spent, so it does not take effect when it could.
	request(h, managed, db, "typo; values=third")
	h.AwaitReady(managed, db, `"typo" was refused`, "third is not a generated value")
	h.Patch(managed, db, `{spec: {values: {third: {uuid: {}}}}}`)
	equal(t, "history", len(valueStatus(h, db, "third").History), 0)
	request(h, managed, db, "values=password")
	h.AwaitReady(managed, db, "must start with a token")
	equal(t, "values of password", len(valuesHeld(h, db, "password")), 2)
}

func TestRotateRollBackAndPurge(t *testing.T) {
	h := withData(t)
	const spec = `
spec:
  values:
    password: {password: {length: %d}, rotate: {keepPrevious: {for: 1h}}}
    other: {uuid: {}}
  template: {data: {password: "{{ .password }}", previous: '{{ previous "password" }}', other: "{{ .other }}", hash: "{{ bcrypt .other }}"}}`
	now := func() data { return harness.DataOf(h.Secret(db)) }
	one := produced(h, fmt.Sprintf(spec, 24))
	refused(h, "rollback db -n ~data --wait", "no former value")

	produced(h, fmt.Sprintf(spec, 40))
	rotate(h, "rotate db -n ~data --value password")
	two := now()
	equal(t, "after rotating one", two, data{"password": two["password"], "previous": one["password"], "other": one["other"], "hash": one["hash"]})
	equal(t, "the new length", len(two["password"]), 40)
	equal(t, "changePending", valueStatus(h, db, "password").ChangePending, false)

	rotate(h, "rotate managedsecret/db -n ~data")
	rotate(h, "rollback db -n ~data")
	equal(t, "after undoing", []string{now()["password"], now()["other"]}, []string{two["password"], one["other"]})
	rotate(h, "rollback db -n ~data --to-revision 1")
	equal(t, "at revision 1", now()["password"], one["password"])
	equal(t, "history", valueStatus(h, db, "password").History, []int64{4, 3, 2, 1})
	refused(h, "rollback db -n ~data --to-revision 9 --wait", "not in the past")

	leaked := valuesHeld(h, db, "password").Union(valuesHeld(h, db, "other"))
	rotate(h, "rotate db -n ~data --purge")
	for _, path := range []string{db, dbLedger} {
		for key, content := range h.Secret(path).Data {
			if leaked.Has(string(content)) {
				t.Errorf("%s of %s still holds a former value", key, path)
			}
		}
	}
	refused(h, "rollback db -n ~data --wait", "no former value")
}

func TestTheCommandUsesTheCallersRights(t *testing.T) {
	h := withData(t)
	before := produced(h, onePassword)
	grant := func(verbs string) {
		h.Object("role", "~data/rotator", `rules: [{apiGroups: [keyward.dev], resources: [managedsecrets], verbs: [`+verbs+`]}]`)
	}
	grant("get")
	h.Object("rolebinding", "~data/rotator", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rotator}\nsubjects: [{kind: User, name: rotator}]")
	refused(h, "rotate db -n ~data --as rotator", "forbidden")
	refused(h, "rotate nothing -n ~data", "has no ManagedSecret")
	refused(h, "rotate db -n ~data --value pasword", `no generated value "pasword"`)
	refused(h, "rotate db -n ~data --value=", "names none")

	grant("get, patch")
	h.Eventually(func() error {
		_, err := h.TryKubectl("", "auth", "can-i", "patch", "managedsecrets", "-n", "~data", "--as", "rotator")
		return err
	})
	h.WhileDown(func() {
		refused(h, "rotate db -n ~data --as rotator --wait --timeout 1ms", "is the controller running?")
		refused(h, "rotate db -n ~data --as rotator", "earlier request")
	})
	awaitChange(h, db, "password", before)
}

func TestRotatingIsTheWayOutOfALoss(t *testing.T) {
	h := withData(t)
	h.Object(managed, db, `  annotations: {keyward.dev/rotate: old}`+onePassword)
	h.AwaitReady(managed, db)
	h.WhileDown(func() {
		h.Delete("secret", db)
		h.Delete("secret", dbLedger)
	})
	h.AwaitNotReady(managed, db, "ValueLost", "keyward rotate managedsecret/db -n ~data")
	rotate(h, "rotate managedsecret/db -n ~data")
	h.AwaitReady(managed, db)
	equal(t, "values", len(valuesHeld(h, db, "password")), 2)
}

// Each of a rotation's writes in turn is the last before a crash, and is either
// lost itself or has its reply lost.
func TestACrashLeavesTheOldValueOrTheNew(t *testing.T) {
	h := withData(t)
	produced(h, onePassword)
	rotations := 0
	for last := int32(1); last <= 5; last++ {
		for _, arrives := range []bool{false, true} {
			h.Settle()
			before := harness.DataOf(h.Secret(db))
			var writes atomic.Int32
			cut := make(chan struct{})
			h.Proxy.Intercept(func(c harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
				if !c.IsWrite() && writes.Load() < last {
					next(w)
					return
				}
				switch n := writes.Add(1); {
				case n < last:
					next(w)
					return
				case n == last:
					defer close(cut)
					if arrives {
						next(httptest.NewRecorder())
					}
				}
				w.WriteHeader(http.StatusBadGateway)
			})
			rotations++
			request(h, managed, db, fmt.Sprint(rotations))
			<-cut
			h.Crash()
			h.Proxy.Intercept(nil)
			h.Start()
			awaitChange(h, db, "password", before)
		}
	}
	equal(t, "values that were ever published", len(valuesHeld(h, db, "password")), rotations+1)
	equal(t, "revision", valueStatus(h, db, "password").Revision, int64(rotations+1))
}

func TestAnOlderLedgerDoesNotUndoARotation(t *testing.T) {
	h := withData(t)
	produced(h, onePassword)
	old := h.Secret(dbLedger)
	rotate(h, "rotate db -n ~data")
	rotated := harness.DataOf(h.Secret(db))

	h.WhileDown(func() {
		old.ResourceVersion = ""
		must(t, h.Client().Update(t.Context(), old))
	})
	h.AwaitEvent(db, "LedgerRebuilt")
	h.Delete("secret", db)
	h.AwaitSecret(db, func(s *corev1.Secret) bool { return has("password", rotated["password"])(s) })
	equal(t, "values", len(valuesHeld(h, db, "password")), 2)
}

func TestARollbackUndoesOnlyTheLastChange(t *testing.T) {
	h := withData(t)
	produced(h, twoValues+`    ca: {certificate: {isCA: true, commonName: ca}}
    leaf: {certificate: {commonName: leaf, issuer: {value: ca}}}`)
	rotate(h, "rotate db -n ~data --value other")
	rotate(h, "rotate db -n ~data --value ca --purge")
	good := harness.DataOf(h.Secret(db))
	refused(h, "rollback db -n ~data --wait", "no former value of ca")
	refused(h, "rollback db -n ~data --value leaf --wait", "its CA has changed")

	// Nor does an overlap that is asked for later bring a former value back.
	h.Patch(managed, db, `{spec: {values: {other: {rotate: {keepPrevious: {for: 30d}}}}}}`)
	h.AwaitReady(managed, db)
	equal(t, "data", harness.DataOf(h.Secret(db)), good)
}

func TestTheClockWaitsForASecretThatCannotBeWritten(t *testing.T) {
	h := withData(t)
	inUse := produced(h, `spec: {values: {password: {password: {}, rotate: {every: 1d, keepPrevious: {for: 1h}}}}}`)["password"]
	h.Settle()
	h.Proxy.Refuse(http.StatusForbidden, func(c harness.Call) bool { return c.IsWrite() && strings.HasSuffix(c.Path, "/secrets/db") })
	for range 2 {
		h.Skip(2 * day)
		h.AwaitNotReady(managed, db, "APIError")
	}
	h.Patch(managed, db, `{spec: {values: {password: {rotate: {every: null}}}}}`)
	h.AwaitNotReady(managed, db, "APIError")
	h.Proxy.Intercept(nil)
	h.AwaitSecret(db, has("password.previous", inUse))
	equal(t, "revision", valueStatus(h, db, "password").Revision, 2)
}

func TestOneValuesTroubleStaysWithIt(t *testing.T) {
	h := withData(t)
	h.Object("serviceaccount", "~data/robot", `  annotations: {keyward.dev/allow-tokens: "true"}`)
	h.Object(managed, "~data/ca", `spec: {values: {ca: {certificate: {isCA: true, commonName: ca}}}}`)
	const needy = `
    token: {serviceAccountToken: {name: robot}}
    leaf: {certificate: {commonName: leaf, issuer: {secretRef: {name: ca}}}}`
	value := produced(h, onePassword+needy)

	// An edit to another kind keeps the value, so it can be undone.
	produced(h, "spec:\n  values:\n    password: {serviceAccountToken: {name: robot}}"+needy)
	equal(t, "data", produced(h, onePassword+needy), value)

	h.Patch("serviceaccount", "~data/robot", `{metadata: {annotations: null}}`)
	h.Delete(managed, "~data/ca")
	h.WhileDown(func() {
		h.Delete("secret", "~data/ca")
		h.Delete("secret", db)
	})
	h.AwaitData(db, value)
	h.AwaitNotReady(managed, db, "InputMissing")
	rotate(h, "rotate db -n ~data --value password --purge")
	awaitChange(h, db, "password", value)
}
