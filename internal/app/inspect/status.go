package inspect

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/moment"
	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/pods"
)

// State sums an entry up.
type State string

// The states.
const (
	Ready    State = "Ready"
	NotReady State = "NotReady"
	// Pending is an object on whose present spec the controller has not reported.
	Pending State = "Pending"
	Unknown State = "Unknown"
)

// Entry is one thing that Keyward manages.
type Entry struct {
	owned.Owner
	State   State     `json:"state"`
	Copies  *Copies   `json:"copies,omitempty"`
	Created time.Time `json:"created"`
	// NextRotation and Expiry are the earliest among its values.
	NextRotation time.Time `json:"nextRotation,omitzero"`
	Expiry       time.Time `json:"expiry,omitzero"`
	Reason       string    `json:"reason,omitempty"`
	Message      string    `json:"message,omitempty"`
	// Pods is those of a workload's pods that may have a former value.
	Pods []pods.Holder `json:"pods,omitempty"`
}

// Copies counts the copies of an entry.
type Copies struct {
	Current int `json:"current"`
	Wanted  int `json:"wanted"`
}

func (e *Entry) set(state State, p *problem.Problem) {
	e.State = state
	if p != nil {
		e.Reason, e.Message = string(p.Reason), p.Message
	}
}

// Status returns all that is managed in a namespace, or in the cluster if that is empty.
func (v *Inventory) Status(ctx context.Context, namespace string) (entries []Entry, err error) {
	var namespaces []string
	if namespace != "" {
		namespaces = []string{namespace}
	}
	objects, err := v.objects(ctx, namespaces, func(owned.API) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		entries = append(entries, v.entryOf(ctx, o))
	}
	annotated, err := v.annotatedEntries(ctx, namespace)
	if err != nil {
		return nil, err
	}
	annotated, err = v.addAnnotationWarnings(ctx, namespace, annotated)
	if err != nil {
		return nil, err
	}
	workloads, err := v.workloadEntries(ctx, namespaces)
	entries = slices.Concat(entries, annotated, workloads)
	for i := range entries {
		entries[i].Name = problem.Printable(entries[i].Name)
		entries[i].Message = problem.Printable(entries[i].Message)
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Dialect, b.Dialect))
	})
	return entries, err
}

// reported is what the kinds' statuses have in common.
type reported struct {
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		Conditions         []struct {
			Type, Status, Reason, Message string
			ObservedGeneration            int64
		} `json:"conditions"`
	} `json:"status"`
}

// entryOf describes an object by its status, or by its dialect's Validator if the kind has none.
func (v *Inventory) entryOf(ctx context.Context, o object) Entry {
	validate := v.Host.Validators[o.owner.API]
	if validate == nil {
		e := v.reportedEntry(o)
		v.addDetails(ctx, &e, o)
		return e
	}
	e := Entry{Owner: o.owner, Created: o.GetCreationTimestamp().UTC()}
	switch refusal, warnings, err := validate(ctx, o.owner); {
	case err != nil:
		e.set(Unknown, problem.From(err))
	case refusal != nil:
		e.set(NotReady, refusal)
	default:
		e.set(Ready, joinWarnings(warnings))
	}
	return e
}

// reportedEntry describes an object by its conditions alone.
func (v *Inventory) reportedEntry(o object) Entry {
	e := Entry{Owner: o.owner, State: Pending, Created: o.GetCreationTimestamp().UTC(), Message: "the controller has not reported on it yet"}
	traits := v.Traits.Of(o.owner.Kind)
	var r reported
	text, _ := json.Marshal(o.Object) // It has just been decoded.
	_ = json.Unmarshal(text, &r)
	for _, c := range r.Status.Conditions {
		isObserved := max(r.Status.ObservedGeneration, c.ObservedGeneration) == o.GetGeneration()
		if traits.IsObserved != nil {
			isObserved = traits.IsObserved(o.Object)
		}
		switch isTrue := c.Status == string(metav1.ConditionTrue); {
		case !isObserved, c.Type == "":
		case c.Type == traits.FailureCondition, c.Type == v1alpha1.ConditionReady && !isTrue:
			e.State, e.Reason, e.Message = NotReady, c.Reason, c.Message
		case c.Type == traits.SuccessCondition, c.Type == v1alpha1.ConditionReady:
			e.State, e.Reason, e.Message = Ready, c.Reason, c.Message
		}
	}
	return e
}

func (v *Inventory) addDetails(ctx context.Context, e *Entry, o object) {
	switch typed := o.Object.(type) {
	case *v1alpha1.SecretDelivery:
		if counts := typed.Status.Targets; counts != nil {
			e.Copies = &Copies{int(counts.Current), int(counts.Wanted)}
		}
	case *v1alpha1.ManagedSecret:
		for _, value := range typed.Status.Values {
			e.NextRotation = moment.Earlier(e.NextRotation, value.NextRotation.UTC())
			e.Expiry = moment.Earlier(e.Expiry, value.NotAfter.UTC())
		}
	}
	traits := v.Traits.Of(o.owner.Kind)
	if traits.WantsOneCopy {
		e.Copies = &Copies{Wanted: 1}
		if e.State == Ready {
			e.Copies.Current = 1
		}
	}
	if traits.IssuesCertificate {
		e.Expiry = v.earliestExpiryIn(ctx, kube.SecretRef(o.GetNamespace(), o.GetName()))
	}
}

// earliestExpiryIn is zero if the Secret has no certificate. If the caller may not read it, Unseen says so already.
func (v *Inventory) earliestExpiryIn(ctx context.Context, ref kube.Ref) (expiry time.Time) {
	secret, _ := v.Host.Cluster.Read(ctx, ref)
	for _, content := range cmp.Or(secret, &kube.Object{}).Data {
		if block, _ := pem.Decode(pemtext.Separate(content.Reveal())); block != nil {
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
				expiry = moment.Earlier(expiry, certificate.NotAfter)
			}
		}
	}
	return expiry
}

// annotatedEntries describes the annotated objects. They have no status, so it asks the engine for its Decisions.
func (v *Inventory) annotatedEntries(ctx context.Context, namespace string) (entries []Entry, err error) {
	if v.hiddenByRights(kube.SecretRef(namespace, "")) != nil && len(v.Dialects) > 1 {
		v.refused(string(kube.Secret), cmp.Or(namespace, wholeCluster))
	}
	owners := v.annotated(namespace)
	if len(owners) == 0 {
		return nil, nil
	}
	if err := v.load(ctx, owners); err != nil {
		return nil, err
	}
	// An object that pulls its content is its own copy.
	var selves []kube.Ref
	for _, owner := range owners {
		if v.Host.Deliver.MarkOf(owner.Self()) != nil {
			selves = append(selves, owner.Self())
		}
	}
	v.Host.Cluster.PrefetchDigests(ctx, selves)
	for _, owner := range owners {
		self := v.Host.Cluster.Meta(owner.Self())
		e, route := Entry{Owner: owner, Created: cmp.Or(self, &kube.Meta{}).Created.UTC()}, v.routes[owner]
		switch {
		case v.unreadable[owner] != nil:
			e.set(Unknown, problem.From(v.unreadable[owner]))
		case route == nil, route.Invalid != nil && route.Invalid.Reason == problem.Progressing:
			continue
		case route.Invalid != nil:
			e.set(NotReady, route.Invalid)
		default:
			if err := v.describeRoute(ctx, &e, route); err != nil {
				return nil, err
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// describeRoute completes the entry of a valid route.
func (v *Inventory) describeRoute(ctx context.Context, e *Entry, route *deliver.Route) error {
	copies, err := v.inspect(ctx, route)
	if err != nil {
		return err
	}
	copies = append(copies, v.strandedCopies(ctx, route)...)
	if hidden := v.hiddenDestinations(route); hidden != nil {
		// The engine's own warnings are left out, since a pattern may match namespaces that the caller cannot see.
		e.sumUp(copies, route.Warnings)
		if e.State == Ready {
			e.set(Unknown, hidden)
		}
		return nil
	}
	warnings, err := v.Host.Deliver.Warnings(ctx, route)
	e.sumUp(copies, warnings)
	return err
}

// strandedCopies returns the copies that have fallen behind because a part of their route cannot be read.
func (v *Inventory) strandedCopies(ctx context.Context, route *deliver.Route) []deliver.Copy {
	if !route.Partial {
		return nil
	}
	copies := v.Host.Deliver.Compare(ctx, route.Source, v.Host.Deliver.Unwanted()[route.Source])
	copies = slices.DeleteFunc(copies, func(c deliver.Copy) bool { return c.Owner != route.Owner || len(c.Keys) == 0 })
	for i, c := range copies {
		copies[i].Cause = problem.Stall(problem.InvalidSpec, "%s is no longer updated, as some of the patterns or selectors cannot be used; see the Events of %s", c.Ref, route.Source)
	}
	return copies
}

func (e *Entry) sumUp(copies []deliver.Copy, warnings []*problem.Problem) {
	e.Copies = &Copies{}
	e.set(Ready, joinWarnings(warnings))
	for _, c := range slices.Backward(copies) {
		switch c.State {
		case deliver.CopySkipped:
			continue
		case deliver.CopyCurrent:
			e.Copies.Current++
		case deliver.CopyUnknown:
			if e.State != NotReady {
				e.set(Unknown, c.Cause)
			}
		default:
			e.set(NotReady, cmp.Or(c.Cause, problem.Wait(problem.Progressing, "%s is %s", c.Ref, c.State)))
		}
		e.Copies.Wanted++
	}
}
