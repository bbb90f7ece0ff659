package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

// accountPrefix begins the keys that have the secret parts of an Account.
const accountPrefix = "account."

// maxRetiring keeps the ledger small while logins cannot be seen refused. A database has dropped the older ones anyway.
const maxRetiring = 8

// Account is what a server has been told, or is about to be told, of a value that is a login there.
// A login is in here before it is set, and until it has been seen refused. So every step can be repeated after a crash.
type Account struct {
	// Server identifies the account at the address where Current has worked.
	Server string `json:"server,omitempty"`
	// Current is the value's current version. It is zero until there is one.
	Current Login `json:"current,omitzero"`
	// SetAt is when the server last confirmed a change.
	SetAt time.Time `json:"setAt,omitzero"`
	// Next is a login that is to be set, and is not published yet.
	Next NextLogin `json:"next,omitzero"`
	// Former is the login that keeps working while the overlap of the revision FormerOf lasts.
	Former   Login `json:"former,omitzero"`
	FormerOf int64 `json:"formerOf,omitempty"`
	// FormerIsExisting says that Former has users whom no overlap can follow, so it stays until the spec lets it go.
	FormerIsExisting bool `json:"formerIsExisting,omitempty"`
	// TimedOut says that the overlap has been kept past its maximum.
	TimedOut bool `json:"timedOut,omitempty"`
	// Retiring has the logins that have yet to be seen refused, the most recent last.
	Retiring []Login `json:"retiring,omitempty"`

	// Adopted says that Current came with an adopted Secret, and that Keyward has never changed the account.
	Adopted bool `json:"adopted,omitempty"`
	// Doubt, unless empty, is why Current may not work.
	Doubt Doubt `json:"doubt,omitempty"`
	// Repairs counts the times in a row that Current was set again and did not last.
	Repairs int `json:"repairs,omitempty"`
	// Halted, unless empty, says that the server is left alone. It is a digest of what a person can change to have it tried again.
	Halted string `json:"halted,omitempty"`

	// Removal, unless empty, is the spec by which the account is removed after its owner has been deleted.
	Removal sensitive.Value `json:"-"`
}

// Doubt is a reason for which a login may not work.
type Doubt string

const (
	// Untried means that the login came with an adopted Secret, and has yet to be accepted.
	Untried Doubt = "untried"
	// Refused means that the login has worked, and that a check has since found it refused.
	Refused Doubt = "refused"
	// Restored means that a restore has put the login in the ledger, and that the Secret must not get it before the server has.
	Restored Doubt = "restored"
)

// Login is a username with one of its passwords. The zero value stands for none.
type Login struct {
	// Account names the account that it belongs to, whatever its address.
	Account  string `json:"account"`
	Username string `json:"username"`
	// Password is empty if Keyward does not know it.
	Password sensitive.Value `json:"-"`
	// EndsSessions says that its sessions are to be ended once it is retired.
	EndsSessions bool `json:"endsSessions,omitempty"`
}

// IsZero reports whether there is no login.
func (l Login) IsZero() bool { return l.Account == "" }

// Equal reports whether both log in to one account with the same username and password.
func (l Login) Equal(other Login) bool {
	return l.Account == other.Account && l.Username == other.Username && l.Password.Equal(other.Password)
}

// NextLogin is a login that is to become a value's next version.
type NextLogin struct {
	Login
	// Request is the token of the request that it answers, if any, and Parameters is as in Version.
	Request    string `json:"request,omitempty"`
	Parameters string `json:"parameters"`
}

// Account returns a record that can be changed without changing the ledger. It is zero if there is none.
func (l *Ledger) Account(name string) Account {
	account := l.Accounts[name]
	account.Retiring = slices.Clone(account.Retiring)
	return account
}

// PutAccount adds or replaces a record, or removes it if it has no login.
func (l *Ledger) PutAccount(name string, account Account) {
	if account.Current.IsZero() && account.Next.IsZero() && len(account.Retiring) == 0 {
		delete(l.Accounts, name)
		return
	}
	if l.Accounts == nil {
		l.Accounts = map[string]Account{}
	}
	l.Accounts[name] = account
}

// Retire lists a login as one that must stop working, unless the record still wants it.
func (a *Account) Retire(login Login) {
	isWanted := login.Equal(a.Current) || login.Equal(a.Former) || login.Equal(a.Next.Login)
	if login.IsZero() || isWanted || slices.ContainsFunc(a.Retiring, login.Equal) {
		return
	}
	a.Retiring = append(a.Retiring, login)
	a.Retiring = a.Retiring[max(len(a.Retiring)-maxRetiring, 0):]
}

// Equal reports whether both would be stored alike.
func (a Account) Equal(other Account) bool {
	index, _ := json.Marshal(a) // It has only types that JSON can hold.
	otherIndex, _ := json.Marshal(other)
	isSame := func(a, b *sensitive.Value) bool { return a.Equal(*b) }
	return bytes.Equal(index, otherIndex) && maps.EqualFunc(a.secrets(), other.secrets(), isSame)
}

// secrets returns the fields that the index leaves out, by the names under which they are stored.
func (a *Account) secrets() map[string]*sensitive.Value {
	secrets := map[string]*sensitive.Value{"current": &a.Current.Password, "next": &a.Next.Password, "former": &a.Former.Password, "removal": &a.Removal}
	for i := range a.Retiring {
		secrets[fmt.Sprint("retiring", i)] = &a.Retiring[i].Password
	}
	return secrets
}

// accountKey puts the name last, as only it may contain dots.
func accountKey(name, secret string) string { return accountPrefix + secret + "." + name }

func (l *Ledger) encodeAccounts(data sensitive.Data) {
	for name, account := range l.Accounts {
		for secret, content := range account.secrets() {
			if content.Len() > 0 {
				data[accountKey(name, secret)] = *content
			}
		}
	}
}

func (l *Ledger) fillAccounts(data sensitive.Data) error {
	for name, account := range l.Accounts {
		for secret, content := range account.secrets() {
			*content = data[accountKey(name, secret)]
		}
		if !account.Next.IsZero() && account.Next.Password.Len() == 0 {
			return errors.New("it lacks a password that its index lists")
		}
		l.Accounts[name] = account
	}
	return nil
}
