package node_test

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"keyward.dev/keyward/test/node"
	"keyward.dev/keyward/test/testbed"
)

const databaseManifests = `
apiVersion: v1
kind: Secret
metadata: {name: admin}
stringData: {username: %[1]q, password: %[2]q, ca.crt: %[3]q}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: access}
spec:
  values:
    login:
      account:
        postgres: {address: "%[4]s:%[5]s", database: shop, role: orders, admin: {name: admin}, tls: {caSecretRef: {name: admin, key: ca.crt}}}
      rotate: {keepPrevious: {until: Unused, grace: 0s}}
  template:
    data: {PGUSER: "{{ .login.username }}", PGPASSWORD: "{{ .login.password }}", PGHOST: %[4]q, PGPORT: %[5]q, PGDATABASE: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: client
  annotations: {keyward.dev/restart-on-change: "true"}
spec:
  selector: {matchLabels: {app: client}}
  template:
    metadata: {labels: {app: client}}
    spec:
      terminationGracePeriodSeconds: 600
      containers: [{name: app, image: localhost/postgres-client:1, envFrom: [{secretRef: {name: access}}]}]`

// databaseApp is a pod that logs in to a real PostgreSQL all the time, with the login that it was started with.
type databaseApp struct {
	example
	db *testbed.Database
}

func startDatabaseApp(t *testing.T) databaseApp {
	t.Helper()
	u := newUser(t, "orders")
	testbed.NeedServer(t, string(testbed.PostgreSQL))
	db, err := testbed.StartDatabase(t.Context(), testbed.DatabaseOptions{Kind: testbed.PostgreSQL, IP: node.IP})
	must(t, err)
	t.Cleanup(db.Stop)
	must(t, db.CreateAccount(t.Context(), "orders", ""))

	app := databaseApp{example{balancer: newBalancer(t), t: t, server: u, client: u}, db}
	app.markHasServer()
	must(t, u.ImportProgram(t.Context(), "localhost/postgres-client:1", u.Built("keyapp"), "postgres-client", app.url))
	host, port, err := net.SplitHostPort(db.Address)
	must(t, err)
	u.createNamespace()
	u.apply(fmt.Sprintf(databaseManifests, testbed.DatabaseAdmin, db.AdminPassword, db.CA, host, port))
	return app
}

// beginRotation returns once the pod that has the former login is draining. finish lets it go, and checks the outcome.
func (a databaseApp) beginRotation() (finish func()) {
	a.t.Helper()
	a.client.awaitRollout("client")
	a.awaitRequests(10, a.client.pods(""))
	former := a.client.secret()
	release := a.keepDraining(a.t, "client")
	a.client.run("keyward rotate access")
	draining := a.client.awaitDraining(1)

	return func() {
		a.t.Helper()
		a.client.awaitWaitingFor(draining[0].Name, "draining")
		a.awaitRequests(20, a.client.pods(""))
		release()
		a.client.run("kubectl wait managedsecret/access --timeout=2m --for=jsonpath='{.status.values[0].account.phase}'=Settled")
		if err := a.db.LogIn(a.t.Context(), string(former["PGUSER"]), string(former["PGPASSWORD"])); !errors.Is(err, testbed.ErrLoginRefused) {
			a.t.Errorf("the former login is not refused: %v", err)
		}
		a.client.expectRollouts("client", 1)
		a.awaitRequests(10, a.client.pods(""))
		a.expectNoFailure("logins")
	}
}
