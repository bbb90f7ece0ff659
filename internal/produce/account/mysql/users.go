package mysql

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

// user is one account, which is a username at a host.
type user struct {
	// name is quoted.
	name, host string
	// hashes has MySQL's primary password and then its secondary, or MariaDB's chain.
	hashes []hash
	// hasOtherMethod is true if it logs in by a plugin, or with a form of hash, that Keyward cannot check.
	hasOtherMethod bool
	// hasEmptyPassword lets anyone in, unless the account is locked.
	hasEmptyPassword bool
	isLocked         bool
	// countsFailures is true if wrong passwords can lock it.
	countsFailures  bool
	isAdministrator bool
}

// users is the accounts of one username, at all hosts.
type users []*user

func (all users) at(host string) *user {
	if i := slices.IndexFunc(all, func(u *user) bool { return u.host == host }); i >= 0 {
		return all[i]
	}
	return nil
}

func (u *user) has(password sensitive.Value) bool {
	return slices.ContainsFunc(u.hashes, func(h hash) bool { return h.Matches(password) })
}

// verdict is what the accounts at those hosts would say to a password, by their hashes.
func (all users) verdict(hosts []string, password sensitive.Value) (account.Verdict, error) {
	verdict := account.Undecided
	for _, host := range hosts {
		switch u := all.at(host); {
		case u != nil && u.hasOtherMethod:
			return account.Undecided, u.otherMethod()
		case u != nil && u.has(password):
			verdict = verdict.And(account.Accepted)
		default:
			verdict = verdict.And(account.Refused)
		}
	}
	return verdict, nil
}

// couldLock reports whether a login with that password could count as a failure. It may match the account at any host.
func (all users) couldLock(password sensitive.Value) bool {
	return slices.ContainsFunc(all, func(u *user) bool { return u.countsFailures && !u.has(password) })
}

func (u *user) otherMethod() error {
	return problem.Retry(problem.AccountError, "the account %s logs in by a plugin or a form of hash that Keyward does not manage; "+
		"it must have only caching_sha2_password with the usual hash, or mysql_native_password", u.name)
}

func (u *user) checkUnprotected() error {
	if u.isAdministrator {
		return wire.Protected("the account "+u.name, "has SUPER, CREATE USER or a global GRANT OPTION")
	}
	return nil
}

// maxAccounts bounds the hashes that one call works out.
const maxAccounts = 32

func (s *session) readUsers(ctx context.Context, username string) (found users, err error) {
	table, columns, parse := "mysql.user", "plugin, authentication_string, User_attributes, account_locked, CONCAT(Super_priv, Create_user_priv, Grant_priv)", parseMySQLUser
	width := 7
	if s.isMariaDB {
		table, columns, parse, width = "mysql.global_priv", "Priv, @@max_password_errors", parseMariaDBUser, 4
	}
	rows, err := s.rows(ctx, width, "SELECT 1, Host, "+columns+" FROM "+table+" WHERE CAST(User AS BINARY) = "+binary(username))
	switch number := numberOf(err); {
	case number == tableDenied, number == columnDenied, number == databaseDenied:
		return nil, wire.Denied(s.address, "read the account's hashes", "GRANT SELECT ON "+table+" TO "+s.name)
	case number == unknownColumn, number == noSuchTable:
		return nil, wire.Failed(s.address, "it is too old for two passwords at once, which need MySQL 8.0.14 or MariaDB 10.4")
	case err != nil:
		return nil, s.explain("read the account", err)
	case len(rows) > maxAccounts:
		return nil, problem.Retry(problem.TooLarge, "the database at %s has more than %d accounts named %s; use another name", s.address, maxAccounts, quote(username))
	}
	for _, row := range rows {
		u := &user{name: accountName(username, row[1]), host: row[1]}
		if err := parse(u, row[2:]); err != nil {
			return nil, errMalformed
		}
		found = append(found, u)
	}
	return found, nil
}

func (u *user) addMethod(plugin, stored string) {
	isManaged := plugin == nativePlugin || plugin == sha2Plugin
	switch {
	case isManaged && stored == "":
		u.hasEmptyPassword = true
	case isManaged && hash(stored).isReadable():
		u.hashes = append(u.hashes, hash(stored))
	default:
		u.hasOtherMethod = true
	}
}

func parseMySQLUser(u *user, row []string) error {
	var attributes struct {
		Secondary string            `json:"additional_password"`
		Factors   []json.RawMessage `json:"multi_factor_authentication"`
		Locking   struct {
			Attempts int `json:"failed_login_attempts"`
			Days     int `json:"password_lock_time_days"`
		} `json:"Password_locking"`
	}
	if row[2] != "" {
		if err := json.Unmarshal([]byte(row[2]), &attributes); err != nil {
			return err
		}
	}
	u.hasOtherMethod = len(attributes.Factors) > 0
	u.addMethod(row[0], row[1])
	if attributes.Secondary != "" {
		u.addMethod(row[0], attributes.Secondary)
	}
	u.isLocked, u.isAdministrator = row[3] == "Y", row[4] != "NNN"
	u.countsFailures = attributes.Locking.Attempts != 0 && attributes.Locking.Days != 0
	return nil
}

// mariaDBAdministration has the bits of GRANT OPTION, SUPER and CREATE USER.
const mariaDBAdministration = 1<<10 | 1<<15 | 1<<25

const maxChain = 8

func parseMariaDBUser(u *user, row []string) error {
	type method struct {
		Plugin string `json:"plugin"`
		Stored string `json:"authentication_string"`
	}
	var record struct {
		method
		// In Chain, an empty entry stands for the method above.
		Chain    []method `json:"auth_or"`
		Access   uint64   `json:"access"`
		IsLocked bool     `json:"account_locked"`
	}
	if err := json.Unmarshal([]byte(row[0]), &record); err != nil {
		return err
	}
	if len(record.Chain) > maxChain {
		return errMalformed
	}
	if len(record.Chain) == 0 {
		record.Chain = []method{{}}
	}
	for _, m := range record.Chain {
		if m.Plugin == "" {
			m = record.method
		}
		u.addMethod(m.Plugin, m.Stored)
	}
	u.isLocked, u.isAdministrator = record.IsLocked, record.Access&mariaDBAdministration != 0
	u.countsFailures = row[1] != strconv.FormatUint(math.MaxUint32, 10)
	return nil
}
