package plan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/ledger"
)

// This file has the background calls to the server of an account. An account has one at a time.

// proofLife is about how long a login that has worked may wait to be published, before it is set and tried again.
const proofLife = 2 * time.Minute

// serverCall is one step at a server. now is when it began.
type serverCall func(ctx context.Context, server account.Server, now time.Time) CallResult

// mayChangeServer is false while the ledger may not be the newest, or the account may be another object's. It reports what will not end soon.
func (t *tending) mayChangeServer() bool {
	in := t.inputs
	switch claims := t.claims(); {
	case claims.conflict != nil:
		t.report(claims.conflict)
	case in.snapshot.Recovering:
		t.report(problem.Wait(problem.Recovering, "the account of %s is not changed while Keyward runs with --recovering; remove that flag once everything is restored", t.v.Name()))
	case in.snapshot.Backup != nil && !in.hasMergedBackup:
		in.awaitsBackup = true
		if in.backupHold != nil {
			t.report(in.backupHold)
		}
	case !claims.areUndecided:
		return true
	}
	return false
}

// wanted is the whole state of the account with current, and with former unless that is zero.
func (t *tending) wanted(current, former ledger.Login) account.Wanted {
	// A value that was lost with its ledger has been ours, although no record shows that.
	wasLost := t.entry == nil && t.record.Server == "" && t.wasPublished(t.v.Name())
	wanted := account.Wanted{
		Current: serverLogin(current),
		Retired: serverLogins(t.retiring()),
		IsFirst: !wasLost && (t.record.Adopted || t.record.Server != t.source.Identity()),
	}
	if !former.IsZero() && !former.Equal(current) {
		wanted.Former = new(serverLogin(former))
		wanted.Retired = slices.DeleteFunc(wanted.Retired, wanted.Former.Equal)
	}
	return wanted
}

func serverLogin(login ledger.Login) account.Login {
	return account.Login{Username: login.Username, Password: login.Password}
}

func serverLogins(logins []ledger.Login) (converted []account.Login) {
	for _, login := range logins {
		converted = append(converted, serverLogin(login))
	}
	return converted
}

func loginsOf(wanted account.Wanted) []account.Login {
	logins := append([]account.Login{wanted.Current}, wanted.Retired...)
	if wanted.Former != nil {
		logins = append(logins, *wanted.Former)
	}
	return logins
}

// call asks for a step, and returns its result if there is one yet. The engine starts calls before it
// writes the ledger, so none is asked for until the stored ledger has the record that it is made from.
func (t *tending) call(step string, wanted account.Wanted, run serverCall) (result CallResult, finished bool) {
	resolved := t.resolved[t.v.Name()]
	if resolved.Unavailable != nil {
		t.fail(problem.From(resolved.Unavailable))
	}
	if resolved.Unavailable != nil || !t.isStored() {
		t.inputs.missedCall = true
		return CallResult{}, false
	}
	variant := sha256.New()
	_, _ = fmt.Fprintf(variant, "%s %q %q %q %t %t", step, t.source.Spec, resolved.login.state, t.Recipe.Refreshes, wanted.IsFirst, wanted.Former != nil)
	for _, login := range loginsOf(wanted) {
		_, _ = fmt.Fprintf(variant, " %q %q", login.Username, login.Password.Reveal())
	}
	call := t.source.backgroundCall(loginsOf(wanted), run)
	call.CallID = CallID{"account " + t.v.Name(), fmt.Sprintf("%x", variant.Sum(nil))}
	result, finished = t.inputs.callInBackground(call)
	t.inputs.awaitsAccount = t.inputs.awaitsAccount || !finished
	return result, finished
}

// backgroundCall has no CallID yet. Its errors have none of the passwords of logins, whatever the server has said.
func (s *AccountSource) backgroundCall(logins []account.Login, run serverCall) BackgroundCall {
	passwords := sensitive.Data{}
	for i, login := range logins {
		passwords[strconv.Itoa(i)] = login.Password
	}
	return BackgroundCall{
		Server: s.Server, Exclusive: s.Identity(), Timeout: s.CallTimeout, Pauses: s.pausesAfter,
		Run: func(ctx context.Context, env CallEnv) CallResult {
			server, err := s.Connect(ctx)
			if err != nil {
				return CallResult{Err: err}
			}
			result := run(ctx, server, env.Now)
			if result.Err == nil {
				return result
			}
			if text := passwords.Scrub(result.Err.Error()); text != result.Err.Error() {
				failure := problem.From(result.Err)
				failure.Message = problem.Printable(text)
				result.Err = failure
			}
			return result
		},
	}
}

// pausesAfter spaces the calls that a server has turned down further, because each may count as a failed login there.
func (s *AccountSource) pausesAfter(err error) (first, last time.Duration) {
	switch {
	case !problem.IsTransient(err) && problem.Is(err, problem.AccountDenied):
		return 24 * time.Hour, 24 * time.Hour // More tries could lock the admin out. A change to its Secret brings one at once.
	case problem.Is(err, problem.ServerUnreachable) && !s.IsCostly:
		return time.Second, time.Minute
	}
	return time.Second, 5 * time.Minute
}

// callFailure is never transient, because the engine repeats the call itself.
func (t *tending) callFailure(what string, err error) *problem.Problem {
	cause := problem.From(err)
	failure := problem.Wait(cause.Reason, "value %s: %s: %v", t.v.Name(), what, cause)
	if cause.Class == problem.Stalled {
		failure.Class = problem.Stalled
	}
	return failure
}

// setLogins sets the wanted logins, and logs in with the current one. goodFor, unless zero, is when that must be shown again.
func setLogins(wanted account.Wanted, goodFor time.Duration) serverCall {
	return func(ctx context.Context, server account.Server, now time.Time) CallResult {
		if err := server.Set(ctx, wanted); err != nil {
			return CallResult{Err: err}
		}
		if err := expectAccepted(ctx, server, wanted.Current); err != nil || goodFor == 0 {
			return CallResult{Err: err}
		}
		return CallResult{Again: now.Add(goodFor)}
	}
}

// expectAccepted also passes a login that must not be tried, as its server has then confirmed the password in another way.
func expectAccepted(ctx context.Context, server account.Server, login account.Login) error {
	switch verdict, err := server.Check(ctx, login); {
	case err != nil:
		return err
	case verdict == account.Refused:
		return problem.Retry(problem.LoginRefused, "the server refuses the password that it has just been given; check that the address leads to one server, and that nothing else changes this account")
	case verdict == account.Mixed:
		return problem.Retry(problem.LoginRefused, "some nodes do not accept the password yet; check that each replica follows")
	}
	return nil
}

// retireLogins has the value Refused if each retired login was seen refused, and else NotProbed.
func retireLogins(wanted account.Wanted, ending []account.Login) serverCall {
	return func(ctx context.Context, server account.Server, _ time.Time) CallResult {
		if err := server.Set(ctx, wanted); err != nil {
			return CallResult{Err: err}
		}
		seen := account.Refused
		for _, login := range wanted.Retired {
			verdict, err := server.Check(ctx, login)
			if err == nil && (verdict == account.Accepted || verdict == account.Mixed) {
				err = problem.Retry(problem.LoginRefused, "it is still accepted; check that each replica follows, and that no pooler keeps a password of its own")
			}
			if err != nil {
				return CallResult{Err: err}
			}
			if verdict != account.Refused {
				seen = account.NotProbed
			}
			// A login that succeeds ends the server's count of failed ones.
			if err := expectAccepted(ctx, server, wanted.Current); err != nil {
				return CallResult{Err: err}
			}
		}
		for _, login := range ending {
			if err := server.EndSessions(ctx, login); err != nil {
				return CallResult{Err: fmt.Errorf("it is refused now, but its sessions go on: %w", err)}
			}
		}
		return CallResult{Value: seen}
	}
}

// checkLogin has the verdict as its value. It is not repeated after a refusal, or with no interval.
func checkLogin(login account.Login, interval time.Duration) serverCall {
	return func(ctx context.Context, server account.Server, now time.Time) CallResult {
		verdict, err := server.Check(ctx, login)
		if err != nil || verdict == account.Refused || verdict == account.Mixed || interval == 0 {
			return CallResult{Value: verdict, Err: err}
		}
		return CallResult{Value: verdict, Again: now.Add(interval + jitter(interval))}
	}
}

// RemovalCall removes the account that a deleted owner's record describes.
func (s *AccountSource) RemovalCall(record ledger.Account) BackgroundCall {
	all := slices.Concat([]ledger.Login{record.Current, record.Next.Login, record.Former}, record.Retiring)
	if record.FormerIsExisting {
		all = slices.DeleteFunc(all, record.Former.Equal) // Keyward did not make it, and was told to keep it.
	}
	logins := serverLogins(slices.DeleteFunc(all, func(login ledger.Login) bool { return login.Account != s.Name }))
	return s.backgroundCall(logins, func(ctx context.Context, server account.Server, _ time.Time) CallResult {
		return CallResult{Err: server.Remove(ctx, logins...)}
	})
}
