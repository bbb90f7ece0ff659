package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/base/roundtrip"
	"keyward.dev/keyward/internal/base/sensitive"
)

// A secret that several clusters rotate has a journal, in which they agree on each rotation before it is made.
// The journal is a second remote secret, so the first holds nothing but its value, as all its readers expect.

const (
	journalFormat = 1

	// These many requests are remembered. They are few, so that a journal fits in 4 KB beside a value.
	maxSharedRequests = 48
	maxOwnRequests    = 16

	// maxLosers is how many versions in a row may come from writers that lost a race.
	maxLosers = 32
)

// JournalKey names the journal of a secret.
func JournalKey(key string) string { return key + reserved.JournalSuffix }

// VersionRef identifies a version, with what is needed to tell which of two came first.
type VersionRef struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created,omitzero"`
}

// Ref identifies the version.
func (v Version) Ref() VersionRef { return VersionRef{ID: v.ID, Created: v.Created.UTC()} }

// follows reports whether r was written after other, if that can be told. Times come first,
// because a secret that was deleted and made again counts from 1 again.
func (r VersionRef) follows(other VersionRef) (isLater, isKnown bool) {
	switch {
	case !r.Created.IsZero() && !other.Created.IsZero() && !r.Created.Equal(other.Created):
		return r.Created.After(other.Created), true
	case r.ID == other.ID:
		return false, true
	}
	return number(r.ID) > number(other.ID), number(r.ID) > 0 && number(other.ID) > 0
}

// Change is one rotation.
type Change struct {
	// From is the version that it replaces, and To the ID of the one that it made, once that is known.
	From VersionRef `json:"from"`
	To   string     `json:"to,omitempty"`
	// At is by the clock of the cluster that began it.
	At time.Time `json:"at"`
	// Request is the digest of the request that asked for it. It is empty if a schedule did.
	Request string `json:"request,omitempty"`
	// Shared says that other clusters may get that request too.
	Shared bool `json:"shared,omitempty"`
	Purge  bool `json:"purge,omitempty"`
}

// Journal is what has been agreed about the rotations of a secret. It holds no value. The zero Journal is that of a secret that was never rotated.
type Journal struct {
	// Pending, unless nil, has been agreed on, and may or may not have been made.
	Pending *Change `json:"pending,omitempty"`
	// Last is the latest rotation that is known to have been made, and LastPurge the latest of those that purged.
	Last      *Change `json:"last,omitempty"`
	LastPurge *Change `json:"lastPurge,omitempty"`
	// These are the digests of the answered requests, the most recent last. There are two lists,
	// so that requests from the command line never push out one that is still in Git.
	SharedRequests []string `json:"sharedRequests,omitempty"`
	OwnRequests    []string `json:"ownRequests,omitempty"`
}

// HasPurged reports whether a version was replaced by a purge, or before one. isKnown is false if there was a purge and its order cannot be told.
func (j Journal) HasPurged(version VersionRef) (isPurged, isKnown bool) {
	purge := j.LastPurge
	if j.Pending != nil && j.Pending.Purge {
		purge = j.Pending
	}
	switch {
	case purge == nil:
		return false, true
	case version.ID == "":
		return false, false
	}
	isLater, isKnown := version.follows(purge.From)
	// Two versions can have the same time, where a service counts in whole seconds.
	if (!isKnown || version.Created.IsZero()) && j.showsAfter(purge, version.ID) {
		return false, true
	}
	return isKnown && !isLater, isKnown
}

// showsAfter reports whether the journal itself shows that a version was current after a purge.
func (j Journal) showsAfter(purge *Change, id string) bool {
	if purge.To == id {
		return true
	}
	return purge != j.Pending && slices.ContainsFunc([]*Change{j.Last, j.Pending}, func(later *Change) bool {
		return later != nil && !later.Purge && (later.From.ID == id || later.To == id)
	})
}

// LatestBefore returns the latest rotation that had been made when a version was current, or nil.
func (j Journal) LatestBefore(currentID string) *Change {
	if j.Pending != nil && j.Pending.From.ID != currentID {
		return j.Pending
	}
	return j.Last
}

func (j Journal) hasAnswered(request string) bool {
	return slices.Contains(j.SharedRequests, request) || slices.Contains(j.OwnRequests, request)
}

// settled returns the journal once its pending rotation has made that version.
func (j Journal) settled(version string) Journal {
	change := *j.Pending
	change.To = version
	j.Pending = nil
	j.Last = &change
	if change.Purge {
		j.LastPurge = &change
	}
	switch {
	case change.Request == "":
	case change.Shared:
		j.SharedRequests = appendWithin(j.SharedRequests, change.Request, maxSharedRequests)
	default:
		j.OwnRequests = appendWithin(j.OwnRequests, change.Request, maxOwnRequests)
	}
	return j
}

func appendWithin(list []string, item string, limit int) []string {
	return append(slices.Clone(list[max(len(list)+1-limit, 0):]), item)
}

// journalVersion is a journal as it was read, or is to be written.
type journalVersion struct {
	Journal
	// payload is the new value of the pending rotation.
	payload Payload
	// id is the version that has this content. newest is the highest version, which may be a loser's. Both are empty if there is none.
	id, newest string
}

// journalText is the stored form. docs/reference/formats.md describes it. Package reserved recognises it by its first field.
type journalText struct {
	Format int `json:"keywardJournal"`
	// Follows is the number of the newest version that the writer saw. Where a service numbers versions and has no
	// compare-and-set, it shows who won a race: a version counts only if it has the very next number.
	Follows int `json:"follows,omitempty"`
	Journal
	Value    []byte `json:"value,omitempty"`
	IsObject bool   `json:"isObject,omitempty"`
}

func (j journalVersion) encode() Payload {
	text, _ := json.Marshal(journalText{ // decodeJournal has checked that it can be encoded.
		Format: journalFormat, Follows: number(j.newest), Journal: j.Journal, Value: j.payload.Bytes.Reveal(), IsObject: j.payload.Object,
	})
	return Payload{Bytes: sensitive.New(text)}
}

// decodeJournal drops the decoder's errors, which quote their input.
func decodeJournal(key string, version Version) (journalText, error) {
	var text journalText
	err := json.Unmarshal(version.Payload.Bytes.Reveal(), &text)
	switch {
	case text.Format > journalFormat:
		return text, problem.Retry(problem.LaterFormat, "a later release of Keyward wrote %q, so this one leaves it alone; run that release again", key)
	case err != nil || text.Format != journalFormat || text.Pending != nil && len(text.Value) == 0 || !roundtrip.CanEncode(text.Journal):
		return text, problem.Retry(problem.Conflict, "%q is not a journal of rotations, and is left alone; move that secret to another name", key)
	}
	return text, nil
}

// checkCanRotate returns why no cluster can rotate a secret of this store, or nil.
func checkCanRotate(c Client, key string) error {
	if writer, canWrite := c.(Writer); !canWrite || !writer.SettlesRaces() {
		return problem.Stall(problem.InvalidSpec, "this store cannot tell which of two clusters wrote %q first; write a new version there yourself, or choose another store", key)
	}
	return c.Accepts(JournalKey(key), nil)
}

// ReadJournal returns the journal of a secret. If cannotRotate is not nil, there can be none, and it says why.
func ReadJournal(ctx context.Context, c Client, key string) (journal Journal, cannotRotate *problem.Problem, err error) {
	if cannotRotate = problem.From(checkCanRotate(c, key)); cannotRotate != nil {
		return Journal{}, cannotRotate, nil
	}
	read, err := readJournal(ctx, c, JournalKey(key))
	return read.Journal, nil, err
}

func readJournal(ctx context.Context, c Client, key string) (read journalVersion, err error) {
	// Each writer destroys the version before its own, which may be the one that we are about to read.
	for range maxAttempts {
		if read, err = readLastWinner(ctx, c, key); !errors.Is(err, ErrUnreadable) {
			return read, err
		}
	}
	return read, problem.Retry(problem.Conflict, "the journal %q is disabled or awaits deletion; restore it, or delete it for good to forget which requests were answered", key)
}

func readLastWinner(ctx context.Context, c Client, key string) (journalVersion, error) {
	version, err := c.Read(ctx, key, "")
	if errors.Is(err, ErrNotFound) {
		return journalVersion{}, nil
	}
	newest := version.ID
	for losers := 0; err == nil && losers <= maxLosers; losers++ {
		var text journalText
		if text, err = decodeJournal(key, version); err != nil {
			break
		}
		// A first version has no rival, whatever it follows: the journal was deleted as it was being written.
		if version.Number <= 1 || int64(text.Follows) == version.Number-1 {
			return journalVersion{text.Journal, Payload{sensitive.New(text.Value), text.IsObject}, version.ID, newest}, nil
		}
		version, err = c.Read(ctx, key, strconv.FormatInt(version.Number-1, 10))
	}
	if err == nil || errors.Is(err, ErrNotFound) {
		err = problem.Retry(problem.StoreError, "none of the last versions of the journal %q can be used; delete it for good to forget which requests were answered", key)
	}
	return journalVersion{}, err
}

// writeJournal is a compare-and-set on every service that settles races. It fails with ErrChanged unless next.newest is still the newest version.
func writeJournal(ctx context.Context, c Writer, key, owner string, next journalVersion) (journalVersion, error) {
	state, err := Prepare(ctx, c, key, owner)
	if err != nil {
		return next, err
	}
	lost := Changed(fmt.Sprintf("writing %q", key))
	if state.Current != next.newest {
		return next, lost
	}
	written, err := c.Append(ctx, key, state, next.encode())
	if err != nil {
		return next, err
	}
	if number(written) > number(next.newest)+1 {
		return next, lost
	}
	// The former version may hold a value, and Google bills for it. Nothing depends on its removal, which needs a right of its own.
	if retirer, canDestroy := c.(Retirer); canDestroy && next.id != "" {
		_ = retirer.Retire(ctx, key, next.id, true)
	}
	next.id, next.newest = written, written
	return next, nil
}
