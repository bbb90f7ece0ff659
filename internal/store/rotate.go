package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
)

// A rotation takes three writes. The first puts the new value in the journal as pending, and only one cluster can win that.
// The second makes it the secret's current version, and the third notes that in the journal. Whoever finds a rotation
// pending makes the last two, with the same value. So no crash or lost reply gives a second value, and no cluster holds a lock.

const (
	// maxRotationSteps allows for finishing others' rotations, and for losing races to them.
	maxRotationSteps = 24
	// maxPendingLag is how long after the start of a rotation an older version of the secret is blamed on a replica that is behind.
	maxPendingLag = 5 * time.Minute
)

// Rotation asks for a new version of a secret that clusters share.
type Rotation struct {
	Key, Owner string
	// Payload is the new value, unless another cluster is first. If it is nil, no rotation is begun.
	Payload *Payload
	Now     time.Time

	// Request is the text of the request that asks for it. Each is answered once, by whichever cluster is first.
	// Shared says that other clusters may get it too.
	Request string
	Shared  bool
	Purge   bool
	// Due is for a rotation with no Request. One that was made at that time or later stands for it.
	Due time.Time
	// From, unless empty, is the only version that may be replaced.
	From string
	// Restores, unless zero, is the former version from which Payload comes.
	Restores VersionRef
	// CheckCurrent, unless nil, returns why a version must not be replaced.
	CheckCurrent func(Version) error
}

// Rotated is how a Rotation has ended.
type Rotated struct {
	// Done says that this cluster or another has made the rotation. If it is false and there
	// is no Refusal, then the secret has moved on from Rotation.From, or there was no Payload.
	Done bool
	// Refusal, unless nil, is why it cannot be made. Nothing has then been written for it.
	Refusal *problem.Problem
	// Current is the ID of the version that was current afterwards.
	Current string
	Journal Journal
}

// MaxClockDifference is how far another cluster's clock may be ahead of ours. A later time
// in a journal is ignored, or one wrong clock would hold back the schedules of all clusters.
const MaxClockDifference = 24 * time.Hour

// RotatedAt returns the time from which schedules count, or zero if the journal has none that can be believed.
func (j Journal) RotatedAt(currentID string, now time.Time) time.Time {
	if latest := j.LatestBefore(currentID); latest != nil && latest.At.Before(now.Add(MaxClockDifference)) {
		return latest.At
	}
	return time.Time{}
}

// Rotate replaces a secret's value, unless another cluster has done that for the same reason. It can be repeated after any failure.
func Rotate(ctx context.Context, c Client, r Rotation) (Rotated, error) {
	if err := cmp.Or(checkOwner(r.Owner), checkCanRotate(c, r.Key)); err != nil {
		return Rotated{Refusal: problem.From(err)}, nil
	}
	writer := c.(Writer) // It has been checked above.
	for range maxRotationSteps {
		if result, err := r.step(ctx, writer); !errors.Is(err, ErrChanged) {
			return result, err
		}
	}
	return Rotated{}, problem.Retry(problem.StoreError, "%q keeps changing in the store: something else writes to it, or the store has yet to catch up", r.Key)
}

// step returns ErrChanged if it has to be repeated, which it also has after each write.
func (r Rotation) step(ctx context.Context, c Writer) (Rotated, error) {
	// In this order, the secret is never older than the journal says.
	journal, err := readJournal(ctx, c, JournalKey(r.Key))
	if err != nil {
		return Rotated{}, err
	}
	current, err := c.Read(ctx, r.Key, "")
	if err != nil {
		return Rotated{}, err
	}
	if journal.Pending != nil {
		return Rotated{}, lookAgain(r.finish(ctx, c, journal, current))
	}
	result := Rotated{Done: r.isDone(journal.Journal, current), Current: current.ID, Journal: journal.Journal}
	if result.Done && r.isBehindOwnRotation(journal.Journal, current) {
		return Rotated{}, errBehind(r.Key)
	}
	if result.Done || r.Payload == nil || r.From != "" && r.From != current.ID {
		return result, nil
	}

	state, err := c.Inspect(ctx, r.Key)
	if err != nil {
		return Rotated{}, err
	}
	journal.Pending = &Change{From: current.Ref(), At: r.Now.UTC().Truncate(time.Second), Request: r.digest(), Shared: r.Shared, Purge: r.Purge}
	journal.payload = *r.Payload
	if err := r.checkMayBegin(c, journal, current, state); err != nil {
		result.Refusal = problem.From(err)
		return result, nil
	}
	if journal, err = writeJournal(ctx, c, JournalKey(r.Key), r.Owner, journal); err != nil {
		return Rotated{}, err
	}
	return Rotated{}, lookAgain(r.finish(ctx, c, journal, current))
}

// digest keeps each request to a few bytes. A request's text is no secret.
func (r Rotation) digest() string {
	if r.Request == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(r.Request))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

func (r Rotation) isDone(journal Journal, current Version) bool {
	if r.Request != "" {
		return journal.hasAnswered(r.digest())
	}
	rotatedAt := journal.RotatedAt(current.ID, r.Now)
	return !rotatedAt.IsZero() && !rotatedAt.Before(r.Due)
}

// isBehindOwnRotation keeps a request from counting as answered by the very version that it has just replaced.
func (r Rotation) isBehindOwnRotation(journal Journal, current Version) bool {
	last := journal.Last
	return r.Request != "" && last != nil && last.Request == r.digest() && last.From.ID == current.ID && r.isRecent(last)
}

func (r Rotation) isRecent(change *Change) bool { return r.Now.Sub(change.At).Abs() < maxPendingLag }

func errBehind(key string) error {
	return problem.Retry(problem.StoreError, "the store gives an older version of %q than its journal names, and has yet to catch up", key)
}

func (r Rotation) checkMayBegin(c Writer, next journalVersion, current Version, state State) error {
	if err := state.checkReadable(r.Key); err != nil {
		return err
	}
	restoresPurged, _ := next.HasPurged(r.Restores)
	switch {
	case restoresPurged:
		return problem.Stall(problem.RequestRefused, "version %s of %q has been purged, so there is no way back to it", r.Restores.ID, r.Key)
	case state.Record.Owner != "" && state.Record.Owner != r.Owner:
		return problem.Stall(problem.Conflict, "a delivery publishes %q, and would put its own value back; rotate that delivery's source", r.Key)
	case state.IsUnencrypted:
		return problem.Stall(problem.Conflict, "%q is not encrypted, and its readers could not read a version that is; make it a SecureString", r.Key)
	}
	if r.CheckCurrent != nil {
		if err := r.CheckCurrent(current); err != nil {
			return err
		}
	}
	return cmp.Or(c.Accepts(r.Key, r.Payload), c.Accepts(JournalKey(r.Key), new(next.encode())))
}

// finish makes the journal's pending rotation if that is still needed, and takes it out of the journal.
func (r Rotation) finish(ctx context.Context, c Writer, journal journalVersion, current Version) error {
	var made string
	var err error
	if current.ID == journal.Pending.From.ID {
		made, err = appendPending(ctx, c, r.Key, current, journal.payload)
	} else {
		made, err = r.findPending(ctx, c, journal, current)
	}
	if err != nil {
		return err
	}
	if made == "" {
		// Someone else has written the secret first. Whoever asked for the rotation asks again.
		journal.Pending = nil
	} else {
		journal.Journal = journal.settled(made)
	}
	journal.payload = Payload{}
	// The caller loses interest as soon as it sees the new version, and the journal should not keep the value.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	_, err = writeJournal(ctx, c, JournalKey(r.Key), r.Owner, journal)
	return err
}

// findPending returns the version that the pending rotation has made, or none if it has been overtaken.
func (r Rotation) findPending(ctx context.Context, c Writer, journal journalVersion, current Version) (string, error) {
	from := journal.Pending.From
	if isLater, isKnown := current.Ref().follows(from); isKnown && !isLater && r.isRecent(journal.Pending) {
		return "", errBehind(r.Key)
	}
	if current.holds(journal.payload) {
		return current.ID, nil
	}
	if number(from.ID) == 0 || number(current.ID) <= number(from.ID)+1 {
		return "", nil
	}
	// Someone may have written the secret after the rotation was made.
	next, err := c.Read(ctx, r.Key, strconv.Itoa(number(from.ID)+1))
	switch {
	case errors.Is(err, ErrNotFound), errors.Is(err, ErrUnreadable):
		return "", nil
	case err != nil || !next.holds(journal.payload):
		return "", err
	}
	return next.ID, nil
}

// appendPending fails with ErrChanged if another version has come first.
func appendPending(ctx context.Context, c Writer, key string, from Version, payload Payload) (string, error) {
	state, err := c.Inspect(ctx, key)
	if err != nil {
		return "", err
	}
	lost := Changed(fmt.Sprintf("rotating %q", key))
	if state.Current != from.ID {
		return "", lost
	}
	made, err := c.Append(ctx, key, state, payload)
	if err != nil || number(made) <= number(from.ID)+1 {
		return made, err
	}
	return "", cmp.Or(putBackOvertaken(ctx, c, key, from, payload, made), lost)
}

// putBackOvertaken is for a service with no compare-and-set, where ours has landed on top of a version that we
// did not see. That is mostly another cluster's write of the same value. Any other value is made current again.
// It outlives ctx, since giving up would leave a former value current.
func putBackOvertaken(ctx context.Context, c Writer, key string, from Version, payload Payload, ours string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	overtaken, err := c.Read(ctx, key, strconv.Itoa(number(ours)-1))
	if err != nil || overtaken.holds(payload) || overtaken.holds(from.Payload) {
		return err
	}
	state, err := c.Inspect(ctx, key)
	if err != nil || state.Current != ours {
		return err
	}
	_, err = c.Append(ctx, key, state, overtaken.Payload)
	return err
}
