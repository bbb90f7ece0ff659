package plan

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// addPod starts a pod now, from the present template.
func (w *world) addPod() {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: db.Namespace, CreationTimestamp: metav1.NewTime(w.Now), Annotations: w.Workload.Template}}
	pod.Spec.NodeName = "node"
	pod.Spec.Containers = []corev1.Container{{Name: "c", EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: db.Name}}}}}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "c", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	w.Pods = append(w.Pods, pods.Of(pod, ""))
}

func TestDecideBesidePodsAndOtherWriters(t *testing.T) {
	type step = func(*world)
	wait := func(d time.Duration) step { return func(w *world) { w.wait(d) } }
	reconcile := func(w *world) { w.reconcile() }
	// write changes db, a minute after all before it, and lets another pass.
	write := func(w *world) {
		w.wait(time.Minute)
		w.Inputs.Objects[db] = Object{Digest: kubetest.WrittenAt(t, db, map[string]time.Time{"a": w.Now})}
		w.wait(time.Minute)
	}
	// restore gives db the keys that are named, each as it was written at the start.
	start := newWorld().Now
	restore := func(keys ...string) step {
		times := map[string]time.Time{}
		for _, key := range keys {
			times[key] = start
		}
		return func(w *world) {
			w.Inputs.Objects[db] = Object{Digest: kubetest.WrittenAt(t, db, times)}
			w.wait(time.Minute)
		}
	}
	// takeBack writes now what restore("a") has written.
	takeBack := func(w *world) {
		secret := &corev1.Secret{Data: map[string][]byte{"a": []byte(start.String())}}
		secret.ManagedFields = []metav1.ManagedFieldsEntry{kubetest.ManagedBy("kubectl", w.Now, `{"f:data": {"f:a": {}}}`)}
		w.Inputs.Objects[db] = Object{Digest: kube.FromSecret(secret).Digest()}
	}
	pause := func(isPaused bool) step { return func(w *world) { w.Workload.Paused = isPaused } }
	settle := func(w *world) {
		w.reconcile()
		w.wait(quiet)
	}
	addPod, finish, forget := (*world).addPod, (*world).finishRollout, (*world).forget
	drainFirst := func(w *world) { w.Pods[0].Draining = true }
	endFirst := func(w *world) { w.Pods = w.Pods[1:] }
	overlap := func(o Overlap) step {
		return func(w *world) { w.Inputs.Objects[db] = Object{Digest: w.Inputs.Objects[db].Digest, Overlap: o} }
	}
	optInAnew := func(w *world) {
		w.replace()
		w.forget()
	}
	firstMarker := newWorld().Workload.GetAnnotations()[MarkerAnnotation]
	putBack := func(w *world) {
		w.replace()
		w.annotate(MarkerAnnotation, firstMarker)
		w.Workload.SetManagedFields([]metav1.ManagedFieldsEntry{kubetest.ManagedBy("kubectl", w.Now, `{"f:`+MarkerAnnotation+`": {}}`)})
	}
	rolled := func(w *world) {
		write(w)
		settle(w)
		w.reconcile()
		w.finishRollout()
		w.reconcile()
	}
	partition := func(count int32) step {
		return func(w *world) {
			w.Workload.Partition, w.Workload.Wanted, w.Workload.Available, w.Workload.Updated = count, 3, 3, 1
		}
	}
	request := func(r Request) step { return func(w *world) { w.Request = r } }
	order := func(o *Order) step {
		return func(w *world) {
			w.annotate(v1alpha1.AnnotationRestartAfter, "server")
			w.Order = o
		}
	}
	cronJob := func(runs string) step {
		return func(w *world) {
			w.Workload.Ref.Kind = workload.CronJob
			w.annotate(v1alpha1.AnnotationRunOnChange, runs)
		}
	}
	const current, rolling, stuck, behind, unknown = workload.Current, workload.Rolling, workload.Stuck, workload.Behind, workload.Unknown
	due := summary{action: "restart", state: behind}

	for name, test := range map[string]struct {
		steps []step
		want  summary
	}{
		"a former pod drains":         {[]step{addPod, write, settle, reconcile, addPod, drainFirst, finish}, summary{state: rolling, lag: Draining, wakeIn: timeout}},
		"it drains for too long":      {[]step{addPod, write, settle, reconcile, addPod, drainFirst, finish, wait(timeout)}, summary{state: stuck, lag: Stuck, reason: "RolloutStuck"}},
		"it has gone":                 {[]step{addPod, write, settle, reconcile, addPod, endFirst, finish}, summary{action: "record", state: current}},
		"an undo while it drains":     {[]step{addPod, write, settle, reconcile, addPod, drainFirst, finish, putBack}, summary{action: "record", state: rolling, lag: Draining, wakeIn: timeout}},
		"an undo while it still runs": {[]step{addPod, write, settle, reconcile, addPod, putBack}, summary{action: "restore the stamp", state: rolling, lag: Rolling, wakeIn: timeout}},
		"all pods are newer":          {[]step{write, addPod}, summary{action: "record", state: current}},
		"one pod is older":            {[]step{addPod, write, addPod, settle}, due},
		"a newer pod, and one unseen": {[]step{write, addPod, func(w *world) { w.Workload.Present = 2 }, settle}, due},

		"a key goes, which has no time":      {[]step{restore("a", "b"), addPod, reconcile, optInAnew, reconcile, restore("a"), settle}, due},
		"a restore brings back old times":    {[]step{write, addPod, reconcile, restore("a"), settle}, due},
		"a held change is taken back":        {[]step{restore("a"), addPod, reconcile, pause(true), write, settle, takeBack, pause(false), settle}, summary{state: current}},
		"the same, after a pod has taken it": {[]step{restore("a"), addPod, reconcile, pause(true), write, addPod, settle, forget, takeBack, pause(false), settle}, due},

		"an old marker":                    {[]step{rolled, putBack}, summary{action: "record", state: current}},
		"an old marker, while down":        {[]step{rolled, forget, putBack}, summary{action: "record", state: current}},
		"an old marker, then a change":     {[]step{rolled, forget, putBack, write, settle}, due},
		"an old marker, beside an old pod": {[]step{addPod, write, forget, putBack, settle}, due},
		"a change after an old marker":     {[]step{rolled, putBack, write, settle}, due},

		"opting in":                          {[]step{addPod, write, optInAnew}, summary{action: "record", state: unknown}},
		"opting in during an overlap":        {[]step{addPod, write, optInAnew, overlap(InOverlap), settle}, due},
		"the same, with pods unseen":         {[]step{write, optInAnew, overlap(InOverlap), settle}, due},
		"the same, with new pods":            {[]step{write, addPod, optInAnew, overlap(InOverlap), settle}, summary{state: current}},
		"the same, restarts only once":       {[]step{write, optInAnew, overlap(InOverlap), settle, reconcile, finish, reconcile}, summary{state: current}},
		"the same, as the controller starts": {[]step{write, optInAnew, overlap(OverlapUnknown), settle}, summary{state: current, wakeIn: poll}},

		"at the partition":       {[]step{write, settle, reconcile, partition(2), reconcile, wait(time.Hour)}, summary{state: behind, lag: WaitsForPartition, reason: "RestartHeld"}},
		"short of the partition": {[]step{write, settle, reconcile, partition(1), wait(time.Hour)}, summary{state: stuck, lag: Stuck, reason: "RolloutStuck"}},
		"a lowered partition":    {[]step{write, settle, reconcile, partition(2), reconcile, wait(time.Hour), partition(0)}, summary{action: "record", state: rolling, lag: Rolling, wakeIn: timeout}},
		"stuck, and then mended": {[]step{write, settle, reconcile, wait(timeout), reconcile, write, settle, reconcile}, summary{state: rolling, lag: Rolling, wakeIn: timeout}},

		"the order is needed":  {[]step{order(nil), write, settle}, summary{action: "ask for the order", state: behind}},
		"another comes first":  {[]step{order(&Order{WaitsFor: []kube.Ref{db}}), write, settle}, summary{state: behind, lag: WaitsForOthers, reason: "RestartHeld", wakeIn: poll}},
		"the order is unknown": {[]step{order(&Order{IsUnknown: true}), write, settle}, summary{state: behind, lag: InQuietPeriod, wakeIn: poll}},

		"an ignored object":  {[]step{request(Request{Ignored: sets.New(db)}), write}, summary{action: "record", state: current}},
		"a delay":            {[]step{request(Request{Delay: time.Hour}), write}, summary{state: behind, lag: InQuietPeriod, wakeIn: time.Hour}},
		"a fault":            {[]step{request(Request{Fault: "it is wrong"}), write, settle}, summary{state: behind, lag: Failed, reason: "RestartHeld"}},
		"a CronJob":          {[]step{cronJob("false"), write}, summary{action: "record", state: current}},
		"one that runs then": {[]step{cronJob("true"), write, settle}, summary{action: "start a Job", state: behind}},
		"and forbids two":    {[]step{cronJob("true"), write, settle, func(w *world) { w.Workload.ForbidsTwoJobs, w.RunsOurJob = true, true }}, summary{state: behind, lag: WaitsForItsJob, reason: "RestartHeld", wakeIn: poll}},
	} {
		w := newWorld()
		for _, step := range test.steps {
			step(w)
		}
		if got := w.summarize(Decide(w.Snapshot)); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestRepairsSlowDownInAFightAndRecover(t *testing.T) {
	w := newWorld()
	writes := 0
	var last Decision
	for range 3000 {
		w.replace()
		last = w.reconcile()
		if last.Write != nil {
			writes++
		}
		w.wait(10 * time.Millisecond)
	}
	if writes > fightLength+5 || len(last.Warnings) != 1 || last.Warnings[0].Reason != "Contended" {
		t.Errorf("30 seconds of a fight took %d writes, and gave the warnings %v", writes, last.Warnings)
	}
	for !last.WakeAt.IsZero() {
		w.Now = last.WakeAt
		last = w.reconcile()
	}
	if len(last.Warnings) > 0 || w.Workload.GetAnnotations()[MarkerAnnotation] == "" {
		t.Errorf("after the fight there are the warnings %v and the annotations %v", last.Warnings, w.Workload.GetAnnotations())
	}
}

func TestResumingSlowsDownInAFight(t *testing.T) {
	w := newWorld()
	w.Workload.Paused = true
	w.Request.Pause = &Pause{Until: w.Now, Annotation: "paused-at"}
	writes := 0
	for range 3000 {
		if w.reconcile().Write != nil {
			writes++
		}
		w.wait(10 * time.Millisecond)
	}
	if writes > fightLength+5 {
		t.Errorf("30 seconds of a fight took %d writes", writes)
	}
}

// annotated has the restart-after annotation of each Deployment, by its path.
type annotated map[string]string

func (a annotated) Annotations(ref kube.Ref) (map[string]string, bool) {
	text, exists := a[ref.Path()]
	return map[string]string{v1alpha1.AnnotationRestartAfter: text}, exists && ref.Kind == workload.Deployment
}

func (annotated) ShareASource(_, other kube.Ref) bool { return other.Namespace != "stranger" }

func TestWhichWorkloadsComeFirst(t *testing.T) {
	self := db.Beside(workload.Deployment, "web")
	for text, want := range map[string]string{
		"":                                 "",
		"server":                           "shop/server",
		" server ,\n api/server,":          "shop/server api/server",
		"deploy/server Deployments/server": "shop/server shop/server",
		"api/deployment.apps/server":       "api/server",
		"sts/server":                       "there is no workload",
		"absent":                           "there is no workload",
		"stranger/server":                  "reads from the same source",
		"web":                              "break the cycle",
		"first":                            "break the cycle",
		"beside":                           "shop/beside",
		"Not_A_Name":                       "is not [NAMESPACE/][KIND/]NAME",
		"api/pod/server":                   "is not [NAMESPACE/][KIND/]NAME",
		strings.Repeat("server,", 33):      "at most 32",
	} {
		all := annotated{"shop/web": text, "shop/server": "", "api/server": "", "stranger/server": "", "shop/first": "second", "shop/second": "web", "shop/beside": "beside"}
		predecessors, warnings := Predecessors(self, all)
		annotations, _ := all.Annotations(self)
		_, faults := ParseOrder(self, annotations)
		var got []string
		for _, ref := range predecessors {
			got = append(got, ref.Path())
		}
		for _, warning := range warnings {
			got = append(got, warning.Message)
		}
		for _, fault := range faults {
			got = append(got, fault.Error())
		}
		if joined := strings.Join(got, " "); joined != want && (len(predecessors) > 0 || want == "" || !strings.Contains(joined, want)) {
			t.Errorf("%q gives %q, want %q", text, joined, want)
		}
	}
}
