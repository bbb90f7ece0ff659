// Package postgres manages an account of PostgreSQL, where a role has only one password. So two login
// roles take turns. Each is a member of the role that owns the data, and acts as that role from its login on.
package postgres

import (
	"context"
	"errors"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

type server struct {
	account.Postgres
	dialer *wire.Dialer
	// addresses begins with the primary's.
	addresses []string
}

// New checks the spec, and makes no connection.
func New(spec account.Postgres) (account.Server, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	dialer, err := wire.NewDialer(spec.Endpoint)
	if err != nil {
		return nil, err
	}
	return &server{spec, dialer, spec.Addresses(account.PostgresPort)}, nil
}

func (s *server) Set(ctx context.Context, wanted account.Wanted) error {
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	if err := validate(s.Postgres, wanted); err != nil {
		return err
	}
	return s.change(ctx, func(ctx context.Context, admin *session) error {
		found, err := admin.readCatalog(ctx, s.Postgres, slices.Concat(wanted.Working(), wanted.Retired))
		if err != nil {
			return err
		}
		if err := found.checkSet(wanted); err != nil {
			return err
		}
		if wanted.IsFirst {
			if err := s.checkFirst(ctx, found, wanted); err != nil {
				return err
			}
		}
		return admin.run(ctx, found.set(wanted))
	})
}

// checkFirst refuses login roles that may be someone else's. The admin cannot read passwords, so only a login shows whose they are.
func (s *server) checkFirst(ctx context.Context, found *catalog, wanted account.Wanted) error {
	if former := wanted.Former; former != nil {
		if former.IsKnown() {
			verdict, err := s.logIn(ctx, s.addresses[0], *former)
			if err != nil {
				return err
			}
			if verdict == account.Refused {
				return account.WrongExistingPassword("the role " + quote(former.Username))
			}
		}
		if isLogin(s.Postgres, former.Username) {
			return nil
		}
	}
	names := s.Usernames()
	if found.roles[names[0]] == nil && found.roles[names[1]] == nil {
		return nil
	}
	for _, login := range append([]account.Login{wanted.Current}, wanted.Retired...) {
		if !login.IsKnown() || !isLogin(s.Postgres, login.Username) {
			continue
		}
		if verdict, err := s.logIn(ctx, s.addresses[0], login); err != nil || verdict != account.Refused {
			return err
		}
	}
	return problem.Retry(problem.Conflict, "the role %s or %s exists with no password that Keyward set, so it may be someone else's; "+
		"if this application logs in as one of them, name that login under `existing`, and if nobody does, drop both", quote(names[0]), quote(names[1]))
}

func (s *server) Check(ctx context.Context, login account.Login) (account.Verdict, error) {
	return wire.CheckEach(ctx, s.addresses, login, s.logIn)
}

func (s *server) logIn(ctx context.Context, address string, login account.Login) (verdict account.Verdict, err error) {
	err = s.dialer.Use(ctx, address, func(ctx context.Context, conn *wire.Conn) error {
		probe, err := s.open(ctx, conn, address, login, passwordMethods)
		if errors.Is(err, errRefused) {
			verdict = account.Refused
			return nil
		} else if err != nil {
			return err
		}
		defer probe.close(ctx)
		// A login that has lost its membership gets in with only a warning, and is then denied every table.
		actsAs, err := probe.value(ctx, "SELECT current_user")
		verdict = account.Accepted
		if isLogin(s.Postgres, login.Username) && actsAs != s.Role {
			verdict = account.Mixed
		}
		return probe.explain("ask who the login is", err)
	})
	return verdict, err
}

func (s *server) EndSessions(ctx context.Context, login account.Login) error {
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	var first error
	for _, address := range s.addresses {
		err := s.asAdmin(ctx, address, func(ctx context.Context, admin *session) error { return s.endSessions(ctx, admin, login) })
		if first == nil {
			first = err
		}
	}
	return first
}

func (s *server) endSessions(ctx context.Context, admin *session, login account.Login) error {
	if err := admin.begin(ctx); err != nil {
		return admin.explain("begin a transaction", err)
	}
	found, err := admin.readCatalog(ctx, s.Postgres, []account.Login{login})
	if err != nil {
		return admin.explain("read the roles", err)
	}
	if err := found.checkUnprotected(login.Username); err != nil {
		return err
	}
	if !isLogin(s.Postgres, login.Username) && !found.isMember(login.Username) {
		return nil // Its sessions are another application's.
	}
	return admin.run(ctx, []statement{{
		text:  "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usename = " + literal(login.Username),
		does:  "end sessions",
		grant: "GRANT pg_signal_backend TO " + quote(found.admin),
	}, {text: "COMMIT", does: "end the transaction"}})
}

// Remove drops the two login roles. The owner stays, because it has the data, and so does an existing application's role.
func (s *server) Remove(ctx context.Context, _ ...account.Login) error {
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	return s.change(ctx, func(ctx context.Context, admin *session) error {
		found, err := admin.readCatalog(ctx, s.Postgres, nil)
		if err != nil {
			return err
		}
		statements, err := found.remove()
		if err != nil {
			return err
		}
		return admin.run(ctx, statements)
	})
}
