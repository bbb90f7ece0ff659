package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// TrustedRole is a PostgreSQL owner role whose first login is let in with any password.
const TrustedRole = "trusted"

type postgresKind struct{ *Database }

func (p postgresKind) superuser() string { return "postgres" }

func (p postgresKind) initialize(ctx context.Context) error {
	rules := "host all " + TrustedRole + "_a all trust\nhost all all all scram-sha-256\nhost replication all all scram-sha-256\n"
	if err := errors.Join(os.WriteFile(p.path("password"), []byte(p.superuserPassword), 0o600), os.WriteFile(p.path("hba.conf"), []byte(rules), 0o600)); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		for _, name := range []string{".", "password", "hba.conf", "tls.crt", "tls.key"} {
			if err := os.Chown(p.path(name), nobody, nobody); err != nil {
				return err
			}
		}
	}
	command, err := postgresCommand("initdb", "-D", p.path("data"), "-U", "postgres", "--pwfile="+p.path("password"), "--no-sync", "--no-locale", "-E", "UTF8")
	if primary := p.options.StandbyOf; primary != nil {
		source := fmt.Sprintf("host=%s port=%s user=postgres password=%s sslmode=disable", primary.options.IP, portOf(primary.Address), p.superuserPassword)
		command, err = postgresCommand("pg_basebackup", "-D", p.path("data"), "-d", source, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	}
	if err != nil {
		return err
	}
	return runToEnd(ctx, nil, command...)
}

func (p postgresKind) command() (command, env []string, err error) {
	command, err = postgresCommand("postgres", "-D", p.path("data"), "-h", p.options.IP, "-p", portOf(p.Address), "-k", "", "-F",
		"--hba_file="+p.path("hba.conf"), "--ssl=on", "--ssl_cert_file="+p.path("tls.crt"), "--ssl_key_file="+p.path("tls.key"), "--log_statement=all")
	return command, nil, err
}

func (p postgresKind) setUp(ctx context.Context) error {
	if p.options.StandbyOf != nil {
		return nil
	}
	return p.Exec(ctx, fmt.Sprintf("CREATE ROLE %s LOGIN CREATEROLE PASSWORD '%s' IN ROLE pg_signal_backend", DatabaseAdmin, p.AdminPassword))
}

func (p postgresKind) createAccount(ctx context.Context, name, password string) error {
	role, login := pgx.Identifier{name}.Sanitize(), "NOLOGIN"
	if password != "" {
		login = "LOGIN PASSWORD $password$" + password + "$password$"
	}
	// The lock keeps tests that run at once from changing the schema's rights together, which would fail.
	return p.Exec(ctx, "SELECT pg_advisory_lock(1)", "CREATE ROLE "+role+" "+login, "GRANT CREATE ON SCHEMA public TO "+role,
		"GRANT "+role+" TO "+DatabaseAdmin+" WITH ADMIN TRUE, INHERIT FALSE, SET FALSE")
}

func (p postgresKind) open(ctx context.Context, username, password string) (Session, error) {
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=%s port=%s sslmode=disable", p.options.IP, portOf(p.Address)))
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database, config.TLSConfig = username, password, DatabaseName, p.clientTLS()
	conn, err := pgconn.ConnectConfig(ctx, config)
	refusal, isRefusal := errors.AsType[*pgconn.PgError](err)
	switch {
	case isRefusal && refusal.Code == "28P01":
		return nil, ErrLoginRefused
	case isRefusal && refusal.Code == "3D000" && username == p.superuser():
		// This is the first login since initdb, which makes no database of ours.
		config.Database = "postgres"
		if conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
			return nil, err
		}
		if _, err := runAndClose(ctx, postgresSession{conn}, "CREATE DATABASE "+DatabaseName); err != nil {
			return nil, err
		}
		return p.open(ctx, username, password)
	case err != nil:
		return nil, err
	}
	return postgresSession{conn}, nil
}

type postgresSession struct{ conn *pgconn.PgConn }

func (s postgresSession) Query(ctx context.Context, statement string) (string, error) {
	results, err := s.conn.Exec(ctx, statement).ReadAll()
	if err != nil || len(results) == 0 || len(results[0].Rows) == 0 {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

func (s postgresSession) Close() { _ = s.conn.Close(context.Background()) }
