package account

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
)

// Limits on what a spec may ask for.
const (
	// MaxNodes is the most nodes that an account may have, whether they are listed or found.
	MaxNodes = 64
	// MaxHosts is the most host patterns that a MySQL account may have.
	MaxHosts = 8
	// MaxPasswordLength is what MySQL accepts.
	MaxPasswordLength = 256
)

// TLSMode says how a connection is protected.
type TLSMode string

const (
	// VerifyFull checks the server's certificate and its name. The empty mode means the same.
	VerifyFull TLSMode = "VerifyFull"
	// Require encrypts, but accepts any certificate.
	Require TLSMode = "Require"
	// Disable does not encrypt.
	Disable TLSMode = "Disable"
)

// TLS says how to protect the connections to a server.
type TLS struct {
	Mode TLSMode
	// CA, unless empty, is a PEM bundle that replaces the system's authorities.
	CA []byte
	// ServerName, unless empty, is the name that the certificate must have, in place of the address's host.
	ServerName string
}

// Endpoint says where a database is, and how to reach it. The pure methods of an account need only its addresses.
type Endpoint struct {
	// Address is HOST:PORT, or HOST for the usual port. Changes are made there.
	Address string
	// Replicas are the other addresses at which applications log in, such as standbys and poolers. Logins are
	// checked at each. Redis does not replicate its users, so there each is changed too.
	Replicas []string
	TLS      TLS
	// Admin is the login that makes the changes.
	Admin Login
	// Network limits the addresses that are reached, those that a server names included.
	Network egress.Network
}

// The usual ports.
const (
	PostgresPort = "5432"
	MySQLPort    = "3306"
	RedisPort    = "6379"
)

// Addresses returns Address and then the replicas, each as HOST:PORT.
func (e Endpoint) Addresses(usualPort string) []string {
	addresses := []string{withPort(e.Address, usualPort)}
	for _, replica := range e.Replicas {
		addresses = append(addresses, withPort(replica, usualPort))
	}
	return addresses
}

func withPort(address, usualPort string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), usualPort)
}

// identity gives one spelling to the names that a Service has.
func (e Endpoint) identity(scheme, usualPort, name string) string {
	host, port, _ := net.SplitHostPort(strings.ToLower(withPort(e.Address, usualPort)))
	for _, suffix := range []string{".", ".svc.cluster.local", ".svc"} {
		host = strings.TrimSuffix(host, suffix)
	}
	return fmt.Sprintf("%s://%s/%s", scheme, net.JoinHostPort(host, strings.TrimLeft(port, "0")), name)
}

func (e Endpoint) validate(usualPort string) error {
	if len(e.Replicas) >= MaxNodes {
		return invalid("an account can have at most %d addresses", MaxNodes)
	}
	for i, address := range e.Addresses(usualPort) {
		if isHostAndPort(address) {
			continue
		}
		// It is not quoted, as a connection string can have a password in many places.
		what := "the address"
		if i > 0 {
			what = fmt.Sprintf("replicas[%d]", i-1)
		}
		return invalid("%s is not HOST or HOST:PORT; a URL or the path of a socket cannot be used", what)
	}
	switch e.TLS.Mode {
	case "", VerifyFull, Require, Disable:
		return nil
	}
	return invalid("tls.mode is %q; it must be VerifyFull, Require or Disable", e.TLS.Mode)
}

func isHostAndPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return false
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return false
	}
	isForeign := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r)
	}
	return net.ParseIP(host) != nil || !strings.ContainsFunc(host, isForeign)
}

// Postgres is a role that owns an application's data, and two login roles that take turns as its members.
type Postgres struct {
	Endpoint
	// Database is the one that the application uses.
	Database string
	// Role is the owner, which must exist. The logins are ROLE_a and ROLE_b, which Keyward creates.
	Role string
}

// maxPostgresName is the length beyond which PostgreSQL cuts a name short, with only a notice.
const maxPostgresName = 63

// Usernames returns those of the two login roles.
func (p Postgres) Usernames() [2]string { return [2]string{p.Role + "_a", p.Role + "_b"} }

// Identity implements Account. Roles belong to the whole server, so the database is no part of it.
func (p Postgres) Identity() string { return p.identity("postgres", PostgresPort, p.Role) }

// NextUsername implements Account.
func (p Postgres) NextUsername(current string) string {
	names := p.Usernames()
	if current == names[0] {
		return names[1]
	}
	return names[0]
}

// Validate says what is wrong with the spec. It does not look at the admin or the CA.
func (p Postgres) Validate() error {
	switch {
	case len(p.Usernames()[0]) > maxPostgresName:
		return invalid("role can have at most %d bytes, because PostgreSQL would cut the names of its two logins to the same %d", maxPostgresName-len("_a"), maxPostgresName)
	case len(p.Database) > maxPostgresName:
		return invalid("database can have at most %d bytes", maxPostgresName)
	case strings.HasPrefix(p.Usernames()[0], "pg_"), p.Role == "public", p.Role == "none":
		return invalid("the role %q has a name that PostgreSQL reserves; name the role that owns the application's data", p.Role)
	}
	return cmp.Or(checkName("role", p.Role), checkName("database", p.Database), p.validate(PostgresPort))
}

// MySQL is a user of MySQL or MariaDB, which has two passwords during an overlap.
type MySQL struct {
	Endpoint
	// User must exist, at each of the hosts.
	User string
	// Hosts are the host parts of the user's accounts, which all get the same passwords. None means "%".
	Hosts []string
	// Database, unless empty, is one that a login must be able to use.
	Database string
}

// Identity implements Account.
func (m MySQL) Identity() string { return m.identity("mysql", MySQLPort, m.User) }

// NextUsername implements Account.
func (m MySQL) NextUsername(string) string { return m.User }

// Validate says what is wrong with the spec. It does not look at the admin or the CA.
func (m MySQL) Validate() error {
	if len(m.Hosts) > MaxHosts {
		return invalid("hosts can have at most %d entries", MaxHosts)
	}
	for _, host := range m.Hosts {
		if err := checkName("an entry of hosts", host); err != nil {
			return err
		}
	}
	if m.Database != "" {
		if err := checkName("database", m.Database); err != nil {
			return err
		}
	}
	return cmp.Or(checkName("user", m.User), m.validate(MySQLPort))
}

// Redis is a user of Redis or Valkey, which has a list of passwords on each node.
type Redis struct {
	Endpoint
	// User must exist on every node.
	User string
	// AllowUnsaved accepts a node that has no file to save its users in, and so forgets the password when it restarts.
	AllowUnsaved bool
}

// Identity implements Account.
func (r Redis) Identity() string { return r.identity("redis", RedisPort, r.User) }

// NextUsername implements Account.
func (r Redis) NextUsername(string) string { return r.User }

// Validate says what is wrong with the spec. It does not look at the admin or the CA.
func (r Redis) Validate() error {
	if strings.ContainsFunc(r.User, unicode.IsSpace) {
		return invalid("user has a space, which Redis does not allow")
	}
	return cmp.Or(checkName("user", r.User), r.validate(RedisPort))
}

const maxName = 255

func checkName(field, name string) error {
	switch {
	case name == "":
		return invalid("%s is empty", field)
	case len(name) > maxName:
		return invalid("%s can have at most %d bytes", field, maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return invalid("%s has a control character, or is not UTF-8", field)
	}
	return nil
}

// CheckPassword says why a database cannot be given a password that Keyward is to publish. Beyond ASCII,
// clients disagree on how to normalise one, and what a backslash means in MySQL depends on sql_mode.
func CheckPassword(password []byte) error {
	if len(password) == 0 || len(password) > MaxPasswordLength {
		return invalid("an account's password must have 1 to %d characters", MaxPasswordLength)
	}
	for _, character := range password {
		if character < ' ' || character > '~' || character == '\'' || character == '\\' {
			return invalid("an account's password can have only printable ASCII characters, and no single quote or backslash")
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return problem.Stall(problem.InvalidSpec, format, args...)
}
