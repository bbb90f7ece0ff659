package fault

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"keyward.dev/keyward/internal/produce/source/registry/registrytest"
)

var registryFlows = []flow{{
	name: "log in to a registry", inspect: inspectRegistry, excuse: excuseUnstoredLogin,
	arrange: (*stage).prepareRegistry,
	act:     func(s *stage) { s.Object(managed, db, s.registrySpec()) },
	await:   func(s *stage) { s.AwaitReady(managed, db) },
}, {
	name: "renew a registry login", inspect: inspectRegistry, excuse: excuseUnstoredLogin,
	arrange: func(s *stage) {
		s.prepareRegistry()
		s.generate(s.registrySpec())
		s.deliver("~shop")
		s.Settle()
		s.Stop()
		s.registry.Advance(9 * time.Hour)
		s.Advance(9 * time.Hour)
	},
	act:   func(s *stage) { s.Launch() },
	await: func(s *stage) { s.awaitChange(passwordKey) },
}}

func (s *stage) prepareRegistry() {
	s.T.Helper()
	s.registry = registrytest.StartECR(s.Lasting(), "id")
	s.address = s.FrontIssuer(s.registry.URL, func(*http.Request) bool { return true })
	s.Object("secret", "~data/login", "stringData: {id: id, secret: not-a-real-key}")
}

func (s *stage) registrySpec() string {
	return fmt.Sprintf(`spec:
  values:
    login:
      registryLogin:
        ecr: {region: eu-west-1, endpoint: %q, auth: {accessKey: {id: {name: login, key: id}, secret: {name: login, key: secret}}}}`, s.address)
}

// excuseUnstoredLogin allows one more login if its reply was lost, or if the process died before it had stored it.
func excuseUnstoredLogin(s *stage, m mishap, at write) {
	s.T.Helper()
	if !m.crashes {
		if at.server > 0 {
			s.excusedLogins = 1
		}
		return
	}
	s.awaitLastCalls()
	stored, err := s.read(ledgerOfDB)
	must(s.T, err)
	issued := s.registry.Passwords()
	if len(issued) > 0 && !slices.Contains(slices.Collect(maps.Values(stored)), issued[len(issued)-1]) {
		s.excusedLogins = 1
	}
}

func inspectRegistry(s *stage, _ numbering) ([]string, error) {
	published, err := s.read(db)
	if err != nil {
		return nil, err
	}
	issued := s.registry.Passwords()
	if len(issued) == 0 || published[passwordKey] != issued[len(issued)-1] {
		return nil, errors.New("the latest login is not published")
	}
	return []string{fmt.Sprint(len(issued)-s.excusedLogins, " logins")}, nil
}
