package testbed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// mysqlKind is MySQL or MariaDB.
type mysqlKind struct{ *Database }

func (m mysqlKind) superuser() string { return "super" }

// installation returns the server's program, the flags that both it and its installer take, and their environment.
func (m mysqlKind) installation() (program string, flags, env []string, err error) {
	if program, err = Server(string(m.Kind())); err != nil {
		return "", nil, nil, err
	}
	base := filepath.Dir(filepath.Dir(program))
	flags = []string{"--no-defaults", "--basedir=" + base, "--datadir=" + m.path("data"), "--tmpdir=" + m.dir,
		"--innodb-buffer-pool-size=16M", "--innodb-flush-log-at-trx-commit=0", "--innodb-use-native-aio=0", "--innodb-doublewrite=0"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if m.Kind() == MySQL {
		return program, append(flags, "--innodb-redo-log-capacity=8M", "--innodb-flush-method=nosync", "--performance-schema=OFF"), nil, nil
	}
	libraries, _ := filepath.Glob(filepath.Join(base, "lib", "*-linux-gnu"))
	return program, append(flags, "--innodb-log-file-size=8M"), []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}, nil
}

func (m mysqlKind) initialize(ctx context.Context) error {
	program, flags, env, err := m.installation()
	if err != nil {
		return err
	}
	atEachStart := fmt.Sprintf("CREATE USER IF NOT EXISTS super IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO super WITH GRANT OPTION;\nCREATE DATABASE IF NOT EXISTS %s;\n", m.superuserPassword, DatabaseName)
	if err := os.WriteFile(m.path("init.sql"), []byte(atEachStart), 0o600); err != nil {
		return err
	}
	if m.Kind() == MySQL {
		return runToEnd(ctx, env, append(append([]string{program}, flags...), "--initialize-insecure")...)
	}
	if program, err = Server("mariadb-install-db"); err != nil {
		return err
	}
	return runToEnd(ctx, env, append(append([]string{program}, flags...), "--skip-test-db", "--skip-name-resolve")...)
}

func (m mysqlKind) command() (command, env []string, err error) {
	program, flags, env, err := m.installation()
	flags = append(flags, "--bind-address="+m.options.IP, "--port="+portOf(m.Address), "--socket="+m.path("socket"), "--skip-name-resolve",
		"--ssl-cert="+m.path("tls.crt"), "--ssl-key="+m.path("tls.key"), "--init-file="+m.path("init.sql"), "--loose-mysqlx=OFF",
		"--general-log", "--general-log-file="+m.path("general.log"), "--log-bin=binlog", "--sync-binlog=0", "--max-connect-errors=1000000")
	return append([]string{program}, flags...), env, err
}

func (m mysqlKind) setUp(ctx context.Context) error {
	table, endSessions := "mysql.user", "CONNECTION_ADMIN"
	if m.Kind() == MariaDB {
		table, endSessions = "mysql.global_priv", "CONNECTION ADMIN"
	}
	return m.Exec(ctx, fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", DatabaseAdmin, m.AdminPassword),
		"GRANT CREATE USER, PROCESS, "+endSessions+" ON *.* TO "+DatabaseAdmin, "GRANT SELECT ON "+table+" TO "+DatabaseAdmin)
}

func (m mysqlKind) createAccount(ctx context.Context, name, password string) error {
	user, login := "`"+strings.ReplaceAll(name, "`", "``")+"`", "ACCOUNT LOCK"
	if password != "" {
		login = "IDENTIFIED BY '" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(password) + "'"
	}
	return m.Exec(ctx, "CREATE USER "+user+" "+login, "GRANT ALL ON "+DatabaseName+".* TO "+user)
}

func (m mysqlKind) open(ctx context.Context, username, password string) (Session, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr, config.DBName = username, password, "tcp", m.Address, DatabaseName
	config.TLS, config.Logger = m.clientTLS(), &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	conn, err := pool.Conn(ctx)
	if err == nil {
		return mysqlSession{pool, conn}, nil
	}
	_ = pool.Close()
	// MariaDB gives the second for an account that does not exist, if it answers as one that logs in by a socket would.
	const accessDenied, deniedNoPassword = 1045, 1698
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok && (refusal.Number == accessDenied || refusal.Number == deniedNoPassword) {
		return nil, ErrLoginRefused
	}
	return nil, err
}

type mysqlSession struct {
	pool *sql.DB
	conn *sql.Conn
}

func (s mysqlSession) Query(ctx context.Context, statement string) (string, error) {
	var result sql.NullString
	if err := s.conn.QueryRowContext(ctx, statement).Scan(&result); !errors.Is(err, sql.ErrNoRows) {
		return result.String, err
	}
	return "", nil
}

func (s mysqlSession) Close() {
	_ = s.conn.Close()
	_ = s.pool.Close()
}
