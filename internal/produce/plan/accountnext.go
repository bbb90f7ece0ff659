package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

// This file prepares an account's next login, and makes it the current version once it works.
// A request stays open until then, so all the values that it names still change together.

// requestGrace is long enough for a container that has just started with the former login to show in its pod's status.
const requestGrace = 30 * time.Second

// wish is a reason for a next login.
type wish struct {
	// request is zero for a first login, and for a rotation on schedule.
	request rotation.Request
	// rollback, unless nil, is the version whose password comes back.
	rollback *ledger.Version
}

// findWishes gives each account its wish, if it has one. It returns the accounts that each open request concerns, by token.
func (d *Draft) findWishes(all []*tending) map[string][]*tending {
	d.revision = d.nextRevision()
	concerned := map[string][]*tending{}
	for _, request := range strongestFirst(d.openRequests()) {
		ordered, refusal := d.orderOf(request)
		if refusal != nil || d.Ownership == Adopting {
			continue
		}
		for _, t := range all {
			version, rollsBack := ordered.rollback[t.v.Name()]
			switch {
			case rollsBack:
				t.consider(&wish{request, &version})
			case ordered.rotate.Has(t.v.Name()):
				t.consider(&wish{request: request})
			default:
				continue
			}
			concerned[request.Token] = append(concerned[request.Token], t)
		}
	}
	for _, t := range all {
		if t.needsFirstLogin() || t.isDueOnSchedule() {
			t.consider(&wish{})
		}
	}
	return concerned
}

// strongestFirst puts a request before those that it supersedes.
func strongestFirst(requests []rotation.Request) []rotation.Request {
	rank := func(request rotation.Request) int {
		return slices.Index([]bool{request.EndSessions, request.Purge, request.Force, true}, true)
	}
	slices.SortStableFunc(requests, func(a, b rotation.Request) int { return cmp.Compare(rank(a), rank(b)) })
	return requests
}

func (t *tending) needsFirstLogin() bool {
	entry := t.Ledger.Entries[t.v.Name()]
	return t.needsFirstVersion(t.v, entry) || entry == nil && t.mayRegenerate(t.v)
}

// isDueOnSchedule is false while the account is left to another writer.
func (t *tending) isDueOnSchedule() bool {
	if t.entry == nil || t.v.Schedule == nil || t.Ownership == Adopting || t.record.Halted != "" {
		return false
	}
	return t.hasPassed(t.v.Schedule.Next(t.entry.Current.Since))
}

// consider takes the first wish that need not wait.
func (t *tending) consider(w *wish) {
	if t.wish != nil {
		return
	}
	if reason := t.whyWait(w); reason != "" {
		t.waits = cmp.Or(t.waits, reason)
		return
	}
	t.wish = w
	t.waits = ""
}

// whyWait has every reason for which a rotation does not begin. Only two logins work at once, so a third would take the former one away.
func (t *tending) whyWait(w *wish) string {
	record, isForced := t.record, w.request.Force || w.request.Purge
	if !t.hasLogin() {
		return ""
	}
	if predecessor := t.claims().predecessor; predecessor != nil && !isForced {
		return fmt.Sprintf("the next rotation waits until %s, whose Secret has the same login, is deleted", predecessor.Owner)
	}
	switch {
	case record.Former.IsZero(), t.returnsToFormer(w):
		return ""
	case !t.secretIsCurrent():
		return "the next rotation waits until the Secret has the last one"
	case isForced:
		return ""
	case w.request.Token != "" && t.formerIsUnused():
		return ""
	}
	return "the next rotation waits until the former login is retired; to take that away now, run: " + t.RotateCommand() + " --value " + t.v.Name() + " --force"
}

func (t *tending) returnsToFormer(w *wish) bool {
	return w.rollback != nil && loginOf(*w.rollback).Equal(t.record.Former)
}

// formerIsUnused is for a request, which waits for only the beginning of the grace period.
func (t *tending) formerIsUnused() bool {
	rolledOut := t.entry.Current.RolledOut
	if t.record.FormerIsExisting || rolledOut.IsZero() || !t.v.UntilRolledOut || !t.progress.Known || len(t.awaited(t.v)) > 0 {
		return false
	}
	end := rolledOut.Add(min(t.v.Grace, requestGrace))
	t.WakeAt(end)
	return t.hasPassed(end)
}

// loginBeside returns the login that must keep working beside the next one, which is zero if there is none.
func (t *tending) loginBeside() (login ledger.Login, isExisting bool) {
	hasOwn := t.hasLogin() && t.record.Current.Account == t.source.Name
	switch {
	case t.source.Existing != "" && (!hasOwn || t.record.Doubt == ledger.Untried):
		return ledger.Login{Account: t.source.Name, Username: t.source.Existing}, true
	case hasOwn:
		return t.record.Current, false
	}
	return ledger.Login{}, false
}

// wishedLogin has no password yet, unless it brings one back.
func (t *tending) wishedLogin() ledger.NextLogin {
	beside, _ := t.loginBeside()
	next := ledger.NextLogin{
		Login:   ledger.Login{Account: t.source.Name, Username: t.source.NextUsername(beside.Username)},
		Request: t.wish.request.Token, Parameters: t.v.Parameters(),
	}
	if t.wish.rollback == nil {
		return next
	}
	// The password's own username may be the published one now, and a role has only one password.
	former := loginOf(*t.wish.rollback)
	if t.returnsToFormer(t.wish) || beside.IsZero() && t.source.hasUsername(former.Username) {
		next.Username = former.Username
	}
	next.Password = former.Password
	next.Parameters = t.wish.rollback.Parameters
	return next
}

func isAsWished(next, wished ledger.NextLogin) bool {
	if wished.Password.Len() == 0 {
		wished.Password = next.Password
	}
	return next.Equal(wished.Login) && next.Request == wished.Request && next.Parameters == wished.Parameters
}

// tendNext stores, sets or gives up the next login. It reports whether that has taken the account's one call.
func (t *tending) tendNext() bool {
	if t.wish == nil {
		t.abandonNext()
		return false
	}
	claims := t.claims()
	if claims.conflict != nil {
		t.report(claims.conflict)
		return false
	}
	if claims.areUndecided && !t.record.Former.IsZero() {
		return false // A next login would take the former one away, which another owner's pods may turn out to have.
	}
	if wished := t.wishedLogin(); !isAsWished(t.record.Next, wished) {
		t.abandonNext()
		if err := t.storeNext(wished); err != nil {
			t.report(problem.From(err))
		}
		return false
	}
	if !t.mayChangeServer() {
		return false
	}

	t.standing = max(t.standing, Setting)
	beside, _ := t.loginBeside()
	wanted := t.wanted(t.record.Next.Login, beside)
	result, finished := t.call("next", wanted, setLogins(wanted, t.source.CallTimeout+proofLife))
	switch {
	case finished && result.Err != nil:
		t.report(t.callFailure("its new login cannot be set, so nothing new is published", result.Err))
	case finished && !t.hasPassed(result.Again):
		t.isReady = true
		t.standing = Proven
	}
	return true
}

// abandonNext is for a login that nothing asks for any more. It may have been set.
func (t *tending) abandonNext() {
	next := t.record.Next.Login
	t.record.Next = ledger.NextLogin{}
	t.record.Retire(next)
}

func (t *tending) storeNext(next ledger.NextLogin) error {
	if err := t.checkMayChange(t.v); err != nil {
		return err
	}
	if next.Password.Len() == 0 {
		parts, err := t.source.Password.Generate(value.Env{Now: t.Now})
		if err != nil {
			return problem.Stall(problem.GenerationFailed, "value %s cannot be made: %v", t.v.Name(), err)
		}
		next.Password = parts[value.Whole]
	}
	t.record.Next = next
	t.record.Retiring = slices.DeleteFunc(t.record.Retiring, next.Equal)
	if !t.returnsToFormer(t.wish) {
		t.retireFormer()
	}
	return nil
}

// takeLogin is generate for an account: its next login becomes the current version, if that is ready.
func (d *Draft) takeLogin(v *Generated, notices ...event.Notice) error {
	progress := d.accounts.byName[v.Name()]
	if !progress.isReady {
		return progress.pendingError()
	}
	if err := d.checkMayChange(v); err != nil {
		return err
	}
	t := d.newTending(v)
	old := t.record
	record := ledger.Account{Server: t.source.Identity(), Current: old.Next.Login, SetAt: ledger.Stamp(d.Now), Retiring: old.Retiring, Removal: t.source.Removal}
	if beside, isExisting := t.loginBeside(); !beside.IsZero() && !beside.Equal(record.Current) {
		record.Former = beside
		record.FormerOf = d.revision
		record.FormerIsExisting = isExisting
	}
	if old.Current.IsZero() || old.Current.Account == t.source.Name {
		record.Retire(old.Former)
		record.Retire(old.Current)
	} else {
		d.Announce(event.Warning("AccountLeft", "Value %s is now a login of another account. The former account is left as it is, so retire its login by hand once nothing uses it", v.Name()))
	}

	d.putVersion(v, partsOf(record.Current), old.Next.Parameters)
	entry, request := d.Ledger.Entries[v.Name()], progress.wish.request
	if request.Purge || len(entry.History) == 0 {
		entry.Current.OverlapFrom = time.Time{}
	}
	if request.Purge {
		record.FormerIsExisting = false
	}
	if request.EndSessions {
		endSessions(&record)
	}
	d.Ledger.PutAccount(v.Name(), record)
	d.notices = append(d.notices, notices...)
	d.again = true
	return nil
}

func endSessions(record *ledger.Account) {
	record.Former.EndsSessions = !record.Former.IsZero()
	for i := range record.Retiring {
		record.Retiring[i].EndsSessions = true
	}
}

// awaitsRequestedLogin reports whether a request is getting a login for a value that has lost its own.
func (d *Draft) awaitsRequestedLogin(v *Generated) bool {
	wish := d.accounts.byName[v.Name()].wish
	return wish != nil && wish.request.Token != "" && (d.Ledger.Entries[v.Name()] == nil || d.outdated.Has(v.Name()))
}

// takeScheduledLogin is changeIfDue for an account.
func (d *Draft) takeScheduledLogin(v *Generated) {
	if progress := d.accounts.byName[v.Name()]; !progress.isReady || progress.wish.request.Token != "" {
		return
	}
	if err := d.takeLogin(v, event.Normal("Rotated", "Rotated %s on schedule, to revision %d", v.Name(), d.revision)); err != nil {
		d.fail(problem.From(err))
	}
}

// checkSameAccount refuses to roll an account back to a version that is no login of it.
func checkSameAccount(v *Generated, version ledger.Version) error {
	if v.isAccount() && loginOf(version).Account != v.accountSource().Name {
		return fmt.Errorf("the former %s is not a login of the account that the spec names; undo that edit first", v.Name())
	}
	return nil
}
