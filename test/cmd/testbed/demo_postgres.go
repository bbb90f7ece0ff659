package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"keyward.dev/keyward/test/testbed"
)

// readerPod stands for an application that has read the login at its start.
const readerPod = `{apiVersion: v1, kind: Pod, metadata: {name: app, namespace: store},
  spec: {containers: [{name: app, image: app.example.test/app, envFrom: [{secretRef: {name: db}}]}]}}`

func (s *show) postgres() {
	if _, missing := testbed.Server(string(testbed.PostgreSQL)); missing != nil {
		s.say("PostgreSQL is not installed, so its rotation is not shown. With micromamba, `make servers` installs it")
		return
	}
	s.say("Start PostgreSQL, and have Keyward make a login there")
	var db *testbed.Database
	s.do(func() (err error) {
		db, err = testbed.StartDatabase(s.ctx, testbed.DatabaseOptions{Kind: testbed.PostgreSQL})
		return err
	})
	if s.err != nil {
		return
	}
	defer db.Stop()
	s.do(func() error { return db.CreateAccount(s.ctx, "orders", "") })
	s.applyAccount(db)
	s.kubectl("wait -n store --for=condition=Ready managedsecret/db --timeout=1m")
	former := s.publishedLogin()
	s.tryLogin(db, former, nil)

	s.say("A pod runs with that login. Rotate it: both logins work for as long as the pod is there")
	s.startReader()
	s.keyward("rotate db -n store")
	s.awaitPhase("Overlap")
	current := s.publishedLogin()
	s.tryLogin(db, current, nil)
	s.tryLogin(db, former, nil)

	s.say("The pod goes, and the former password is retired in the database")
	s.kubectl("delete pod -n store app")
	s.awaitPhase("Settled")
	s.tryLogin(db, current, nil)
	s.tryLogin(db, former, testbed.ErrLoginRefused)
}

// applyAccount applies the example with the demo's own server, and with no grace period to sit through.
func (s *show) applyAccount(db *testbed.Database) {
	const secrets = `
---
{apiVersion: v1, kind: Secret, metadata: {name: pg-admin, namespace: store}, stringData: {username: %q, password: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: pg-ca, namespace: store}, stringData: {ca.crt: %q}}`
	s.do(func() error {
		example, err := os.ReadFile("examples/account.yaml")
		if err != nil {
			return err
		}
		fmt.Println("$ kubectl apply -f examples/account.yaml   # with this server's address, admin and CA")
		edit := strings.NewReplacer("db.example.test:5432", db.Address, "every: 30d", "every: 30d, keepPrevious: {until: Unused, grace: 0s}")
		manifests := edit.Replace(string(example)) + fmt.Sprintf(secrets, testbed.DatabaseAdmin, db.AdminPassword, db.CA)
		output, err := s.Kubectl(s.ctx, manifests, "apply", "-f", "-")
		fmt.Print(output)
		return err
	})
}

// startReader writes the pod's status too, because this cluster has no node to run it.
func (s *show) startReader() {
	const running = `{"status": {"phase": "Running", "containerStatuses": [{"name": "app", "image": "app", "imageID": "app",
	  "ready": true, "restartCount": 0, "state": {"running": {"startedAt": %q}}}]}}`
	s.do(func() error {
		if _, err := s.Kubectl(s.ctx, readerPod, "apply", "-f", "-"); err != nil {
			return err
		}
		status := fmt.Sprintf(running, time.Now().UTC().Format(time.RFC3339))
		_, err := s.Kubectl(s.ctx, "", "patch", "pod", "app", "-n", "store", "--subresource=status", "--type=merge", "-p", status)
		return err
	})
	s.kubectl("get pods -n store")
}

func (s *show) awaitPhase(phase string) {
	s.kubectl("wait -n store managedsecret/db --timeout=1m --for=jsonpath={.status.values[0].account.phase}=" + phase)
}

type login struct{ username, password string }

func (s *show) publishedLogin() login {
	read := func(key string) string {
		var text []byte
		encoded := s.await("store/db", key, "")
		s.do(func() (err error) {
			text, err = base64.StdEncoding.DecodeString(encoded)
			return err
		})
		return string(text)
	}
	return login{read("login.username"), read("login.password")}
}

func (s *show) tryLogin(db *testbed.Database, l login, want error) {
	s.do(func() error {
		err := db.LogIn(s.ctx, l.username, l.password)
		switch {
		case !errors.Is(err, want):
			return errors.Join(fmt.Errorf("PostgreSQL did not answer the login of %s as it should", l.username), err)
		case err == nil:
			fmt.Println("  PostgreSQL accepts the login of", l.username)
		default:
			fmt.Println("  PostgreSQL refuses the login of", l.username)
		}
		return nil
	})
}
