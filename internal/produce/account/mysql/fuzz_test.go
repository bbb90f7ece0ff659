package mysql

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/produce/account/wire"
)

// recordedServer sends what it holds, and then hangs up.
type recordedServer struct {
	net.Conn
	sent io.Reader
}

func (s recordedServer) Read(buffer []byte) (int, error) { return s.sent.Read(buffer) }

func (recordedServer) Close() error { return nil }

func FuzzGuard(f *testing.F) {
	for _, seed := range []string{
		"\x01\x00\x00\x01\x02\x05\x00\x00\x02\xfe\x00\x00\x02\x00", "\x02\x00\x00\x01\xfbf", "\x09\x00\x00\x01\xfe\xff\xff\xff\xff\xff\xff\xff\x7f",
		"\x03\x00\x00\x01\xfc\xff\xff", "\x03\x00\x00\x01\xff\x15\x04", "\xff\xff\xff\x00", "\x00\x00\x00\x00", "\x05\x00\x00\x00\x0a8\x00ab",
	} {
		f.Add([]byte(seed), true)
		f.Add([]byte(seed), false)
	}
	f.Fuzz(func(t *testing.T, sent []byte, isLoggedIn bool) {
		guard := newBoundedConn(&wire.Conn{Conn: recordedServer{sent: bytes.NewReader(sent)}}, &tls.Config{})
		guard.isGreeted, guard.isLoggedIn = isLoggedIn, isLoggedIn
		passed, _ := io.ReadAll(guard) // The guard refuses a packet, or the server hangs up.
		if !bytes.HasPrefix(sent, passed) {
			t.Fatalf("the server sent %q, and the driver gets %q", sent, passed)
		}
		for len(passed) > 0 {
			size := int(passed[0]) | int(passed[1])<<8 | int(passed[2])<<16
			if size == 0 || size > wire.MaxMessage || headerSize+size > len(passed) {
				t.Fatalf("the driver is told of a packet of %d bytes", size)
			}
			mark := passed[headerSize]
			isFileOrManyColumns := mark >= 0xfb && mark <= 0xfd || mark == 0xfe && size > 8
			if isLoggedIn && isFileOrManyColumns {
				t.Errorf("the driver gets a packet that begins with %#x", mark)
			}
			passed = passed[headerSize+size:]
		}
	})
}

func FuzzUser(f *testing.F) {
	native, sha2 := "*"+strings.Repeat("A", 40), "$A$005$"+strings.Repeat("s", 63)
	f.Add(sha2, `{"additional_password":"`+sha2+`","Password_locking":{"failed_login_attempts":3,"password_lock_time_days":1}}`)
	f.Add("$A$FFF$"+strings.Repeat("s", 63), `{"multi_factor_authentication":[{}]}`)
	f.Add(native, `{"access":1024,"plugin":"mysql_native_password","authentication_string":"`+native+`","auth_or":[{},{"plugin":"unix_socket"}]}`)
	f.Add("", "null")
	f.Fuzz(func(t *testing.T, stored, attributes string) {
		check := func(u *user) {
			if len(u.hashes) == 0 && !u.hasEmptyPassword && !u.hasOtherMethod {
				t.Error("the user is taken to have no way to log in")
			}
			if len(u.hashes) > maxChain || slices.ContainsFunc(u.hashes, func(h hash) bool { return !h.isReadable() || h.rounds() > maxRounds }) {
				t.Errorf("Keyward would work out the hashes %q", u.hashes)
			}
		}
		if u := new(user); parseMySQLUser(u, []string{sha2Plugin, stored, attributes, "N", "NNN"}) == nil {
			check(u)
		}
		if u := new(user); parseMariaDBUser(u, []string{attributes, "5"}) == nil {
			check(u)
		}
	})
}

// FuzzQuoting reads a name and a text as the server would, and shows that neither can end its quotes.
func FuzzQuoting(f *testing.F) {
	for _, seed := range []string{"app", "a`; DROP USER b", `a'\'`, "''`"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for mark, quoted := range map[string]string{"`": quote(text), "'": literal(text)} {
			inner := strings.TrimSuffix(strings.TrimPrefix(quoted, mark), mark)
			endsEarly := strings.Contains(strings.ReplaceAll(inner, mark+mark, ""), mark)
			if endsEarly || len(inner) != len(quoted)-2 || strings.ReplaceAll(inner, mark+mark, mark) != text {
				t.Errorf("%q is written as %s", text, quoted)
			}
		}
	})
}
