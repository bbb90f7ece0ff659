// Package history lists the revisions of an object's generated values: when each came, and why.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// Revision is one version of one value. It has none of the content.
type Revision struct {
	Revision int64  `json:"revision"`
	Value    string `json:"value"`
	// Time is zero if it is not known.
	Time  time.Time `json:"time,omitzero"`
	State State     `json:"state"`
	// Cause and the rest are as in ledger.Origin.
	Cause   ledger.Cause `json:"cause"`
	Detail  string       `json:"detail,omitempty"`
	Request string       `json:"request,omitempty"`
	Reason  string       `json:"reason,omitempty"`
}

// State says whether the ledger still has the content of a revision. If it does not, the state is a ledger.Fate.
type State string

// The states of a revision whose content is there.
const (
	Current State = "current"
	// Kept is a former version.
	Kept State = "kept"
	// Retired is the last version of a value that has left the spec.
	Retired State = "retired"
)

// UnknownCause is that of a revision whose cause was not recorded, or could not be read.
const UnknownCause ledger.Cause = "unknown"

// Read returns the ledger of an owner, or nil if there is none.
func Read(ctx context.Context, reader client.Reader, owner owned.Owner) (*ledger.Ledger, error) {
	ref := ledger.Ref(owner)
	secret, err := kube.Find[corev1.Secret](ctx, reader, ref.Namespace, ref.Name)
	if secret == nil {
		return nil, err
	}
	content, err := ledger.Decode(sensitive.FromBytes(secret.Data))
	if err != nil {
		return nil, fmt.Errorf("ledger %s cannot be read, as %w", ref.Path(), err)
	}
	return content, nil
}

// Of lists all that a ledger knows, the oldest first.
func Of(content *ledger.Ledger) []Revision {
	revisions := []Revision{}
	for name, entry := range content.Entries {
		for i, version := range entry.Versions() {
			state := Current
			switch {
			case i > 0, content.IsOpaque():
				state = Kept
			case !entry.Retired.IsZero():
				state = Retired
			}
			// The first release recorded no origins, but it did record a purge.
			if version.Origin.Cause == "" && version.Purged {
				version.Origin.Cause = ledger.ByPurge
			}
			revisions = append(revisions, revisionOf(name, version.Revision, version.Since, version.Origin, state))
		}
	}
	for _, record := range content.Forgotten {
		revision := revisionOf(record.Value, record.Revision, record.Since, record.Origin, State(record.Fate))
		// A restore can bring back a version that had been forgotten.
		isListed := func(other Revision) bool {
			return other.Value == revision.Value && other.Revision == revision.Revision && other.Time.Equal(revision.Time)
		}
		if !slices.ContainsFunc(revisions, isListed) {
			revisions = append(revisions, revision)
		}
	}
	return sorted(revisions)
}

func revisionOf(name string, number int64, since time.Time, origin ledger.Origin, state State) Revision {
	if !origin.At.IsZero() {
		since = origin.At
	}
	return Revision{
		Revision: number, Value: name, Time: since, State: state,
		Cause: cmp.Or(origin.Cause, UnknownCause), Detail: origin.Detail, Request: origin.Request, Reason: origin.Reason,
	}
}

// OfStatus lists what a ManagedSecret shows to a caller who may not read its ledger.
func OfStatus(values []v1alpha1.ValueStatus) []Revision {
	revisions := []Revision{}
	for _, v := range values {
		revisions = append(revisions, Revision{Revision: v.Revision, Value: v.Name, Time: v.Since.UTC(), State: Current, Cause: UnknownCause})
		for _, number := range v.History {
			revisions = append(revisions, Revision{Revision: number, Value: v.Name, State: Kept, Cause: UnknownCause})
		}
	}
	return sorted(revisions)
}

func sorted(revisions []Revision) []Revision {
	slices.SortFunc(revisions, func(a, b Revision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Value, b.Value), a.Time.Compare(b.Time))
	})
	return revisions
}
