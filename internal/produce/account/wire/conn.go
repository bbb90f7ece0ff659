package wire

import (
	"net"
	"sync/atomic"
)

// Conn is a connection on which the server may send only so much.
type Conn struct {
	net.Conn
	received atomic.Int64
	failure  atomic.Pointer[error]
}

func (c *Conn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if c.received.Add(int64(n)) > MaxReceived {
		return 0, c.Fail(ErrTooMuch)
	}
	return n, err
}

// Fail closes the connection and returns err. That is then the cause that users see, whatever a driver makes of it.
func (c *Conn) Fail(err error) error {
	c.failure.CompareAndSwap(nil, &err)
	_ = c.Close()
	return err
}

func (c *Conn) cause() error {
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return nil
}
