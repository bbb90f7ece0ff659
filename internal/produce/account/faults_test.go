package account_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/test/testbed"
)

// These tests put a faulty server of their own on loopback, in place of a database.

const faultyPassword = "a password of the test's"

var protocols = []testbed.DatabaseKind{testbed.PostgreSQL, testbed.MySQL, testbed.Valkey}

// setAt makes a Set at a server that serves each connection so.
func setAt(ctx context.Context, t *testing.T, kind testbed.DatabaseKind, mode account.TLSMode, serve func(net.Conn)) error {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	// That also waits until Keyward has closed its connections.
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	})
	server, err := connect(kind, account.Endpoint{
		Address: listener.Addr().String(), TLS: account.TLS{Mode: mode}, Admin: login("admin", faultyPassword), Network: egress.Network{LoopbackOnly: true},
	}, "app", "shop")
	if err != nil {
		t.Fatal(err)
	}
	return server.Set(ctx, account.Wanted{Current: login(server.NextUsername(""), faultyPassword)})
}

func send(conn net.Conn, text string) { _, _ = io.WriteString(conn, text) }

func postgresMessage(kind, body string) string {
	return kind + string(binary.BigEndian.AppendUint32(nil, uint32(len(body)+4))) + body
}

func mysqlPacket(sequence byte, body string) string {
	return string([]byte{byte(len(body)), byte(len(body) >> 8), 0, sequence}) + body
}

func readMySQLPacket(conn net.Conn) []byte {
	header := make([]byte, 4)
	_, _ = io.ReadFull(conn, header)
	body := make([]byte, binary.LittleEndian.Uint16(header))
	_, _ = io.ReadFull(conn, body)
	return body
}

const (
	mysqlOK = "\x00\x00\x00\x02\x00\x00\x00"
	// mysqlGreeting offers every capability in its first two bytes but TLS.
	mysqlGreeting = "\x0a9.6.0\x00\x01\x00\x00\x0012345678\x00\xff\xf7\xff\x02\x00\x08\x00\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00123456789012\x00mysql_native_password\x00"
)

// answerMySQL lets any login in, and gives that answer to the first query.
func answerMySQL(answer string) func(net.Conn) {
	return func(conn net.Conn) {
		send(conn, mysqlPacket(0, mysqlGreeting))
		readMySQLPacket(conn)
		send(conn, mysqlPacket(2, mysqlOK))
		readMySQLPacket(conn)
		send(conn, mysqlPacket(1, mysqlOK))
		readMySQLPacket(conn)
		send(conn, answer)
	}
}

// answerRedis gives each command the answer for its first word, or else OK.
func answerRedis(answers map[string]string) func(net.Conn) {
	return func(conn net.Conn) {
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			count, _ := strconv.Atoi(strings.TrimPrefix(lines.Text(), "*"))
			answer := "+OK\r\n"
			for i := 0; i < 2*count && lines.Scan(); i++ {
				if special, ok := answers[lines.Text()]; ok && i == 1 {
					answer = special
				} else if lines.Text() == "hello" {
					answer = "-NOAUTH\r\n"
				}
			}
			send(conn, answer)
		}
	}
}

func redisText(text string) string { return "$" + strconv.Itoa(len(text)) + "\r\n" + text + "\r\n" }

func TestFaultyAnswersAreBoundedAndNeverRepeated(t *testing.T) {
	saying := func(text string) func(net.Conn) { return func(conn net.Conn) { send(conn, text) } }
	var manyReplicas strings.Builder
	for i := range 200 {
		manyReplicas.WriteString("slave0:ip=127.0.0.1,port=" + strconv.Itoa(70000+i) + "\r\n")
	}
	for _, c := range []struct {
		name   string
		kind   testbed.DatabaseKind
		mode   account.TLSMode
		serve  func(net.Conn)
		reason problem.Reason
		words  string
	}{
		{"a long message", testbed.PostgreSQL, account.Disable, saying("N\x7f\x00\x00\x00"), problem.ServerUnreachable, "could be understood"},
		{"notices without end", testbed.PostgreSQL, account.Disable, saying(strings.Repeat(postgresMessage("N", "M"+strings.Repeat("x", 1000)+"\x00\x00"), 1100)), problem.ServerUnreachable, "sent more"},
		{"an echo", testbed.PostgreSQL, account.Disable, saying(postgresMessage("E", "SFATAL\x00C42601\x00M"+faultyPassword+"\x00\x00")), problem.AccountError, "42601"},
		{"an echo as the code", testbed.PostgreSQL, account.Disable, saying(postgresMessage("E", "SFATAL\x00C"+faultyPassword+"\x00\x00")), problem.ServerUnreachable, "could be understood"},
		{"a pooler's refusal", testbed.PostgreSQL, account.Disable, saying(postgresMessage("E", "SFATAL\x00C08P01\x00MSASL authentication failed\x00\x00")), problem.AccountDenied, "refused the admin"},
		{"no TLS", testbed.PostgreSQL, account.Require, saying("N"), problem.ServerUnreachable, "does not speak TLS"},

		{"a long packet", testbed.MySQL, account.Disable, saying("\xff\xff\xff\x00"), problem.ServerUnreachable, "sent more"},
		{"a short greeting", testbed.MySQL, account.Disable, saying(mysqlPacket(0, "\x0a9\x00")), problem.ServerUnreachable, "could be understood"},
		{"many columns", testbed.MySQL, account.Disable, answerMySQL(mysqlPacket(1, "\xfe\x00\x00\x01\x00\x00\x00\x00\x00")), problem.ServerUnreachable, "sent more"},
		{"a request for a file", testbed.MySQL, account.Disable, answerMySQL(mysqlPacket(1, "\xfbfaults_test.go")), problem.ServerUnreachable, "sent more"},
		{"an echo", testbed.MySQL, account.Disable, answerMySQL(mysqlPacket(1, "\xff\x28\x04#42000"+faultyPassword)), problem.AccountError, "1064"},
		{"no TLS", testbed.MySQL, account.Require, saying(mysqlPacket(0, mysqlGreeting)), problem.ServerUnreachable, "does not speak TLS"},

		{"a long array", testbed.Valkey, account.Disable, answerRedis(map[string]string{"info": "*1000000\r\n"}), problem.ServerUnreachable, "sent more"},
		{"a long string", testbed.Valkey, account.Disable, answerRedis(map[string]string{"info": "$1000000\r\n"}), problem.ServerUnreachable, "sent more"},
		{"a long map", testbed.Valkey, account.Disable, answerRedis(map[string]string{"hello": "%1000000\r\n"}), problem.ServerUnreachable, "could be understood"},
		{"an echo", testbed.Valkey, account.Disable, answerRedis(map[string]string{"auth": "-ERR " + faultyPassword + "\r\n"}), problem.AccountError, "AUTH failed"},
		{"no ACL command", testbed.Valkey, account.Disable, answerRedis(map[string]string{"acl": "-ERR unknown command 'acl'\r\n"}), problem.AccountError, "ElastiCache"},
		{"many replicas", testbed.Valkey, account.Disable, answerRedis(map[string]string{"info": redisText(manyReplicas.String())}), problem.TooLarge, "64 nodes"},
		{"no TLS", testbed.Valkey, account.Require, saying("-ERR unknown command\r\n"), problem.ServerUnreachable, "does not speak TLS"},
	} {
		t.Run(string(c.kind)+"/"+c.name, func(t *testing.T) {
			wantProblem(t, setAt(t.Context(), t, c.kind, c.mode, c.serve), c.reason, c.words, faultyPassword)
		})
	}
}

func TestAServerThatHangsHoldsNoCallPastItsContext(t *testing.T) {
	for _, kind := range protocols {
		for _, mode := range []account.TLSMode{account.Disable, account.Require} {
			ctx, cancel := context.WithCancel(t.Context())
			wantProblem(t, setAt(ctx, t, kind, mode, func(net.Conn) { cancel() }), problem.ServerUnreachable, "cancelled")
		}
	}
}

func TestMySQLIsNotOfferedLocalFiles(t *testing.T) {
	var loginPacket []byte
	_ = setAt(t.Context(), t, testbed.MySQL, account.Disable, func(conn net.Conn) {
		send(conn, mysqlPacket(0, mysqlGreeting))
		loginPacket = readMySQLPacket(conn)
		_ = conn.Close()
	})
	if len(loginPacket) == 0 || loginPacket[0]&0x80 != 0 {
		t.Errorf("the login %q has CLIENT_LOCAL_FILES", loginPacket)
	}
}
