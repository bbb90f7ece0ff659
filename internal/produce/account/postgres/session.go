package postgres

import (
	"context"
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

// The ways of logging in that are accepted. A probe that was asked for no password has shown nothing.
const (
	passwordMethods = "password,md5,scram-sha-256"
	adminMethods    = passwordMethods + ",none"
)

// baseSettings overrides all that the driver would take from PG* variables or files in the controller's
// home. With a password it opens no password file, and with sslmode=disable no certificate or key.
const baseSettings = "host=database port=5432 user=none password=none dbname=none connect_timeout=0 sslmode=disable sslrootcert='' sslcert='' sslkey='' " +
	"sslcertmode=disable sslnegotiation=postgres target_session_attrs=any min_protocol_version=3.0 max_protocol_version=3.0 channel_binding=prefer require_auth=''"

// PostgreSQL's error codes.
const (
	invalidPassword       = "28P01"
	invalidAuthorization  = "28000"
	protocolViolation     = "08P01"
	unknownDatabase       = "3D000"
	insufficientPrivilege = "42501"
	readOnlyTransaction   = "25006"
	dependentObjects      = "2BP01"
	tooManyConnections    = "53300"
	cannotConnectNow      = "57P03"
	adminShutdown         = "57P01"
	lockNotAvailable      = "55P03"
)

// collisions are the codes of two changes to one role at once. "Tuple concurrently updated" is an internal error, XX000.
var collisions = []string{"XX000", "23505", "42710", "40P01", "40001"}

const maxAttempts = 8

var errRefused = errors.New("the login was refused")

// session is one connection.
type session struct {
	conn    *pgconn.PgConn
	address string
}

// open logs in on a connection that has been dialled already, so the driver resolves no name and opens no socket.
func (s *server) open(ctx context.Context, conn *wire.Conn, address string, login account.Login, methods string) (*session, error) {
	config, err := pgconn.ParseConfig(baseSettings)
	if err != nil {
		return nil, wire.Failed(address, "the driver cannot be set up; remove PGSERVICE from the controller's environment")
	}
	config.User, config.Password, config.Database = login.Username, string(login.Password.Reveal()), s.Database
	config.TLSConfig, config.RequireAuth = s.dialer.TLS(wire.Host(address)), methods
	config.RuntimeParams = map[string]string{"application_name": "keyward", "client_encoding": "UTF8"}
	config.MaxProtocolMessageBodyLen = wire.MaxMessage
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	opened, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, s.explainLogin(address, login, err)
	}
	return &session{opened, address}, nil
}

func (s *server) explainLogin(address string, login account.Login, err error) error {
	answer, isAnswer := errors.AsType[*pgconn.PgError](err)
	if !isAnswer {
		// The driver has no types for these.
		switch text := err.Error(); {
		case strings.Contains(text, "server did not complete authentication"):
			return wire.Failed(address, "it lets the role %s in with no password, so no password can be checked or retired; replace the trust rule in pg_hba.conf with scram-sha-256", quote(login.Username))
		case strings.Contains(text, "require_auth check failed"):
			return wire.Failed(address, "it asks for another way of logging in than a password; use scram-sha-256 in pg_hba.conf")
		case strings.Contains(text, "server refused TLS connection"):
			return wire.ErrNoTLS
		}
		return err
	}
	isPoolersRefusal := answer.Code == protocolViolation && strings.HasSuffix(answer.Message, "authentication failed")
	who, grantee := "the role "+quote(login.Username), login.Username
	if login.Equal(s.Admin) {
		who = "the admin"
	} else if isLogin(s.Postgres, login.Username) {
		grantee = s.Role
	}
	switch {
	case answer.Code == invalidPassword, isPoolersRefusal:
		return errRefused
	case answer.Code == invalidAuthorization:
		return wire.Failed(address, "it does not let %s log in from Keyward's address; check that the role has LOGIN, and that a rule in pg_hba.conf matches it with this tls.mode", who)
	case answer.Code == unknownDatabase:
		return wire.Failed(address, "it has no database %s; create it, or correct the name", quote(s.Database))
	case answer.Code == insufficientPrivilege:
		return problem.Retry(problem.AccountDenied, "the database at %s: %s may not connect; as the database's owner, run: GRANT CONNECT ON DATABASE %s TO %s", address, who, quote(s.Database), quote(grantee))
	}
	return (&session{address: address}).explain("log in", err)
}

var errorCode = regexp.MustCompile(`^[0-9A-Z]{5}$`)

// explain turns the server's error into a problem. It gives only the code, because the text can quote a statement.
func (s *session) explain(toDo string, err error) error {
	answer, isAnswer := errors.AsType[*pgconn.PgError](err)
	if !isAnswer {
		return err
	}
	switch answer.Code {
	case readOnlyTransaction:
		return wire.ReadOnly(s.address)
	case tooManyConnections, cannotConnectNow, adminShutdown:
		return problem.Retry(problem.ServerUnreachable, "the database at %s is starting, stopping or out of connections (SQLSTATE %s)", s.address, answer.Code)
	case lockNotAvailable:
		return wire.Failed(s.address, "it could not %s, because another transaction is changing the role; end that transaction", toDo)
	}
	if !errorCode.MatchString(answer.Code) {
		return errors.New("a malformed error code")
	}
	return wire.Failed(s.address, "it could not %s (SQLSTATE %s); the server's log says why", toDo, answer.Code)
}

func codeOf(err error) string {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer.Code
	}
	return ""
}

func (s *server) asAdmin(ctx context.Context, address string, use func(context.Context, *session) error) error {
	return s.dialer.Use(ctx, address, func(ctx context.Context, conn *wire.Conn) error {
		admin, err := s.open(ctx, conn, address, s.Admin, adminMethods)
		if errors.Is(err, errRefused) {
			return wire.AdminRefused(address)
		} else if err != nil {
			return err
		}
		defer admin.close(ctx)
		return use(ctx, admin)
	})
}

// change runs one transaction on the primary, and runs it again if it collides with another.
func (s *server) change(ctx context.Context, transaction func(context.Context, *session) error) error {
	return s.asAdmin(ctx, s.addresses[0], func(ctx context.Context, admin *session) error {
		for attempt := 1; ; attempt++ {
			err := admin.begin(ctx)
			if err == nil {
				err = transaction(ctx, admin)
			}
			if err == nil {
				err = admin.exec(ctx, "COMMIT")
			}
			if !slices.Contains(collisions, codeOf(err)) || attempt == maxAttempts {
				return admin.explain("change the roles", err)
			}
			if err := admin.exec(ctx, "ROLLBACK"); err != nil {
				return admin.explain("roll back", err)
			}
		}
	})
}

// onlyCatalog keeps a database's owner from having the admin call functions of theirs.
const onlyCatalog = "SET LOCAL search_path = pg_catalog, pg_temp"

// begin starts a transaction that the server ends by itself if Keyward goes away, so that it holds no role locked.
func (s *session) begin(ctx context.Context) error {
	return s.exec(ctx, "BEGIN; "+onlyCatalog+"; SET LOCAL lock_timeout = '10s'; SET LOCAL statement_timeout = '20s'; SET LOCAL idle_in_transaction_session_timeout = '20s'")
}

func (s *session) exec(ctx context.Context, text string) error { return s.conn.Exec(ctx, text).Close() }

// rows runs a query that has that many columns.
func (s *session) rows(ctx context.Context, columns int, query string) ([][]string, error) {
	results, err := s.conn.Exec(ctx, query).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, result := range results {
		for _, fields := range result.Rows {
			if len(fields) != columns {
				return nil, errors.New("a row has the wrong number of columns")
			}
			row := make([]string, columns)
			for i, field := range fields {
				row[i] = string(field)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (s *session) row(ctx context.Context, columns int, query string) ([]string, error) {
	rows, err := s.rows(ctx, columns, query)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, errors.New("a result has the wrong number of rows")
	}
	return rows[0], nil
}

func (s *session) value(ctx context.Context, query string) (string, error) {
	row, err := s.row(ctx, 1, query)
	if err != nil {
		return "", err
	}
	return row[0], nil
}

// run stops at the first statement that fails. It returns a collision as it is, for change to see.
func (s *session) run(ctx context.Context, statements []statement) error {
	for _, next := range statements {
		err := s.exec(ctx, next.text)
		switch code := codeOf(err); {
		case err == nil:
		case code == insufficientPrivilege && next.grant != "":
			return wire.Denied(s.address, next.does, next.grant)
		case code == dependentObjects:
			return wire.Failed(s.address, "it could not %s, which owns objects or has rights of its own; in each database, run: %s", next.does, next.release)
		case slices.Contains(collisions, code):
			return err
		default:
			return s.explain(next.does, err)
		}
	}
	return nil
}

func (s *session) close(ctx context.Context) { _ = s.conn.Close(ctx) }
