package plan

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Request is what a workload asks for in another tool's words. The zero value asks for nothing.
type Request struct {
	// Covers says that the workload is followed, although it may lack Keyward's own annotation.
	Covers bool
	// Uses is what to follow. It can name objects that the pods do not read.
	Uses map[workload.Use]bool
	// Ignored is those of the objects whose changes are recorded, and restart nothing.
	Ignored sets.Set[kube.Ref]
	// ChoosesByName says that any object which appears in the namespace may change Uses.
	ChoosesByName bool

	// Delay, unless zero, is the time from the first change to the rollout, in place of the quiet period.
	Delay time.Duration
	// Fault, unless empty, is why no rollout may begin, with the remedy.
	Fault string
	// InPlace is as in workload.Workload.
	InPlace bool
	// Pause, unless nil, is one that the other tool has begun and can no longer end.
	Pause *Pause

	Warnings []*problem.Problem
}

// Pause is a Deployment's spec.paused, with the annotation that shows whose it is.
type Pause struct {
	Until      time.Time
	Annotation string
}

// NewSnapshot begins a Snapshot. Keyward's own annotation follows all that the pods read, whatever the request ignores.
func NewSnapshot(settings Settings, now time.Time, w *workload.Workload, request Request) Snapshot {
	uses := map[workload.Use]bool{}
	maps.Copy(uses, request.Uses)
	if workload.IsAddressed(w.GetAnnotations()) {
		request.Ignored = request.Ignored.Clone()
		for use, required := range w.Uses() {
			uses[use] = required
			request.Ignored.Delete(use.Object)
		}
	}
	w.InPlace = w.InPlace || request.InPlace
	return Snapshot{Settings: settings, Now: now, Workload: w, Request: request, Uses: uses}
}

func (s Snapshot) endsPause() bool {
	return s.Request.Pause != nil && !s.Now.Before(s.Request.Pause.Until)
}
