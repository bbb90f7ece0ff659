package workload_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

func parse(t *testing.T, kind kube.Kind, fields string) *workload.Workload {
	t.Helper()
	object := workload.New(kind)
	manifest := "{apiVersion: v1, kind: " + string(kind) + ", metadata: {name: web, generation: 2}, " + fields + "}"
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		t.Fatal(err)
	}
	return workload.Of(object, "")
}

func stageOf(w *workload.Workload) string {
	switch {
	case w.Unreadable != nil:
		return "unreadable"
	case w.Paused:
		return "held"
	case w.Idle():
		return "idle"
	case w.RolledOut():
		return "rolled out"
	case w.HasReachedPartition():
		return "at its partition"
	case w.Overdue:
		return "overdue"
	}
	return "rolling"
}

func TestHowFarEachKindHasCome(t *testing.T) {
	const done = "replicas: 1, updatedReplicas: 1, availableReplicas: 1"
	const restart = `spec: {restartAt: "2027-01-01T00:00:00Z"}, `
	for _, test := range []struct {
		kind         kube.Kind
		fields, want string
	}{
		{workload.Deployment, "status: {observedGeneration: 2, " + done + "}", "rolled out"},
		{workload.Deployment, "status: {observedGeneration: 1, " + done + "}", "rolling"},
		{workload.Deployment, "spec: {replicas: 0}, status: {observedGeneration: 2}", "idle"},
		{workload.Deployment, "status: {observedGeneration: 2, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}", "overdue"},
		{workload.StatefulSet, "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 2, replicas: 3, updatedReplicas: 1, availableReplicas: 3}", "at its partition"},
		{workload.DaemonSet, "status: {observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}", "rolling"},
		{workload.CronJob, "spec: {suspend: true}", "held"},
		{workload.ArgoRollout, `status: {observedGeneration: "2", ` + done + "}", "rolled out"},
		{workload.ArgoRollout, `status: {observedGeneration: "1", ` + done + "}", "rolling"},
		{workload.ArgoRollout, `status: {observedGeneration: "2", phase: Degraded}`, "overdue"},
		{workload.ArgoRollout, restart + `status: {observedGeneration: "2", ` + done + "}", "rolling"},
		{workload.ArgoRollout, restart + `status: {observedGeneration: "2", restartedAt: "2027-01-01T00:00:00Z", ` + done + "}", "rolled out"},
		{workload.ArgoRollout, "spec: {replicas: many}", "unreadable"},
		{workload.ArgoRollout, "spec: {workloadRef: {kind: PodTemplate, name: web}}", "unreadable"},
	} {
		if got := stageOf(parse(t, test.kind, test.fields)); got != test.want {
			t.Errorf("a %s with %s is %s, want %s", test.kind, test.fields, got, test.want)
		}
	}
}

func TestARolloutReadsWhatTheTemplateThatItNamesReads(t *testing.T) {
	deployment := parse(t, workload.Deployment, `spec: {template: {spec: {
  initContainers: [{env: [{valueFrom: {configMapKeyRef: {name: settings, key: mode, optional: true}}}]}],
  containers: [{envFrom: [{configMapRef: {name: all}}], volumeMounts: [{name: both, subPath: a}, {name: map}]}],
  volumes: [
    {name: both, projected: {sources: [{secret: {name: tls, items: [{key: crt}]}}, {configMap: {name: ca}}]}},
    {name: map, configMap: {name: files}},
    {name: unmounted, secret: {secretName: unused}}]}}}`)
	rollout := parse(t, workload.ArgoRollout, "spec: {workloadRef: {kind: Deployment, name: web}}")
	rollout.UseTemplate(deployment)

	var got []string
	for use := range rollout.Uses() {
		got = append(got, use.String())
	}
	slices.Sort(got)
	const want = "ConfigMap all; ConfigMap ca; ConfigMap files; key crt of Secret tls; key mode of ConfigMap settings"
	if strings.Join(got, "; ") != want || !rollout.InPlace {
		t.Errorf("it reads %q, and InPlace is %v", got, rollout.InPlace)
	}
}
