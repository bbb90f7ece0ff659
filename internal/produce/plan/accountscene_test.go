package plan_test

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

// pair is a login in a form that can be compared.
type pair struct{ username, password string }

func pairOf(login account.Login) pair { return pair{login.Username, string(login.Password.Reveal())} }

// modelServer is a database in memory, with one account.
type modelServer struct {
	name, address string
	// takesTurns makes it like PostgreSQL. Otherwise the account has one username and two passwords.
	takesTurns bool
	logins     []pair

	isAway, losesReplies, lags bool
	// keepsRetired makes it like a pooler that has passwords of its own.
	keepsRetired bool
	// comparesHashes makes it like a MySQL account that a failed login could lock.
	comparesHashes bool

	sets, checks, failedLogins int
	ended                      []string
	// beforeSet, unless nil, sees each change before it is made.
	beforeSet func(account.Wanted)
}

var errAway = problem.Retry(problem.ServerUnreachable, "it is away")

func (m *modelServer) Identity() string { return m.address + "/" + m.name }

func (m *modelServer) NextUsername(current string) string {
	switch {
	case !m.takesTurns:
		return m.name
	case current == m.name+"_a":
		return m.name + "_b"
	}
	return m.name + "_a"
}

func (m *modelServer) accepts(login pair) bool { return slices.Contains(m.logins, login) }

func (m *modelServer) Set(_ context.Context, wanted account.Wanted) error {
	if m.isAway {
		return errAway
	}
	if m.beforeSet != nil {
		m.beforeSet(wanted)
	}
	if m.takesTurns && wanted.Former != nil && wanted.Former.Username == wanted.Current.Username {
		panic("a role was given two passwords")
	}
	next := []pair{pairOf(wanted.Current)}
	if wanted.Former != nil && wanted.Former.IsKnown() {
		next = append(next, pairOf(*wanted.Former))
	}
	for _, login := range m.logins {
		isRetired := slices.ContainsFunc(wanted.Retired, func(l account.Login) bool { return pairOf(l) == login })
		isUnknownFormer := wanted.Former != nil && !wanted.Former.IsKnown() && wanted.Former.Username == login.username && !isRetired
		switch {
		case slices.Contains(next, login):
		case isUnknownFormer, m.keepsRetired:
			next = append(next, login)
		case wanted.IsFirst && !isRetired:
			return problem.Retry(problem.Conflict, "it has a password that Keyward did not set")
		}
	}
	m.logins = next
	m.sets++
	if m.losesReplies {
		// Servers quote statements in their errors.
		return problem.Retry(problem.ServerUnreachable, "no reply to %s", wanted.Current.Password.Reveal())
	}
	return nil
}

func (m *modelServer) Check(_ context.Context, login account.Login) (account.Verdict, error) {
	if m.isAway {
		return account.Undecided, errAway
	}
	m.checks++
	switch {
	case !login.IsKnown():
		return account.NotProbed, nil
	case !m.accepts(pairOf(login)):
		m.failedLogins++
		return account.Refused, nil
	case m.comparesHashes:
		return account.NotProbed, nil
	case m.lags:
		return account.Mixed, nil
	}
	return account.Accepted, nil
}

func (m *modelServer) EndSessions(_ context.Context, login account.Login) error {
	m.ended = append(m.ended, login.Username)
	return nil
}

func (m *modelServer) Remove(context.Context, ...account.Login) error {
	m.logins = nil
	return nil
}

// crashPoint is how far a job gets.
type crashPoint int

const (
	noCrash crashPoint = iota
	// The engine starts a decision's calls before it makes its writes.
	crashAfterCalls
	crashAfterBackup
	crashAfterLedger
	crashAfterSecret
)

// accountScene is a scene whose value login is an account of a model server, with pods that keep the login which they started with.
type accountScene struct {
	*scene
	server *modelServer
	// source and rules are the value's spec, and extras the rest of the owner's.
	source    plan.AccountSource
	rules     plan.Rotation
	valueName string
	extras    []option
	refreshes []string

	pods      []pair
	results   map[plan.CallID]plan.CallResult
	claims    plan.AccountClaims
	backup    *plan.Backup
	unsettled []string
	// last is the last decision, and events has the reasons of all Events since they were last taken.
	last   *plan.Decision
	events []string
}

var untilUnused = plan.Rotation{KeepPrevious: 7 * day, UntilRolledOut: true, UntilUnused: true}

func newAccountScene(t *testing.T, takesTurns bool) *accountScene {
	s := &accountScene{
		scene: newScene(t), server: &modelServer{name: "app", address: "db", takesTurns: takesTurns},
		source: plan.AccountSource{Password: value.UUID{}, CheckInterval: time.Minute}, rules: untilUnused, valueName: "login",
	}
	s.options = []option{s.addSpec}
	s.adjust = func(snapshot *plan.Snapshot) {
		snapshot.CallResults = maps.Clone(s.results)
		snapshot.AccountClaims = s.claims
		snapshot.Recipe.Past.UnsettledAccounts = s.unsettled
		snapshot.Progress = s.spread()
		if s.backup != nil {
			snapshot.Backup = new(*s.backup)
		}
	}
	return s
}

func (s *accountScene) addSpec(recipe *plan.Recipe) {
	source, server := s.source, s.server
	source.Account, source.Name, source.Spec = server, server.name, server.Identity()+source.Existing
	source.Connect = func(context.Context) (account.Server, error) { return server, nil }
	v := plan.NewAccount(s.valueName, source)
	v.Rotation = s.rules
	if s.valueName != "login" {
		v.RenamedFrom = "login"
	}
	withValue(v)(recipe)
	recipe.Refreshes = s.refreshes
	for _, extra := range s.extras {
		extra(recipe)
	}
}

// published is zero if there is no Secret.
func (s *accountScene) published() pair {
	for _, name := range []string{s.valueName, "login"} {
		if password := s.key(name + ".password"); password != "" {
			return pair{s.key(name + ".username"), password}
		}
	}
	return pair{}
}

func (s *accountScene) startPod() { s.pods = append(s.pods, s.published()) }

func (s *accountScene) endPods() { s.pods = nil }

func (s *accountScene) spread() plan.Progress {
	progress := plan.Progress{Known: s.objects[secretRef] != nil}
	if slices.ContainsFunc(s.pods, func(login pair) bool { return login != s.published() }) {
		progress.Holders = []string{"Pod shop/old may have the former value"}
	}
	return progress
}

func (s *accountScene) crash() {
	s.restart()
	s.results = nil
}

// job makes one decision and its calls, as the engine would. It reports whether another job follows by itself.
func (s *accountScene) job(crash crashPoint) (hasNews bool) {
	s.Helper()
	writes, decision := s.writes, s.decide()
	s.last = decision
	hasNews = s.makeCalls(decision)
	if crash != noCrash {
		defer s.crash()
	}
	if crash == crashAfterCalls {
		return true
	}
	if decision.Staged != nil {
		s.memory.Staged = decision.Staged
		return s.writeBackup(decision) || hasNews
	}
	switch crash {
	case crashAfterBackup:
	case crashAfterLedger:
		s.writeLedger(decision.Ledger)
	case crashAfterSecret:
		past := s.past
		s.apply(decision)
		s.past = past
	default:
		s.apply(decision)
		s.report(decision)
		hasNews = s.writeBackup(decision) || hasNews
	}
	return hasNews || s.writes != writes || decision.Again
}

func (s *accountScene) writeBackup(decision *plan.Decision) bool {
	if s.backup == nil || s.backup.Wait != nil || decision.Backup.Content == nil {
		return false
	}
	s.backup.Content = must(ledger.Decode(must(decision.Backup.Content.Encode())))
	return true
}

func (s *accountScene) report(decision *plan.Decision) {
	for _, notice := range decision.Notices {
		s.events = append(s.events, notice.Reason)
	}
	if state := s.state(); state != nil {
		s.unsettled = nil
		if state.Phase != plan.AccountSettled {
			s.unsettled = []string{s.valueName}
		}
	}
}

func (s *accountScene) makeCalls(decision *plan.Decision) (hasMadeOne bool) {
	results := map[plan.CallID]plan.CallResult{}
	if !decision.ListsAllCalls && len(decision.Calls) == 0 {
		maps.Copy(results, s.results)
	}
	for _, call := range decision.Calls {
		result, finished := s.results[call.CallID]
		if !finished || !result.Again.IsZero() && !s.now.Before(result.Again) {
			hasMadeOne = true
			result = call.Run(s.Context(), plan.CallEnv{Now: s.now})
			if result.Err != nil {
				result.Again = s.now.Add(time.Second)
			}
		}
		results[call.CallID] = result
	}
	s.results = results
	return hasMadeOne
}

func (s *accountScene) state() *plan.AccountState {
	for _, state := range s.last.Outcome.Values {
		if state.Account != nil {
			return state.Account
		}
	}
	return nil
}

// run makes jobs until none follows, and describes the end, as in "Ready Overlap, 2 logins (Rotated)".
func (s *accountScene) run() string {
	s.Helper()
	for jobs := 0; s.job(noCrash); jobs++ {
		if jobs > 30 {
			s.Fatal("the decisions do not come to an end")
		}
	}
	text := statusOf(s.last)
	if state := s.state(); state != nil {
		text += " " + string(state.Phase)
	}
	text += ", " + []string{"no login", "1 login", "2 logins", "3 logins"}[len(s.server.logins)]
	if len(s.events) > 0 {
		text += " (" + strings.Join(s.events, ", ") + ")"
	}
	s.events = nil
	return text
}

// then runs the jobs, and checks how they end and that the published login works.
func (s *accountScene) then(what, want string) {
	s.Helper()
	s.want(what, s.run(), want)
	if login := s.published(); login != (pair{}) && !s.server.accepts(login) && strings.HasPrefix(want, "Ready") {
		s.Fatalf("%s: the published login does not work", what)
	}
}

// withFirstLogin returns a scene that has published its first login, which one pod has.
func withFirstLogin(t *testing.T, takesTurns bool) *accountScene {
	t.Helper()
	s := newAccountScene(t, takesTurns)
	s.then("the first login", "Ready Settled, 1 login (Generated)")
	s.startPod()
	return s
}

// inOverlap returns a scene whose pod has the former login.
func inOverlap(t *testing.T, takesTurns bool) *accountScene {
	t.Helper()
	s := withFirstLogin(t, takesTurns)
	s.request("first")
	s.then("a rotation", "Ready Overlap, 2 logins (Rotated)")
	return s
}

func (s *accountScene) wantPodsToLogIn(when string) {
	s.Helper()
	for _, login := range s.pods {
		if !s.server.accepts(login) {
			s.Fatalf("%s, a pod's login is refused", when)
		}
	}
}

func (s *accountScene) wantMessage(part string) {
	s.Helper()
	text := s.last.Outcome.Problem
	shown := cmp.Or(problem.From(s.last.Err), text, s.last.Outcome.Caveat, &problem.Problem{}).Message
	if state := s.state(); state != nil {
		shown += state.Message
	}
	if !strings.Contains(shown, part) {
		s.Errorf("the status lacks %q: %s", part, shown)
	}
}

// hasPassword reports whether the data of a ledger has a password.
func hasPassword(data sensitive.Data, password sensitive.Value) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(data)), password.Equal)
}

func onBothKinds(t *testing.T, test func(t *testing.T, takesTurns bool)) {
	t.Run("two roles", func(t *testing.T) { test(t, true) })
	t.Run("two passwords", func(t *testing.T) { test(t, false) })
}
