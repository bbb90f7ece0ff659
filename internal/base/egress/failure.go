package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"

	"keyward.dev/keyward/internal/base/problem"
)

// Unanswered describes a call that got no usable answer; what names the call.
// It never quotes err, which can hold a response, or a port that differs with
// each attempt.
func Unanswered(what string, err error) *problem.Problem {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return &problem.Problem{Class: p.Class, Reason: p.Reason, Message: problem.Printable(what + ": " + p.Message)}
	}
	return problem.Retry(problem.StoreError, "%s: %s", what, cause(err))
}

func cause(err error) string {
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	case isProxyFailure(err) && holds[*tls.CertificateVerificationError](err):
		return "the proxy's certificate is not one that the system trusts"
	case isProxyFailure(err):
		return "the proxy cannot be reached"
	case holds[*net.DNSError](err):
		return "the store's host name does not resolve"
	case errors.Is(err, context.DeadlineExceeded), isNetwork && timeout.Timeout():
		return "the store did not answer in time"
	case holds[x509.UnknownAuthorityError](err):
		return "the store's certificate is signed by an unknown authority; check the CA bundle"
	case holds[*tls.CertificateVerificationError](err):
		return "the store's certificate has expired or is not valid for its address"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the store does not speak TLS at that address"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the store refused the connection"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), holds[*net.OpError](err):
		return "the connection to the store failed"
	}
	return "the store gave no answer that could be understood"
}

// isProxyFailure reports whether err came from connecting to the proxy, and not to the store behind it.
func isProxyFailure(err error) bool {
	operation, ok := errors.AsType[*net.OpError](err)
	return ok && operation.Op == "proxyconnect"
}

func holds[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
