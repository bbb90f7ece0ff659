package pods

import (
	"cmp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/rollout/workload"
)

var (
	db      = kube.SecretRef("shop", "db")
	changed = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
)

// scene is a pod that started an hour before the key password changed. The key user is a day older than that.
type scene struct {
	pod    corev1.Pod
	record Record
	now    time.Time
	gone   bool
}

func newScene() *scene {
	s := &scene{now: changed.Add(time.Minute)}
	s.pod.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "p", CreationTimestamp: metav1.NewTime(changed.Add(-time.Hour)), Annotations: map[string]string{}}
	s.pod.Spec.NodeName = "node"
	s.pod.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "db"}}}}
	s.pod.Spec.Containers = []corev1.Container{{Name: "c"}}
	reads("password")(s)
	started(-time.Hour)(s)
	return s
}

type step = func(*scene)

func reads(key string) step {
	return func(s *scene) {
		from := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}, Key: key}
		s.pod.Spec.Containers[0].Env = []corev1.EnvVar{{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: from}}}
	}
}

func mounts(subPath string) step {
	return func(s *scene) {
		s.pod.Spec.Containers[0] = corev1.Container{Name: "c", VolumeMounts: []corev1.VolumeMount{{Name: "v", SubPath: subPath}}}
	}
}

func inState(state corev1.ContainerState) step {
	return func(s *scene) { s.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "c", State: state}} }
}

func started(afterChange time.Duration) step {
	return inState(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(changed.Add(afterChange))}})
}

func waiting(reason string) step {
	return inState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}})
}

func created(afterChange time.Duration) step {
	return func(s *scene) { s.pod.CreationTimestamp = metav1.NewTime(changed.Add(afterChange)) }
}

func recorded(freshFrom time.Duration, stamp string) step {
	return func(s *scene) {
		s.record = Record{Stamp: stamp, FreshFrom: map[workload.Use]time.Time{{Object: db, Key: "password"}: changed.Add(freshFrom)}}
	}
}

func TestWhichPodsMayHaveAFormerValue(t *testing.T) {
	ended := inState(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: metav1.NewTime(changed.Add(-time.Hour))}})
	asInit := func(s *scene) {
		s.pod.Spec.InitContainers, s.pod.Spec.Containers = s.pod.Spec.Containers, nil
		s.pod.Status.InitContainerStatuses = s.pod.Status.ContainerStatuses
	}
	asSidecar := func(s *scene) { s.pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways) }
	rereads := func(s *scene) { s.pod.Annotations[v1alpha1.AnnotationRereadsFiles] = "true" }
	gone := func(s *scene) { s.gone = true }
	optional := func(s *scene) { s.pod.Spec.Containers[0].Env[0].ValueFrom.SecretKeyRef.Optional = new(true) }
	later := func(s *scene) { s.now = changed.Add(time.Hour) }
	drains := func(s *scene) { s.pod.DeletionTimestamp = &metav1.Time{Time: s.now} }
	justAfter, longBefore := changed.Add(200*time.Millisecond).Format(time.RFC3339Nano), changed.Add(-2*time.Hour).Format(time.RFC3339)
	stamped := func(stamp string) step { return func(s *scene) { s.pod.Annotations[workload.StampAnnotation] = stamp } }

	digest := kubetest.WrittenAt(t, db, map[string]time.Time{"password": changed, "user": changed.Add(-25 * time.Hour)})
	for name, test := range map[string]struct {
		steps []step
		want  Cause
	}{
		"a variable":                            {nil, Variable},
		"another key":                           {[]step{reads("user")}, ""},
		"an optional key that is absent":        {[]step{reads("password.previous"), optional}, ""},
		"a required key that has gone":          {[]step{reads("former")}, Removed},
		"waiting for a key":                     {[]step{reads("later"), waiting("ContainerCreating")}, ""},
		"an optional object that is absent":     {[]step{gone, optional}, ""},
		"waiting for the object":                {[]step{gone, mounts(""), waiting("ContainerCreating")}, ""},
		"crashing, with a former file":          {[]step{mounts(""), waiting("CrashLoopBackOff")}, FileOnItsWay},
		"crashing, with the new file":           {[]step{mounts(""), waiting("CrashLoopBackOff"), later}, ""},
		"after its init containers":             {[]step{mounts("password"), waiting("PodInitializing")}, FileOnItsWay},
		"restarted since":                       {[]step{started(StartMargin)}, ""},
		"restarted too soon to tell":            {[]step{started(StartMargin - time.Second)}, Variable},
		"draining":                              {[]step{drains}, Draining},
		"draining, with the new value":          {[]step{drains, started(time.Minute)}, ""},
		"ended":                                 {[]step{ended}, ""},
		"the pod has ended":                     {[]step{func(s *scene) { s.pod.Status.Phase = corev1.PodFailed }}, ""},
		"crashing":                              {[]step{waiting("CrashLoopBackOff")}, ""},
		"being created":                         {[]step{waiting("ContainerCreating")}, Starting},
		"being created in a new pod":            {[]step{waiting("ContainerCreating"), created(time.Minute)}, ""},
		"not scheduled":                         {[]step{inState(corev1.ContainerState{}), func(s *scene) { s.pod.Spec.NodeName = "" }}, ""},
		"an init container":                     {[]step{ended, asInit}, InitContainer},
		"a sidecar that has ended":              {[]step{ended, asInit, asSidecar}, ""},
		"a file":                                {[]step{mounts(""), later}, File},
		"a file that is read again":             {[]step{mounts(""), rereads, later}, ""},
		"a file that will be read again":        {[]step{mounts(""), rereads}, FileOnItsWay},
		"a variable is never read again":        {[]step{rereads, later}, Variable},
		"a subPath":                             {[]step{mounts("password"), rereads, later}, SubPath},
		"a subPath, restarted at once":          {[]step{mounts("password"), started(10 * time.Second)}, StartedTooSoon},
		"a subPath, restarted later":            {[]step{mounts("password"), started(5 * time.Minute)}, ""},
		"a subPath in a new pod":                {[]step{mounts("password"), created(10 * time.Second), started(10 * time.Second)}, ""},
		"the object has gone":                   {[]step{gone}, Removed},
		"the marker knows that nothing changed": {[]step{recorded(-2*time.Hour, "")}, ""},
		"made by the restart for this change":   {[]step{created(0), started(0), recorded(StartMargin, justAfter), stamped(justAfter)}, ""},
		"made by an earlier restart":            {[]step{recorded(StartMargin, longBefore), stamped(longBefore)}, Variable},
		"from before the restart":               {[]step{recorded(StartMargin, justAfter), stamped(longBefore)}, Variable},
	} {
		s := newScene()
		for _, step := range test.steps {
			step(s)
		}
		judge := Judge{Content: ContentOf(db, digest), Now: s.now, RecordOf: func(kube.Ref) Record { return s.record }}
		if s.gone {
			judge.Content = ContentOf(db, nil)
		}
		var got Cause
		if pod := Of(&s.pod, ""); pod != nil {
			got, _ = judge.causeOf(pod)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestPodsAreGroupedByTheirWorkloads(t *testing.T) {
	digest := kubetest.WrittenAt(t, db, map[string]time.Time{"password": changed})
	for _, test := range []struct{ kind, owner, label, want string }{
		{"", "", "", "Pod shop/p may have the former value (started before the change), so delete or re-create it"},
		{"ReplicaSet", "my-web-abc", "", "Deployment shop/my-web may have the former value in pod p (started before the change), so restart it"},
		{"ReplicaSet", "my-web-abc", argoHashLabel, "Rollout shop/my-web may have the former value in pod p (started before the change), so restart it"},
		{"ReplicaSet", "bare", "", "ReplicaSet shop/bare may have the former value in pod p (started before the change), so delete its pods"},
		{"Job", "report-abc", "", "Job shop/report-abc may have the former value in pod p (started before the change), so let it finish or delete it"},
	} {
		s := newScene()
		s.pod.Labels = map[string]string{cmp.Or(test.label, "pod-template-hash"): "abc"}
		if test.kind != "" {
			s.pod.OwnerReferences = []metav1.OwnerReference{{Kind: test.kind, Name: test.owner, Controller: new(true)}}
		}
		judge := Judge{Content: ContentOf(db, digest), Now: s.now, RecordOf: func(kube.Ref) Record { return Record{} }}
		group := judge.Groups([]*Pod{Of(&s.pod, "")})[0]
		if got := group.Workload.String() + " " + group.Describe(); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
