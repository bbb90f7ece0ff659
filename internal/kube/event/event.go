// Package event writes Kubernetes Events.
//
// client-go's recorder is not used because it writes later, from its own
// goroutine, and refreshes a series for minutes after the last occurrence; a
// settled controller must write nothing.
package event

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
)

const component = "keyward"

// Notice is something that a user should hear of once.
type Notice struct {
	Warning bool
	Reason  string
	Message string
}

// Normal returns a notice of something that went as it should.
func Normal(reason, format string, args ...any) Notice {
	return Notice{false, reason, problem.Printable(fmt.Sprintf(format, args...))}
}

// Warning returns a notice of something that deserves a look.
func Warning(reason, format string, args ...any) Notice {
	return Notice{true, reason, problem.Printable(fmt.Sprintf(format, args...))}
}

// Recorder writes each notice to the log and as an Event. A failure to write the Event is only logged.
//
// Its methods wait for the API server, and a tenant's webhook can make that take long. So call
// them from a queue's job, which counts towards that tenant's share, and never under a shared lock.
type Recorder struct {
	Client corev1client.EventsGetter
	Clock  clock.PassiveClock
	Log    logr.Logger
}

// Record tells of something that has just happened.
func (r *Recorder) Record(ctx context.Context, about corev1.ObjectReference, notice Notice) {
	r.log(about, notice)
	// The first occurrence takes the name that RecordOnce looks for.
	err := r.create(ctx, about, notice, nameOf(about, notice, ""))
	if apierrors.IsAlreadyExists(err) {
		err = r.create(ctx, about, notice, nameOf(about, notice, rand.Text()))
	}
	r.logFailure(ctx, about, err)
}

// Announced is what this process has told of one object's problems.
type Announced struct {
	// isKnown is false until the first Announce, when an earlier process may have written the Events.
	isKnown bool
	last    sets.Set[problem.Problem]
}

// IsZero reports whether Announce has yet to be called.
func (a *Announced) IsZero() bool { return !a.isKnown }

// Announce writes an Event for each problem when it begins, but not on each retry or again after
// a restart. Nil problems are ignored. statusChanged is false if the object's status said so already.
func (r *Recorder) Announce(ctx context.Context, about corev1.ObjectReference, announced *Announced, statusChanged bool, problems ...*problem.Problem) {
	before := *announced
	*announced = Announced{isKnown: true, last: sets.New[problem.Problem]()}
	for _, p := range problems {
		if p == nil || p.Reason == problem.Progressing || announced.last.Has(*p) {
			continue
		}
		announced.last.Insert(*p)
		if !statusChanged || before.last.Has(*p) {
			continue
		}
		notice := Notice{Warning: true, Reason: string(p.Reason), Message: p.Message}
		if before.isKnown {
			r.Record(ctx, about, notice)
		} else {
			r.RecordOnce(ctx, about, notice)
		}
	}
}

// RecordOnce tells of a state, unless an Event that tells of it is there already.
func (r *Recorder) RecordOnce(ctx context.Context, about corev1.ObjectReference, notice Notice) {
	r.log(about, notice)
	name := nameOf(about, notice, "")
	_, err := r.Client.Events(namespaceOf(about)).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		err = r.create(ctx, about, notice, name)
	}
	r.logFailure(ctx, about, err)
}

func (r *Recorder) create(ctx context.Context, about corev1.ObjectReference, notice Notice, name string) error {
	now := metav1.NewTime(r.Clock.Now())
	event := &corev1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: namespaceOf(about), Name: name},
		InvolvedObject:      about,
		Type:                corev1.EventTypeNormal,
		Reason:              notice.Reason,
		Message:             notice.Message,
		Source:              corev1.EventSource{Component: component},
		ReportingController: component,
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
	}
	if notice.Warning {
		event.Type = corev1.EventTypeWarning
	}
	_, err := r.Client.Events(namespaceOf(about)).Create(ctx, event, metav1.CreateOptions{})
	return err
}

func (r *Recorder) log(about corev1.ObjectReference, notice Notice) {
	r.Log.Info(notice.Message, "reason", notice.Reason, "kind", about.Kind, "namespace", about.Namespace, "name", about.Name)
}

func (r *Recorder) logFailure(ctx context.Context, about corev1.ObjectReference, err error) {
	if err != nil && ctx.Err() == nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		r.Log.Error(err, "Could not write an Event", "kind", about.Kind, "namespace", about.Namespace, "name", about.Name)
	}
}

// namespaceOf is where the Events about an object go. For a cluster-scoped one that is the namespace default.
func namespaceOf(about corev1.ObjectReference) string {
	return cmp.Or(about.Namespace, metav1.NamespaceDefault)
}

func nameOf(about corev1.ObjectReference, notice Notice, salt string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s", about.UID, notice.Reason, notice.Message, salt))
	return fmt.Sprintf("%s.%x", strings.TrimRight(about.Name[:min(len(about.Name), 200)], ".-"), sum[:8])
}
