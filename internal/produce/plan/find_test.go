package plan_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// finding is a value that gives the secrets under apps/ as keys.
func finding(change func(*plan.Pull)) option {
	return func(recipe *plan.Recipe) {
		pull := plan.Pull{Remote: app, All: true, Find: &plan.Find{Search: pool.Search{Prefix: "apps/"}, TrimPrefix: "apps/"}}
		pull.Remote.Key = "apps/"
		if change != nil {
			change(&pull)
		}
		recipe.Values = append(recipe.Values, &plan.Pulled{Named: "found", Pull: pull, AsKeys: true})
	}
}

// listingOf has secrets, each written as name=content, at that version.
func listingOf(number int64, secrets ...string) pool.Reading {
	reading := pool.Reading{Known: true}
	for _, secret := range secrets {
		name, content, _ := strings.Cut(secret, "=")
		reading.Matches = append(reading.Matches, pool.Match{Name: "apps/" + name, Version: readingOf(number, content).Version})
	}
	return reading
}

func (s *scene) content() string {
	var pairs []string
	if secret := s.objects[secretRef]; secret != nil {
		for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
			pairs = append(pairs, key+"="+s.key(key))
		}
	}
	return strings.Join(pairs, " ")
}

func renaming(from, to string) func(*plan.Pull) {
	return func(pull *plan.Pull) { pull.Renames = []plan.Rename{{From: must(pattern.NewSearch(from)), To: to}} }
}

func TestTheKeysOfASearch(t *testing.T) {
	decoding := func(d plan.Decoding) func(*plan.Pull) { return func(pull *plan.Pull) { pull.Decoding = d } }
	for name, test := range map[string]struct {
		change          func(*plan.Pull)
		secrets         []string
		status, content string
	}{
		"by default":           {nil, []string{"db/user=ann", "rds!x=y", "tls.crt=c"}, "Ready", "db_user=ann rds_x=y tls.crt=c"},
		"renamed":              {renaming(`^(\w+)/(\w+)$`, "$2.$1"), []string{"db/user=ann"}, "Ready", "user.db=ann"},
		"two names, one key":   {nil, []string{"a/b=1", "a_b=2"}, "KeyConflict", ""},
		"renamed to one key":   {renaming("[12]", ""), []string{"a1=1", "a2=2"}, "KeyConflict", ""},
		"renamed to nothing":   {renaming(".*", ""), []string{"a=1"}, "InvalidSource", ""},
		"renamed at length":    {renaming("", strings.Repeat("x", 253)), []string{"abcdef=1"}, "TooLarge", ""},
		"decoded":              {decoding(plan.Base64), []string{"a=/wA=\n", "b=YW\nJj", "c=YQ"}, "Ready", "a=\xff\x00 b=abc c=a"},
		"saved on Windows":     {decoding(plan.Base64), []string{"a=\ufeffYW\r\nJj\r\n"}, "Ready", "a=abc"},
		"decoded from a URL":   {decoding(plan.Base64URL), []string{"a=_wA"}, "Ready", "a=\xff\x00"},
		"not encoded":          {decoding(plan.Base64), []string{"a=plain text!"}, "InvalidSource", ""},
		"one property of each": {func(pull *plan.Pull) { pull.Property = "a.b" }, []string{`x={"a":{"b":1}}`}, "Ready", "x=1"},
		"all their properties": {func(pull *plan.Pull) { pull.Find.EachProperty = true }, []string{`x={"a":1,"b":2}`}, "Ready", "x_a=1 x_b=2"},
		"no match":             {nil, nil, "InputMissing", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, finding(test.change))
			s.readings["apps/"] = listingOf(1, test.secrets...)
			_, status, _ := strings.Cut(s.settle(), "=> ")
			s.want("the status", status, test.status)
			s.want("the Secret", s.content(), test.content)
		})
	}
}

func TestOneSecretIsRenamedAndDecodedToo(t *testing.T) {
	all := plan.Pull{Remote: app, All: true, Decoding: plan.Base64}
	renaming("/", "-")(&all)
	s := newScene(t,
		withValue(&plan.Pulled{Named: "one", Pull: plan.Pull{Remote: app, Property: "a/b", Decoding: plan.Base64}}),
		withValue(&plan.Pulled{Named: "raw", Pull: plan.Pull{Remote: app, Property: "a/b"}}),
		withValue(&plan.Pulled{Named: "all", Pull: all, AsKeys: true}))
	s.putInStore("app", 1, `{"a/b":"YQ=="}`)
	s.settle()
	s.want("the Secret", s.content(), "a-b=a one=a raw=YQ==")
}

func TestAKeyGoesOnlyWhenItsSecretIsKnownToHaveGone(t *testing.T) {
	const both, one = "a=1 b=2", "a=1"
	failure := pool.Reading{Problem: problem.Retry(problem.StoreError, "it is sealed")}
	withoutB, confirmed := listingOf(5, "a=1"), listingOf(5, "a=1")
	confirmed.OmissionsConfirmed = true
	for name, test := range map[string]struct {
		tagged  bool
		listing pool.Reading
		// b is the answer to a read of that secret alone.
		b               *pool.Reading
		status, content string
	}{
		"the listing fails":             {false, failure, nil, "Stale", both},
		"the listing is empty":          {false, listingOf(5), nil, "Stale", both},
		"it is unlisted, and unread":    {false, withoutB, nil, "quiet", both},
		"it is unlisted, and there":     {false, confirmed, new(readingOf(6, "3")), "Ready", "a=1 b=3"},
		"it is unlisted, and fails":     {false, withoutB, &failure, "Stale", both},
		"it is deleted":                 {false, withoutB, &pool.Reading{Absent: true, Problem: failure.Problem}, "Ready", one},
		"it is soft-deleted":            {false, withoutB, &pool.Reading{Unreadable: true, Problem: failure.Problem}, "Ready", one},
		"it may have lost its tag":      {true, withoutB, new(readingOf(5, "2")), "Ready", both},
		"it has lost its tag":           {true, confirmed, nil, "Ready", one},
		"a replica gives older content": {false, pool.Reading{Known: true, Matches: append(listingOf(5, "a=1").Matches, listingOf(4, "b=0").Matches...)}, new(readingOf(5, "2")), "Ready", both},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, finding(func(pull *plan.Pull) {
				if test.tagged {
					pull.Find.Tags = map[string]string{"team": "shop"}
				}
			}))
			s.readings["apps/"] = listingOf(5, "a=1", "b=2")
			s.settle()
			s.restart()
			s.readings["apps/"] = test.listing
			if test.b != nil {
				s.readings["apps/b"] = *test.b
			}
			_, status, _ := strings.Cut(s.settle(), "=> ")
			s.want("the status", status, test.status)
			s.want("the Secret", s.content(), test.content)
		})
	}
}

func TestALedgerOfTheFirstReleaseRecordsReadsOnlyOnceItHasToBeWritten(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scene)
		want   string
	}{
		"nothing changes": {func(*scene) {}, settled},
		"a new version":   {func(s *scene) { s.putInStore("app", 2, "the first content") }, "Publish: patch ledger => Ready"},
		"a new spec":      {func(s *scene) { s.setSpec(pulled) }, "Publish: patch ledger => Ready"},
		"a refresh": {func(s *scene) {
			s.adjust = func(snapshot *plan.Snapshot) { snapshot.Recipe.Refreshes = []string{"now"} }
		}, "Publish: patch ledger => Ready"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, pulled)
			s.putInStore("app", 1, "the first content")
			s.settle()
			s.forgetReads()
			s.restart()
			test.change(s)
			decision := s.decide()
			s.want("the decision", s.apply(decision), test.want)
			if showsVersion := len(decision.Outcome.Remote) > 0; showsVersion == (test.want == settled) {
				t.Errorf("the outcome shows %v", decision.Outcome.Remote)
			}
		})
	}
}

func (s *scene) forgetReads() {
	stored := s.objects[ledgerRef]
	content := must(ledger.Decode(stored.Data))
	content.Reads = nil
	stored.Data = must(content.Encode())
}
