// Package overlay lays changes over Kubernetes API servers without making them.
//
// It is an HTTP transport. It passes on only reads, keeps each write in memory, and answers later reads as
// if the write had been made. What it has read it remembers, so that its users see a cluster that stands still.
// It has versions, preconditions and a garbage collector, but no admission and no defaults, and its watches show no change.
package overlay

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Blind begins the message of each call that was refused to the overlay, or by it. Such a refusal says nothing of the real controller.
const Blind = "the plan cannot see past this"

// Change is an object that has been written. Before and After are nil where it is absent, and must not be changed.
type Change struct {
	Key
	Before, After *unstructured.Unstructured
}

// Checkpoint is the objects that had been written at one time, with nil for those that were deleted.
type Checkpoint map[Key]*unstructured.Unstructured

// Overlay is safe for concurrent use.
type Overlay struct {
	// writing makes the check of a precondition and the write one step.
	writing sync.Mutex

	mu sync.Mutex
	// written never has an object changed in place. originals has the same keys, with what the server has.
	written, originals Checkpoint
	// objects and lists have the servers' answers, and size their bytes.
	objects map[Key]*answer
	lists   map[listKey]*list
	size    int
	// version counts all writes, and revision those that a job could react to.
	version, revision int
	events            []corev1.Event
	denied            sets.Set[string]
	deleted           sets.Set[types.UID]
	failures          map[string]error
	// hasHidden says that a forbidden list has been shown as empty.
	hasHidden bool
	// namespaces stands in for a list of namespaces that is forbidden.
	namespaces []string
}

// New returns an overlay with no changes. If the caller may not list namespaces, it shows just those given.
func New(namespaces []string) *Overlay {
	return &Overlay{
		written: Checkpoint{}, originals: Checkpoint{}, objects: map[Key]*answer{}, lists: map[listKey]*list{},
		denied: sets.New[string](), deleted: sets.New[types.UID](), failures: map[string]error{}, namespaces: namespaces,
	}
}

// Wrap returns a transport that sends nothing but GET to next.
func (o *Overlay) Wrap(next http.RoundTripper) http.RoundTripper { return transport{o, next} }

// Revision rises with each write, except those to Events, to status, and to the metadata of custom resources.
func (o *Overlay) Revision() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.revision
}

// Checkpoint returns the present state, for Changes.
func (o *Overlay) Checkpoint() Checkpoint {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.written)
}

// Changes returns the objects that were written between two checkpoints. A nil one stands for the servers' own state.
func (o *Overlay) Changes(from, to Checkpoint) (changes []Change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, after := range to {
		before, wasWritten := from[key]
		if !wasWritten {
			before = o.originals[key]
		}
		if before != after {
			changes = append(changes, Change{key, before, after})
		}
	}
	return changes
}

// TakeEvents returns the Events that have been written since it was last called.
func (o *Overlay) TakeEvents() []corev1.Event {
	o.mu.Lock()
	defer o.mu.Unlock()
	events := o.events
	o.events = nil
	return events
}

// Denied describes the calls that were forbidden, or that the overlay does not make, in order.
func (o *Overlay) Denied() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Sorted(maps.Keys(o.denied))
}

// HasHidden reports whether objects that may not be listed have been left out, so that one which seems to be missing may exist.
func (o *Overlay) HasHidden() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.hasHidden
}

// Err returns the first read of a server that has failed for another reason than rights, or nil.
func (o *Overlay) Err(server string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failures[server]
}

func (o *Overlay) deny(format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.denied.Insert(fmt.Sprintf(format, args...))
}

type transport struct {
	*Overlay
	next http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer func() { _ = request.Body.Close() }()
	}
	c, isResource := parse(request)
	if !isResource && request.Method == http.MethodGet {
		return t.next.RoundTrip(request)
	}
	response, err := t.serve(c)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status := refusal.ErrStatus
		status.APIVersion, status.Kind = "v1", "Status"
		return respond(request, int(status.Code), status)
	}
	return response, err
}

func (t transport) serve(c call) (*http.Response, error) {
	query := c.URL.Query()
	switch {
	case c.Method != http.MethodGet:
		return t.write(c)
	case query.Has("sendInitialEvents"):
		// The client then lists, as it does with a server that cannot stream a list.
		return nil, apierrors.NewBadRequest("an overlay does not stream lists")
	case query.Has("watch"):
		return t.serveWatch(c)
	case c.Name == "" && query.Get("limit") == "1":
		return t.serveProbe(c)
	case c.Name == "":
		return t.serveList(c)
	case c.isEvent():
		return nil, c.notFound()
	}
	object, err := t.current(c)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return nil, c.notFound()
	}
	return respond(c.Request, http.StatusOK, c.present(object))
}

// serveProbe passes on a list that only asks whether a kind can be listed.
func (t transport) serveProbe(c call) (*http.Response, error) {
	response, err := t.next.RoundTrip(c.Request)
	hasStandIn := c.isOfADialect() || c.Resource == "namespaces"
	if err != nil || response.StatusCode != http.StatusForbidden || !hasStandIn {
		return response, err
	}
	_ = response.Body.Close()
	return respond(c.Request, http.StatusOK, emptyList(c))
}

// serveWatch refuses what the server would, since a client opens a watch to learn whether a kind is there.
func (t transport) serveWatch(c call) (*http.Response, error) {
	original, err := t.originalList(c, c.listKey())
	if err != nil {
		return nil, err
	}
	if original.refusal != nil {
		return nil, original.refusal
	}
	reader, writer := io.Pipe()
	go func() {
		<-c.Context().Done()
		_ = writer.Close()
	}()
	return respondWith(c.Request, http.StatusOK, reader), nil
}
