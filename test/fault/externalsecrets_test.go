package fault

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/test/harness"
)

const (
	asOperator     = "--compat=externalsecrets"
	externalSecret = "externalsecret"
	pushSecret     = "pushsecret"

	fromStore = "spec: {secretStoreRef: {name: vault}, dataFrom: [{extract: {key: ~db}}]}"
	// The key pin is generated.
	fromStoreAndGenerator = "spec: {secretStoreRef: {name: vault}, dataFrom: [{extract: {key: ~db}}, {sourceRef: {generatorRef: {kind: Password, name: pin}}}]}"
	pushOfDB              = `spec:
  deletionPolicy: Delete
  secretStoreRefs: [{name: vault}]
  selector: {secret: {name: db}}
  data: [{match: {secretKey: password, remoteRef: {remoteKey: ~db, property: password}}}]`
)

var externalSecretFlows = withSecretStore(externalSecret,
	syncFlow("sync an ExternalSecret", fromStore),
	syncFlow("sync an ExternalSecret with a generator", fromStoreAndGenerator),
	refreshFlow("refresh an ExternalSecret", fromStore),
	refreshFlow("refresh an ExternalSecret with a generator", fromStoreAndGenerator),
	flow{
		name:    "rotate an ExternalSecret's generator",
		arrange: func(s *stage) { s.sync(fromStoreAndGenerator) },
		act:     func(s *stage) { s.askToRotate(externalSecret) },
		await:   func(s *stage) { s.awaitChange("pin") },
	},
)

var pushSecretFlows = withSecretStore(pushSecret, flow{
	name: "push a PushSecret", inspect: countPushRecords,
	arrange: func(s *stage) { s.source(first, "") },
	act:     func(s *stage) { s.Object(pushSecret, db, pushOfDB) },
	await:   func(s *stage) { s.awaitPushed(first) },
}, flow{
	name: "push a change of a PushSecret", inspect: countPushRecords,
	arrange: (*stage).push,
	act:     func(s *stage) { s.source(second, "") },
	await:   func(s *stage) { s.awaitPushed(first, second) },
}, flow{
	name: "delete a PushSecret", inspect: countPushRecords,
	arrange: (*stage).push,
	act:     func(s *stage) { s.Delete(pushSecret, db) },
	await: func(s *stage) {
		s.awaitVersions()
		s.Eventually(func() error {
			if len(s.PushRecords()) > 0 {
				return errors.New("its record is still there")
			}
			return nil
		})
	},
})

func syncFlow(name, spec string) flow {
	return flow{
		name:    name,
		arrange: func(s *stage) { s.putRemote(first) },
		act:     func(s *stage) { s.Object(externalSecret, db, spec) },
		await:   func(s *stage) { s.awaitSynced(first) },
	}
}

func refreshFlow(name, spec string) flow {
	return flow{
		name: name,
		arrange: func(s *stage) {
			s.sync(spec)
			s.Settle()
			s.putRemote(second)
		},
		act:   func(s *stage) { s.Patch(externalSecret, db, "{metadata: {annotations: {force-sync: now}}}") },
		await: func(s *stage) { s.awaitSynced(second) },
	}
}

func withSecretStore(kind string, all ...flow) []flow {
	for i, f := range all {
		all[i].vendor = vault
		all[i].flags = []string{asOperator}
		all[i].kinds = []string{kind}
		all[i].arrange = func(s *stage) {
			s.Object("passwords.generators.external-secrets.io", "~data/pin", "spec: {secretKeys: [pin]}")
			s.addSecretStore()
			f.arrange(s)
		}
	}
	return all
}

func TestARefreshIsCountedOnceWhileTheWatchIsBehindItsStatus(t *testing.T) {
	s := newStage(t, startVault(t), "", asOperator)
	s.addSecretStore()
	s.putRemote(first)
	d := s.dam()
	var closing sync.Once
	s.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if strings.HasSuffix(call.Path, "/externalsecrets/db/status") {
			closing.Do(func() { d.close(only("externalsecrets")) })
		}
		d.intercept(call, w, next)
	})
	s.Object(externalSecret, db, fromStore)
	s.awaitSynced(first)

	// The job that restores the Secret finds the first refresh still due.
	s.Delete("secret", db)
	s.awaitSynced(first)
	s.Settle()
	d.open()
	s.Settle()
	if want := s.Name(`externalsecret_sync_calls_total{name="db",namespace="~data"} 1`); !strings.Contains(s.Metrics(), want+"\n") {
		t.Errorf("the metrics lack %s", want)
	}
}

func (s *stage) addSecretStore() {
	s.T.Helper()
	s.Object("secretstore", "~data/vault", fmt.Sprintf("spec: {provider: {vault: {server: %q, path: secret, version: v2, auth: {tokenSecretRef: {name: login, key: token}}}}}", s.address))
	s.awaitOperatorReady("secretstore", "~data/vault")
}

func (s *stage) putRemote(data harness.Data) {
	s.T.Helper()
	_, err := s.manager.vault.Write(s.T.Context(), s.Name("secret/data/~db"), map[string]any{"data": data})
	must(s.T, err)
}

func (s *stage) sync(spec string) {
	s.T.Helper()
	s.putRemote(first)
	s.Object(externalSecret, db, spec)
	s.awaitSynced(first)
}

func (s *stage) awaitSynced(data harness.Data) {
	s.T.Helper()
	s.AwaitSecret(db, func(secret *corev1.Secret) bool { return string(secret.Data["password"]) == data["password"] })
	s.awaitOperatorReady(externalSecret, db)
}

func (s *stage) push() {
	s.T.Helper()
	s.source(first, "")
	s.Object(pushSecret, db, pushOfDB)
	s.awaitPushed(first)
}

// awaitPushed waits for the remote secret to have one version for each of want.
func (s *stage) awaitPushed(want ...harness.Data) {
	s.T.Helper()
	s.Eventually(func() error {
		got, err := s.manager.versions(s.Name("~db"))
		hasPassword := func(version string, data harness.Data) bool { return strings.Contains(version, data["password"]) }
		if err == nil && !slices.EqualFunc(got, want, hasPassword) {
			return fmt.Errorf("the store has the versions %q, want %q", got, want)
		}
		return err
	})
	s.awaitOperatorReady(pushSecret, db)
}

// awaitOperatorReady is AwaitReady for the kinds of External Secrets Operator, which have no observedGeneration.
func (s *stage) awaitOperatorReady(kind, path string) {
	s.T.Helper()
	type reporter struct {
		Status struct {
			Conditions []externalsecrets.Condition `json:"conditions"`
		} `json:"status"`
	}
	s.Eventually(func() error {
		if ready := operator.ReadyIn(harness.Get[reporter](s.Harness, kind, path).Status.Conditions); ready.Status != corev1.ConditionTrue {
			return fmt.Errorf("%s %s is not Ready: %+v", kind, path, ready)
		}
		return nil
	})
}

func countPushRecords(s *stage, _ numbering) ([]string, error) {
	return []string{fmt.Sprint(len(s.PushRecords()), " records")}, nil
}
