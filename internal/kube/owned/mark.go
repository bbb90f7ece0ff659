package owned

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Slot is the annotation that holds a mark. Each engine has its own, since a
// produced Secret can also be filled by a delivery.
type Slot string

// The slots.
const (
	// Unmarked leaves no record, for objects on which another tool would call that drift.
	Unmarked  Slot = ""
	Produced  Slot = kube.Domain + "produced"
	Delivered Slot = kube.Domain + "delivered"
	// Sent is for a copy on a member, which may run a Keyward of its own.
	Sent Slot = kube.Domain + "sent"
)

const (
	markFormat = 1
	// maxMark leaves half of an object's annotation budget to others.
	maxMark = 128 << 10
)

// Mark is our record on an object that we wrote: who asked, where the content
// came from, and which parts are ours. It holds names, never values or digests.
type Mark struct {
	Format int `json:"format"`
	// On is the marked object, as namespace/name. A mark that someone has copied
	// to another object along with the rest does not make that one ours.
	On    string `json:"on"`
	Owner Owner  `json:"owner"`
	// Since is when the owner was created.
	Since   time.Time  `json:"since,omitzero"`
	Sources []kube.Ref `json:"sources,omitempty"`
	// Hub is the cluster that has the owner and the sources, and Member its name for this one.
	Hub    string `json:"hub,omitempty"`
	Member string `json:"member,omitempty"`

	// Whole says that every key is ours, and Keys is then empty.
	Whole       bool        `json:"whole,omitempty"`
	Keys        []string    `json:"keys,omitempty"`
	Labels      []string    `json:"labels,omitempty"`
	Annotations []string    `json:"annotations,omitempty"`
	Owners      []types.UID `json:"owners,omitempty"`
	// Changed is since when our keys have been as they are. It is nil until we first edit the object.
	Changed KeyTimes `json:"changed,omitempty"`

	// Invitation is set if the object belongs to someone else, and only the entries above
	// are ours. It names the annotation by which its user asked us to write them.
	Invitation string `json:"invitation,omitempty"`
	// Stamps names another tool's annotations that we put on such an object. They are removed
	// with our keys, or the object would be mistaken for one of that tool's copies.
	Stamps []string `json:"stamps,omitempty"`
	// Returned is set on an object that its user has taken back. It says only
	// that another tool's bookkeeping there does not make it a copy.
	Returned bool `json:"returned,omitempty"`
	// Minted is set on a token Secret whose data its own cluster fills in.
	Minted bool `json:"minted,omitempty"`
	// Seized is set on an object that was someone else's until it was overwritten.
	Seized bool `json:"seized,omitempty"`
	// Type is the source's, where the object may have another.
	Type corev1.SecretType `json:"type,omitempty"`
	// Immutable is set if the owner has asked for that.
	Immutable bool `json:"immutable,omitempty"`
	// Retain is set if what we wrote outlives the owner.
	Retain bool `json:"retain,omitempty"`
	// Collected is set if the object goes with its owner only by an ownerReference.
	Collected bool `json:"collected,omitempty"`
	// Elsewhere is set on a ledger whose owner does not make the Secret of its own name.
	Elsewhere bool `json:"elsewhere,omitempty"`

	// Ledger and Edition identify the ledger state that was published, Values the
	// generated values in it, and Answered the requests that it had dealt with.
	Ledger   string   `json:"ledger,omitempty"`
	Edition  int64    `json:"edition,omitempty"`
	Values   []string `json:"values,omitempty"`
	Answered []string `json:"answered,omitempty"`
	// Revisions has the revision of each of Values. A mark of the first release gains them with its next edition.
	Revisions map[string]int64 `json:"revisions,omitempty"`
	// PurgedEdition and PulledChanges repeat the ledger's fields of those names.
	PurgedEdition int64 `json:"purgedEdition,omitempty"`
	PulledChanges int64 `json:"pulledChanges,omitempty"`
	// EndedEarly names the values whose overlap has been ended by their rollout, which a ledger of the same edition may not know.
	EndedEarly []string `json:"endedEarly,omitempty"`
	// Shape is a short checksum of the template. No value is read back from the Secret without it.
	Shape string `json:"shape,omitempty"`
}

// Guest reports whether the object is someone else's. We never delete or replace it.
func (m Mark) Guest() bool { return m.Invitation != "" }

// Covers reports whether every key of the marked object is ours.
func (m Mark) Covers(object *kube.Digest) bool {
	return m.Whole || m.Minted || sets.New(m.Keys...).IsSuperset(sets.KeySet(object.Data))
}

// Read returns the mark in this slot, or nil if meta is nil or has none that
// is valid for it.
func (s Slot) Read(meta *kube.Meta) *Mark {
	if meta == nil {
		return nil
	}
	return Parse(meta.Ref, meta.Annotations[string(s)])
}

// Parse decodes the text of a mark found on ref. It returns nil unless this
// release understands it and it was written for ref.
func Parse(ref kube.Ref, text string) *Mark {
	if text == "" || len(text) > maxMark {
		return nil
	}
	var mark Mark
	if json.Unmarshal([]byte(text), &mark) != nil || mark.Format != markFormat || mark.On != ref.Path() {
		return nil
	}
	return &mark
}

// ownFormatPrefix is how Encode begins every mark.
var ownFormatPrefix = fmt.Sprintf(`{"format":%d,`, markFormat)

// CheckFormat returns a problem if a later release has marked the object, which
// may be nil. There is then no telling which of its parts are whose.
func CheckFormat(meta *kube.Meta) *problem.Problem {
	if meta == nil {
		return nil
	}
	for _, slot := range append([]Slot{Produced, Delivered, Sent}, mergedSlots(meta)...) {
		text := meta.Annotations[string(slot)]
		if text == "" || strings.HasPrefix(text, ownFormatPrefix) {
			continue
		}
		if format := kube.StoredFormat(text); format > markFormat {
			return problem.Stall(problem.LaterFormat, "a later release of Keyward marked %s in format %d, so it is left as it is; run that release again, or remove its annotation %s",
				meta.Ref, format, slot)
		}
	}
	return nil
}

// Encode returns the text of the mark for ref.
func (m Mark) Encode(ref kube.Ref) (string, error) {
	m.Format = markFormat
	m.On = ref.Path()
	m.Since = m.Since.UTC()
	text, err := json.Marshal(m)
	if err != nil {
		return "", fmt.Errorf("encoding the mark of %s: %w", ref, err)
	}
	if len(text) > maxMark {
		return "", problem.Stall(problem.TooLarge, "the names of the %d keys of %s take more than %d KiB; use fewer keys", len(m.Keys), ref, maxMark>>10)
	}
	return string(text), nil
}
