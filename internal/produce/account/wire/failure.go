package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"keyward.dev/keyward/internal/base/problem"
)

// ErrNoTLS means that a server declined to speak TLS.
var ErrNoTLS = errors.New("the server has no TLS")

// Unreachable describes a connection that gave no usable answer. It never quotes
// err, which can hold what the server sent, or a port that differs with each attempt.
func Unreachable(address string, err error) error {
	return problem.Retry(problem.ServerUnreachable, "the database at %s: %s", address, cause(err))
}

func cause(err error) string {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return p.Message
	}
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	case errors.Is(err, ErrTooMuch):
		return "it sent more than Keyward accepts from a database; check the address"
	case holds[*net.DNSError](err):
		return "its host name does not resolve; give a Service's name with its namespace, as NAME.NAMESPACE.svc"
	case errors.Is(err, context.DeadlineExceeded), isNetwork && timeout.Timeout():
		return "it did not answer in time"
	case holds[x509.UnknownAuthorityError](err):
		return "its certificate is signed by an unknown authority; give that authority's certificate under tls"
	case holds[x509.HostnameError](err):
		return "its certificate is for another name; use that name as the address, or as tls.serverName"
	case holds[*tls.CertificateVerificationError](err):
		return "its certificate has expired or is not valid"
	case errors.Is(err, ErrNoTLS), holds[tls.RecordHeaderError](err):
		return "it does not speak TLS there; turn TLS on at the server, or set tls.mode to Disable"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "it refused the connection"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), holds[*net.OpError](err):
		return "the connection failed; if that persists, check the port and tls.mode"
	}
	return "it gave no answer that could be understood; check the port and tls.mode"
}

func holds[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Denied says that the admin lacks a right, and ends with the statements that give it.
// It is transient, as is Failed, because no watch shows when someone has changed the database.
func Denied(address, toDo string, grants ...string) error {
	return problem.Retry(problem.AccountDenied, "the database at %s: the admin may not %s; as a user who may grant that, run: %s", address, toDo, strings.Join(grants, "; "))
}

// AdminRefused says that the admin's own login is wrong.
func AdminRefused(address string) *problem.Problem {
	return problem.Retry(problem.AccountDenied, "the database at %s refused the admin's username or password; correct the admin Secret", address)
}

// Failed says why a database that answers cannot do what was asked.
func Failed(address, format string, args ...any) error {
	return problem.Retry(problem.AccountError, "the database at %s: %s", address, fmt.Sprintf(format, args...))
}

// ReadOnly says that the address is not the primary's.
func ReadOnly(address string) error {
	return Failed(address, "it is a standby or is read-only; give the primary's address, and list the others under replicas")
}

// Protected refuses an account that has an administrator's rights.
func Protected(name, why string) error {
	return problem.Retry(problem.NotPermitted, "%s %s, so Keyward does not manage it; give the application an account of its own", name, why)
}
