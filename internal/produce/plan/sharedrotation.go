package plan

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// A value with a home is never rotated in the ledger. The home is asked to rotate, by store.Rotate, which lets
// one cluster win. Each cluster then follows the home as it always does, and the winner is no exception.

const (
	// catchUpInterval is how often a home is read while it is known to have a version that we have not seen.
	catchUpInterval = time.Second
	// rotationRecheck is how soon a rotation's result is confirmed, in case the home has moved on before we saw that version.
	rotationRecheck = 5 * time.Second
	// refusalRecheck is how soon a scheduled rotation that the home has refused is tried again.
	refusalRecheck = 5 * time.Minute
)

// homeRequest is how far the request that is next has come at the homes that it concerns.
type homeRequest struct {
	rotation.Request
	// concerned names the values whose homes have been asked.
	concerned sets.Set[string]
	// isWaiting says that it cannot be answered yet. holdsValues says that those values
	// then stay as they are, so that all which the request changes gets one revision.
	isWaiting, holdsValues bool
	// journals has the journal of each home, once the request is answered.
	journals map[string]store.Journal
}

// askHomes has a request carried out at the homes of the values that it names. It is given what the request
// orders or why it is refused, and returns why it is refused in the end. Until then it sets d.homes.isWaiting.
func (d *Draft) askHomes(request rotation.Request, ordered order, refusal error) error {
	named := d.valuesNamedBy(request)
	homed := slices.DeleteFunc(slices.Clone(named), func(v *Generated) bool { return v.Shared == nil })
	// Only one cluster's history can be gone by, and the others must find out that the rollback has been made.
	isSharedRollback := request.Rollback && request.FromManifest && request.Fault == nil && d.Ownership != Foreign
	switch {
	case len(homed) == 0:
		return refusal
	case isSharedRollback && (len(named) > 1 || request.Revision > 0):
		return fmt.Errorf("value %s has a home, and each cluster that shares it counts its own revisions; roll back that one value with no revision, or use: keyward rollback %s",
			homed[0].Name(), d.commandTarget())
	case refusal != nil && !isSharedRollback:
		return refusal
	case refusal == nil && request.Rollback:
		homed = slices.DeleteFunc(homed, func(v *Generated) bool { return ordered.rollback[v.Name()].Parts == nil })
	}

	state := homeRequest{Request: request, concerned: sets.New[string](), holdsValues: true}
	journals := map[string]store.Journal{}
	var refusedByHome error
	for _, v := range homed {
		state.concerned.Insert(v.Name())
		rotated, err := d.askHome(v, request, ordered)
		switch {
		case errors.Is(err, ErrStorePending):
			state.isWaiting = true
		case err != nil:
			state.isWaiting = true
			// A rollback is worked out from the history, which must stay as it was for the other values.
			state.holdsValues = request.Rollback && len(named) > 1
			d.fail(problem.Wait(problem.From(err).Reason, "value %s cannot be changed at its home, so request %q waits: %v", v.Name(), request.Token, err))
		case rotated.Done:
			journals[v.Name()] = rotated.Journal
		case rotated.Refusal != nil:
			refusedByHome = fmt.Errorf("value %s: %w", v.Name(), rotated.Refusal)
		case isSharedRollback && !d.holdsVersion(v, rotated.Current):
			// The change that is to be undone has yet to be followed.
			state.isWaiting = true
			state.holdsValues = false
		default:
			refusedByHome = cmp.Or(refusal, fmt.Errorf("value %s has just been changed at its home; look at its history again", v.Name()))
		}
	}
	if !state.isWaiting && refusedByHome == nil {
		state.journals = journals
	}
	d.homes = state
	return refusedByHome
}

func (d *Draft) valuesNamedBy(request rotation.Request) []*Generated {
	return slices.DeleteFunc(d.Recipe.Generated(), func(v *Generated) bool {
		return !request.Concerns(v.Name(), v.Protected)
	})
}

// holdsVersion is true for a value that is not in the ledger, which no rollback needs to wait for.
func (d *Draft) holdsVersion(v *Generated, versionID string) bool {
	entry := d.Ledger.Entries[v.Name()]
	return entry == nil || d.heldVersion(v, entry).ID == versionID
}

// askHome returns ErrStorePending until the home has answered, and has been read since.
func (d *Draft) askHome(v *Generated, request rotation.Request, ordered order) (store.Rotated, error) {
	// The options are a part of the text, so that a purge is never taken for a plain rotation with the same token.
	text := rotation.Request{Token: request.Token, Purge: request.Purge, Rollback: request.Rollback}.String()
	wanted := store.Rotation{Request: text, Shared: request.FromManifest, Purge: request.Purge}
	if former, isKept := ordered.rollback[v.Name()]; isKept {
		wanted.From = d.heldVersion(v, d.Ledger.Entries[v.Name()]).ID
		wanted.Restores = homeVersionOf(v, former)
		wanted.Payload = new(payloadOf(former.Parts))
	}
	rotated, err := d.rotateAtHome(v, wanted, !request.Rollback)
	if err == nil && rotated.Refusal == nil {
		err = d.catchUpWith(v, rotated.Current)
	}
	if errors.Is(err, ErrStorePending) && d.resolved[v.Name()].reading.Problem == nil {
		d.awaitsStore = true
	}
	return rotated, err
}

// rotateSharedIfDue asks the home for the rotation that the schedule calls for. Its failure holds up nothing else.
func (d *Draft) rotateSharedIfDue(v *Generated, entry *ledger.Entry, lastIsUnpublished bool) {
	held := d.heldVersion(v, entry)
	if !d.hasPassed(nextScheduled(v, entry)) || held.ID == "" || d.Ownership == Adopting || d.homes.concerned.Has(v.Name()) {
		return
	}
	if lastIsUnpublished || entry.Current.Revision == d.revision {
		// With another change now, the value that is in use would get no overlap.
		d.again = true
		return
	}
	rotated, err := d.rotateAtHome(v, store.Rotation{From: held.ID, Due: v.Schedule.Next(scheduledFrom(entry))}, true)
	if err == nil && rotated.Refusal != nil {
		err = rotated.Refusal
	}
	switch {
	case errors.Is(err, ErrStorePending):
	case err != nil:
		d.fail(problem.Wait(problem.From(err).Reason, "value %s is due, and cannot be rotated at its home: %v", v.Name(), err))
	case rotated.Current == held.ID:
		d.heedJournal(v, entry, rotated.Journal)
	default:
		_ = d.catchUpWith(v, rotated.Current) // The value is followed once the read has come.
	}
}

// catchUpWith has a home read ahead of its time, until that gives a version. It returns nil once it has.
func (d *Draft) catchUpWith(v *Generated, versionID string) error {
	reading := d.resolved[v.Name()].reading
	if hasSucceeded(reading) && reading.Version.ID == versionID {
		return nil
	}
	d.inputs.readRemote(v.Shared.request(catchUpInterval))
	return ErrStorePending
}

// rotateAtHome returns ErrStorePending until the home has answered. isNew says to generate the payload.
func (d *Draft) rotateAtHome(v *Generated, wanted store.Rotation, isNew bool) (store.Rotated, error) {
	remote := v.Shared.Remote
	if err := d.checkMayChange(v); err != nil {
		return store.Rotated{}, err
	}
	if remote.Refusal != nil {
		return store.Rotated{}, remote.Refusal
	}
	cause := fmt.Sprintf("%s %q %q %d %q", v.Shared.id(), wanted.Request, wanted.From, wanted.Due.Unix(), v.Parameters())
	id := CallID{"rotate " + v.Name() + " at its home", cause + remote.Setup}
	// Once it is done, the call is repeated only to learn the current version.
	if last, _ := d.inputs.snapshot.CallResults[id].Value.(store.Rotated); isNew && !last.Done {
		payload, err := d.newPayload(v, cause)
		if err != nil {
			return store.Rotated{}, err
		}
		wanted.Payload = &payload
	}
	wanted.Key, wanted.Owner = remote.Key, pool.SharedOwner
	wanted.CheckCurrent = func(current store.Version) error { return checkHoldsOnly(v, current) }

	result, finished := d.inputs.callInBackground(rotationCall(id, remote, wanted))
	switch {
	case !finished:
		return store.Rotated{}, ErrStorePending
	case result.Err != nil:
		return store.Rotated{}, result.Err
	}
	return result.Value.(store.Rotated), nil
}

func rotationCall(id CallID, remote pool.RemoteSecret, wanted store.Rotation) BackgroundCall {
	return BackgroundCall{CallID: id, Server: remote.Store.String(), Run: func(ctx context.Context, env CallEnv) CallResult {
		wanted := wanted
		wanted.Now = env.Now
		client, err := remote.Open(ctx)
		var rotated store.Rotated
		if err == nil {
			rotated, err = store.Rotate(ctx, client, wanted)
		}
		switch {
		case err != nil:
			return CallResult{Err: remote.Explain(err)}
		case rotated.Refusal != nil:
			return CallResult{Value: rotated, Again: env.Now.Add(refusalRecheck)}
		}
		return CallResult{Value: rotated, Again: env.Now.Add(rotationRecheck)}
	}}
}

// newPayload names a slow key by its cause, so that a key which one rotation has written is never used for the next.
func (d *Draft) newPayload(v *Generated, cause string) (store.Payload, error) {
	parts, err := d.generatorOf(v).Generate(value.Env{
		Now:    d.Now,
		NewKey: func(spec value.KeySpec) (crypto.Signer, error) { return d.inputs.newKey(v.Name()+" "+cause, spec) },
	})
	switch {
	case errors.Is(err, ErrKeyPending):
		return store.Payload{}, ErrStorePending
	case err != nil:
		return store.Payload{}, problem.Stall(problem.GenerationFailed, "no new value can be made: %v", err)
	}
	return payloadOf(parts), nil
}

// checkHoldsOnly refuses to replace a version that has anything but the value in it.
func checkHoldsOnly(v *Generated, version store.Version) error {
	if partsIn(v, version) == nil {
		return problem.Stall(problem.InvalidSource, "%s does not hold a value of this kind, so it is left alone", v.Shared.Remote)
	}
	if properties, _ := version.Properties(); !slices.Equal(v.Parts(), []string{value.Whole}) && len(properties) > len(v.Parts()) {
		return problem.Stall(problem.Conflict, "%s has other properties too, which a rotation would drop; move them to another secret", v.Shared.Remote)
	}
	return nil
}
