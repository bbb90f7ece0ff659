package harness

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"keyward.dev/keyward/test/testbed"
)

// FrontDatabase puts a proxy before a database, and returns the address to use instead, without TLS.
// Each message of the controller is a Call. A statement that changes the server is a write,
// whose Method and Path are its first two words. To abort or refuse a call breaks its connection.
func (h *Harness) FrontDatabase(db *testbed.Database) (address string) {
	h.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(h.T, err)
	h.AfterChecks(func() { _ = listener.Close() })
	p := &Proxy{}
	h.stores = append(h.stores, p)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, db)
		}
	}()
	return listener.Addr().String()
}

// relayed is one connection to a database.
type relayed struct {
	client, server net.Conn
	// diversion, unless nil, takes the server's next reply in place of the client.
	diversion atomic.Pointer[diversion]
	// broken is closed when the server's side has ended.
	broken chan struct{}
}

// diversion holds back all later replies until done is closed.
type diversion struct {
	reply chan []byte
	done  chan struct{}
}

// maxMessage is far more than any statement of Keyward's. Its drivers send each in one piece, and then wait for the reply.
const maxMessage = 64 << 10

// relay counts as busy for the whole connection, since the controller keeps none open between its calls.
func (p *Proxy) relay(client net.Conn, db *testbed.Database) {
	defer p.begin()()
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", db.PlainAddress)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	// An interceptor aborts a call as it would in an HTTP server.
	defer func() {
		if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
			panic(cause)
		}
	}()
	c := &relayed{client: client, server: server, broken: make(chan struct{})}
	go c.passReplies()
	buffer := make([]byte, maxMessage)
	for {
		n, err := client.Read(buffer)
		if err != nil || !c.pass(p, callOf(db.Kind(), bytes.Clone(buffer[:n]))) {
			return
		}
	}
}

func (c *relayed) passReplies() {
	defer close(c.broken)
	defer func() { _ = c.client.Close() }()
	buffer := make([]byte, maxMessage)
	for {
		n, err := c.server.Read(buffer)
		if err != nil {
			return
		}
		if d := c.diversion.Swap(nil); d != nil {
			d.reply <- bytes.Clone(buffer[:n])
			<-d.done
		} else if _, err := c.client.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// pass takes one message through the proxy, and reports whether the connection goes on.
// Only a write's reply is diverted, so that an interceptor can drop it.
func (c *relayed) pass(p *Proxy, call Call) bool {
	d := &diversion{reply: make(chan []byte, 1), done: make(chan struct{})}
	defer close(d.done)
	call.Abandoned = c.broken
	call.send = func(w http.ResponseWriter) {
		if call.IsWrite() {
			c.diversion.Store(d)
		}
		if _, err := c.server.Write(call.Body); err != nil || !call.IsWrite() {
			return
		}
		select {
		case reply := <-d.reply:
			_, _ = w.Write(reply)
		case <-c.broken:
		}
	}
	answer := httptest.NewRecorder()
	p.handle(call, answer, call.send)
	if answer.Code != http.StatusOK {
		return false
	}
	_, err := answer.Body.WriteTo(c.client)
	return err == nil
}

var (
	// readsOnly matches the statements that change nothing beyond their own session. Any other counts as a write.
	readsOnly = regexp.MustCompile(`(?i)^(SELECT|WITH|SHOW|SET|BEGIN|ROLLBACK|HELLO|AUTH|PING|INFO|CLUSTER NODES|ACL GETUSER)\b`)
	// endsSessions is the one query that changes PostgreSQL.
	endsSessions = regexp.MustCompile(`\bpg_terminate_backend\(`)
)

func callOf(kind testbed.DatabaseKind, message []byte) Call {
	call := Call{Method: "MESSAGE", Body: message, At: time.Now(), ToStore: true}
	statement := strings.TrimSpace(statementIn(kind, message))
	if statement == "" || readsOnly.MatchString(statement) && !endsSessions.MatchString(statement) {
		return call
	}
	call.changesStore = true
	method, rest, _ := strings.Cut(statement, " ")
	call.Method = strings.ToUpper(method)
	call.Path, _, _ = strings.Cut(rest, " ")
	return call
}

// statementIn returns nothing for the other messages of a protocol, such as those of a login.
func statementIn(kind testbed.DatabaseKind, message []byte) string {
	// In both SQL protocols, the text of a query follows five bytes of type and length.
	const header = 5
	switch {
	case kind == testbed.Valkey:
		// A command is the number of its words, and then the length and the text of each, all on lines of their own.
		var words []string
		for i, line := range strings.Split(string(message), "\r\n") {
			if i > 0 && i%2 == 0 {
				words = append(words, line)
			}
		}
		return strings.Join(words, " ")
	case len(message) <= header:
		return ""
	case kind == testbed.PostgreSQL && message[0] == 'Q':
		return strings.TrimSuffix(string(message[header:]), "\x00")
	case kind != testbed.PostgreSQL && bytes.Equal(message[3:header], mysqlQuery):
		return string(message[header:])
	}
	return ""
}

// mysqlQuery is the sequence number 0, with which each command begins, and COM_QUERY.
var mysqlQuery = []byte{0, 3}
