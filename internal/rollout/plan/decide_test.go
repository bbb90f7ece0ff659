package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	quiet   = 3 * time.Second
	timeout = 10 * time.Minute
)

// world is one workload that reads all of db. It takes the place of the engine and of Kubernetes.
type world struct{ Snapshot }

// newWorld has pods that were started with "a=1", and a marker that says so.
func newWorld() *world {
	w := &world{Snapshot{
		Settings: Settings{Quiet: quiet, MaxDelay: time.Minute, Timeout: timeout},
		Now:      time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC),
		Workload: &workload.Workload{
			Object:   &metav1.ObjectMeta{UID: "uid", Annotations: map[string]string{v1alpha1.AnnotationRestart: "true"}},
			Ref:      db.Beside(workload.Deployment, "web"),
			Template: map[string]string{},
			Observed: true, Wanted: 1, Present: 1, Updated: 1, Available: 1,
		},
		Uses:   map[workload.Use]bool{{Object: db}: true},
		Inputs: inputsOf("a=1"),
		Slot:   &Slot{Granted: true},
	}}
	w.reconcile()
	return w
}

func (w *world) reconcile() Decision {
	d := Decide(w.Snapshot)
	w.Memory = d.Memory
	if d.Write == nil {
		return d
	}
	w.annotate(MarkerAnnotation, d.Write.Marker.String())
	w.Workload.SetManagedFields(nil)
	w.Memory.Marker = d.Write.Marker
	if d.Write.Stamp != "" {
		w.Workload.Template[workload.StampAnnotation] = d.Write.Stamp
		w.Workload.Updated = 0
	}
	return d
}

func (w *world) annotate(name, text string) { w.Workload.GetAnnotations()[name] = text }
func (w *world) wait(d time.Duration)       { w.Now = w.Now.Add(d) }
func (w *world) finishRollout()             { w.Workload.Updated = w.Workload.Wanted }

// forget is a restart of the controller.
func (w *world) forget() { w.Memory = Memory{} }

// replace does what `kubectl replace` does to our annotations.
func (w *world) replace() {
	delete(w.Workload.GetAnnotations(), MarkerAnnotation)
	delete(w.Workload.Template, workload.StampAnnotation)
}

// change changes db, and lets the quiet period pass.
func (w *world) change() {
	w.Inputs = inputsOf("a=2")
	w.reconcile()
	w.wait(quiet)
}

func (w *world) restart() {
	w.change()
	w.reconcile()
}

// summary has the parts of a Decision that the table checks.
type summary struct {
	action string
	state  workload.State
	lag    Lag
	reason string
	wakeIn time.Duration
}

func (w *world) summarize(d Decision) summary {
	s := summary{state: d.Status.State, lag: d.Progress.Lag}
	switch {
	case d.Need != NeedNothing:
		s.action = map[Need]string{NeedInputs: "read", NeedOrder: "ask for the order", NeedSlot: "ask for a slot"}[d.Need]
	case d.Err != nil:
		s.action = "refuse"
	case d.Write == nil:
	case d.Write.Job != "":
		s.action = "start a Job"
	case d.Write.BeginsRollout:
		s.action = "restart"
	case d.Write.Stamp != "":
		s.action = "restore the stamp"
	default:
		s.action = "record"
	}
	if d.Problem != nil {
		s.reason = string(d.Problem.Reason)
	}
	if !d.WakeAt.IsZero() {
		s.wakeIn = d.WakeAt.Sub(w.Now)
	}
	return s
}

func TestDecide(t *testing.T) {
	type steps = []func(*world)
	change, restart := (*world).change, (*world).restart
	set := func(state string) func(*world) { return func(w *world) { w.Inputs = inputsOf(state) } }
	wait := func(d time.Duration) func(*world) { return func(w *world) { w.wait(d) } }
	annotate := func(name, text string) func(*world) { return func(w *world) { w.annotate(name, text) } }
	onDelete := func(w *world) { w.Workload.OnDelete = true }
	night := annotate(v1alpha1.AnnotationRestartWindow, "22:00-23:00")
	unreadable := func(w *world) { w.Inputs = &Inputs{Key: someKey, Err: errors.New("refused")} }
	tooMany := func(w *world) {
		for i := range maxUses {
			w.Uses[workload.Use{Object: db, Key: fmt.Sprint(i)}] = true
		}
	}
	const current, rolling, stuck, behind, unknown = workload.Current, workload.Rolling, workload.Stuck, workload.Behind, workload.Unknown

	for name, test := range map[string]struct {
		steps steps
		want  summary
		// message is part of the status.
		message string
	}{
		"nothing has changed":    {nil, summary{state: current}, "nothing that it reads"},
		"the inputs are unread":  {steps{func(w *world) { w.Inputs = nil }}, summary{action: "read"}, ""},
		"it has opted out":       {steps{change, annotate(v1alpha1.AnnotationRestart, "false")}, summary{}, ""},
		"an invalid opt-in":      {steps{annotate(v1alpha1.AnnotationRestart, "perhaps")}, summary{action: "refuse", state: unknown}, "neither"},
		"a later format":         {steps{annotate(MarkerAnnotation, `{"format": 2}`)}, summary{action: "refuse", state: unknown}, "has format 2"},
		"too many uses":          {steps{tooMany}, summary{action: "refuse", state: unknown}, "at most 1000"},
		"a failed read":          {steps{unreadable}, summary{action: "refuse", state: unknown}, "refused"},
		"a failed read, rolling": {steps{restart, unreadable}, summary{action: "refuse", state: rolling}, "it is rolling"},
		"a damaged marker":       {steps{change, (*world).forget, annotate(MarkerAnnotation, "?")}, summary{action: "record", state: unknown}, "no telling"},
		"an input has gone":      {steps{set("gone")}, summary{state: behind, lag: LacksInput}, "could not start without Secret db"},

		"the quiet period":   {steps{set("a=2")}, summary{state: behind, lag: InQuietPeriod, wakeIn: quiet}, "lack a change to Secret db"},
		"a second change":    {steps{change, set("a=3")}, summary{state: behind, lag: InQuietPeriod, wakeIn: quiet}, ""},
		"the maximum delay":  {steps{change, wait(time.Minute), set("a=3")}, summary{action: "restart", state: behind}, ""},
		"a change is undone": {steps{change, set("a=1")}, summary{state: current}, ""},
		"a change is due":    {steps{change}, summary{action: "restart", state: behind}, ""},
		"there are no pods":  {steps{set("a=2"), func(w *world) { w.Workload.Wanted, w.Workload.Present = 0, 0 }}, summary{action: "record", state: behind}, ""},

		"paused":                           {steps{change, func(w *world) { w.Workload.Paused = true }}, summary{state: behind, lag: Paused, reason: "RestartHeld"}, "as it is paused"},
		"a closed window":                  {steps{change, night}, summary{state: behind, lag: WaitsForWindow, reason: "RestartHeld", wakeIn: 22*time.Hour - quiet}, "opens at"},
		"an invalid window":                {steps{change, annotate(v1alpha1.AnnotationRestartWindow, "?")}, summary{state: behind, lag: HasInvalidWindow, reason: "RestartHeld"}, "is invalid"},
		"a slot is needed":                 {steps{change, func(w *world) { w.Slot = nil }}, summary{action: "ask for a slot", state: behind}, ""},
		"no slot is free":                  {steps{change, func(w *world) { w.Slot = &Slot{RetryAt: w.Now.Add(time.Hour)} }}, summary{state: behind, lag: WaitsForSlot, reason: "RestartHeld", wakeIn: time.Hour}, ""},
		"OnDelete needs no window or slot": {steps{change, onDelete, night, func(w *world) { w.Slot = nil }}, summary{action: "restart", state: behind}, ""},

		"rolling":               {steps{restart}, summary{state: rolling, lag: Rolling, wakeIn: timeout}, ""},
		"rolled out":            {steps{restart, (*world).finishRollout}, summary{action: "record", state: current}, ""},
		"timed out":             {steps{restart, wait(timeout)}, summary{state: stuck, lag: Stuck, reason: "RolloutStuck"}, "has not finished"},
		"OnDelete, restarted":   {steps{onDelete, restart}, summary{state: behind, lag: WaitsForDeletion, reason: "RestartHeld"}, "delete them"},
		"replaced, rolling":     {steps{restart, (*world).replace, (*world).finishRollout}, summary{action: "restore the stamp", state: rolling, lag: Rolling, wakeIn: timeout}, ""},
		"a start in the future": {steps{restart, wait(-time.Hour)}, summary{action: "record", state: unknown, lag: Rolling, wakeIn: timeout}, "in the future"},
	} {
		w := newWorld()
		for _, step := range test.steps {
			step(w)
		}
		d := Decide(w.Snapshot)
		if got := w.summarize(d); got != test.want || !strings.Contains(d.Status.Message, test.message) {
			t.Errorf("%s: got %+v and %q, want %+v and %q", name, got, d.Status.Message, test.want, test.message)
		}
	}
}

// disturb makes one random change to the world. It returns the new content of db, if it changed that.
func (w *world) disturb(random *rand.Rand) (content string) {
	switch random.IntN(9) {
	case 0, 1:
		contents := []string{"a=1", "a=2", "a=2 b=1", "gone"}
		content = contents[random.IntN(len(contents))]
		w.Inputs = inputsOf(content)
	case 2, 3:
		w.wait([]time.Duration{quiet, quiet, timeout}[random.IntN(3)])
	case 4:
		w.finishRollout()
	case 5:
		w.replace()
	case 6:
		w.Workload.Paused = random.IntN(3) == 0
	case 7:
		w.Slot = &Slot{Granted: random.IntN(3) > 0, RetryAt: w.Now.Add(24 * time.Hour)}
	case 8:
		w.forget()
	}
	w.wait(time.Millisecond)
	return content
}

func TestPropertiesOfDecisions(t *testing.T) {
	restarts := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld()
		present, startedWith := "a=1", "a=1"
		for step := range 40 {
			check := func(holds bool, property string) {
				if !holds {
					t.Fatalf("seed %d, step %d: %s", seed, step, property)
				}
			}
			if content := w.disturb(random); content != "" {
				present = content
			}
			d := w.reconcile()
			if d.Write != nil && d.Write.BeginsRollout {
				check(present != startedWith && present != "gone", "only a change restarts the pods")
				check(!w.Workload.Paused && w.Slot.Granted, "a restart respects the pause and the limit")
				startedWith = present
				restarts++
			}
			again := w.reconcile()
			check(again.Write == nil, "deciding again after applying gives nothing to write")
			check(again.WakeAt.IsZero() || again.WakeAt.After(w.Now), "no timer is due at once")

			isCurrent := present == startedWith && w.Workload.RolledOut()
			check(isCurrent == (again.Status.State == workload.Current), "the status is current exactly when the pods are")
			check(isCurrent != slices.Contains(again.Progress.Behind, db), "a rotation waits exactly while the pods lack the value")
			check(isCurrent == (again.Progress.Lag == NoLag), "every lag has a reason")
		}
	}
	if restarts < 100 {
		t.Errorf("%d restarts are too few to show anything", restarts)
	}
}

func TestARolloutKeepsItsStartAndItsReasonsThroughAnotherChange(t *testing.T) {
	w := newWorld()
	settings := db.Beside(kube.ConfigMap, "settings")
	w.restart()
	first := w.Memory.Marker.Rollout

	w.Uses[workload.Use{Object: settings}] = true
	for _, content := range []string{"x=1", "x=2"} {
		w.Inputs.Objects[settings] = inputsOf(content).Objects[db]
		w.reconcile()
	}
	w.wait(quiet)
	second := w.reconcile().Write.Marker.Rollout
	if !second.Began.Equal(first.Began) || second.Stamp == first.Stamp || !slices.Equal(second.Objects(w.Workload.Ref), []kube.Ref{settings, db}) {
		t.Errorf("%+v was followed by %+v", first, second)
	}
}

func TestAnOptionalObjectThatNeverExistedHoldsUpNoRotation(t *testing.T) {
	w := newWorld()
	absent := db.Beside(kube.Secret, "absent")
	w.Uses[workload.Use{Object: absent}] = false
	w.Inputs.Objects[absent] = Object{}
	w.reconcile()
	if progress := w.reconcile().Progress; len(progress.Behind) > 0 || progress.Lag != NoLag {
		t.Errorf("it lacks %v, and %s", progress.Behind, progress.Lag)
	}
}
