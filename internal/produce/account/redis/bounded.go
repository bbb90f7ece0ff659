package redis

import (
	"net"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/produce/account/wire"
)

const (
	// maxElements is the most that the arrays of all replies on one connection may announce.
	maxElements = 4096
	maxLine     = 4096
)

// boundedConn reads the replies' headers before the library does, which allocates whatever they announce.
type boundedConn struct {
	net.Conn
	raw *wire.Conn

	line []byte
	// bodyLeft counts the bytes of a string that are yet to pass.
	bodyLeft int
	elements int
}

func (c *boundedConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if fault := c.scan(buffer[:n]); fault != nil {
		return 0, c.raw.Fail(fault)
	}
	return n, err
}

func (c *boundedConn) scan(received []byte) error {
	for _, b := range received {
		if c.bodyLeft > 0 {
			c.bodyLeft--
			continue
		}
		c.line = append(c.line, b)
		if len(c.line) > maxLine {
			return wire.ErrTooMuch
		}
		if b == '\n' {
			if err := c.endLine(string(c.line)); err != nil {
				return err
			}
			c.line = c.line[:0]
		}
	}
	return nil
}

// endLine accepts only the five types of RESP2, which is the protocol that was asked for.
func (c *boundedConn) endLine(line string) error {
	if !strings.HasSuffix(line, "\r\n") {
		return errMalformed
	}
	kind := line[0]
	if kind == '+' || kind == '-' || kind == ':' {
		return nil
	}
	size, err := strconv.Atoi(strings.TrimSuffix(line[1:], "\r\n"))
	switch {
	case err != nil, kind != '$' && kind != '*':
		return errMalformed
	case size < 0:
	case kind == '$' && size <= wire.MaxMessage:
		c.bodyLeft = size + len("\r\n")
	case kind == '*' && size <= maxElements-c.elements:
		c.elements += size
	default:
		return wire.ErrTooMuch
	}
	return nil
}
