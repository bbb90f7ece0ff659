package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// An account is a value whose password a server checks. Its rotation has these steps, each in a decision of its own:
//
//  1. A new login is stored as the next one, in the backup store and then in the ledger (accountnext.go).
//  2. It is set beside the published one, and logs in on a fresh connection (accountcalls.go).
//  3. It becomes the value's current version, and is published. The other is now the former login.
//  4. The overlap ends, and the former login is stored as retiring (accountoverlap.go).
//  5. It is taken off the server, seen refused, and forgotten (accountpublished.go).
//
// A call is made only for a record that the stored ledger has, and states all that the account should have. So any step
// can be repeated. accounttend.go leads through the steps, accountclaims.go says whose an account is,
// and accountrestore.go takes in a login that has come in another way.

// The parts of an account.
const (
	PartUsername = "username"
	PartPassword = "password"
)

// accountPrefix begins the stored parameters of every account.
const accountPrefix = "account "

// ErrLoginPending ends by itself, and the owner's job then runs again.
var ErrLoginPending = problem.Wait(problem.Progressing, "a new login is being set, and is published once it works")

// AccountSource says how to reach an account, and how to treat it.
type AccountSource struct {
	account.Account
	// Name differs between any two accounts of one server, and leaves out its address. It is stored.
	Name string
	// Spec differs whenever the spec of the account does. Server names what is called, as in BackgroundCall.
	Spec, Server string
	// Password makes a value of one part.
	Password value.Generator
	// Existing, unless empty, is the username of a login that an application had before, and that must keep working.
	Existing string
	// RetiresOnTimeout retires a former login that is still in use at the overlap's maximum.
	RetiresOnTimeout bool
	// CheckInterval is zero if the login is checked only on request.
	CheckInterval time.Duration
	// IsCostly says that each call leaves traces, as a Job does. A new process then makes no check before one is due.
	IsCostly bool
	// CallTimeout, unless zero, bounds all the server's calls for one step together.
	CallTimeout time.Duration
	// Removal is as in ledger.Account.
	Removal sensitive.Value

	// Inputs is what Connect reads. When one changes, a call that has failed is made again at once.
	Inputs  []credential.Input
	Connect func(context.Context) (account.Server, error)
}

// TakesTurns reports whether a rotation changes the username too.
func (s *AccountSource) TakesTurns() bool {
	first := s.NextUsername("")
	return s.NextUsername(first) != first
}

// hasUsername is false for an existing application's login that is not one of the account's own.
func (s *AccountSource) hasUsername(username string) bool {
	first := s.NextUsername("")
	return username == first || username == s.NextUsername(first)
}

// Account is a value whose versions are logins at a server.
type Account struct{ Generated }

// NewAccount returns such a value. Its Rotation must have an overlap.
func NewAccount(name string, source AccountSource) *Account {
	return &Account{Generated{Named: Named(name), Generator: accountGenerator{&source}}}
}

// Source is what the account was made with.
func (v *Account) Source() *AccountSource { return v.accountSource() }

// Inputs returns what Keyward logs in with to change the account.
func (v *Account) Inputs() []credential.Input { return v.Source().Inputs }

// Resolve reads what Keyward logs in with, only to notice changes. Source.Connect reads it again, and judges it.
func (v *Account) Resolve(inputs *Inputs) (Resolved, error) {
	return inputs.resolveLogin(v.Inputs()), nil
}

// Accounts returns those of the recipe's values that are accounts.
func (r *Recipe) Accounts() (accounts []*Account) {
	for _, v := range r.Values {
		if v, isAccount := v.(*Account); isAccount {
			accounts = append(accounts, v)
		}
	}
	return accounts
}

// accountGenerator describes an account to the steps that all generated values share.
type accountGenerator struct{ source *AccountSource }

func (accountGenerator) Parts() []string { return []string{PartUsername, PartPassword} }

func (g accountGenerator) Parameters() string {
	return fmt.Sprintf("%s%q %s", accountPrefix, g.source.Name, g.source.Password.Parameters())
}

// Generate refuses, because a login is a version only once its server has it.
func (accountGenerator) Generate(value.Env) (sensitive.Data, error) {
	return nil, problem.Stall(problem.InvalidSpec, "an account cannot have a home")
}

// Complete finds the username for a Secret that has only the password.
func (g accountGenerator) Complete(known sensitive.Data) sensitive.Data {
	username := g.source.Existing
	if !g.source.TakesTurns() {
		username = cmp.Or(username, g.source.NextUsername(""))
	}
	if username == "" || known[PartPassword].Len() == 0 {
		return nil
	}
	return partsOf(ledger.Login{Username: username, Password: known[PartPassword]})
}

// accountSource is nil unless the value is an account.
func (g *Generated) accountSource() *AccountSource {
	generator, _ := g.Generator.(accountGenerator)
	return generator.source
}

func (g *Generated) isAccount() bool { return g.accountSource() != nil }

func partsOf(login ledger.Login) sensitive.Data {
	return sensitive.Data{PartUsername: sensitive.FromString(login.Username), PartPassword: login.Password}
}

// loginOf is zero for a version of another kind.
func loginOf(version ledger.Version) ledger.Login {
	rest, isAccount := strings.CutPrefix(version.Parameters, accountPrefix)
	if !isAccount {
		return ledger.Login{}
	}
	quoted, _ := strconv.QuotedPrefix(rest) // Without a name, the login is zero.
	name, _ := strconv.Unquote(quoted)
	return ledger.Login{Account: name, Username: string(version.Parts[PartUsername].Reveal()), Password: version.Parts[PartPassword]}
}

// AccountPhase is the step that an account is at.
type AccountPhase string

// The phases, as status and metrics show them.
const (
	AccountSettled   AccountPhase = "Settled"
	AccountSetting   AccountPhase = "Setting"
	AccountOverlap   AccountPhase = "Overlap"
	AccountTimedOut  AccountPhase = "TimedOut"
	AccountRetiring  AccountPhase = "Retiring"
	AccountRepairing AccountPhase = "Repairing"
)

// AccountPhases lists them all.
var AccountPhases = []AccountPhase{AccountSettled, AccountSetting, AccountOverlap, AccountTimedOut, AccountRetiring, AccountRepairing}

// AccountState describes an account.
type AccountState struct {
	Phase AccountPhase
	// Message says what the account waits for, where someone can help.
	Message string
	// IsFailing says that a step or a check cannot be made.
	IsFailing bool
}

// accountStateOf is nil for a value that is not an account.
func (d *Draft) accountStateOf(v *Generated, entry *ledger.Entry) *AccountState {
	if !v.isAccount() {
		return nil
	}
	record, progress := d.Ledger.Account(v.Name()), d.accounts.byName[v.Name()]
	state := &AccountState{Phase: phaseOf(v.accountSource(), record, entry.Current), IsFailing: progress.isFailing}
	var clauses []string
	switch {
	case record.FormerIsExisting:
		clauses = append(clauses, "the existing login keeps working until account.existing is removed")
	case record.TimedOut:
		clauses = append(clauses, "the former login is still in use past keepPrevious.max, and keeps working until its users have gone; to retire it now, set account.onTimeout to Retire")
	}
	if progress.waits != "" {
		clauses = append(clauses, progress.waits)
	}
	state.Message = problem.Printable(strings.Join(clauses, "; "))
	return state
}

func phaseOf(source *AccountSource, record ledger.Account, current ledger.Version) AccountPhase {
	isOfAccount := func(login ledger.Login) bool { return login.Account == source.Name }
	hasNewAddress := isOfAccount(record.Current) && record.Server != source.Identity()
	switch {
	case record.Doubt == ledger.Refused, hasNewAddress:
		return AccountRepairing
	case !record.Next.IsZero():
		return AccountSetting
	case record.TimedOut:
		return AccountTimedOut
	case !record.Former.IsZero() && (record.FormerIsExisting || record.FormerOf != current.Revision || !current.OverlapFrom.IsZero()):
		return AccountOverlap
	case !record.Former.IsZero(), !record.Adopted && slices.ContainsFunc(record.Retiring, isOfAccount):
		return AccountRetiring
	}
	return AccountSettled
}
