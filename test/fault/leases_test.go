package fault

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"keyward.dev/keyward/test/testbed"
)

const (
	leasePath = "database/creds/~app"
	// With an AppRole each lease has a token of its own, and is revoked by revoking that.
	byAppRole = "appRole: {roleID: ~app, secretID: {name: login, key: secret-id}}"
	byToken   = "token: {name: login, key: token}"
)

func startVaultIssuer(t *testing.T) *manager {
	testbed.NeedServer(t, "postgres")
	server := startVault(t).vault
	postgres, err := testbed.StartPostgres(t.Context())
	must(t, err)
	t.Cleanup(postgres.Stop)
	must(t, server.MountDatabase(t.Context(), postgres))
	_, err = server.Write(t.Context(), "sys/auth/approle", map[string]any{"type": "approle"})
	must(t, err)
	_, err = server.Write(t.Context(), "sys/policies/acl/app", map[string]any{"policy": `
path "database/creds/*" { capabilities = ["read"] }
path "sys/leases/revoke/database/creds/*" { capabilities = ["update"] }`})
	must(t, err)
	return &manager{vendor: vaultIssuer, vault: server, leased: postgres}
}

var leaseFlows = []flow{
	leaseFlow(byAppRole, flow{
		name:    "issue a lease",
		arrange: func(*stage) {},
		act:     func(s *stage) { s.Object(managed, db, s.leaseSpec(byAppRole)) },
		await:   func(s *stage) { s.awaitLeases("stored") },
	}),
	leaseFlow(byAppRole, flow{
		name: "renew a lease",
		arrange: func(s *stage) {
			s.generate(s.leaseSpec(byAppRole))
			s.Settle()
			s.Stop()
			s.Advance(45 * time.Minute)
		},
		act:   func(s *stage) { s.Launch() },
		await: func(s *stage) { s.awaitLeases("stored, renewed") },
	}),
	rotateLease("rotate a lease", byAppRole),
	rotateLease("rotate a lease of a given token", byToken),
	leaseFlow(byAppRole, flow{
		name:    "revoke a lease",
		arrange: func(s *stage) { s.generate(s.leaseSpec(byAppRole)) },
		act:     func(s *stage) { s.Delete(managed, db) },
		await: func(s *stage) {
			s.AwaitGone("secret", ledgerOfDB)
			s.awaitLeases()
		},
	}),
}

// rotateLease goes on until the former lease has been revoked.
func rotateLease(name, auth string) flow {
	return leaseFlow(auth, flow{
		name: name, timed: true,
		arrange: func(s *stage) { s.generate(s.leaseSpec(auth)) },
		act:     func(s *stage) { s.askToRotate(managed) },
		await: func(s *stage) {
			s.awaitChange(passwordKey)
			s.AwaitEvent(db, "Revoked")
			s.awaitLeases("stored")
		},
	})
}

func leaseFlow(auth string, f flow) flow {
	arrange := f.arrange
	f.arrange = func(s *stage) {
		s.prepareLeases()
		arrange(s)
	}
	f.vendor = vaultIssuer
	f.always = func(s *stage) error { return errors.Join(s.noteLedger(), publishedLeaseWorks(s)) }
	f.inspect = func(s *stage, _ numbering) ([]string, error) { return s.describeLeases() }
	f.excuse = func(s *stage, m mishap, at write) {
		switch {
		case m.crashes:
			s.awaitLastCalls()
			s.excuseUnstoredLease()
		case auth == byToken && at.object == "v1/"+leasePath:
			// The controller has gone on meanwhile, so the lease that it never heard of shows only once the next is stored.
			s.awaitChange(passwordKey)
			s.excuseUnstoredLease()
		}
	}
	return f
}

// excuseUnstoredLease lets one lease stay alive that never reached the ledger, or whose ledger has been deleted. Nobody knows of it any more, so it runs out by itself.
func (s *stage) excuseUnstoredLease() {
	s.T.Helper()
	s.writing.Lock()
	defer s.writing.Unlock()
	live, stored, err := s.leases()
	must(s.T, err)
	ledger, err := s.read(ledgerOfDB)
	must(s.T, err)
	s.excusedLeases = slices.DeleteFunc(live, func(id string) bool {
		// A ledger that still exists must not forget a lease before that is revoked.
		wasForgotten := len(ledger) > 0 && slices.ContainsFunc(s.ledgerTexts, func(text string) bool { return strings.Contains(text, id) })
		return stored(id) || wasForgotten
	})
	if len(s.excusedLeases) > 1 {
		s.T.Fatalf("one fault has left %d leases that are in no ledger", len(s.excusedLeases))
	}
	s.T.Logf("leases left to run out: %d", len(s.excusedLeases))
}

func (s *stage) noteLedger() error {
	data, err := s.read(ledgerOfDB)
	s.ledgerTexts = slices.AppendSeq(s.ledgerTexts, maps.Values(data))
	return err
}

func (s *stage) prepareLeases() {
	s.T.Helper()
	ctx, server, role := s.T.Context(), s.manager.vault, s.Name("~app")
	must(s.T, server.SetDatabaseRole(ctx, role, "1h", "24h"))
	_, err := server.Write(ctx, "auth/approle/role/"+role, map[string]any{"role_id": role, "token_policies": "app", "token_period": "1h"})
	must(s.T, err)
	secretID, err := server.Write(ctx, "auth/approle/role/"+role+"/secret-id", nil)
	must(s.T, err)
	token, err := server.Write(ctx, "auth/token/create", map[string]any{"policies": []string{"app"}, "period": "24h"})
	must(s.T, err)
	s.Object("secret", "~data/login", fmt.Sprintf("stringData: {secret-id: %q, token: %q}", secretID.Data["secret_id"], token.Auth.ClientToken))
	// A login makes a token, and reading the path makes a lease. Only a lookup changes nothing.
	s.address = s.FrontIssuer(server.Address, func(r *http.Request) bool { return !strings.Contains(r.URL.Path, "/lookup") })
}

func (s *stage) leaseSpec(auth string) string {
	return fmt.Sprintf(`spec:
  deletionPolicy: Delete
  values:
    login:
      vaultLease: {address: %q, path: %s, auth: {%s}}
      rotate: {keepPrevious: {for: 2s}}`, s.address, leasePath, auth)
}

// leases returns the IDs of those that Vault has, and a test of whether the ledger has one.
func (s *stage) leases() (live []string, isStored func(id string) bool, _ error) {
	client, err := s.manager.vault.Client()
	if err != nil {
		return nil, nil, err
	}
	list, err := client.Logical().List(s.Name("sys/leases/lookup/" + leasePath))
	if err != nil {
		return nil, nil, err
	}
	if list != nil {
		keys, _ := list.Data["keys"].([]any)
		for _, key := range keys {
			live = append(live, fmt.Sprint(s.Name(leasePath), "/", key))
		}
	}
	data, err := s.read(ledgerOfDB)
	content := strings.Join(slices.Collect(maps.Values(data)), "\n")
	return live, func(id string) bool { return strings.Contains(content, id) }, err
}

// describeLeases leaves out an excused lease only while it is in no ledger.
func (s *stage) describeLeases() (found []string, _ error) {
	live, isStored, err := s.leases()
	if err != nil {
		return nil, err
	}
	for _, id := range live {
		lease, err := s.manager.vault.Write(context.Background(), "sys/leases/lookup", map[string]any{"lease_id": id})
		switch {
		case err != nil:
			return nil, err
		case isStored(id) && lease.Data["last_renewal"] != nil:
			found = append(found, "stored, renewed")
		case isStored(id):
			found = append(found, "stored")
		case !slices.Contains(s.excusedLeases, id):
			found = append(found, "in no ledger")
		}
	}
	slices.Sort(found)
	return found, nil
}

func (s *stage) awaitLeases(want ...string) {
	s.T.Helper()
	s.Eventually(func() error {
		got, err := s.describeLeases()
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("the leases are %q, want %q", got, want)
		}
		return err
	})
	if len(want) > 0 {
		s.AwaitReady(managed, db)
	}
}

func publishedLeaseWorks(s *stage) error {
	login, err := s.read(db)
	if err != nil || len(login) == 0 {
		return err
	}
	connection, err := pgx.Connect(context.Background(), s.manager.leased.URL(login[usernameKey], login[passwordKey]))
	if err != nil {
		return errors.Join(errors.New("the published login does not work"), err)
	}
	return connection.Close(context.Background())
}
