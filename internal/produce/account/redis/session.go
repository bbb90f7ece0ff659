package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

// The library has one logger for the process, which prints what servers send to standard error.
func init() { logging.Disable() }

var errRefused = errors.New("the login was refused")

// session is one connection.
type session struct {
	conn    *goredis.Conn
	address string
	spec    account.Redis
}

func (s *server) connect(ctx context.Context, at nodeAddress, use func(context.Context, *session) error) error {
	return s.dialer.Use(ctx, at.address, func(ctx context.Context, raw *wire.Conn) error {
		var conn net.Conn = raw
		if config := s.dialer.TLS(at.names...); config != nil {
			secured := tls.Client(raw, config)
			if err := secured.HandshakeContext(ctx); errors.Is(err, context.DeadlineExceeded) {
				// A port without TLS takes the handshake for the start of a command, and waits for the rest.
				return problem.Retry(problem.ServerUnreachable, "the database at %s did not answer the TLS handshake in time; if it has no TLS there, turn that on, or set tls.mode to Disable", at.address)
			} else if err != nil {
				return err
			}
			conn = secured
		}
		client := goredis.NewClient(&goredis.Options{
			Addr: at.address,
			Dialer: func(context.Context, string, string) (net.Conn, error) {
				return &boundedConn{Conn: conn, raw: raw}, nil
			},
			Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, PoolSize: 1, ReadBufferSize: 4096, WriteBufferSize: 4096,
			ReadTimeout: wire.ConnectionTimeout, WriteTimeout: wire.ConnectionTimeout,
			MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		})
		defer func() { _ = client.Close() }()
		single := client.Conn()
		defer func() { _ = single.Close() }()
		return use(ctx, &session{single, at.address, s.Redis})
	})
}

func (s *server) asAdmin(ctx context.Context, at nodeAddress, use func(context.Context, *session) error) error {
	return s.connect(ctx, at, func(ctx context.Context, admin *session) error {
		if err := admin.logIn(ctx, s.Admin); errors.Is(err, errRefused) {
			return wire.AdminRefused(at.address)
		} else if err != nil {
			return err
		}
		return use(ctx, admin)
	})
}

func (s *session) logIn(ctx context.Context, login account.Login) error {
	_, err := s.send(ctx, "auth", login.Username, string(login.Password.Reveal()))
	if goredis.HasErrorPrefix(err, "WRONGPASS") {
		return errRefused
	}
	return s.explain("auth", err)
}

// send runs a command, which is named as in an ACL rule, such as "acl|save".
func (s *session) send(ctx context.Context, command string, arguments ...string) (any, error) {
	var words []any
	for _, word := range append(strings.Split(command, "|"), arguments...) {
		words = append(words, word)
	}
	reply, err := s.conn.Do(ctx, words...).Result()
	if errors.Is(err, goredis.Nil) {
		return nil, nil
	}
	return reply, err
}

func (s *session) do(ctx context.Context, command string, arguments ...string) (any, error) {
	reply, err := s.send(ctx, command, arguments...)
	return reply, s.explain(command, err)
}

func (s *session) text(ctx context.Context, command string) (string, error) {
	reply, err := s.do(ctx, command)
	text, isText := reply.(string)
	if err == nil && !isText {
		return "", errMalformed
	}
	return text, err
}

// explain turns the server's error into a problem, without its text, which echoes arguments.
func (s *session) explain(command string, err error) error {
	if _, isAnswer := errors.AsType[goredis.Error](err); !isAnswer {
		return err
	}
	name := strings.ToUpper(strings.ReplaceAll(command, "|", " "))
	switch {
	case goredis.HasErrorPrefix(err, "NOPERM"):
		return wire.Denied(s.address, "run "+name, "ACL SETUSER "+quote(s.spec.Admin.Username)+" +"+command)
	case goredis.HasErrorPrefix(err, "unknown"):
		return wire.Failed(s.address, "it does not have the command %s; a service that sets passwords only by its own API, as ElastiCache does, needs an account of the kind job", name)
	case goredis.HasErrorPrefix(err, "LOADING"), goredis.HasErrorPrefix(err, "BUSY"), goredis.HasErrorPrefix(err, "max number of clients"):
		return problem.Retry(problem.ServerUnreachable, "the database at %s is loading, busy or out of connections", s.address)
	}
	return wire.Failed(s.address, "%s failed; the server's log may say why", name)
}

// save makes the users outlast a restart. ACL SAVE comes first, because
// on a server that has an ACL file, CONFIG REWRITE succeeds and saves no user.
func (s *session) save(ctx context.Context) error {
	command := "acl|save"
	_, err := s.send(ctx, command)
	if err != nil && strings.Contains(err.Error(), "not configured to use an ACL file") {
		command = "config|rewrite"
		_, err = s.send(ctx, command)
	}
	if _, isAnswer := errors.AsType[goredis.Error](err); !isAnswer {
		return err
	}
	switch {
	case s.spec.AllowUnsaved:
		return nil
	case goredis.HasErrorPrefix(err, "NOPERM"):
		return s.explain(command, err)
	}
	return wire.Failed(s.address, "it cannot save its users, so a restart would forget the password; give it an aclfile or a configuration file that it can write, or set allowUnsaved")
}
