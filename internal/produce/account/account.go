// Package account is what the produce engine asks of a server that checks a password.
//
// The engine calls a Server in the background, never in a worker. It stores each login before it
// has it set, decides when an overlap ends, and repeats calls that fail. So a Server keeps no state,
// and every call can be repeated after a crash. Its errors are problems, and hold nothing secret.
//
// This package imports no driver. Those are in its folders, one for each kind of server.
package account

import (
	"context"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Login is a username with one of its passwords.
type Login struct {
	Username string
	// Password is empty only for an existing application's login whose password Keyward was not told.
	Password sensitive.Value
}

// IsKnown reports whether Keyward has the password.
func (l Login) IsKnown() bool { return l.Password.Len() > 0 }

// Equal reports whether both have the same username and password.
func (l Login) Equal(other Login) bool {
	return l.Username == other.Username && l.Password.Equal(other.Password)
}

// Wanted is the whole state that an account should have. At most two logins work at once.
//
// A rotation is {Current: new, Former: old}, and the end of its overlap is {Current: new, Retired: old}.
// An existing application's login is the Former of the first Set, and is then retired like any other.
type Wanted struct {
	// Current is the newest login, which may not be published yet. Its username comes from NextUsername,
	// or is an adopted one, which is current until the first rotation and after that has been rolled back.
	Current Login
	// Former keeps working beside it. If its password is not known, whatever password it has is kept.
	Former *Login
	// Retired must stop working, and stays listed until that has been seen. A database drops every other
	// password of the account anyway, but an existing application's PostgreSQL role is only touched if it is here.
	Retired []Login
	// IsFirst is true until a login of this account has been published. Set then refuses an account that has
	// a password which is not listed here, so that naming someone else's account does not take it over.
	IsFirst bool
}

// Verdict is a server's answer to a login.
type Verdict int

const (
	// Undecided comes with an error. It says nothing about the password.
	Undecided Verdict = iota
	// Accepted means that every node let the login in.
	Accepted
	// Refused means that every node said that the username or password is wrong.
	Refused
	// Mixed means that the login works in part, as when a replica lags, a node is new, or a PostgreSQL
	// login has lost its owner role. It is neither fit to publish nor retired, and Set may mend it.
	Mixed
	// NotProbed means that no login was tried, because a failure could lock the account, or because there
	// is no way to try one, as for a password that is not known. Asking again will not help.
	NotProbed
)

func (v Verdict) String() string {
	return [...]string{"Undecided", "Accepted", "Refused", "Mixed", "NotProbed"}[v]
}

// Account is what can be said of an account with no I/O.
type Account interface {
	// Identity is the same for two specs that name one account at one address. It holds nothing
	// secret, can be shown to users, and stays the same from release to release.
	Identity() string
	// NextUsername returns the username of the login that follows one with that username.
	// For the first login, current is the existing application's username, or else empty.
	NextUsername(current string) string
}

// Server changes and checks the logins of one account. Each call makes connections of its own, and closes them.
type Server interface {
	Account

	// Set makes the wanted logins work, and no others. A login that works before and is still wanted never fails meanwhile.
	Set(context.Context, Wanted) error
	// Check logs in on a fresh connection to every node. Any failure but a refusal of the password is an error.
	Check(context.Context, Login) (Verdict, error)
	// EndSessions ends the sessions of a retired login. Where logins share a username, the server cannot
	// tell their sessions apart, so those of the current login end too, and its clients connect again.
	EndSessions(context.Context, Login) error
	// Remove removes the account, whose logins those are, and never any data. One that has gone already is no error.
	// It must not be called for an account on which Set has never succeeded, which may be someone else's.
	Remove(context.Context, ...Login) error
}
