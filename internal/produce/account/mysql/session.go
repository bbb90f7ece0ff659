package mysql

import (
	"context"
	"crypto/sha256"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

// The servers' error numbers.
const (
	tooManyConnections = 1040
	databaseDenied     = 1044
	accessDenied       = 1045
	unknownDatabase    = 1049
	shuttingDown       = 1053
	unknownColumn      = 1054
	noSuchThread       = 1094
	killDenied         = 1095
	hostBlocked        = 1129
	hostNotAllowed     = 1130
	tableDenied        = 1142
	columnDenied       = 1143
	noSuchTable        = 1146
	needsPrivilege     = 1227
	preventedByOption  = 1290
	deniedNoPassword   = 1698
	weakPassword       = 1819
	mustChangePassword = 1820
	passwordExpired    = 1862
	lockedInMySQL      = 3118
	needsTLS           = 3159
	inPasswordHistory  = 3638
	blockedInMySQL     = 3955
	isDefiner          = 4006
	blockedInMariaDB   = 4150
	lockedInMariaDB    = 4151
)

var (
	errRefused   = errors.New("the login was refused")
	errMalformed = errors.New("a malformed answer")
)

// connection is the part of the driver that is used. Going round database/sql leaves no pool, and no second attempt.
type connection interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
}

// session is one connection. Only an admin's has more than the first two fields.
type session struct {
	conn    connection
	address string

	// name is the account, quoted.
	name                  string
	isMariaDB, isReadOnly bool
}

func (s *server) open(ctx context.Context, conn *wire.Conn, address string, login account.Login, database string) (*session, error) {
	config := gomysql.NewConfig()
	config.User, config.Passwd, config.DBName = login.Username, string(login.Password.Reveal()), database
	config.Net, config.Addr, config.Logger = "tcp", address, &gomysql.NopLogger{}
	secure := s.dialer.TLS(wire.Host(address))
	if secure != nil {
		// The driver does not see that boundedConn encrypts. This opens no socket,
		// and only tells it that the server expects the password without RSA.
		config.Net = "unix"
	}
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return newBoundedConn(conn, secure), nil }
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	opened, err := connector.Connect(ctx)
	if err != nil {
		return nil, s.explainLogin(address, login, err)
	}
	return &session{conn: opened.(connection), address: address}, nil
}

func (s *server) explainLogin(address string, login account.Login, err error) error {
	who := "the user " + quote(s.User)
	if login.Username == s.Admin.Username {
		who = "the admin"
	}
	switch numberOf(err) {
	case accessDenied, deniedNoPassword:
		return errRefused
	case databaseDenied:
		return problem.Retry(problem.AccountDenied, "the database at %s: %s may not use %s; give it the application's rights, or for all of them, run: GRANT ALL ON %[3]s.* TO %s",
			address, who, quote(s.Database), accountName(s.User, s.hosts[0]))
	case unknownDatabase:
		return wire.Failed(address, "it has no database %s; create it, or correct the name", quote(s.Database))
	case lockedInMySQL, lockedInMariaDB:
		return wire.Failed(address, "%s is locked; ALTER USER with ACCOUNT UNLOCK lets it in again", who)
	case blockedInMySQL, blockedInMariaDB:
		return wire.Failed(address, "%s is blocked after too many wrong passwords; find the client that sends them, and then run FLUSH PRIVILEGES", who)
	case passwordExpired:
		return wire.Failed(address, "the password of %s has expired; change it, and rotate more often than the server's password lifetime", who)
	case hostNotAllowed:
		return wire.Failed(address, "it has no account for the controller's address; give the admin and the user a host that covers it")
	case hostBlocked:
		return wire.Failed(address, "it has blocked the controller's address after too many broken connections; correct tls, and then flush the server's host cache")
	case needsTLS:
		return wire.Failed(address, "it requires TLS; remove tls.mode")
	}
	if errors.Is(err, gomysql.ErrUnknownPlugin) || errors.Is(err, gomysql.ErrCleartextPassword) || errors.Is(err, gomysql.ErrOldPassword) {
		return wire.Failed(address, "%s logs in by a plugin that Keyward does not speak; use caching_sha2_password or mysql_native_password", who)
	}
	return (&session{address: address}).explain("log in", err)
}

func numberOf(err error) uint16 {
	if answer, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return answer.Number
	}
	return 0
}

// explain turns the server's error into a problem. It gives only the number, because the text can quote a statement.
func (s *session) explain(toDo string, err error) error {
	switch number := numberOf(err); number {
	case 0:
		return err
	case tooManyConnections, shuttingDown:
		return problem.Retry(problem.ServerUnreachable, "the database at %s is stopping or out of connections (error %d)", s.address, number)
	case mustChangePassword:
		return wire.Failed(s.address, "it could not %s, because the login's password has expired; change it", toDo)
	default:
		return wire.Failed(s.address, "it could not %s (error %d)", toDo, number)
	}
}

func (s *server) asAdmin(ctx context.Context, address string, use func(context.Context, *session) error) error {
	return s.dialer.Use(ctx, address, func(ctx context.Context, conn *wire.Conn) error {
		admin, err := s.open(ctx, conn, address, s.Admin, "")
		if errors.Is(err, errRefused) {
			// Trying again and again could lock the admin out.
			refusal := wire.AdminRefused(address)
			refusal.Class = problem.Stalled
			return refusal
		} else if err != nil {
			return err
		}
		defer admin.close()
		if err := admin.prepare(ctx); err != nil {
			return admin.explain("set up the session", err)
		}
		return use(ctx, admin)
	})
}

// prepare fixes what quotes and bytes mean, whatever the server's defaults are, and asks which server it is.
func (s *session) prepare(ctx context.Context) error {
	if err := s.exec(ctx, "SET NAMES utf8mb4, SESSION sql_mode = 'NO_BACKSLASH_ESCAPES', SESSION lock_wait_timeout = 10, SESSION wait_timeout = 20"); err != nil {
		return err
	}
	row, err := s.row(ctx, 4, "SELECT 1, VERSION(), @@read_only, CURRENT_USER()")
	if err != nil {
		return err
	}
	at := strings.LastIndex(row[3], "@")
	if at < 0 {
		return errMalformed
	}
	s.isMariaDB, s.isReadOnly, s.name = strings.Contains(row[1], "MariaDB"), row[2] != "0" && row[2] != "OFF", accountName(row[3][:at], row[3][at+1:])
	return nil
}

// lock waits for an earlier attempt whose statement is still running, so that the hashes are not read before it ends.
func (s *session) lock(ctx context.Context, user string) error {
	row, err := s.row(ctx, 2, fmt.Sprintf("SELECT 1, GET_LOCK('keyward:%.16x', 10)", sha256.Sum256([]byte(user))))
	if err == nil && row[1] != "1" {
		return wire.Failed(s.address, "another change to the user %s has not ended yet", quote(user))
	}
	return s.explain("lock the account", err)
}

// changeUsers runs statements that alter or drop users.
func (s *session) changeUsers(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		if err := s.exec(ctx, statement); err != nil {
			return s.explainChange(ctx, err)
		}
	}
	return nil
}

func (s *session) explainChange(ctx context.Context, err error) error {
	switch number := numberOf(err); {
	case number == needsPrivilege && strings.Contains(err.Error(), "SYSTEM_USER"):
		return wire.Denied(s.address, "change an account that has SYSTEM_USER, which is an administrator's right", "GRANT SYSTEM_USER ON *.* TO "+s.name)
	case number == isDefiner, number == needsPrivilege && strings.Contains(err.Error(), "DEFINER"):
		return wire.Failed(s.address, "the user is the definer of a view or a stored program, so it cannot be dropped; give those another definer")
	case number == needsPrivilege, number == databaseDenied, number == tableDenied:
		return wire.Denied(s.address, "change users", "GRANT CREATE USER ON *.* TO "+s.name)
	case number == inPasswordHistory:
		return wire.Failed(s.address, "its PASSWORD HISTORY or REUSE INTERVAL forbids a password that the user has had before, as in a rollback or a repair; "+
			"rotate to a new one, or give the user PASSWORD HISTORY 0 PASSWORD REUSE INTERVAL 0 DAY")
	case number == weakPassword:
		return wire.Failed(s.address, "its validate_password policy refuses the password; under the account's password, ask for the length and the classes of character that it wants")
	case s.isMariaDB && number != 0 && s.hasWarning(ctx, preventedByOption):
		return wire.Failed(s.address, "it takes no hashed password while a validation plugin is loaded, and would log a clear one; turn strict_password_validation off")
	}
	return s.explain("change the user", err)
}

// hasWarning looks among the last statement's warnings, where MariaDB gives the cause of an error that says only that it failed.
func (s *session) hasWarning(ctx context.Context, number int) bool {
	warnings, _ := s.rows(ctx, 3, "SHOW WARNINGS")
	return slices.ContainsFunc(warnings, func(row []string) bool { return row[1] == strconv.Itoa(number) })
}

func (s *session) exec(ctx context.Context, statement string) error {
	_, err := s.conn.ExecContext(ctx, statement, nil)
	return err
}

// rows runs a query that has that many columns. The first must be short and not NULL, for boundedConn to let the row pass.
func (s *session) rows(ctx context.Context, columns int, query string) ([][]string, error) {
	result, err := s.conn.QueryContext(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = result.Close() }()
	if len(result.Columns()) != columns {
		return nil, errMalformed
	}
	var rows [][]string
	for values := make([]driver.Value, columns); ; {
		if err := result.Next(values); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		row := make([]string, columns)
		for i, value := range values {
			if text, ok := value.([]byte); ok {
				row[i] = string(text)
			} else if value != nil {
				row[i] = fmt.Sprint(value)
			}
		}
		rows = append(rows, row)
	}
}

func (s *session) row(ctx context.Context, columns int, query string) ([]string, error) {
	rows, err := s.rows(ctx, columns, query)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, errMalformed
	}
	return rows[0], nil
}

func (s *session) close() { _ = s.conn.Close() }
