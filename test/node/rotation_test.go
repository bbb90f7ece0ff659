package node_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/node"
)

// whileHeld is how many requests a draining pod must have a part in. That takes
// longer than Keyward's quiet period and a refresh of a volume, so a step that is taken too early shows.
const whileHeld = 150

// A key, a database login and a root CA are rotated side by side, because each change of leader takes a while.
func TestRotationsOutliveTheLeader(t *testing.T) {
	database := startDatabaseApp(t)
	tls, pki := startCAExample(t)
	e := startExampleWithNoGrace(t, "-leader")
	finishDatabase := database.beginRotation()
	finishCA := tls.beginStagedRotation(pki)
	releaseServers := e.keepDraining(t, "server")
	e.server.run("keyward rotate access")
	e.server.awaitDraining(2)

	leader, err := e.server.Leader(t.Context())
	must(t, err)
	must(t, e.server.Kill(t.Context(), node.SystemNamespace, leader))
	e.client.expectRollouts("client", 0)
	releaseServers()

	e.server.awaitFormerKeyDropped()
	// That took a new leader, which by now has had time to take a step too early in the other two.
	finishCA()
	finishDatabase()
	e.expectCleanRotation()
	user{e.server.Node, t, node.SystemNamespace}.awaitRestarted(leader)
}

func TestTheFormerKeyStaysWhilePodsDrain(t *testing.T) {
	node.Get(t)
	t.Parallel()
	e := startExampleWithNoGrace(t, "-drain")
	releaseServers, releaseClients := e.keepDraining(t, "server"), e.keepDraining(t, "client")
	e.server.run("keyward rotate access")

	servers := e.server.awaitDraining(2)
	e.server.run("kubectl rollout status deployment/server")
	e.server.awaitWaitingFor(servers[0].Name, servers[1].Name, "draining")
	e.awaitRequests(whileHeld, e.client.pods(""))
	e.awaitRequests(1, servers)
	e.server.expectFormerKey("while the former servers were draining")
	e.client.expectRollouts("client", 0)
	releaseServers()

	clients := e.client.awaitDraining(1)
	e.client.run("kubectl rollout status deployment/client")
	e.server.awaitWaitingFor(clients[0].Name, "draining")
	e.awaitRequests(whileHeld, clients)
	e.server.expectFormerKey("while the former client was draining")
	releaseClients()

	e.server.awaitFormerKeyDropped()
	awaitAnotherRestart(t, "after-drain")
	e.expectCleanRotation()
}

// This shows that the other tests would see a refusal.
func TestAPurgeRefusesTheFormerKey(t *testing.T) {
	node.Get(t)
	t.Parallel()
	e := startExampleWithNoGrace(t, "-purge")
	e.keepDraining(t, "client")
	e.server.run("keyward rotate access --purge")
	e.server.await(func() error {
		_, failures := e.results()
		return mentions(strings.Join(failures, "\n"), "401 Unauthorized")
	})
}

// awaitDraining returns the pods that are being deleted, once there are so many.
func (u user) awaitDraining(count int) (draining []corev1.Pod) {
	u.t.Helper()
	u.await(func() error {
		draining = slices.DeleteFunc(u.pods(""), func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
		if len(draining) != count {
			return fmt.Errorf("%d pods are draining in %s, and not %d", len(draining), u.namespace, count)
		}
		return nil
	})
	return draining
}
