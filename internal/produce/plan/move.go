package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// Move says that an owner carries on with the values of another, which makes the Secret of its own name.
// The values are copied once. The former owner's ledger and Secret stay, under that owner's deletion policy.
type Move struct {
	From owned.Owner
	// Refusal, unless nil, is why nothing of From may be read. The fields after it are then unset.
	Refusal *problem.Problem
	// NoNamespace says that From's namespace does not exist, so nothing is read there either.
	NoNamespace bool
	// Exists says that From is still there and generates values. Earlier, unless nil, is the owner that it has moved from in turn.
	Exists  bool
	Earlier *owned.Owner
	// Lookalikes names the deleted owners in From's namespace whose retained values may have been meant.
	Lookalikes []string
}

func (m *Move) path() string { return m.From.Self().Path() }

// MoveClaim is the annotation by which a ledger's values go to one owner only. It is
// written with the version that was copied as its precondition, before the copy is stored.
type MoveClaim struct {
	Ledger *kube.Meta
	Edit   kube.Edit
}

// followMove takes the former owner's values, unless that has been done.
func (d *Draft) followMove() error {
	move := d.Recipe.Move
	if move == nil || !d.Recipe.hasLastingValues() {
		return nil
	}
	if hint, isRecorded := d.Ledger.Hint("", move.path()); isRecorded {
		d.reviewMove(hint)
		return nil
	}
	if d.held.generated {
		return nil
	}
	if d.hasLostItsLedger() {
		// The record went with the ledger, and the former owner's values may have been replaced since.
		d.recordHint(ledger.Hint{From: move.path()})
		return nil
	}
	err := d.makeMove(move)
	if err == nil || d.inputs.isIncomplete() || d.lacksAValue() {
		return err
	}
	// A hint that was added afterwards must not keep the present values from being renewed.
	d.fail(problem.From(err))
	return nil
}

func (r *Recipe) hasLastingValues() bool {
	return slices.ContainsFunc(r.Generated(), func(v *Generated) bool { return !v.isToken() })
}

func (d *Draft) hasLostItsLedger() bool {
	return len(d.Ledger.Entries) == 0 && slices.ContainsFunc(d.Recipe.Generated(), func(v *Generated) bool { return d.wasPublished(v.Name()) })
}

func (d *Draft) makeMove(move *Move) error {
	source, err := d.readFormerLedger(move)
	if err != nil {
		return err
	}
	if err := d.checkFormerOwner(move, source); err != nil {
		return err
	}
	hint := ledger.Hint{From: move.path()}
	if source == nil {
		d.recordUnmatched(hint, unmatchedMove(move))
		d.Warn(problem.Doubtful, "%s", unmatchedMove(move))
		return nil
	}

	if err := d.checkMayMove(move); err != nil {
		return err
	}
	ownPath := d.Recipe.Self().Path()
	ownClaim := fmt.Sprint(ownPath, " ", d.Recipe.UID)
	claim := source.Annotations[ledger.MovedToAnnotation]
	switch claimant, _, _ := strings.Cut(claim, " "); {
	case claim == ownClaim:
		// An earlier job ended between the two writes.
	case claim == "":
		d.hints.claim = &MoveClaim{&source.Meta, kube.Edit{Annotations: map[string]*string{ledger.MovedToAnnotation: &ownClaim}}}
	case claimant == ownPath:
		// That object's values were deleted with it, and it may have rotated or purged these.
		d.recordUnmatched(hint, fmt.Sprintf("the values of %s went to a deleted object of this name, and are not taken a second time", move.From))
		d.Warn(problem.Doubtful, "%s", unmatchedMove(move))
		return nil
	default:
		return problem.Stall(problem.Conflict, "the values of %s have already moved to another object, which the annotation %s on %s names; move from that object, or remove movedFrom to get new values",
			move.From, ledger.MovedToAnnotation, source.Ref)
	}
	hint.Ledger = source.content.ID
	hint.Revision = source.content.Revision()
	d.takeValues(move, source.content.Clone())
	d.recordHint(hint)
	return nil
}

// checkMayMove waits while the owner's own values may still be restored, because those come first.
func (d *Draft) checkMayMove(move *Move) error {
	if d.inputs.snapshot.Recovering {
		return problem.Wait(problem.Recovering, "the values of %s are not taken while Keyward runs with --recovering; restore this object's own, or remove that flag to take those", move.From)
	}
	for _, v := range d.Recipe.Generated() {
		if err := d.checkMayChange(v); err != nil {
			return err
		}
	}
	return nil
}

// readFormerLedger returns nil if there is none. It refuses one that may not have the values that were last published.
func (d *Draft) readFormerLedger(move *Move) (*StoredLedger, error) {
	if move.Refusal != nil {
		return nil, move.Refusal
	}
	if move.NoNamespace {
		return nil, nil
	}
	// The ledger is written first, so in this order it is never the older of the two.
	secret, err := d.inputs.Object(kube.SecretRef(move.From.Namespace, move.From.Name))
	if err != nil {
		return nil, err
	}
	object, err := d.inputs.Object(ledger.Ref(move.From))
	if err != nil {
		return nil, err
	}
	source := DecodeLedger(object)
	if source != nil {
		if err := checkLedger(source); err != nil {
			return nil, err
		}
	}
	if secret != nil && hasLaterValues(move.From, secret, source) {
		return nil, problem.Wait(problem.ValueLost, "%s has values that its ledger lacks; restore %s from a backup, or apply %s again to have it rebuilt",
			secret.Ref, ledger.Ref(move.From), move.From)
	}
	return source, nil
}

func hasLaterValues(owner owned.Owner, secret *kube.Object, stored *StoredLedger) bool {
	mark, _ := owned.ProducedBy(owner, &secret.Meta)
	if mark == nil || len(mark.Values) == 0 {
		return false
	}
	return stored == nil || mark.Ledger != stored.content.ID || mark.Edition > stored.content.Edition
}

// checkFormerOwner waits while the former owner's values are not settled, or may be under another name. source may be nil.
func (d *Draft) checkFormerOwner(move *Move, source *StoredLedger) error {
	switch {
	case move.Earlier != nil && *move.Earlier == d.Recipe.Owner:
		return problem.Stall(problem.InvalidSpec, "this object and %s name each other in movedFrom; to move back, delete that one, and to swap two names, go by way of a third", move.From)
	case source == nil && move.Exists:
		return problem.Wait(problem.SourceMissing, "%s has no values yet; see its status, or remove movedFrom to get new values", move.From)
	case source == nil && len(move.Lookalikes) > 0 && d.lacksAValue():
		return problem.Stall(problem.SourceMissing, "movedFrom names %s, which has no ledger, but values of the same names are retained for %s; correct the name, or remove movedFrom to get new values",
			move.From, problem.List(move.Lookalikes, mostNamed))
	case source == nil || move.Earlier == nil:
		return nil
	}
	if _, hasMoved := source.content.Hint("", move.Earlier.Self().Path()); !hasMoved {
		return problem.Wait(problem.SourceMissing, "%s has yet to take the values that its own movedFrom names; see its status", move.From)
	}
	return nil
}

// takeValues merges source, which it may change, into the draft's ledger. Tokens stay behind and are
// issued anew, because each owner would revoke a lease that the other still publishes.
func (d *Draft) takeValues(move *Move, source *ledger.Ledger) {
	latest := d.nextRevision() - 1
	for _, name := range slices.Sorted(maps.Keys(source.Entries)) {
		former := source.Entries[name]
		if isToken(former.Current.Parameters) {
			continue
		}
		if isInUse(former) {
			d.hints.moved = append(d.hints.moved, name)
		}
		d.takeValue(move, name, former, latest)
		if account, isAccount := source.Accounts[name]; isAccount && d.Ledger.Entries[name] == former {
			d.Ledger.PutAccount(name, account)
		}
	}
	for _, record := range source.Forgotten {
		d.Ledger.AddForgotten(record)
	}
	// Hashes and keystores stay as they were only under the key by which they are found.
	d.Ledger.Key = source.Key
	d.Ledger.Salted = source.Salted
	for _, answer := range source.Answers {
		if !d.isAnswered(answer.Token) {
			d.Ledger.Answer(answer, d.Recipe.hasRequest)
		}
	}
	// The former owner's own moves are not this one's.
	source.ForgetHints(func(hint ledger.Hint) bool { return hint.Value == "" })
	d.Ledger.TakeHints(source)
}

func (d *Draft) takeValue(move *Move, name string, former *ledger.Entry, latest int64) {
	own, v := d.Ledger.Entries[name], d.valueNamed(name)
	switch {
	case own == nil:
		d.Ledger.Entries[name] = former
		d.noteTakenValue()
	case !isInUse(former) || own.Current.Parts.Equal(former.Current.Parts):
		return
	case v != nil && (v.isToken() || v.Shared != nil):
		return // Its issuer or its home has given the current one.
	case d.hasChangedSince(name, former):
		d.Announce(event.Warning("HintTooLate", "Kept %s, which has been rotated since it took the place of the value of %s. That one is still in %s", name, move.From, ledger.Ref(move.From)))
		return
	default:
		keptAs := d.replaceWith(name, former, latest)
		d.Announce(event.Normal("SetAside", "The value that %s had until now stays in the ledger as %s", name, keptAs))
	}
	if isInUse(former) {
		d.Announce(event.Normal("Moved", "Took %s from %s", name, move.From))
	}
}

// reviewMove warns of a move that found nothing, and of a former owner that has changed its values since.
func (d *Draft) reviewMove(hint ledger.Hint) {
	move := d.Recipe.Move
	if hint.Unmatched {
		d.Warn(problem.Doubtful, "%s", unmatchedMove(move))
	}
	if hint.Ledger == "" || move.Refusal != nil || move.NoNamespace {
		return
	}
	// The move is over, so a ledger that cannot be read holds nothing up.
	object, _ := d.inputs.Object(ledger.Ref(move.From))
	source := DecodeLedger(object)
	if source == nil || source.content == nil || source.content.ID != hint.Ledger {
		return
	}
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(source.content.Entries)) {
		if current := source.content.Entries[name].Current; current.Revision > hint.Revision && !isToken(current.Parameters) {
			changed = append(changed, name)
		}
	}
	if len(changed) > 0 {
		d.Warn(problem.Doubtful, "%s has changed %s since the move, and this object does not follow it; if its values are the ones in use, as after a move that was reverted, see docs/guides/refactoring.md; otherwise delete it and its ledger once nothing uses its Secret",
			move.From, problem.List(changed, mostNamed))
	}
}

func unmatchedMove(move *Move) string {
	return fmt.Sprintf("movedFrom found no values to take from %s in this cluster, so this object has values of its own; correct the name if it is mistyped, or else remove it", move.From)
}
