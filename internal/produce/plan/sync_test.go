package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// synced is a scene whose recipe has a Sync. It reads the key "app", and publishes each value under its name, after a prefix.
type synced struct {
	*scene
	due, token, storeSpec string
	follows               plan.Following
	policy                plan.Policy
	generated             []string
	optional, immutable   bool
	fault                 *problem.Problem

	prefix   string
	isOpaque bool
	claim    plan.Claim
	rivals   []*owned.Mark
}

func newSynced(t *testing.T, generated ...string) *synced {
	s := &synced{due: "first", storeSpec: "1", follows: plan.FollowSettings, generated: generated, policy: plan.Policy{Retain: true, DropLedger: true}}
	s.scene = newScene(t, s.complete)
	s.adjust = func(snapshot *plan.Snapshot) { snapshot.Rivals = s.rivals }
	s.putInStore("app", 1, "first content")
	return s
}

func (s *synced) complete(recipe *plan.Recipe) {
	recipe.Type, recipe.Policy, recipe.Immutable = "", s.policy, s.immutable
	recipe.Past = plan.Past{HadSecret: s.past.Secret != "", Answered: s.past.Answered, Honoured: s.past.Honoured}
	recipe.Sync = &plan.Sync{Due: s.due, Follows: s.follows, Rotations: map[string]string{"asked": s.token}, Fault: s.fault, Syncer: s}
	recipe.Values = []plan.Value{&plan.Fetched{
		Named: "remote", Optional: s.optional,
		Pull: plan.Pull{Remote: pool.RemoteSecret{Store: pool.Store{Name: "vault"}, Key: "app", StoreSpec: s.storeSpec}},
		Extract: func(reading pool.Reading) (sensitive.Data, error) {
			switch {
			case reading.Absent:
				return nil, fmt.Errorf("%w: %w", reading.Problem, store.ErrNotFound)
			case reading.Problem != nil:
				return nil, reading.Problem
			}
			return value.Of(reading.Version.Payload.Bytes), nil
		},
	}}
	for _, name := range s.generated {
		recipe.Values = append(recipe.Values, &plan.Generated{Named: plan.Named(name), Generator: value.UUID{}})
	}
}

func (s *synced) Layout(*plan.Inputs) (plan.Layout, error) { return s, nil }
func (s *synced) Claim(*kube.Object) plan.Claim            { return s.claim }
func (s *synced) Fingerprint() string                      { return "after " + s.prefix }

func (s *synced) Continues(name, former string) bool { return strings.HasPrefix(name, former) }

func (s *synced) Render(_ render.Effort, values render.Values, _ *render.Salts) (plan.Rendered, error) {
	switch {
	case s.prefix == "broken":
		return plan.Rendered{}, problem.Stall(problem.TemplateError, "it is broken")
	case len(values) == 0:
		return plan.Rendered{Vacancy: ledger.Removed}, nil
	}
	data := sensitive.Data{}
	for name, parts := range values {
		data[name] = sensitive.FromString(s.prefix + string(parts[value.Whole].Reveal()))
	}
	return plan.Rendered{Data: data}, nil
}

func (s *synced) ReadBack(_ render.Effort, data sensitive.Data, _ render.Values, wanted []string) (render.Values, error) {
	found := render.Values{}
	for _, name := range wanted {
		if content, fits := strings.CutPrefix(string(data[name].Reveal()), s.prefix); fits && content != "" && !s.isOpaque {
			found[name] = value.Of(sensitive.FromString(content))
		}
	}
	return found, nil
}

// sync applies a decision, and then has no sync due if that has made one, as a dialect's status would.
func (s *synced) sync() string {
	s.Helper()
	decision := s.decide()
	if decision.Outcome.Sync.Completed && decision.Outcome.Problem == nil && decision.Err == nil {
		s.due = ""
	}
	return s.apply(decision)
}

func (s *synced) failStore() {
	s.readings["app"] = pool.Reading{Problem: problem.Retry(problem.StoreError, "it is sealed")}
}

func (s *synced) emptyStore() {
	s.readings["app"] = pool.Reading{Absent: true, Problem: problem.Retry(problem.InputMissing, "it does not exist")}
}

// servedByAnother gives the scene the Secret that another controller has made, and no sync is due.
func (s *synced) servedByAnother(password string) {
	s.setKey(secretRef, "remote", "their content")
	s.setKey(secretRef, "password", password)
	s.claim = plan.Claim{Served: true, Created: true, Unedited: true, Intact: true, Wrote: owned.Mark{Keys: []string{"password", "remote"}}}
	s.due = ""
}

func (s *synced) keys() string {
	if secret := s.objects[secretRef]; secret != nil {
		return strings.Join(slices.Sorted(maps.Keys(secret.Data)), " ")
	}
	return "absent"
}

func TestWhatFollowsTheFirstSync(t *testing.T) {
	const first, second = "first content", "second content"
	for name, test := range map[string]struct {
		change   func(*synced)
		decision string
		remote   string
		rotates  bool
	}{
		"nothing is due":                   {func(*synced) {}, "Publish => Ready", first, false},
		"a sync":                           {func(s *synced) { s.due = "next" }, "Publish: patch ledger, patch Secret (Updated) => Ready", second, false},
		"a sync that finds nothing new":    {func(s *synced) { s.due = "next"; s.putInStore("app", 1, first) }, "Publish => Ready", first, false},
		"a sync that waits":                {func(s *synced) { s.due = "next"; delete(s.readings, "app") }, "Publish => Progressing", first, false},
		"a sync that fails":                {func(s *synced) { s.due = "next"; s.failStore() }, "Publish => StoreError", first, false},
		"a remote secret that has gone":    {func(s *synced) { s.due = "next"; s.emptyStore() }, "Publish => InputMissing", first, false},
		"an optional one that has gone":    {func(s *synced) { s.due, s.optional = "next", true; s.emptyStore() }, "Publish: patch ledger, patch Secret (Updated) => Ready", "", false},
		"an optional one that fails":       {func(s *synced) { s.due, s.optional = "next", true; s.failStore() }, "Publish => StoreError", first, false},
		"a new token":                      {func(s *synced) { s.token = "now" }, "Publish: patch ledger, patch Secret (Rotated, Updated) => Ready", second, true},
		"a new token during an outage":     {func(s *synced) { s.token = "now"; s.failStore() }, "Publish => StoreError", first, false},
		"a request during an outage":       {func(s *synced) { s.due = "next"; s.request("leak"); s.failStore() }, "Publish: patch ledger, patch Secret (Rotated, Updated) => StoreError", first, true},
		"a token on a re-created owner":    {func(s *synced) { s.token, s.instance.UID = "now", "second" }, "Publish: patch ledger => Ready", first, false},
		"another store":                    {func(s *synced) { s.storeSpec = "2" }, "Publish: patch ledger, patch Secret (Updated) => Ready", second, false},
		"another store, not followed":      {func(s *synced) { s.storeSpec, s.follows = "2", plan.FollowNothing }, "Publish => Ready", first, false},
		"another layout, not followed":     {func(s *synced) { s.prefix, s.follows = "x", plan.FollowNothing }, "Publish => Ready", first, false},
		"another value, not followed":      {func(s *synced) { s.generated, s.follows = []string{"password", "key"}, plan.FollowNothing }, "Publish => Ready", first, false},
		"a layout that fails":              {func(s *synced) { s.prefix = "broken"; s.remove(secretRef) }, "Publish: create Secret (Restored) => TemplateError", first, false},
		"a mistake in the spec":            {func(s *synced) { s.fault = problem.Stall(problem.InvalidSpec, "no"); s.remove(secretRef) }, "Publish: create Secret (Restored) => InvalidSpec", first, false},
		"a deletion, a restart, an outage": {func(s *synced) { s.due = "next"; s.failStore(); s.remove(secretRef); s.restart() }, "Publish: create Secret (Restored) => StoreError", first, false},
		"an edit":                          {func(s *synced) { s.setKey(secretRef, "password", "edited") }, "Publish: patch Secret => Ready", first, false},
		"a lost ledger":                    {func(s *synced) { s.remove(ledgerRef); s.restart() }, "Publish: create ledger, patch Secret (Updated) => Ready", second, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSynced(t, "password")
			s.want("the first sync", s.sync(), "Publish: create ledger, create Secret (Generated, Created) => Ready")
			password := s.key("password")
			s.putInStore("app", 2, second)
			test.change(s)
			s.want("the decision", s.sync(), test.decision)
			s.want("the remote value", s.key("remote"), test.remote)
			s.want("whether the password has changed", fmt.Sprint(s.key("password") != password), fmt.Sprint(test.rotates))
			writes := s.writes
			s.sync()
			s.want("the writes of the next decision", fmt.Sprint(s.writes-writes), "0")
		})
	}
}

func TestALayoutIsFollowedWithTheValuesOfTheLastSync(t *testing.T) {
	s := newSynced(t, "password")
	s.sync()
	password := s.key("password")
	s.failStore()
	s.prefix, s.generated = "x", []string{"password2"}
	s.want("the decision", s.sync(), "Publish: patch ledger, patch Secret (Updated) => Ready")
	s.want("the Secret", s.keys()+" "+s.key("remote")+" "+s.key("password2"), "password2 remote xfirst content x"+password)
}

func TestASyncedValueThatIsLostIsNotMadeAgainUnasked(t *testing.T) {
	s := newSynced(t, "password")
	s.sync()
	s.remove(secretRef, ledgerRef)
	s.restart()
	s.want("the decision", s.sync(), "Publish => ValueLost")
	s.request("again")
	s.want("the decision on request", s.sync(), "Publish: create ledger, create Secret (Rotated, Created) => Ready")
}

func TestOnlyALedgerWithRandomValuesOutlivesItsOwner(t *testing.T) {
	for name, test := range map[string]struct {
		generated []string
		isOpaque  bool
		want      bool
	}{"remote values": {nil, false, false}, "a password": {[]string{"password"}, false, true}, "one that cannot be read back": {[]string{"password"}, true, true}} {
		t.Run(name, func(t *testing.T) {
			s := newSynced(t, test.generated...)
			s.isOpaque = test.isOpaque
			s.servedByAnother("their password")
			s.sync()
			s.want("Retain", fmt.Sprint(owned.Produced.Read(&s.objects[ledgerRef].Meta).Retain), fmt.Sprint(test.want))
		})
	}
}

func TestTakingOverASyncedSecret(t *testing.T) {
	const theirs = "their password"
	for name, test := range map[string]struct {
		isOpaque bool
		change   func(*synced)
		decision string
		data     string
	}{
		"a deletion":                 {false, func(s *synced) { s.failStore(); s.remove(secretRef) }, "Publish: create Secret (Restored) => Ready", "their content, " + theirs},
		"a sync":                     {false, func(s *synced) { s.due = "next" }, "Publish: patch ledger, patch Secret (Updated) => Ready", "first content, " + theirs},
		"another layout":             {false, func(s *synced) { s.prefix = "x" }, "Publish: patch ledger, patch Secret (Updated) => Ready", "xfirst content, x" + theirs},
		"opaque, a deletion":         {true, func(s *synced) { s.remove(secretRef) }, "Publish: create Secret (Restored) => Ready", "their content, " + theirs},
		"opaque, nothing new":        {true, func(s *synced) { s.due = "next" }, "Publish => Ready", "their content, " + theirs},
		"opaque, a new remote value": {true, func(s *synced) { s.due = "next"; s.putInStore("app", 2, "second") }, "Publish => ValueLost", "their content, " + theirs},
		"opaque, another layout":     {true, func(s *synced) { s.due, s.prefix = "next", "x" }, "Publish => ValueLost", "their content, " + theirs},
		"it has served it again": {false, func(s *synced) { s.restart(); s.setKey(secretRef, "password", "their next one") },
			"Publish: patch ledger, patch Secret => Ready", "their content, their next one"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSynced(t, "password")
			s.isOpaque, s.token = test.isOpaque, "from before"
			s.servedByAnother(theirs)
			s.want("the takeover", s.sync(), "Publish: create ledger, patch Secret (Adopted) => Ready")
			test.change(s)
			s.want("the decision", s.sync(), test.decision)
			s.want("the data", s.key("remote")+", "+s.key("password"), test.data)
		})
	}
}

func TestWhoseSecretASyncMayWrite(t *testing.T) {
	rival := func(keys ...string) []*owned.Mark {
		return []*owned.Mark{{Owner: owner.Owner("shop", "other"), Keys: keys}}
	}
	merging := func(s *synced) { s.policy.Merge, s.policy.NeverCreate = true, true }
	for name, test := range map[string]struct {
		given        func(*synced)
		status, keys string
		remote       string
	}{
		"an unrelated one":        {func(s *synced) { s.setKey(secretRef, "remote", "theirs") }, "Conflict", "remote", "theirs"},
		"one that it merges into": {func(s *synced) { merging(s); s.setKey(secretRef, "remote", "stale"); s.setKey(secretRef, "a", "b") }, "Ready", "a remote", "first content"},
		"none to merge into":      {merging, "Ready", "absent", ""},
		"a rival's key":           {func(s *synced) { merging(s); s.setKey(secretRef, "remote", "theirs"); s.rivals = rival("remote") }, "KeyConflict", "remote", "theirs"},
		"a rival's equal key": {func(s *synced) {
			merging(s)
			s.setKey(secretRef, "remote", "first content")
			s.rivals = rival("remote")
		}, "Ready", "remote", "first content"},
		"one that a rival created": {func(s *synced) { s.setKey(secretRef, "a", "b"); s.rivals = rival("a") }, "Ready", "a remote", "first content"},
		"a rival's whole Secret": {func(s *synced) {
			merging(s)
			s.setKey(secretRef, "a", "b")
			s.rivals = rival()
			s.rivals[0].Whole = true
		}, "Conflict", "a", ""},
		"a token": {func(s *synced) {
			merging(s)
			s.edit(secretRef, func(secret *kube.Object) { secret.Type = corev1.SecretTypeServiceAccountToken })
		}, "ForbiddenType", "", ""},
		"another's keys, to be collected": {func(s *synced) {
			s.policy.Collect, s.claim.Served = true, true
			s.setKey(secretRef, "a", "b")
		}, "Conflict", "a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSynced(t)
			test.given(s)
			_, status, _ := strings.Cut(s.settle(), "=> ")
			s.want("the outcome", status+", "+s.keys()+", "+s.key("remote"), test.status+", "+test.keys+", "+test.remote)
		})
	}
}

func TestASyncThatFindsNoKeyRemovesOnlyItsOwn(t *testing.T) {
	for others, want := range map[bool]string{false: "absent", true: "theirs"} {
		s := newSynced(t)
		s.optional = true
		s.sync()
		if others {
			s.setKey(secretRef, "theirs", "kept")
		}
		s.due = "next"
		s.emptyStore()
		s.sync()
		s.want("the keys", s.keys(), want)
		s.want("the next decision", s.sync(), "Publish => Ready")
	}
}

func TestAnImmutableSecretIsLeftUntilItIsDeleted(t *testing.T) {
	s := newSynced(t)
	s.immutable = true
	s.sync()
	s.due = "next"
	s.putInStore("app", 2, "second")
	s.sync()
	s.want("the value", s.key("remote"), "first content")
	s.want("the warning", string(s.decide().Outcome.Sync.Warnings[0].Reason), "Immutable")
	s.remove(secretRef)
	s.sync()
	s.want("the value after a deletion", s.key("remote"), "second")

	s.immutable, s.due = false, "again"
	s.putInStore("app", 3, "third")
	s.want("the decision once it is no longer asked for", s.sync(), "Publish: patch ledger => Immutable")
}

func TestContentThatNearlyFillsALedgerIsStillKept(t *testing.T) {
	s := newSynced(t)
	s.prefix = "x"
	s.putInStore("app", 1, strings.Repeat("a", 900<<10))
	s.want("the first sync", s.sync(), "Publish: create ledger, create Secret (Created) => Ready")
	s.due = "next"
	s.want("the next", s.sync(), "Publish => Ready")
	s.due = "too large"
	s.putInStore("app", 2, strings.Repeat("a", 1<<20))
	s.want("one that is too large", s.sync(), "Publish => TooLarge")
}

// Whatever happens, and wherever a crash cuts the writes short, each new token gives exactly one new value, and nothing else gives any.
func TestASyncedValueChangesOnceForEachToken(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := newSynced(t, "password")
			s.sync()
			seen, tokens := map[string]bool{s.key("password"): true}, 0
			disturbances := []func(){
				func() { s.remove(secretRef) },
				func() { s.setKey(secretRef, "password", "edited") },
				func() { s.due = fmt.Sprint(random.Int()) },
				s.restart, s.failStore,
				func() {
					// The process ends after it has stored the ledger.
					s.writeLedger(s.decide().Ledger)
					s.restart()
				},
			}
			for round := range 8 {
				if random.IntN(2) == 0 {
					tokens++
					s.token = fmt.Sprint(tokens)
				}
				for range 3 {
					if s.objects[secretRef] == nil {
						s.sync() // Or the edit would make a stranger's Secret.
					}
					disturbances[random.IntN(len(disturbances))]()
				}
				s.putInStore("app", int64(round+2), fmt.Sprint("content ", round))
				s.sync()
				s.want("the status", s.settle(), "Publish => Ready")
				seen[s.key("password")] = true
				s.want("the number of values", fmt.Sprint(len(seen)), fmt.Sprint(tokens+1))
			}
		})
	}
}
