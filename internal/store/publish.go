package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"

	"keyward.dev/keyward/internal/base/problem"
)

// Publication is a payload that a remote secret should hold.
type Publication struct {
	Key     string
	Payload Payload
	Owner   string
	// Adopt takes over a secret that has no record. Another owner's is taken only if Predecessor,
	// which may be nil, accepts that owner. Two live owners would overwrite each other for ever.
	Adopt       bool
	Predecessor func(owner string) bool
	// CannotAdopt says that the owner's user has no way to ask for adoption, so that no refusal suggests it.
	CannotAdopt bool
	// Hold, unless nil, is returned instead of creating the secret or taking it over.
	Hold error
	// Last is the version last known to hold our value. It may be empty.
	Last string
	// IfAbsent leaves a secret that has a value as it is, whoever's it is.
	IfAbsent bool
	// Keep is how many of our versions stay readable, the current one included. 0 keeps all.
	Keep int
	// Destroy destroys the older versions instead of disabling them.
	Destroy bool
}

// Published is the version that holds a Publication's payload.
type Published struct {
	Version string
	Added   bool
	// Unnoted counts the properties that the secret's record has no room for.
	Unnoted int
}

// Publish makes the payload current, adding a version only if it is not. If only
// retention fails, the version is returned beside the error.
func Publish(ctx context.Context, c Writer, p Publication) (Published, error) {
	if err := errors.Join(checkOwner(p.Owner), c.Accepts(p.Key, &p.Payload)); err != nil {
		return Published{}, err
	}
	var (
		published Published
		ours      history
	)
	err := untilSteady(p.Key, func() (err error) {
		published, ours, err = p.attempt(ctx, c)
		return err
	})
	if err != nil {
		return Published{}, err
	}
	return published, p.retain(ctx, c, published, ours)
}

func (p Publication) attempt(ctx context.Context, c Writer) (Published, history, error) {
	state, err := inspectOrCreate(ctx, c, p.Key, p.Owner, p.Hold)
	if err != nil {
		return Published{}, history{}, err
	}
	if p.IfAbsent && state.Current != "" {
		// A version that has been disabled or deleted is no value.
		if _, err := readCurrent(ctx, c, p.Key, state.Current); !errors.Is(err, ErrUnreadable) {
			if err == nil {
				err = p.adoptAsItIs(ctx, c, state)
			}
			return Published{Version: state.Current}, history{}, err
		}
	}
	if err := cmp.Or(state.checkMark(p.Key), state.checkReadable(p.Key), p.mayWrite(state)); err != nil {
		return Published{}, history{}, err
	}
	ours := parseHistory(state.Record.Versions)
	ours.confirm(p.Last)
	var same bool
	if state.Current, same, err = p.compare(ctx, c, state.Current, max(number(p.Last), ours.newest())); err != nil {
		return Published{}, ours, err
	}
	if state.Record.Owner != p.Owner {
		if p.Hold != nil {
			return Published{}, ours, p.Hold
		}
		return Published{}, ours, lookAgain(c.SetRecord(ctx, p.Key, state, Record{Owner: p.Owner, Versions: state.Record.Versions}))
	}
	if err := state.adjust(ctx); err != nil {
		return Published{}, ours, err
	}
	if same && !state.isBehind(p.Last) {
		if state.Tidy != nil {
			state.Tidy(ctx)
		}
		ours.confirm(state.Current)
		return Published{Version: state.Current}, ours, nil
	}

	if _, canRetire := c.(Retirer); canRetire && p.Keep > 0 {
		ours.intent = number(state.Current) + 1
		// Failing to record the intent must not hold back the value. If the failure lasts, retain reports it.
		if err := p.record(ctx, c, state, ours); errors.Is(err, ErrChanged) {
			return Published{}, ours, err
		}
	}
	version, err := c.Append(ctx, p.Key, state, p.Payload)
	return Published{Version: version, Added: true}, ours, err
}

// adoptAsItIs takes a secret over from a predecessor or, if adoption is asked for, from nobody.
func (p Publication) adoptAsItIs(ctx context.Context, c Writer, state State) error {
	recorded := state.Record.Owner
	mayTake := recorded == "" && p.Adopt || recorded != p.Owner && p.Predecessor != nil && p.Predecessor(recorded)
	if !mayTake || state.Mark.isMissing() {
		return nil
	}
	if err := cmp.Or(p.Hold, state.checkReadable(p.Key)); err != nil {
		return err
	}
	return c.SetRecord(ctx, p.Key, state, Record{Owner: p.Owner})
}

// isBehind reports whether the store shows less than the version that we last saw there. Either
// the secret was made anew, or a lagging replica hides a later and different value.
// Writing settles it: compare-and-set refuses the write if there is a later version.
func (s State) isBehind(last string) bool { return s.MayLag && number(s.Current) < number(last) }

// mayWrite returns why the secret is not ours to write. That is transient, because no watch shows when a remote secret is deleted.
func (p Publication) mayWrite(state State) error {
	record := state.Record
	switch {
	case record.Owner == p.Owner:
		return nil
	case record.Owner == "" && (p.Adopt || state.Mark.isPresent):
		return nil
	case p.Predecessor != nil && p.Predecessor(record.Owner):
		return nil
	case record.Owner == "":
		return problem.Retry(problem.Conflict, "%q exists in the store and Keyward did not create it; %s, or choose another key", p.Key, howToTake(p.CannotAdopt))
	}
	return problem.Retry(problem.Conflict, "%q in the store belongs to another Keyward object, destination or cluster; choose another key, or %s", p.Key, howToSucceed(p.CannotAdopt))
}

// howToTake is the remedy for a secret or a property that has no owner.
func howToTake(cannotAdopt bool) string {
	if cannotAdopt {
		return "delete it there"
	}
	return "ask for adoption"
}

// howToSucceed is the remedy for one that has another owner.
func howToSucceed(cannotAdopt bool) string {
	if cannotAdopt {
		return "if that one is gone for good, remove Keyward's record from the secret's metadata"
	}
	return "if this cluster replaces that one, ask for adoption"
}

// compare finds the current version, and whether it holds the payload. The version that
// the store has reported may lag behind known, which is the highest number that we have seen.
func (p Publication) compare(ctx context.Context, c Writer, reported string, known int) (current string, same bool, err error) {
	if known > number(reported) {
		// If it is not there, the secret was made anew and counts from 1 again.
		if same, err := p.heldBy(ctx, c, strconv.Itoa(known)); !errors.Is(err, ErrNotFound) {
			return strconv.Itoa(known), same, err
		}
	}
	if reported == "" {
		return "", false, nil
	}
	same, err = p.heldBy(ctx, c, reported)
	return reported, same, err
}

func (p Publication) heldBy(ctx context.Context, c Client, version string) (bool, error) {
	v, err := readCurrent(ctx, c, p.Key, version)
	if errors.Is(err, ErrUnreadable) {
		return false, nil
	}
	return err == nil && v.holds(p.Payload), err
}

// readCurrent reads the version that is taken to be current, and returns ErrChanged if it turns out not to be.
func readCurrent(ctx context.Context, c Client, key, current string) (Version, error) {
	ask := current
	if number(current) == 0 {
		// IDs without an order cannot show a lag, so this reads the current version, as readers do.
		ask = ""
	}
	v, err := c.Read(ctx, key, ask)
	if err == nil && v.ID != current {
		return Version{}, ErrChanged
	}
	return v, err
}

// Withdraw deletes the secret if its record names owner. It succeeds if the secret is absent or belongs to
// someone else, since owner then has nothing there. found is then false, and a replica may have yet to learn of a recent write.
func Withdraw(ctx context.Context, c Writer, key, owner string) (found bool, err error) {
	return withdraw(ctx, c, key, owner, false)
}

// WithdrawInherited is Withdraw for a secret that is owner's even if it has no record, as another tool has written it for owner.
func WithdrawInherited(ctx context.Context, c Writer, key, owner string) (found bool, err error) {
	return withdraw(ctx, c, key, owner, true)
}

func withdraw(ctx context.Context, c Writer, key, owner string, isInherited bool) (found bool, err error) {
	if err := errors.Join(checkOwner(owner), c.Accepts(key, nil)); err != nil {
		return false, err
	}
	err = untilSteady(key, func() error {
		state, err := c.Inspect(ctx, key)
		isOwners := state.Record.Owner == owner || isInherited && state.Record.Owner == ""
		switch {
		case err != nil:
			return unlessNotFound(err)
		case !isOwners || state.Mark.isMissing():
			return CheckFormat(key, state.Format)
		}
		found = true
		if err := state.checkReadable(key); err != nil {
			return err
		}
		return unlessNotFound(c.Delete(ctx, key, state))
	})
	return found, err
}

func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Holds returns the current version if that has the payload, and the error ifNot if it does not. It only reads.
func Holds(ctx context.Context, c Writer, key string, payload Payload, ifNot error) (Published, error) {
	p := Publication{Key: key, Payload: payload}
	state, err := c.Inspect(ctx, key)
	same := false
	if err == nil {
		state.Current, same, err = p.compare(ctx, c, state.Current, 0)
	}
	switch {
	case err != nil && !errors.Is(err, ErrNotFound):
		return Published{}, err
	case !same:
		return Published{}, ifNot
	}
	return Published{Version: state.Current}, nil
}

// OwnerName shortens a path of Kubernetes names to fit in a Record's Owner, beside a UID.
func OwnerName(path string) string {
	const room = 140
	if len(path) <= room {
		return path
	}
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%s_%x", path[:room-17], sum[:8])
}
