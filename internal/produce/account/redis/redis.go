// Package redis manages a user of Redis or Valkey, which has a list of passwords. Users are
// not replicated, so every node is changed. Only hashes are sent, except to log in.
package redis

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

type server struct {
	account.Redis
	dialer  *wire.Dialer
	resolve func(ctx context.Context, host string) ([]netip.Addr, error)
}

// New checks the spec, and makes no connection.
func New(spec account.Redis) (account.Server, error) {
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
	return &server{spec, dialer, spec.Network.Resolve}, nil
}

func (s *server) Set(ctx context.Context, wanted account.Wanted) error {
	if err := cmp.Or(wanted.Validate(), account.CheckUsernames(s.User, wanted.Working()...)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	nodes, failure := s.survey(ctx)
	var fit []node
	for _, n := range nodes {
		if err := n.checkSet(s.User, wanted); err != nil {
			failure = cmp.Or(failure, err)
		} else {
			fit = append(fit, n)
		}
	}
	// Later on, one node that is away does not keep the others from being repaired.
	if failure != nil && wanted.IsFirst {
		return failure
	}
	return cmp.Or(failure, s.onEach(ctx, fit, func(ctx context.Context, admin *session, n node) error {
		if rules := n.user.rules(wanted); rules != nil {
			if _, err := admin.do(ctx, "acl|setuser", append([]string{s.User}, rules...)...); err != nil {
				return err
			}
		}
		// Users are saved even if nothing has changed, because the last attempt may have ended in between.
		return admin.save(ctx)
	}))
}

func (s *server) Check(ctx context.Context, login account.Login) (account.Verdict, error) {
	if err := account.CheckUsernames(s.User, login); err != nil {
		return account.Undecided, err
	}
	if !login.IsKnown() {
		return account.NotProbed, nil
	}
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	nodes, failure := s.survey(ctx)
	all := account.Undecided
	for _, n := range nodes {
		verdict, err := s.logIn(ctx, n, login)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		all = all.And(verdict)
	}
	switch {
	case all == account.Mixed, all == account.Refused && failure != nil:
		// The login is neither fit nor known to be retired. An error would keep the nodes that answer from being repaired.
		return account.Mixed, nil
	case failure != nil:
		return account.Undecided, failure
	}
	return all, nil
}

func (s *server) logIn(ctx context.Context, n node, login account.Login) (account.Verdict, error) {
	switch {
	case n.user != nil && n.user.isOff && slices.Contains(n.user.hashes, hashOf(login.Password)):
		// The server would say that the password is wrong.
		return account.Undecided, n.isOff(s.User)
	case n.user != nil && n.user.takesAnyPassword:
		return account.Mixed, nil
	}
	verdict := account.Accepted
	err := s.connect(ctx, n.nodeAddress, func(ctx context.Context, probe *session) error {
		err := probe.logIn(ctx, login)
		if errors.Is(err, errRefused) {
			verdict = account.Refused
			return nil
		}
		return err
	})
	return verdict, err
}

func (s *server) EndSessions(ctx context.Context, login account.Login) error {
	if err := account.CheckUsernames(s.User, login); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	nodes, failure := s.survey(ctx)
	nodes = slices.DeleteFunc(nodes, func(n node) bool { return n.user == nil })
	return cmp.Or(failure, s.onEach(ctx, nodes, func(ctx context.Context, admin *session, _ node) error {
		_, err := admin.do(ctx, "client|kill", "USER", s.User)
		return err
	}))
}

func (s *server) Remove(ctx context.Context, _ ...account.Login) error {
	if s.User == "default" {
		return wire.Failed(s.Address, "the user default cannot be removed; have the account left in place")
	}
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	nodes, failure := s.survey(ctx)
	return cmp.Or(failure, s.onEach(ctx, nodes, func(ctx context.Context, admin *session, _ node) error {
		if _, err := admin.do(ctx, "acl|deluser", s.User); err != nil {
			return err
		}
		return admin.save(ctx)
	}))
}

// onEach goes on past a node that fails, and returns the first failure.
func (s *server) onEach(ctx context.Context, nodes []node, use func(context.Context, *session, node) error) (first error) {
	for _, n := range nodes {
		err := s.asAdmin(ctx, n.nodeAddress, func(ctx context.Context, admin *session) error { return use(ctx, admin, n) })
		first = cmp.Or(first, err)
	}
	return first
}
