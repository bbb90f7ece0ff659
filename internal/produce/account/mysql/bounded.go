package mysql

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"

	"keyward.dev/keyward/internal/produce/account/wire"
)

// The layout of MySQL's packets.
const (
	headerSize = 4
	// sequenceAt is the place of a packet's number, which begins again at zero with each command.
	sequenceAt = 3
	// tlsRequestSize is how much of the login packet is sent ahead, in clear, to ask for TLS.
	tlsRequestSize = 32

	// These are capabilities, in the first and the second byte of their field.
	localFilesFlag = 0x80
	tlsFlag        = 0x08

	fileRequestMark = 0xfb
	endMark         = 0xfe
	errorMark       = 0xff
	// A packet that begins with endMark and has this size is read as a number of eight bytes.
	longNumberSize = 9
)

// boundedConn reads each packet before the driver does, which allocates as many columns as a result announces.
// It refuses that, and any request for a file. To see the packets it must be inside TLS, so it starts TLS in
// the driver's place. That takes one more packet, for which it shifts the numbers of those of the login.
type boundedConn struct {
	net.Conn
	raw    *wire.Conn
	secure *tls.Config

	unread       []byte
	isGreeted    bool
	hasSentLogin bool
	isLoggedIn   bool
	shift        byte
}

func newBoundedConn(raw *wire.Conn, secure *tls.Config) *boundedConn {
	return &boundedConn{Conn: raw, raw: raw, secure: secure}
}

func (c *boundedConn) Read(buffer []byte) (int, error) {
	if len(c.unread) == 0 {
		packet, err := c.receive()
		if err != nil {
			return 0, c.raw.Fail(err)
		}
		c.unread = packet
	}
	n := copy(buffer, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *boundedConn) receive() ([]byte, error) {
	packet := make([]byte, headerSize)
	if _, err := io.ReadFull(c.Conn, packet); err != nil {
		return nil, err
	}
	size := int(packet[0]) | int(packet[1])<<8 | int(packet[2])<<16
	if size > wire.MaxMessage {
		return nil, wire.ErrTooMuch
	}
	packet = append(packet, make([]byte, size)...)
	body := packet[headerSize:]
	if _, err := io.ReadFull(c.Conn, body); err != nil {
		return nil, err
	}
	packet[sequenceAt] -= c.shift
	return packet, c.judge(body)
}

func (c *boundedConn) judge(body []byte) error {
	isGreeting := !c.isGreeted
	c.isGreeted = true
	switch {
	case len(body) == 0:
		return errMalformed
	case body[0] == errorMark:
		return nil
	case isGreeting && c.secure != nil && !offersTLS(body):
		return wire.ErrNoTLS
	case !c.isLoggedIn, body[0] == endMark && len(body) < longNumberSize:
		return nil
	case body[0] >= fileRequestMark:
		// The marks above that one begin numbers beyond 250.
		return wire.ErrTooMuch
	}
	return nil
}

// offersTLS reads a greeting, in which the server's version is followed by 13 other bytes and then the capabilities.
func offersTLS(greeting []byte) bool {
	_, rest, _ := bytes.Cut(greeting, []byte{0})
	return len(rest) > 14 && rest[14]&tlsFlag != 0
}

// Write is given one whole packet at a time.
func (c *boundedConn) Write(original []byte) (int, error) {
	packet := slices.Clone(original)
	switch {
	case !c.hasSentLogin:
		c.hasSentLogin = true
		packet[headerSize] &^= localFilesFlag
		if err := c.startTLS(packet); err != nil {
			return 0, c.raw.Fail(err)
		}
	case packet[sequenceAt] == 0:
		c.isLoggedIn, c.shift = true, 0
	}
	packet[sequenceAt] += c.shift
	return c.Conn.Write(packet)
}

func (c *boundedConn) startTLS(login []byte) error {
	if c.secure == nil {
		return nil
	}
	login[headerSize+1] |= tlsFlag
	request := append([]byte{tlsRequestSize, 0, 0, login[sequenceAt]}, login[headerSize:headerSize+tlsRequestSize]...)
	if _, err := c.raw.Write(request); err != nil {
		return err
	}
	secured := tls.Client(c.raw, c.secure)
	c.Conn, c.shift, c.unread = secured, 1, nil
	return secured.Handshake()
}

// Close may be called while another method runs, so it does not look at the connection that startTLS replaces.
func (c *boundedConn) Close() error { return c.raw.Close() }
