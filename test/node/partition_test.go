package node_test

import (
	"testing"
)

func TestAPartitionIsReportedAndIsNotStuck(t *testing.T) {
	u := newUser(t, "partition")
	u.startOptedIn("StatefulSet", "replicas: 2\n  updateStrategy: {rollingUpdate: {partition: 1}}")
	u.run("keyward rotate access")
	u.awaitWaitingFor("StatefulSet partition/app", "its partition", "app-0")

	// The time-out is shortened only now, because the pod above the partition might really have outlasted it.
	u.reinstall("extraArgs={--restart-timeout=1s}")
	awaitAnotherRestart(t, "after-partition")
	must(t, mentions(u.waitingFor(), "its partition", "app-0"))
	must(t, mentions(u.run("keyward status"), "it has the partition 1"))
	events := u.run("kubectl get events --field-selector involvedObject.kind=StatefulSet")
	must(t, mentions(events, "has the partition 1"))
	if mentions(events, "RolloutStuck") == nil {
		t.Errorf("it was reported as stuck:\n%s", events)
	}
	u.expectFormerKey("while the pod below the partition had it")

	u.run(`kubectl patch statefulset/app -p '{"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}}'`)
	u.awaitFormerKeyDropped()
}
