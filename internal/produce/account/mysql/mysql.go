// Package mysql manages a user of MySQL, which can have two passwords, or of MariaDB, which can chain two
// methods of logging in. The server says which it is.
//
// Every call first reads the account's hashes. So a repeat changes nothing, where a repeated RETAIN CURRENT
// PASSWORD would drop the former password, and no login is tried that could fail and lock the account.
package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

type server struct {
	account.MySQL
	dialer *wire.Dialer
	// addresses begins with the primary's.
	addresses []string
	// hosts is in lower case, as the server stores it.
	hosts []string
}

// New checks the spec, and makes no connection.
func New(spec account.MySQL) (account.Server, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	if spec.User == spec.Admin.Username {
		return nil, wire.Protected("the user "+quote(spec.User), "is the admin itself")
	}
	dialer, err := wire.NewDialer(spec.Endpoint)
	if err != nil {
		return nil, err
	}
	s := &server{MySQL: spec, dialer: dialer, addresses: spec.Addresses(account.MySQLPort)}
	for _, host := range spec.Hosts {
		if host = strings.ToLower(host); !slices.Contains(s.hosts, host) {
			s.hosts = append(s.hosts, host)
		}
	}
	if len(s.hosts) == 0 {
		s.hosts = []string{"%"}
	}
	return s, nil
}

func (s *server) Set(ctx context.Context, wanted account.Wanted) error {
	if err := cmp.Or(wanted.Validate(), account.CheckUsernames(s.User, wanted.Working()...)); err != nil {
		return err
	}
	return s.change(ctx, func(ctx context.Context, admin *session, found users) error {
		// All hosts are planned first, so that a refusal changes none.
		var statements []string
		for _, host := range s.hosts {
			u := found.at(host)
			if u == nil {
				return wire.Failed(admin.address, "it has no account %s; correct user or hosts, or create it with its rights and no password: CREATE USER %[1]s ACCOUNT LOCK", accountName(s.User, host))
			}
			statement, err := u.alter(wanted, admin.isMariaDB)
			if err != nil {
				return err
			}
			if statement != "" {
				statements = append(statements, statement)
			}
		}
		return admin.changeUsers(ctx, statements)
	})
}

func (s *server) Remove(ctx context.Context, _ ...account.Login) error {
	return s.change(ctx, func(ctx context.Context, admin *session, found users) error {
		var statements []string
		for _, host := range s.hosts {
			if u := found.at(host); u != nil {
				if err := u.checkUnprotected(); err != nil {
					return err
				}
				statements = append(statements, "DROP USER "+u.name)
			}
		}
		return admin.changeUsers(ctx, statements)
	})
}

// change reads the accounts on the primary, under a lock that lasts until the connection ends.
func (s *server) change(ctx context.Context, use func(context.Context, *session, users) error) error {
	return s.asAdmin(ctx, s.addresses[0], func(ctx context.Context, admin *session) error {
		// CONNECTION_ADMIN, which ending sessions needs, would let the change through on a replica.
		if admin.isReadOnly {
			return wire.ReadOnly(admin.address)
		}
		if err := admin.lock(ctx, s.User); err != nil {
			return err
		}
		found, err := admin.readUsers(ctx, s.User)
		if err != nil {
			return err
		}
		return use(ctx, admin, found)
	})
}

func (s *server) Check(ctx context.Context, login account.Login) (account.Verdict, error) {
	if err := account.CheckUsernames(s.User, login); err != nil {
		return account.Undecided, err
	}
	return wire.CheckEach(ctx, s.addresses, login, s.checkAt)
}

func (s *server) checkAt(ctx context.Context, address string, login account.Login) (account.Verdict, error) {
	var found users
	if err := s.asAdmin(ctx, address, func(ctx context.Context, admin *session) (err error) {
		found, err = admin.readUsers(ctx, s.User)
		return err
	}); err != nil {
		return account.Undecided, err
	}
	stored, err := found.verdict(s.hosts, login.Password)
	switch {
	case err != nil, stored == account.Mixed:
		return stored, err
	case found.couldLock(login.Password) && stored == account.Accepted:
		return account.NotProbed, nil
	case found.couldLock(login.Password):
		return stored, nil
	}

	matched, err := s.logIn(ctx, address, login)
	switch {
	case errors.Is(err, errRefused) && stored == account.Refused:
		return account.Refused, nil
	case errors.Is(err, errRefused):
		return account.Undecided, wire.Failed(address, "%s has the password, and still refuses Keyward; check that hosts covers the controller's address, "+
			"that no other account matches that more closely, and what the account REQUIREs of TLS", quote(s.User))
	case err != nil:
		return account.Undecided, err
	case !slices.ContainsFunc(s.hosts, func(host string) bool { return matched == s.User+"@"+host }):
		return account.Undecided, wire.Failed(address, "the login matched another account of %s than those at hosts; add that account's host to hosts", quote(s.User))
	}
	return stored.And(account.Accepted), nil
}

// logIn returns the account that the server took the login for, as USER@HOST.
func (s *server) logIn(ctx context.Context, address string, login account.Login) (matched string, err error) {
	isRefused := false
	err = s.dialer.Use(ctx, address, func(ctx context.Context, conn *wire.Conn) error {
		probe, err := s.open(ctx, conn, address, login, s.Database)
		if errors.Is(err, errRefused) {
			isRefused = true
			return nil
		} else if err != nil {
			return err
		}
		defer probe.close()
		row, err := probe.row(ctx, 2, "SELECT 1, CURRENT_USER()")
		if err != nil {
			return probe.explain("ask who the login is", err)
		}
		matched = row[1]
		return nil
	})
	if isRefused {
		return "", errRefused
	}
	return matched, err
}

func (s *server) EndSessions(ctx context.Context, login account.Login) error {
	if err := account.CheckUsernames(s.User, login); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	var first error
	for _, address := range s.addresses {
		first = cmp.Or(first, s.asAdmin(ctx, address, s.endSessions))
	}
	return first
}

func (s *server) endSessions(ctx context.Context, admin *session) error {
	found, err := admin.readUsers(ctx, s.User)
	if err != nil {
		return err
	}
	for _, u := range found {
		if err := u.checkUnprotected(); err != nil {
			return err
		}
	}
	right := "CONNECTION_ADMIN"
	if admin.isMariaDB {
		right = "CONNECTION ADMIN"
	}
	explain := func(err error) error {
		if number := numberOf(err); number == needsPrivilege || number == killDenied {
			return wire.Denied(admin.address, "end sessions", "GRANT PROCESS, "+right+" ON *.* TO "+admin.name)
		}
		return admin.explain("end sessions", err)
	}
	// Without PROCESS, the list of sessions would merely be empty. This table says that the right is missing.
	if _, err := admin.rows(ctx, 1, "SELECT COUNT(*) FROM information_schema.INNODB_TRX"); err != nil {
		return explain(err)
	}
	sessions, err := admin.rows(ctx, 1, "SELECT ID FROM information_schema.PROCESSLIST WHERE CAST(USER AS BINARY) = "+binary(s.User))
	if err != nil {
		return explain(err)
	}
	for _, row := range sessions {
		id, err := strconv.ParseUint(row[0], 10, 64)
		if err != nil {
			return errMalformed
		}
		if err := admin.exec(ctx, "KILL CONNECTION "+strconv.FormatUint(id, 10)); err != nil && numberOf(err) != noSuchThread {
			return explain(err)
		}
	}
	return nil
}
