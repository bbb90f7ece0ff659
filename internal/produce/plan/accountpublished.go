package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/ledger"
)

// This file keeps the published login working, and takes the retired ones away.
//
// A login that has been refused is not tried again before it has been set again, so checks cannot lock an account out.

// LoginRestored is the reason of the Event that tells of a repair.
const LoginRestored = "LoginRestored"

const (
	// leastHoldTime is how long a repair must last to count as having held, unless the checks are further apart.
	leastHoldTime = time.Hour
	// fightLength is how many undone repairs in a row show a fight with another writer. A person or a restore causes fewer.
	fightLength = 5
)

// tendPublished gives the account's one call to the most urgent step.
func (t *tending) tendPublished() {
	record := &t.record
	if !t.hasLogin() {
		return
	}
	if record.Current.Account != t.source.Name {
		t.Warn(problem.ChangePending, "value %s now names another account. It keeps its login, which is no longer checked, until its next rotation; undo the edit, or run: %s --value %s",
			t.v.Name(), t.RotateCommand(), t.v.Name())
		return
	}
	if record.Halted != "" && record.Halted != t.haltDigest() {
		record.Halted = ""
		record.Repairs = 0
	}
	if record.Adopted && record.Doubt != ledger.Restored && record.Server != t.source.Identity() {
		record.Server = t.source.Identity()
		record.Doubt = ledger.Untried
	}
	switch {
	case record.Halted != "":
		t.report(t.haltedProblem())
	case record.Doubt == ledger.Refused, record.Doubt == ledger.Restored, record.Server != t.source.Identity():
		t.setAgain()
	case t.hasLoginsToRetire() && t.mayChangeServer():
		t.retireLogins()
	default:
		t.check()
	}
}

// haltDigest changes when someone edits the account's spec, or asks for a refresh.
func (t *tending) haltDigest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", t.source.Spec, t.Recipe.Refreshes)))
}

func (t *tending) haltedProblem() *problem.Problem {
	refresh := "keyward refresh " + t.commandTarget()
	if t.record.Doubt == ledger.Untried {
		return problem.Stall(problem.LoginRefused, "value %s: the server refuses the login that was adopted, and the account is left as it is. "+
			"Correct the spec or the server and run: %s; or get a new login with: %s", t.v.Name(), refresh, t.rotateCommandFor(t.v.Name()))
	}
	return problem.Stall(problem.Contended, "value %s: the published login is refused, and is no longer set again, because something has changed the password %d times in a row. "+
		"Stop that writer, and run: %s", t.v.Name(), t.record.Repairs+1, refresh)
}

func (t *tending) check() {
	if t.source.CheckInterval == 0 && !t.isCheckAsked() {
		return
	}
	if first := t.firstCheck(); !first.IsZero() && !t.hasPassed(first) {
		t.WakeAt(first)
		return
	}
	wanted := account.Wanted{Current: serverLogin(t.record.Current)}
	result, finished := t.call("check", wanted, checkLogin(wanted.Current, t.source.CheckInterval))
	verdict, _ := result.Value.(account.Verdict)
	switch {
	case !finished:
	case result.Err != nil:
		t.isFailing = true
		t.Warn(problem.Doubtful, "the login of %s cannot be checked: %v", t.v.Name(), result.Err)
	case verdict == account.Refused, verdict == account.Mixed:
		t.noteRefusal(verdict)
	default:
		t.record.Doubt = ""
		if t.checkProvesClaim() {
			t.standing = Proven
		}
	}
}

// checkProvesClaim is false for a login that anyone could have put in a ledger: one of another role, or one with no password.
func (t *tending) checkProvesClaim() bool {
	login := t.record.Current
	return !t.record.Adopted && t.source.hasUsername(login.Username) && login.Password.Len() > 0
}

func (t *tending) isCheckAsked() bool {
	return t.record.Doubt == ledger.Untried || len(t.Recipe.OpenRefreshes()) > 0
}

// firstCheck is zero if this process checks at once. Costly checks come at fixed times, so that a restart adds none.
func (t *tending) firstCheck() time.Time {
	if !t.source.IsCostly || t.isCheckAsked() {
		return time.Time{}
	}
	origin, interval, start := t.record.SetAt, t.source.CheckInterval, t.inputs.snapshot.Memory.FirstSeen
	if origin.After(t.Now.Add(clockTolerance)) {
		origin = start
	}
	return origin.Add(later(start, origin).Sub(origin).Truncate(interval) + interval)
}

// noteRefusal has the login set again, unless it has never worked or another writer keeps changing it.
func (t *tending) noteRefusal(verdict account.Verdict) {
	record := &t.record
	if t.Now.Sub(record.SetAt).Abs() > max(leastHoldTime, 3*t.source.CheckInterval) {
		record.Repairs = 0
	}
	mostRepairs := fightLength
	if verdict == account.Mixed {
		mostRepairs = account.MaxNodes // Nodes that are replaced one by one each need a repair.
	}
	if record.Doubt != ledger.Untried {
		record.Doubt = ledger.Refused
	}
	if record.Doubt == ledger.Untried || record.Repairs >= mostRepairs {
		record.Halted = t.haltDigest()
		t.report(t.haltedProblem())
	}
}

// setAgain gives the server the logins that the ledger has.
func (t *tending) setAgain() {
	record := &t.record
	if !t.mayChangeServer() {
		t.report(problem.Wait(problem.Progressing, "value %s: the published login has yet to be set again", t.v.Name()))
		return
	}
	wanted := t.wanted(record.Current, record.Former)
	wanted.IsFirst = record.Server != t.source.Identity()
	result, finished := t.call("again", wanted, setLogins(wanted, 0))
	switch {
	case !finished && record.Doubt == ledger.Restored:
		return
	case !finished:
		t.report(problem.Wait(problem.Progressing, "value %s: the published login is being set again", t.v.Name()))
		return
	case result.Err != nil && record.Doubt == ledger.Refused:
		failure := t.callFailure("the server refuses the published login, which cannot be set again", result.Err)
		failure.Reason = problem.LoginRefused
		t.report(failure)
		return
	case result.Err != nil:
		t.report(t.callFailure("its login cannot be set", result.Err))
		return
	case wanted.IsFirst:
		t.Announce(event.Normal("AddressChanged", "The login of %s works at its new address. If that is another server, the former one is left as it is", t.v.Name()))
	case record.Doubt == ledger.Refused:
		record.Repairs++
		t.Announce(event.Warning(LoginRestored, "The server refused the published login of %s, as someone had changed it or the server was restored. It has been set again", t.v.Name()))
	}
	record.Doubt = ""
	record.Server = t.source.Identity()
	record.SetAt = ledger.Stamp(t.Now)
	if !record.Adopted {
		t.standing = Proven
	}
}

// hasLoginsToRetire is false where a change could take away a login that is in use, and whose password is not known.
func (t *tending) hasLoginsToRetire() bool {
	formerIsUnknown := !t.record.Former.IsZero() && t.record.Former.Password.Len() == 0
	return len(t.retiring()) > 0 && !formerIsUnknown && !t.record.Adopted
}

// retiring leaves out the logins of an account that the spec no longer names.
func (t *tending) retiring() []ledger.Login {
	return slices.DeleteFunc(slices.Clone(t.record.Retiring), func(login ledger.Login) bool { return login.Account != t.source.Name })
}

func (t *tending) retireLogins() {
	retiring := t.retiring()
	wanted := t.wanted(t.record.Current, t.record.Former)
	ending := slices.DeleteFunc(slices.Clone(retiring), func(login ledger.Login) bool { return !login.EndsSessions })
	result, finished := t.call(fmt.Sprint("retire ", len(ending)), wanted, retireLogins(wanted, serverLogins(ending)))
	if !finished {
		return
	}
	if result.Err != nil {
		t.report(t.callFailure("its former login cannot be retired", result.Err))
		return
	}
	t.record.Retiring = slices.DeleteFunc(t.record.Retiring, func(login ledger.Login) bool { return login.Account == t.source.Name })
	t.record.SetAt = ledger.Stamp(t.Now)
	t.standing = Proven
	message := "Retired the former login of value " + t.v.Name()
	if len(ending) > 0 {
		message += ", and ended its sessions"
	}
	if result.Value == account.Refused {
		t.Announce(event.Normal("Retired", "%s. The server now refuses it", message))
	} else {
		t.Announce(event.Normal("Retired", "%s. No login with it was tried", message))
	}
}
