package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"os"
)

// serveTLS completes handshakes with the certificate that the pod was started with.
func serveTLS(terminating context.Context, b balancer) error {
	certificate, err := tls.X509KeyPair([]byte(os.Getenv("TLS_CRT")), []byte(os.Getenv("TLS_KEY")))
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", ":8080", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				log.Fatal(err)
			}
			go drain(conn)
		}
	}()
	return b.stayJoined(terminating)
}

// drain leaves it to the client to report a handshake that fails.
func drain(conn net.Conn) {
	defer conn.Close()
	_, _ = io.Copy(io.Discard, conn)
}

// shakeHands trusts only the bundle that the pod was started with.
func shakeHands() error {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: os.Getenv("SERVER_NAME")}
	if !config.RootCAs.AppendCertsFromPEM([]byte(os.Getenv("BUNDLE"))) {
		return errors.New("the bundle has no certificate")
	}
	conn, err := tls.Dial("tcp", os.Getenv("SERVER_ADDRESS"), config)
	if err != nil {
		return err
	}
	return conn.Close()
}
