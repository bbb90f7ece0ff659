package testbed

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"k8s.io/client-go/util/cert"
)

// DatabaseKind names a database by its server's program, so it can be given to NeedServer.
type DatabaseKind string

// The databases whose accounts Keyward manages.
const (
	PostgreSQL DatabaseKind = "postgres"
	MySQL      DatabaseKind = "mysqld"
	MariaDB    DatabaseKind = "mariadbd"
	Valkey     DatabaseKind = "valkey-server"
)

// DatabaseKinds lists them all.
var DatabaseKinds = []DatabaseKind{PostgreSQL, MySQL, MariaDB, Valkey}

const (
	// DatabaseAdmin is the username of the admin. It is no superuser, and has only the rights that the guides grant.
	DatabaseAdmin = "keyward"
	// DatabaseName is that of the database in which each SQL account may make tables.
	DatabaseName = "shop"
)

// ErrLoginRefused means that a server said that a username or password is wrong.
var ErrLoginRefused = errors.New("the server refused the login")

// DatabaseOptions says how to start a database.
type DatabaseOptions struct {
	Kind DatabaseKind
	// IP is the address to listen on, such as one that pods can reach. The default is 127.0.0.1.
	IP string
	// Flags are added to the server's command line.
	Flags []string
	// ValkeyKeepsUsersIn is "aclfile", which is the default, "config" or "memory".
	ValkeyKeepsUsersIn string
	// StandbyOf makes a PostgreSQL server a standby of that one.
	StandbyOf *Database
	// Sibling, unless nil, is a server whose certificate and passwords this one shares. At another IP address, it shares its port too.
	Sibling *Database
}

// Database is a server that checks passwords, speaks TLS, and logs every statement.
type Database struct {
	// Address is HOST:PORT. PlainAddress takes connections without TLS, and differs only for Valkey.
	Address, PlainAddress string
	// CA is the PEM bundle that verifies the server, by its IP address or as localhost.
	CA []byte
	// AdminPassword is that of DatabaseAdmin.
	AdminPassword string

	options           DatabaseOptions
	kind              databaseKind
	superuserPassword string
	key               []byte
	dir               string
	process           *Process
}

// databaseKind is what differs between the servers.
type databaseKind interface {
	// initialize writes the server's files, before its first start.
	initialize(context.Context) error
	command() (command, env []string, err error)
	// setUp makes the admin, after the first start.
	setUp(context.Context) error
	createAccount(ctx context.Context, name, password string) error
	superuser() string
	open(ctx context.Context, username, password string) (Session, error)
}

// Session is one connection to a database.
type Session interface {
	// Query runs a statement, and returns the first column of its first row, if any. The words of a Valkey command are parted by spaces.
	Query(ctx context.Context, statement string) (string, error)
	Close()
}

// StartDatabase starts a server. It has a folder of its own, because another user may have to reach that.
func StartDatabase(ctx context.Context, options DatabaseOptions) (*Database, error) {
	dir, err := os.MkdirTemp("", "keyward-"+string(options.Kind))
	if err != nil {
		return nil, err
	}
	options.IP = cmp.Or(options.IP, "127.0.0.1")
	options.Sibling = cmp.Or(options.Sibling, options.StandbyOf)
	d := &Database{options: options, dir: dir, AdminPassword: rand.Text(), superuserPassword: rand.Text()}
	d.Address = d.freeAddress()
	d.PlainAddress = d.Address
	switch options.Kind {
	case PostgreSQL:
		d.kind = postgresKind{d}
	case MySQL, MariaDB:
		d.kind = mysqlKind{d}
	case Valkey:
		d.kind = valkeyKind{d}
		d.PlainAddress = d.freeAddress()
	}
	if sibling := options.Sibling; sibling != nil && sibling.options.IP != options.IP {
		d.Address = net.JoinHostPort(options.IP, portOf(sibling.Address))
	}
	for _, step := range []func(context.Context) error{d.writeCertificate, d.kind.initialize, d.Resume, d.kind.setUp} {
		if err := step(ctx); err != nil {
			d.Stop()
			return nil, fmt.Errorf("starting %s: %w", options.Kind, err)
		}
	}
	return d, nil
}

func (d *Database) freeAddress() string {
	return net.JoinHostPort(d.options.IP, portOf(FreeAddress()))
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func (d *Database) path(name string) string { return filepath.Join(d.dir, name) }

func (d *Database) writeCertificate(context.Context) (err error) {
	if sibling := d.options.Sibling; sibling != nil {
		d.CA, d.key = sibling.CA, sibling.key
		d.AdminPassword, d.superuserPassword = sibling.AdminPassword, sibling.superuserPassword
	} else if d.CA, d.key, err = cert.GenerateSelfSignedCertKey(d.options.IP, nil, []string{"localhost"}); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(d.path("tls.crt"), d.CA, 0o600), os.WriteFile(d.path("tls.key"), d.key, 0o600))
}

func (d *Database) clientTLS() *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	config.RootCAs.AppendCertsFromPEM(d.CA)
	return config
}

// Kind says which database it is.
func (d *Database) Kind() DatabaseKind { return d.options.Kind }

// CreateAccount does what the guides ask of a database's owner: it makes an owner role or a user that may use
// DatabaseName, and lets the admin manage it. With a password it is an existing application's, and can log in.
func (d *Database) CreateAccount(ctx context.Context, name, password string) error {
	return d.kind.createAccount(ctx, name, password)
}

// Open logs in on a new connection, with TLS. The error is ErrLoginRefused if the password is wrong.
func (d *Database) Open(ctx context.Context, username, password string) (Session, error) {
	return d.kind.open(ctx, username, password)
}

// LogIn is Open, and closes the connection again.
func (d *Database) LogIn(ctx context.Context, username, password string) error {
	session, err := d.Open(ctx, username, password)
	if err == nil {
		session.Close()
	}
	return err
}

// Exec runs statements as the superuser.
func (d *Database) Exec(ctx context.Context, statements ...string) error {
	_, err := d.Query(ctx, statements...)
	return err
}

// Query is Exec, and returns the result of the last statement.
func (d *Database) Query(ctx context.Context, statements ...string) (string, error) {
	session, err := d.Open(ctx, d.kind.superuser(), d.superuserPassword)
	if err != nil {
		return "", err
	}
	return runAndClose(ctx, session, statements...)
}

func runAndClose(ctx context.Context, session Session, statements ...string) (result string, err error) {
	defer session.Close()
	for _, statement := range statements {
		if result, err = session.Query(ctx, statement); err != nil {
			return "", fmt.Errorf("%s: %w", statement, err)
		}
	}
	return result, nil
}

// Log returns all that the server has logged, statements included. The superuser's are there too, so the
// password that CreateAccount was given may be.
func (d *Database) Log(ctx context.Context) (string, error) {
	var log []byte
	for _, pattern := range []string{"*.log", "data/binlog.0*"} {
		files, _ := filepath.Glob(d.path(pattern))
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				return "", err
			}
			log = append(log, text...)
		}
	}
	if d.Kind() != Valkey {
		return string(log), nil
	}
	commands, err := d.Query(ctx, "SLOWLOG GET -1")
	return string(log) + commands, err
}

// Halt stops the server, and keeps its files and its address for Resume.
func (d *Database) Halt() { d.end(syscall.SIGTERM) }

func (d *Database) end(signal syscall.Signal) {
	if d.process == nil {
		return
	}
	if d.Kind() == PostgreSQL {
		// SIGTERM would wait for its clients, and SIGKILL would leave its shared memory behind.
		signal = syscall.SIGINT
	}
	_ = d.process.cmd.Process.Signal(signal)
	<-d.process.exited
	d.process = nil
}

// Resume starts the server again, and returns once it answers logins.
func (d *Database) Resume(ctx context.Context) error {
	command, env, err := d.kind.command()
	if err != nil {
		return err
	}
	d.process, err = StartProcess(d.path("server.log"), env, command[0], append(command[1:], d.options.Flags...)...)
	if err != nil {
		return err
	}
	return d.process.Await(ctx, func(ctx context.Context) error { return d.Exec(ctx) })
}

// Stop ends the server, and removes its files.
func (d *Database) Stop() {
	d.end(syscall.SIGKILL)
	_ = os.RemoveAll(d.dir)
}

func runToEnd(ctx context.Context, env []string, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", command, err, output)
	}
	return nil
}
