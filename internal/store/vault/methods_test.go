package vault_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/testbed"
)

// selfSigned returns a certificate for loopback and its key, in PEM.
func selfSigned(t *testing.T, name string) (certificate, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	want(t, err, "")
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	want(t, err, "")
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	want(t, err, "")
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
}

func TestCertificate(t *testing.T) {
	serverCertificate, serverKey := selfSigned(t, "vault")
	file, address := filepath.Join(t.TempDir(), "tls.pem"), testbed.FreeAddress()
	want(t, os.WriteFile(file, append(serverKey, serverCertificate...), 0o600), "")
	s := start(t, fmt.Sprintf("listener \"tcp\" {\naddress = %q\ntls_cert_file = %[2]q\ntls_key_file = %[2]q\n}", address, file))
	trusted, trustedKey := selfSigned(t, "app")
	stranger, strangerKey := selfSigned(t, "app")
	s.admin(t, "sys/auth/cert", object{"type": "cert"})
	s.admin(t, "auth/cert/certs/app", object{"certificate": string(trusted), "token_policies": "keyward", "token_ttl": "1h"})

	c := config("https://"+address, "")
	c.CA = serverCertificate
	as := func(role string, certificate, key []byte) store.Writer {
		c.Certificate = &hashicorp.Certificate{Role: role, Chain: sensitive.New(certificate), PrivateKey: sensitive.New(key)}
		return connect(t, c)
	}
	for _, refused := range []store.Writer{as("other", trusted, trustedKey), as("app", stranger, strangerKey)} {
		err := refused.Check(t.Context())
		want(t, err, problem.StoreDenied)
		wantText(t, err, "certificate")
	}
	want(t, publish(t, as("", trusted, trustedKey)), "")
	want(t, publish(t, as("app", trusted, trustedKey)), "")

	// Vault wants to see the certificate again for a renewal.
	connection, err := hashicorp.Connect(c.Server, c.Identity)
	want(t, err, "")
	token, err := connection.Login(t.Context())
	want(t, err, "")
	_, err = connection.RenewToken(t.Context(), token.Value)
	want(t, err, "")

	c.Certificate.PrivateKey = sensitive.New(strangerKey)
	_, err = hashicorp.Connect(c.Server, c.Identity)
	wantText(t, err, "belong together")
	c.Address = s.Address
	_, err = hashicorp.Connect(c.Server, c.Identity)
	wantText(t, err, "https://")
}

func TestUserPassword(t *testing.T) {
	s := start(t)
	s.admin(t, "sys/auth/people", object{"type": "userpass"})
	s.admin(t, "auth/people/users/app", object{"password": "the right one", "token_policies": "keyward"})
	proxy, clock := storetest.NewProxy(t, s.Address), clocktesting.NewFakePassiveClock(time.Now())
	as := func(user, password string) store.Writer {
		c := config(proxy.URL, "")
		c.Clock = clock
		c.UserPassword = &hashicorp.UserPassword{Mount: "people", Username: user, Password: sensitive.FromString(password)}
		return connect(t, c)
	}
	wrong := as("app", storetest.Canary)
	for range 10 {
		wantText(t, wrong.Check(t.Context()), "user name or password is wrong")
		clock.SetTime(clock.Now().Add(time.Minute))
	}
	if pause, logins := wrong.(store.LoginPauser).LoginPause(), proxy.Count(storetest.Login); pause != cloud.CredentialRefused || logins != 2 {
		t.Errorf("got the pause %q after %d logins", pause, logins)
	}
	want(t, publish(t, as("app", "the right one")), "")

	for i, spelling := range []string{"app", "App", "aPp", "apP", "APP", "APp"} {
		want(t, as(spelling, fmt.Sprint("wrong-", i)).Check(t.Context()), problem.StoreDenied)
	}
	// Another application of that user is not locked out.
	s.admin(t, "auth/people/login/app", object{"password": "the right one"})
}

func TestJWTFromASecret(t *testing.T) {
	s := start(t)
	sign := s.trustJWT(t)
	as := func(role, audience string) store.Writer {
		token, err := sign(t.Context(), audience)
		want(t, err, "")
		c := config(s.Address, "")
		c.GivenJWT = &hashicorp.GivenJWT{Role: role, Token: token}
		return connect(t, c)
	}
	want(t, publish(t, as("app", "vault")), "")
	wantText(t, as("app", "other").Check(t.Context()), "another audience")
	wantText(t, as("", "vault").Check(t.Context()), "name a role")
}

func TestLoginsThatAreRefusedBeforeAnyCall(t *testing.T) {
	word := sensitive.FromString(storetest.Canary)
	for name, identity := range map[string]hashicorp.Identity{
		"a user that climbs":  {UserPassword: &hashicorp.UserPassword{Username: "..", Password: word}},
		"a user with a slash": {UserPassword: &hashicorp.UserPassword{Username: "a/b", Password: word}},
		"no password":         {UserPassword: &hashicorp.UserPassword{Username: "a"}},
		"no JWT":              {GivenJWT: &hashicorp.GivenJWT{Token: word}},
		"no certificate":      {Certificate: &hashicorp.Certificate{Chain: word, PrivateKey: word}},
	} {
		_, err := hashicorp.Connect(config("https://localhost", "").Server, identity)
		if !problem.Is(err, problem.InvalidStore) || strings.Contains(err.Error(), storetest.Canary) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestATokenOfTheCallersOwn(t *testing.T) {
	s := startWithAppRole(t)
	c := s.newRole(t, object{"token_ttl": "1h"}).config(rightSecretID)
	connection, err := hashicorp.Connect(c.Server, c.Identity)
	want(t, err, "")
	token, err := connection.Login(t.Context())
	if err != nil || token.TTL != time.Hour || !token.Renewable {
		t.Fatalf("got %+v, %v", token, err)
	}
	renewed, err := connection.RenewToken(t.Context(), token.Value)
	if err != nil || renewed.TTL != time.Hour || !renewed.Value.Equal(token.Value) {
		t.Fatalf("got %+v, %v", renewed, err)
	}
	answer, err := connection.Send(t.Context(), hashicorp.Request{What: "reading", Method: http.MethodGet, Path: "secret/data/ours/db"}, token.Value)
	want(t, err, "")
	want(t, answer.Err(), "")

	want(t, connection.RevokeToken(t.Context(), token.Value), "")
	_, err = connection.RenewToken(t.Context(), token.Value)
	want(t, err, problem.StoreDenied)
}
