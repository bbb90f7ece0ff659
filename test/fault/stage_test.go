package fault

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/produce/source/registry/registrytest"
	"keyward.dev/keyward/test/harness"
)

// stage is a cluster and a controller for one run of a flow.
type stage struct {
	*harness.Harness
	// member and manager are nil unless the flow has one.
	member  *harness.Member
	manager *manager
	// hadRivals says that the writes of two processes have overlapped.
	hadRivals bool

	// address is that at which the controller reaches the flow's server.
	address string
	// registry is nil unless the flow has one.
	registry *registrytest.ECR
	// ledgerTexts has every content that the ledger has had in a flow with leases.
	ledgerTexts []string
	// excusedLeases are those that the run's fault may leave alive, and excusedLogins counts the logins that it may waste.
	excusedLeases []string
	excusedLogins int

	// writing is held for each write and the check that follows it, if the flow has one. It also guards pods.
	writing sync.Mutex
	// pods has what each running pod was started with, by its path.
	pods map[string]harness.Data
}

// newStage has the namespace ~data, and with a secret manager the Store "remote" there.
func newStage(t *testing.T, m *manager, binary string, flags ...string) *stage {
	t.Helper()
	s := &stage{Harness: harness.InTurn(t), manager: m, pods: map[string]harness.Data{}}
	s.Use(binary)
	s.Namespace("~data")
	if m == nil || m.spec == "" {
		s.Start(flags...)
		return s
	}
	s.address = s.Front(m.url)
	if m.vendor == google {
		flags = append(flags, "--gcp-endpoint="+s.address)
	}
	s.Start(flags...)
	s.Object("secret", "~data/login", m.login)
	s.Object("store", "~data/remote", "spec: "+strings.ReplaceAll(m.spec, "URL", s.address))
	s.AwaitReady("store", "~data/remote")
	return s
}

// checkStore brings the next check of a remote secret forward, since no watch shows what a rival did to it.
func (s *stage) checkStore() {
	s.T.Helper()
	if s.manager != nil {
		s.WhileDown(func() {})
	}
}

func (s *stage) source(data harness.Data, annotations string) {
	s.T.Helper()
	s.Object("secret", db, fmt.Sprintf("  annotations: {%s}\nstringData: {password: %s}", annotations, data["password"]))
}

func (s *stage) generate(spec string) {
	s.T.Helper()
	s.Object(managed, db, spec)
	s.AwaitReady(managed, db)
}

func (s *stage) deliver(namespaces ...string) {
	s.T.Helper()
	for _, namespace := range namespaces {
		s.Namespace(namespace, "~data")
	}
	s.Object(delivery, db, to(strings.Join(namespaces, ", ")))
	s.AwaitReady(delivery, db)
}

func (s *stage) publish(more string) {
	s.T.Helper()
	s.source(first, "")
	s.Object(delivery, db, toStore(more))
	s.AwaitReady(delivery, db)
}

func (s *stage) consume() {
	s.T.Helper()
	s.source(first, "")
	runWorkload(s.Harness)
}

// runWorkload has a workload read db, and plays the part of its controller and the kubelet. It returns once Keyward has marked it.
func runWorkload(h *harness.Harness) {
	h.T.Helper()
	h.Object(workload, web, `  annotations: {keyward.dev/restart-on-change: "true"}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, envFrom: [{secretRef: {name: db}}]}]}}`)
	h.PatchStatus(workload, web, "{status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}}")
	h.Eventually(func() error {
		if harness.Get[metav1.PartialObjectMetadata](h, workload, web).Annotations["keyward.dev/consumed"] == "" {
			return errors.New("the workload has no marker")
		}
		return nil
	})
}

func (s *stage) join() {
	s.T.Helper()
	s.member = s.Joined("~one", "--allowed-namespaces=~data", "--create-namespaces", "--collect-tokens")
}

// propagate has a Karmada policy copy the source to a member.
func (s *stage) propagate() {
	s.T.Helper()
	s.member = s.Member()
	config := s.member.Proxy.Config(s.member.Config())
	s.Namespace("~clusters")
	s.Object("secret", "~clusters/one", fmt.Sprintf("stringData: {token: %q, caBundle: %q}", config.BearerToken, config.CAData))
	s.Object("clusters.cluster.karmada.io", "~one", fmt.Sprintf("spec: {syncMode: Push, apiEndpoint: %q, secretRef: {namespace: ~clusters, name: one}}", config.Host))
	s.source(first, "")
	s.Object("propagationpolicy", db, "spec: {resourceSelectors: [{apiVersion: v1, kind: Secret}], placement: {clusterAffinity: {clusterNames: [~one]}}}")
	s.member.AwaitData(db, first)
}

func (s *stage) prepareToken() {
	s.T.Helper()
	s.join()
	s.Object("serviceaccount", "~data/robot", "")
	s.Object("secret", "~data/robot", "  annotations: {kubernetes.io/service-account.name: robot}\ntype: kubernetes.io/service-account-token")
	s.AwaitSecret("~data/robot", func(secret *corev1.Secret) bool { return len(secret.Data["token"]) > 0 })
}

// everywhere is the copies that shareEverywhere makes.
var everywhere = []string{"~shop/db", "~imports/db", "~pushed/db", "~pulls/db", "~mirrors/db"}

func (s *stage) shareEverywhere() {
	s.T.Helper()
	const replicator, reflector = "replicator.v1.mittwald.de/", "reflector.v1.k8s.emberstack.com/"
	for _, namespace := range []string{"~imports", "~pushed", "~pulls", "~mirrors"} {
		s.Namespace(namespace)
	}
	s.source(first, strings.Join([]string{
		replicator + "replicate-to: ~pushed", replicator + `replication-allowed: "true"`, replicator + "replication-allowed-namespaces: ~pulls",
		reflector + `reflection-allowed: "true"`, reflector + `reflection-auto-enabled: "true"`, reflector + "reflection-auto-namespaces: ~mirrors",
	}, ", "))
	s.deliver("~shop")
	s.Object("secretexport", db, "spec: {toNamespace: ~imports}")
	s.Object("secretimport", "~imports/db", "spec: {fromNamespace: ~data}")
	s.Object("secret", "~pulls/db", "  annotations: {"+replicator+"replicate-from: ~data/db}")
	for _, path := range everywhere {
		s.AwaitData(path, first)
	}
}

func (s *stage) askToRotate(kind string) {
	s.T.Helper()
	s.Patch(kind, db, "{metadata: {annotations: {keyward.dev/rotate: now}}}")
}

// awaitChange returns once a key of the Secret db is no longer as it began.
func (s *stage) awaitChange(key string) {
	s.T.Helper()
	s.AwaitSecret(db, func(secret *corev1.Secret) bool {
		history := s.History(db)
		return len(history) > 0 && string(secret.Data[key]) != string(history[0].Data[key])
	})
}
