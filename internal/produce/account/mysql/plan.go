package mysql

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
)

// alter returns the one statement that gives an account the wanted passwords, or none if it has them.
func (u *user) alter(wanted account.Wanted, isMariaDB bool) (string, error) {
	if err := u.checkSet(wanted, isMariaDB); err != nil {
		return "", err
	}
	clauses := u.twoPasswords
	if isMariaDB {
		clauses = u.chain
	}
	changes := clauses(wanted)
	if len(changes) == 0 {
		return "", nil
	}
	statement := "ALTER USER " + u.name + " " + strings.Join(changes, ", "+u.name+" ")
	// A lock on an account with no password only stood in for one. Any other lock is someone's decision.
	if u.isLocked && len(u.hashes) == 0 {
		statement += " ACCOUNT UNLOCK"
	}
	return statement, nil
}

func (u *user) checkSet(wanted account.Wanted, isMariaDB bool) error {
	if err := u.checkUnprotected(); err != nil {
		return err
	}
	for _, login := range wanted.Working() {
		if password := login.Password.Reveal(); !utf8.Valid(password) || bytes.IndexByte(password, 0) >= 0 {
			return problem.Stall(problem.InvalidSpec, "a MySQL password must be UTF-8 text with no NUL")
		}
	}
	switch {
	case u.hasOtherMethod:
		return u.otherMethod()
	case !wanted.IsFirst:
		return nil
	case u.hasEmptyPassword && !u.isLocked:
		return problem.Retry(problem.AccountError, "the account %s logs in with no password, which cannot be kept beside a new one; "+
			"give it a password and name that login under `existing`, or if it has no clients, run: ALTER USER %[1]s ACCOUNT LOCK", u.name)
	case !isMariaDB && wanted.KeepsUnknown() && len(account.Unlisted(wanted, u.hashes)) > 1:
		return problem.Retry(problem.Conflict, "the account %s has two passwords already, and a third would drop one; once nobody uses the older one, run: ALTER USER %[1]s DISCARD OLD PASSWORD", u.name)
	}
	return account.CheckFirst(wanted, "the account "+u.name, u.hashes)
}

// twoPasswords returns MySQL's clauses, which take effect in turn and all at once. They carry
// passwords in clear, because RETAIN takes no hash, and MySQL masks them in its logs.
func (u *user) twoPasswords(wanted account.Wanted) []string {
	const retain = " RETAIN CURRENT PASSWORD"
	primary, secondary := u.hashAt(0), u.hashAt(1)
	current, former := wanted.Current.Password, wanted.Former
	setCurrent := "IDENTIFIED BY " + literal(string(current.Reveal()))
	isSet := primary.Matches(current)

	switch {
	case former == nil || former.Password.Equal(current):
		var clauses []string
		if !isSet {
			clauses = append(clauses, setCurrent)
		}
		if secondary != "" {
			clauses = append(clauses, "DISCARD OLD PASSWORD")
		}
		return clauses

	case !former.IsKnown():
		// The password to keep is the primary until the first change, and the secondary from then on.
		isKeptAlready := secondary != "" && len(account.Unlisted(wanted, []hash{secondary})) > 0
		switch {
		case isSet:
			return nil
		case primary == "" || isKeptAlready || wanted.IsRetired(primary):
			return []string{setCurrent}
		}
		return []string{setCurrent + retain}

	case isSet && secondary.Matches(former.Password):
		return nil
	case primary.Matches(former.Password):
		return []string{setCurrent + retain}
	case secondary.Matches(former.Password):
		return []string{setCurrent}
	}
	return []string{"IDENTIFIED BY " + literal(string(former.Password.Reveal())), setCurrent + retain}
}

func (u *user) hashAt(i int) hash {
	if i < len(u.hashes) {
		return u.hashes[i]
	}
	return ""
}

// chain returns MariaDB's clause. It carries hashes, because MariaDB logs a password as it was sent.
func (u *user) chain(wanted account.Wanted) []string {
	hashes := account.Hashes(wanted, u.hashes, nativeHash)
	if slices.Equal(hashes, u.hashes) && !u.hasEmptyPassword {
		return nil
	}
	var methods []string
	for _, h := range hashes {
		methods = append(methods, nativePlugin+" USING "+literal(string(h)))
	}
	return []string{"IDENTIFIED VIA " + strings.Join(methods, " OR ")}
}

// quote makes an identifier of any name.
func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func accountName(username, host string) string { return quote(username) + "@" + quote(host) }

// literal makes a string constant, for a session that has NO_BACKSLASH_ESCAPES. ALTER USER takes no parameters.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// binary makes a constant that is compared byte by byte.
func binary(text string) string { return "X'" + hex.EncodeToString([]byte(text)) + "'" }
