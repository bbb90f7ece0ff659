package fault

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const (
	// accountName is short, so that the check for leaks takes no username for a secret.
	accountName = "~a"
	usernameKey = "login.username"
	passwordKey = "login.password"
	// oldPod has the login from before the rotation.
	oldPod = "~data/old-pod"
)

var databaseKinds = map[vendor]testbed.DatabaseKind{postgreSQL: testbed.PostgreSQL, mySQL: testbed.MySQL, mariaDB: testbed.MariaDB, valkey: testbed.Valkey}

func startDatabase(t *testing.T, v vendor) *manager {
	testbed.NeedServer(t, string(databaseKinds[v]))
	database, err := testbed.StartDatabase(t.Context(), testbed.DatabaseOptions{Kind: databaseKinds[v]})
	must(t, err)
	t.Cleanup(database.Stop)
	return &manager{vendor: v, database: database}
}

func accountFlows() (all []flow) {
	for _, v := range []vendor{postgreSQL, mySQL, mariaDB, valkey} {
		all = append(all, flow{
			name: "set a first login in " + string(v), vendor: v, always: loginsInUseWork, inspect: inspectLogins,
			arrange: (*stage).prepareAccount,
			act:     (*stage).manageAccount,
			await:   func(s *stage) { s.awaitLogin(1) },
		}, flow{
			name: "rotate a login in " + string(v), vendor: v, always: loginsInUseWork, inspect: inspectLogins, timed: true,
			arrange: func(s *stage) {
				s.prepareAccount()
				s.startPod(oldPod, "db", passwordKey)
				s.manageAccount()
				s.awaitLogin(1)
				s.pods[oldPod] = harness.DataOf(s.Secret(db))
			},
			act:       func(s *stage) { s.askToRotate(managed) },
			meanwhile: (*stage).endAwaitedPods,
			await:     func(s *stage) { s.awaitLogin(2) },
		})
	}
	return all
}

func (s *stage) prepareAccount() {
	s.T.Helper()
	database := s.manager.database
	must(s.T, database.CreateAccount(s.T.Context(), s.Name(accountName), ""))
	s.Object("secret", "~data/admin", fmt.Sprintf("stringData: {username: %s, password: %s}", testbed.DatabaseAdmin, database.AdminPassword))
	s.address = s.FrontDatabase(database)
}

func (s *stage) manageAccount() {
	s.T.Helper()
	var account string
	switch s.manager.vendor {
	case postgreSQL:
		account = "postgres: {role: " + accountName + ", database: " + testbed.DatabaseName
	case valkey:
		account = "redis: {user: " + accountName
	default:
		account = "mysql: {user: " + accountName
	}
	s.Object(managed, db, fmt.Sprintf(`spec:
  values:
    login:
      account: {%s, address: %q, admin: {name: admin}, tls: {mode: Disable}}}
      rotate: {keepPrevious: {until: Unused, grace: 0s}}`, account, s.address))
}

// awaitLogin returns once that revision is published, and is the only one that the database accepts.
func (s *stage) awaitLogin(revision int64) {
	s.T.Helper()
	s.awaitValue(func(v v1alpha1.ValueStatus) bool {
		return v.Revision == revision && v.Account != nil && v.Account.Phase == v1alpha1.AccountSettled
	})
	want := append(slices.Repeat([]string{"refused"}, int(revision)-1), "accepted")
	s.Eventually(func() error {
		got, err := inspectLogins(s, nil)
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("the logins are %q, want %q", got, want)
		}
		return err
	})
}

// loginsInUseWork logs in with what is published, and with what each running pod has.
func loginsInUseWork(s *stage) error {
	logins, err := s.inUse(db)
	for place, login := range logins {
		if verdict, err := s.tryLogin(login); verdict != "accepted" {
			return errors.Join(fmt.Errorf("the login of %s is %s", place, verdict), err)
		}
	}
	return err
}

// inspectLogins tries each login that has ever been published, the oldest first.
func inspectLogins(s *stage, _ numbering) (verdicts []string, _ error) {
	var tried string
	for _, version := range s.History(db) {
		if login := harness.DataOf(version); login != nil && login[passwordKey] != tried {
			verdict, err := s.tryLogin(login)
			if err != nil {
				return nil, err
			}
			tried = login[passwordKey]
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts, nil
}

// tryLogin also says if Valkey would decide otherwise after a restart.
func (s *stage) tryLogin(login harness.Data) (verdict string, _ error) {
	database := s.manager.database
	err := database.LogIn(context.Background(), login[usernameKey], login[passwordKey])
	verdict = "accepted"
	if errors.Is(err, testbed.ErrLoginRefused) {
		verdict = "refused"
	} else if err != nil {
		return "not answered", err
	}
	if database.Kind() != testbed.Valkey {
		return verdict, nil
	}
	saved, err := database.SavedValkeyUsers()
	isSaved := strings.Contains(saved, fmt.Sprintf("#%x", sha256.Sum256([]byte(login[passwordKey]))))
	if isSaved != (verdict == "accepted") {
		verdict += " until the server restarts"
	}
	return verdict, err
}
