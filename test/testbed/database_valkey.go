package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// ValkeyAdminRules are the rights of DatabaseAdmin.
const ValkeyAdminRules = "+acl|getuser +acl|setuser +acl|deluser +acl|save +config|rewrite +info +cluster|nodes +client|kill"

// The library would print each failure to connect while a server starts.
func init() { logging.Disable() }

type valkeyKind struct{ *Database }

func (v valkeyKind) superuser() string { return "super" }

func (v valkeyKind) users() []string {
	return []string{
		"user default off",
		"user super on >" + v.superuserPassword + " ~* &* +@all",
		"user " + DatabaseAdmin + " on >" + v.AdminPassword + " " + ValkeyAdminRules,
	}
}

func (v valkeyKind) initialize(context.Context) error {
	return os.WriteFile(v.path("users.conf"), []byte(strings.Join(v.users(), "\n")+"\n"), 0o600)
}

func (v valkeyKind) command() (command, env []string, err error) {
	program, err := Server(string(Valkey))
	command = []string{program}
	switch v.options.ValkeyKeepsUsersIn {
	case "config":
		command = append(command, v.path("users.conf"))
	case "memory":
		for _, user := range v.users() {
			command = append(command, strings.Fields("--"+user)...)
		}
	default:
		command = append(command, "--aclfile", v.path("users.conf"))
	}
	return append(command, "--bind", v.options.IP, "--port", portOf(v.PlainAddress), "--tls-port", portOf(v.Address), "--dir", v.dir, "--save", "",
		"--tls-cert-file", v.path("tls.crt"), "--tls-key-file", v.path("tls.key"), "--tls-ca-cert-file", v.path("tls.crt"), "--tls-auth-clients", "no",
		"--tls-replication", "yes", "--primaryuser", "super", "--primaryauth", v.superuserPassword, "--repl-diskless-sync-delay", "0",
		"--slowlog-log-slower-than", "0", "--slowlog-max-len", "100000"), nil, err
}

func (v valkeyKind) setUp(context.Context) error { return nil }

func (v valkeyKind) createAccount(ctx context.Context, name, password string) error {
	statements := []string{"ACL SETUSER " + name + " on ~* +@all -@admin"}
	if password != "" {
		statements[0] += " >" + password
	}
	switch v.options.ValkeyKeepsUsersIn {
	case "config":
		statements = append(statements, "CONFIG REWRITE")
	case "", "aclfile":
		statements = append(statements, "ACL SAVE")
	}
	return v.Exec(ctx, statements...)
}

func (v valkeyKind) open(ctx context.Context, username, password string) (Session, error) {
	client := redis.NewClient(&redis.Options{
		Addr: v.Address, TLSConfig: v.clientTLS(), Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1,
		ContextTimeoutEnabled: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	session := valkeySession{client, client.Conn()}
	err := session.conn.AuthACL(ctx, username, password).Err()
	if err == nil {
		return session, nil
	}
	session.Close()
	if redis.HasErrorPrefix(err, "WRONGPASS") {
		return nil, ErrLoginRefused
	}
	return nil, err
}

type valkeySession struct {
	client *redis.Client
	conn   *redis.Conn
}

func (s valkeySession) Query(ctx context.Context, statement string) (string, error) {
	var words []any
	for word := range strings.FieldsSeq(statement) {
		words = append(words, word)
	}
	result, err := s.conn.Do(ctx, words...).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return fmt.Sprint(result), err
}

func (s valkeySession) Close() {
	_ = s.conn.Close()
	_ = s.client.Close()
}

// SavedValkeyUsers returns the file of users, from which a Valkey server would start again.
func (d *Database) SavedValkeyUsers() (string, error) {
	users, err := os.ReadFile(d.path("users.conf"))
	return string(users), err
}
