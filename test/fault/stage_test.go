package fault

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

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
}

// newStage has the namespace ~data, and with a manager the Store "remote" there.
func newStage(t *testing.T, m *manager, binary string, flags ...string) *stage {
	t.Helper()
	s := &stage{Harness: harness.InTurn(t), manager: m}
	s.Use(binary)
	s.Namespace("~data")
	if m == nil {
		s.Start(flags...)
		return s
	}
	url := s.Front(m.url)
	if m.vendor == google {
		flags = append(flags, "--gcp-endpoint="+url)
	}
	s.Start(flags...)
	s.Object("secret", "~data/login", m.login)
	s.Object("store", "~data/remote", "spec: "+strings.ReplaceAll(m.spec, "URL", url))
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

// consume has a workload read the source, and plays the part of its controller and the kubelet.
func (s *stage) consume() {
	s.T.Helper()
	s.source(first, "")
	s.Object(workload, web, `  annotations: {keyward.dev/restart-on-change: "true"}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, envFrom: [{secretRef: {name: db}}]}]}}`)
	s.PatchStatus(workload, web, "{status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}}")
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
