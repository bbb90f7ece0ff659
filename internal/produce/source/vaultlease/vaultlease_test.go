package vaultlease_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/vaultlease"
	"keyward.dev/keyward/test/testbed"
)

var (
	loopback = egress.Network{LoopbackOnly: true}
	leases   = vaultlease.Leases{Network: loopback}
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

type fields = map[string]any

// bed is a real Vault, whose database engine manages a real PostgreSQL.
type bed struct {
	*testing.T
	vault    *testbed.Vault
	postgres *testbed.Postgres
	// tlsAddress is a second listener of Vault's. It shows tlsPair, a certificate and its key, which is good for clients too.
	tlsAddress string
	tlsPair    []byte
}

func newTLSPair() []byte {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	return append(certificate, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})...)
}

func (b bed) write(path string, with fields) *api.Secret {
	return must(b.vault.Write(b.Context(), path, with))
}

// secret asks for a lease of an hour, which can be renewed up to a day. Each subtest has a role of its own.
func (b bed) secret(identity hashicorp.Identity) vaultlease.Secret {
	if err := b.vault.SetDatabaseRole(b.Context(), b.role(), "1h", "24h"); err != nil {
		b.Fatal(err)
	}
	return vaultlease.Secret{Server: hashicorp.Server{Address: b.vault.Address, Network: loopback}, Identity: identity, Path: "database/creds/" + b.role()}
}

func (b bed) role() string { return strings.ToLower(b.Name()[strings.LastIndex(b.Name(), "/")+1:]) }

func (b bed) appRole(settings fields) hashicorp.Identity {
	all := fields{"token_policies": "read", "token_ttl": "2h"}
	maps.Copy(all, settings)
	path := "auth/approle/role/" + b.role()
	b.write(path, all)
	b.write(path+"/role-id", fields{"role_id": b.role()})
	secretID := b.write(path+"/secret-id", nil).Data["secret_id"].(string)
	return hashicorp.Identity{AppRole: &hashicorp.AppRole{RoleID: b.role(), SecretID: sensitive.FromString(secretID)}}
}

func (b bed) token(settings fields) hashicorp.Identity {
	return hashicorp.Identity{Token: sensitive.FromString(b.write("auth/token/create", settings).Auth.ClientToken)}
}

func (b bed) countTokens() int {
	return len(must(must(b.vault.Client()).Logical().ListWithContext(b.Context(), "auth/token/accessors")).Data["keys"].([]any))
}

func (b bed) issue(secret vaultlease.Secret) credential.Credential {
	b.Helper()
	issued := must(secret.Issue(b.Context(), credential.Request{}))
	b.awaitLogin(issued, true)
	return issued
}

func (b bed) awaitLogin(issued credential.Credential, works bool) {
	b.Helper()
	address := b.postgres.URL(string(issued.Parts["username"].Reveal()), string(issued.Parts["password"].Reveal()))
	err := wait.PollUntilContextTimeout(b.Context(), 50*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		connection, err := pgx.Connect(ctx, address)
		if err == nil {
			return works, connection.Close(ctx)
		}
		return !works && strings.Contains(err.Error(), "28P01"), nil
	})
	if err != nil {
		b.Fatalf("want a login that works=%t: %v", works, err)
	}
}

func (b bed) wantAbout(what string, got, want time.Duration) {
	b.Helper()
	if got > want || got < want-time.Minute {
		b.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (b bed) wantEnded(issued credential.Credential) {
	b.Helper()
	b.awaitLogin(issued, false)
	handle := issued.Lease.Handle
	if must(leases.Exists(b.Context(), handle)) || must(leases.Renew(b.Context(), handle)) != 0 {
		b.Error("the lease is taken to exist")
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
		t.Errorf("got %v, want %q and nothing that was answered", err, want)
	}
}

var realCases = map[string]func(bed){
	"life": func(b bed) {
		tokens := b.countTokens()
		issued := b.issue(b.secret(b.appRole(nil)))
		b.wantAbout("the lifetime", issued.Lifetime, time.Hour)
		b.wantAbout("the renewal", must(leases.Renew(b.Context(), issued.Lease.Handle)), time.Hour)
		if len(issued.Parts) != 2 || !must(leases.Exists(b.Context(), issued.Lease.Handle)) {
			b.Errorf("the lease has %d parts, or does not exist", len(issued.Parts))
		}
		for range 2 {
			must(0, leases.Revoke(b.Context(), issued.Lease.Handle))
		}
		b.wantEnded(issued)
		if b.countTokens() != tokens {
			b.Error("its token was left behind")
		}
	},
	"short-token": func(b bed) {
		issued := b.issue(b.secret(b.appRole(fields{"token_ttl": "10m", "token_max_ttl": "10m"})))
		b.wantAbout("the lifetime", issued.Lifetime, 10*time.Minute)
		b.wantAbout("the renewal", must(leases.Renew(b.Context(), issued.Lease.Handle)), 10*time.Minute)
	},
	"lower-maximum": func(b bed) {
		issued := b.issue(b.secret(b.appRole(nil)))
		must(0, b.vault.SetDatabaseRole(b.Context(), b.role(), "10m", "10m"))
		b.wantAbout("the renewal", must(leases.Renew(b.Context(), issued.Lease.Handle)), 10*time.Minute)
	},
	"revoked-by-another": func(b bed) {
		secret := b.secret(b.appRole(nil))
		issued := b.issue(secret)
		b.write("sys/leases/revoke-prefix/"+secret.Path, fields{"sync": true})
		b.wantEnded(issued)
	},
	"given-token": func(b bed) {
		identity := b.token(fields{"policies": []string{"read"}, "period": "30m"})
		issued := b.issue(b.secret(identity))
		b.wantAbout("the renewal", must(leases.Renew(b.Context(), issued.Lease.Handle)), 30*time.Minute)
		wantError(b.T, leases.Revoke(b.Context(), issued.Lease.Handle), "sys/leases/revoke/PATH/*")
		b.write("auth/token/revoke", fields{"token": string(identity.Token.Reveal())})
		b.wantEnded(issued)
		must(0, leases.Revoke(b.Context(), issued.Lease.Handle))
	},
	"given-token-that-may-revoke": func(b bed) {
		for _, path := range []string{"sys/leases/revoke", "sys/leases/revoke/database/creds/" + b.role() + "/*"} {
			b.write("sys/policies/acl/revoke", fields{"policy": `path "` + path + `" { capabilities = ["update"] }`})
			secret := b.secret(b.token(fields{"policies": []string{"read", "revoke"}}))
			first, second := b.issue(secret), b.issue(secret)
			must(0, leases.Revoke(b.Context(), first.Lease.Handle))
			b.wantEnded(first)
			b.awaitLogin(second, true)
		}
	},
	"given-token-that-is-ending": func(b bed) {
		secret := b.secret(b.token(fields{"policies": []string{"read"}, "ttl": "5m", "renewable": false}))
		_, err := secret.Issue(b.Context(), credential.Request{Outlast: b.issue(secret).Lifetime})
		wantError(b.T, err, "put a new token")
	},
	"client-certificate": func(b bed) {
		certificate, _ := pem.Decode(b.tlsPair)
		b.write("sys/auth/cert", fields{"type": "cert"})
		b.write("auth/cert/certs/app", fields{"certificate": string(pem.EncodeToMemory(certificate)), "token_policies": "read", "token_ttl": "10m"})
		pair := sensitive.New(b.tlsPair)
		secret := b.secret(hashicorp.Identity{Certificate: &hashicorp.Certificate{Chain: pair, PrivateKey: pair}})
		secret.Address, secret.CA = "https://"+b.tlsAddress, pem.EncodeToMemory(certificate)
		issued := b.issue(secret)
		b.wantAbout("the renewal", must(leases.Renew(b.Context(), issued.Lease.Handle)), 10*time.Minute)
		must(0, leases.Revoke(b.Context(), issued.Lease.Handle))
		b.wantEnded(issued)
	},
	"root-token": func(b bed) {
		issued := b.issue(b.secret(hashicorp.Identity{Token: sensitive.FromString(b.vault.Token)}))
		b.wantAbout("the renewal", must(leases.Renew(b.Context(), issued.Lease.Handle)), time.Hour)
	},
	"batch-token": func(b bed) {
		issued := b.issue(b.secret(b.appRole(fields{"token_type": "batch", "token_ttl": "10m"})))
		b.wantAbout("the lifetime", issued.Lifetime, 10*time.Minute)
		b.wantAbout("the renewal", must(leases.Renew(b.Context(), issued.Lease.Handle)), 10*time.Minute)
	},
	"overwrite": func(b bed) {
		b.write("sys/mounts/kv", fields{"type": "kv"})
		b.write("kv/app", fields{"password": "canary"})
		b.write("sys/policies/acl/write", fields{"policy": `path "kv/*" { capabilities = ["read", "create", "update"] }`})
		secret := b.secret(b.appRole(fields{"token_policies": "write"}))
		secret.Path = "kv/app"
		secret.Parameters = map[string]string{"ttl": "1h"}
		_, err := secret.Issue(b.Context(), credential.Request{})
		wantError(b.T, err, "through a store")
		if kept := must(must(b.vault.Client()).Logical().ReadWithContext(b.Context(), "kv/app")); kept.Data["password"] != "canary" {
			b.Error("the parameters have replaced the secret")
		}
	},
	"parameters": func(b bed) {
		b.write("sys/mounts/pki", fields{"type": "pki"})
		b.write("pki/root/generate/internal", fields{"common_name": "root", "key_type": "ec", "ttl": "24h"})
		b.write("pki/roles/web", fields{"allow_any_name": true, "key_type": "ec", "ttl": "1h", "generate_lease": true})
		b.write("sys/policies/acl/pki", fields{"policy": `path "pki/issue/web" { capabilities = ["update"] }`})
		secret := b.secret(b.appRole(fields{"token_policies": "pki"}))
		secret.Path = "pki/issue/web"
		secret.Parameters = map[string]string{"common_name": "example.test"}
		b.wantAbout("the lifetime", must(secret.Issue(b.Context(), credential.Request{})).Lifetime, time.Hour)
	},
	"refusals": func(b bed) {
		b.write("secret/data/plain", fields{"data": fields{"password": "canary"}})
		tokens := b.countTokens()
		secret := b.secret(b.appRole(nil))
		for path, want := range map[string]string{
			"database/creds/absent": "no such role", "database/config/postgres": "denied", "secret/data/plain": "has no lease",
			"auth/token/lookup-self": "has no lease", "database/../sys/health": "must be a path",
		} {
			secret.Path = path
			_, err := secret.Issue(b.Context(), credential.Request{})
			wantError(b.T, err, want)
		}
		_, err := b.secret(b.appRole(fields{"token_num_uses": 5})).Issue(b.Context(), credential.Request{})
		wantError(b.T, err, "token_num_uses")
		if b.countTokens() != tokens {
			b.Error("a token was left behind")
		}
		_, err = b.secret(b.appRole(fields{"token_num_uses": 0, "token_no_default_policy": true})).Issue(b.Context(), credential.Request{})
		wantError(b.T, err, "default policy")
	},
}

func TestWithVaultAndPostgreSQL(t *testing.T) {
	testbed.NeedServer(t, "vault")
	testbed.NeedServer(t, "postgres")
	b := bed{T: t, tlsAddress: testbed.FreeAddress(), tlsPair: newTLSPair()}
	file := filepath.Join(t.TempDir(), "tls.pem")
	must(0, os.WriteFile(file, b.tlsPair, 0o600))
	listener := fmt.Sprintf("listener \"tcp\" {\naddress = %q\ntls_cert_file = %[2]q\ntls_key_file = %[2]q\n}", b.tlsAddress, file)
	b.vault = must(testbed.StartVault(t.Context(), t.TempDir(), listener))
	defer b.vault.Kill()
	b.postgres = must(testbed.StartPostgres(t.Context()))
	defer b.postgres.Stop()
	must(0, b.vault.MountDatabase(t.Context(), b.postgres))
	b.write("sys/auth/approle", fields{"type": "approle"})
	b.write("sys/policies/acl/read", fields{"policy": `path "database/creds/*" { capabilities = ["read"] }
path "secret/*" { capabilities = ["read"] }`})
	for name, run := range realCases {
		t.Run(name, func(t *testing.T) { run(bed{t, b.vault, b.postgres, b.tlsAddress, b.tlsPair}) })
	}
}

// A lease that is taken to have ended is replaced, and its workloads are restarted. So only Vault's own word counts.
func TestAFailureIsNeverTheEndOfALease(t *testing.T) {
	status, body, request := 0, "", ""
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case status != 0:
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		case strings.HasSuffix(r.URL.Path, "lookup-self"):
			_, _ = io.WriteString(w, `{"data": {"ttl": 0}}`)
		default:
			request = r.Method + " " + strings.TrimSpace(string(must(io.ReadAll(r.Body))))
			_, _ = io.WriteString(w, `{"lease_id": "a/b", "lease_duration": 60, "data": {"text": "a", "none": null, "number": 12345678901234567890}}`)
		}
	}))
	defer server.Close()
	issued := must(vaultlease.Secret{
		Server: hashicorp.Server{Address: server.URL, Network: loopback}, Identity: hashicorp.Identity{Token: sensitive.FromString("t")},
		Path: "a", Parameters: map[string]string{"ttl": "1m"},
	}.Issue(t.Context(), credential.Request{}))
	want := sensitive.Data{"text": sensitive.FromString("a"), "none": {}, "number": sensitive.FromString("12345678901234567890")}
	if !issued.Parts.Equal(want) || request != `POST {"ttl":"1m"}` {
		t.Errorf("%s gave %q", request, issued.Parts.Reveal())
	}
	// The handle is stored, so its form must not change.
	if got := string(issued.Lease.Handle.Reveal()); got != `{"address":"`+server.URL+`","token":"t","leaseID":"a/b","seconds":60}` {
		t.Errorf("the handle is %s", got)
	}

	for _, answer := range []struct {
		status     int
		body, want string
	}{
		{http.StatusServiceUnavailable, `{"errors": ["Vault is sealed", "canary"]}`, "sealed"},
		{http.StatusForbidden, "the firewall's canary", "denied"},
		{http.StatusOK, "canary", "not Vault's"},
		{http.StatusOK, "{}", "not Vault's"},
		{http.StatusOK, strings.Repeat(" ", 2<<20), "larger than"},
	} {
		status, body = answer.status, answer.body
		_, err := leases.Exists(t.Context(), issued.Lease.Handle)
		wantError(t, err, answer.want)
		_, err = leases.Renew(t.Context(), issued.Lease.Handle)
		wantError(t, err, answer.want)
		wantError(t, leases.Revoke(t.Context(), issued.Lease.Handle), answer.want)
	}
	wantError(t, vaultlease.Leases{}.Revoke(t.Context(), issued.Lease.Handle), "loopback")
	wantError(t, leases.Revoke(t.Context(), sensitive.FromString(`{"token": "canary", "leaseID": "../a"}`)), "cannot be read")
}
