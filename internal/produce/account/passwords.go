package account

import (
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// And joins the verdicts of two nodes. Undecided stands for no node.
func (v Verdict) And(other Verdict) Verdict {
	switch {
	case v == Undecided || v == other:
		return other
	case v == Mixed || other == Mixed:
		return Mixed
	case v == NotProbed || other == NotProbed:
		if v == Refused || other == Refused {
			return Mixed
		}
		return NotProbed
	}
	return Mixed
}

// Hash is a password as a server stores it.
type Hash interface {
	Matches(password sensitive.Value) bool
}

// KeepsUnknown reports whether the former login is one whose password Keyward was not told.
func (w Wanted) KeepsUnknown() bool { return w.Former != nil && !w.Former.IsKnown() }

// IsRetired reports whether that is the hash of a retired password.
func (w Wanted) IsRetired(hash Hash) bool {
	return slices.ContainsFunc(w.Retired, func(l Login) bool { return l.IsKnown() && hash.Matches(l.Password) })
}

// Unlisted returns those of an account's hashes whose passwords are not in w.
func Unlisted[H Hash](w Wanted, hashes []H) []H {
	return slices.DeleteFunc(slices.Clone(hashes), func(hash H) bool {
		isFormer := w.Former != nil && w.Former.IsKnown() && hash.Matches(w.Former.Password)
		return isFormer || hash.Matches(w.Current.Password) || w.IsRetired(hash)
	})
}

// Hashes returns the list that an account should have, if it has those now. The current password's is last.
func Hashes[H Hash](w Wanted, now []H, hash func(sensitive.Value) H) []H {
	var hashes []H
	switch {
	case w.KeepsUnknown():
		hashes = Unlisted(w, now)
	case w.Former != nil && !w.Former.Password.Equal(w.Current.Password):
		hashes = []H{hash(w.Former.Password)}
	}
	return append(hashes, hash(w.Current.Password))
}

// CheckFirst refuses the first Set of an account if that would drop a password that someone may be using.
// name is the account as users know it, and hashes are those that it has.
func CheckFirst[H Hash](w Wanted, name string, hashes []H) error {
	if !w.IsFirst || w.KeepsUnknown() {
		return nil
	}
	switch {
	case w.Former != nil && !slices.ContainsFunc(hashes, func(hash H) bool { return hash.Matches(w.Former.Password) }):
		return WrongExistingPassword(name)
	case len(Unlisted(w, hashes)) == 0:
		return nil
	case w.Former != nil:
		return problem.Retry(problem.Conflict, "%s has another password beside the existing login's, which someone may be using; remove that one first", name)
	}
	return problem.Retry(problem.Conflict, "%s has a password that Keyward did not set, so it may be someone else's; "+
		"if it is this application's, name its login under `existing`, and it stays valid through the first overlap", name)
}

// WrongExistingPassword says that an existing application's login is not what the user gave.
func WrongExistingPassword(name string) error {
	return problem.Retry(problem.Conflict, "%s does not have the password that was given for the existing login, so nothing was changed; correct that password, or the account's name", name)
}

// CheckUsernames refuses logins that are not those of an account with one username.
func CheckUsernames(user string, logins ...Login) error {
	for _, login := range logins {
		if login.Username != user {
			return invalid("a login has another username than the user %q; an existing application must already log in as that user", user)
		}
	}
	return nil
}

// Working returns the current login, and then the former one if there is one.
func (w Wanted) Working() []Login {
	if w.Former == nil {
		return []Login{w.Current}
	}
	return []Login{w.Current, *w.Former}
}

// Validate refuses an empty password, with which a database lets in anyone or no one.
func (w Wanted) Validate() error {
	if !w.Current.IsKnown() {
		return invalid("an account's password cannot be empty")
	}
	for _, login := range w.Working() {
		if login.Password.Len() > MaxPasswordLength {
			return invalid("an account's password can have at most %d bytes", MaxPasswordLength)
		}
		if err := checkName("a login's username", login.Username); err != nil {
			return err
		}
	}
	return nil
}
