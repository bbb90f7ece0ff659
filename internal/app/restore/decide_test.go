package restore

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
)

// world makes ledgers, with a clock that moves on with each change.
type world struct{ now time.Time }

func newWorld() *world { return &world{time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)} }

func (w *world) fresh(values ...string) *ledger.Ledger { return w.next(ledger.New(), values...) }

// next returns a copy in which the value pw has had those versions in turn. One that ends in ! comes of a purge, and one in ? of a request.
func (w *world) next(former *ledger.Ledger, values ...string) *ledger.Ledger {
	l := former.Clone()
	for _, text := range values {
		w.now = w.now.Add(time.Minute)
		l.Put("pw", ledger.Version{Revision: l.Revision() + 1, Since: w.now, Parts: sensitive.Data{"value": sensitive.FromString(text)}})
		if strings.HasSuffix(text, "!") {
			l.Entries["pw"].History = nil
			l.Entries["pw"].Current.Purged = true
			l.PurgedEdition = l.Edition
		}
		if strings.ContainsAny(text, "!?") {
			l.Answers = append(l.Answers, ledger.Answer{Token: text})
		}
	}
	return l
}

// valuesIn lists the versions of pw, the most recent first.
func valuesIn(l *ledger.Ledger) (values []string) {
	if l == nil {
		return nil
	}
	for _, version := range versionsOf(l.Entries["pw"]) {
		values = append(values, string(version.Parts["value"].Reveal()))
	}
	return values
}

func markOf(l *ledger.Ledger) *owned.Mark {
	return &owned.Mark{On: "shop/db", Ledger: l.ID, Edition: l.Edition}
}

func TestDecisions(t *testing.T) {
	w := newWorld()
	first := w.fresh("a")
	saved := w.next(first, "b")
	savedAfterPurge := w.next(saved, "c!")
	rebuilt := w.fresh("z")
	rebuilt.ID, rebuilt.Edition = saved.ID, saved.Edition+1
	token := w.next(first, "t")
	token.Entries["pw"].Current.Parameters = plan.TokenPrefix
	renamed := w.fresh("b")
	renamed.Entries = map[string]*ledger.Entry{"other": renamed.Entries["pw"]}
	purgeInGit := owner{requests: []rotation.Request{{Token: "leak", Purge: true}}, answers: []ledger.Answer{{Token: "leak"}}}
	purgeOfOther := owner{requests: []rotation.Request{{Token: "leak", Purge: true, Values: []string{"other"}}}, answers: purgeInGit.answers}
	damage := errors.New("its content does not match its checksum")

	for name, test := range map[string]struct {
		snapshot
		content *ledger.Ledger
		// want has the action and the versions that are written, without the flag. withFlag is empty if that makes no difference.
		want, withFlag string
	}{
		"no ledger":                       {want: "create b a"},
		"the same ledger":                 {snapshot: snapshot{live: saved}, want: "unchanged"},
		"a ledger that waits for values":  {snapshot: snapshot{live: w.fresh()}, want: "update b a"},
		"an older ledger":                 {snapshot: snapshot{live: first}, want: "update b a"},
		"an older one, from before purge": {snapshot: snapshot{live: saved}, content: savedAfterPurge, want: "update c!"},
		"rotated since":                   {snapshot: snapshot{live: w.next(saved, "c")}, want: "keep"},
		"rotated past the history":        {snapshot: snapshot{live: w.next(saved, strings.Split("cdefghijklmnop", "")...)}, want: "keep"},
		"rolled back since":               {snapshot: snapshot{live: w.next(saved, "a")}, want: "keep"},
		"rolled back before the backup":   {snapshot: snapshot{live: saved}, content: w.next(saved, "a"), want: "update a b a"},
		"purged since":                    {snapshot: snapshot{live: savedAfterPurge}, want: "keep"},
		"rebuilt from a newer Secret":     {snapshot: snapshot{live: rebuilt}, want: "keep"},
		"renamed since":                   {snapshot: snapshot{live: renamed}, want: "unchanged"},
		"regenerated":                     {snapshot: snapshot{live: w.fresh("x")}, want: "regenerated", withFlag: "replace b a x"},
		"regenerated, then rotated":       {snapshot: snapshot{live: w.fresh("x", "y")}, want: "keep"},
		"regenerated, then purged":        {snapshot: snapshot{live: w.fresh("x", "y!")}, want: "keep"},
		"set back, and rotated again":     {snapshot: snapshot{live: w.next(first, "x")}, want: "regenerated", withFlag: "replace b a x"},
		"set back, with a new request":    {snapshot: snapshot{live: w.next(first, "x?")}, want: "keep"},
		"set back, and purged":            {snapshot: snapshot{live: w.next(first, "x!")}, content: savedAfterPurge, want: "keep"},
		"set back to before a purge":      {snapshot: snapshot{live: w.next(first, "x")}, content: savedAfterPurge, want: "regenerated", withFlag: "replace c! x"},
		"a token":                         {snapshot: snapshot{live: w.fresh("x")}, content: token, want: "unchanged"},
		"a value with a home":             {snapshot: snapshot{live: w.fresh("x"), owner: owner{shared: sets.New("pw")}}, want: "unchanged"},
		"a purge in Git, regenerated":     {snapshot: snapshot{live: w.fresh("x"), owner: purgeInGit}, want: "keep"},
		"a purge in Git, no ledger":       {snapshot: snapshot{owner: purgeInGit}, want: "keep"},
		"a purge that is still to come":   {snapshot: snapshot{owner: owner{requests: purgeInGit.requests}}, want: "create b a"},
		"a purge of another value":        {snapshot: snapshot{owner: purgeOfOther}, want: "create b a"},
		"moved, and purged there":         {snapshot: snapshot{purgedIn: "shop/new"}, want: "keep"},
		"only the Secret":                 {snapshot: snapshot{published: markOf(saved)}, want: "create b a"},
		"only a newer Secret":             {snapshot: snapshot{published: markOf(savedAfterPurge)}, want: "keep"},
		"an old ledger, a newer Secret":   {snapshot: snapshot{live: first, published: markOf(savedAfterPurge)}, want: "keep"},
		"only another ledger's Secret":    {snapshot: snapshot{published: markOf(w.fresh("x"))}, want: "blocked"},
		"damaged":                         {snapshot: snapshot{damage: damage, published: markOf(saved)}, want: "update b a"},
		"damaged, and perhaps newer":      {snapshot: snapshot{damage: damage}, want: "blocked"},
		"of a later format":               {snapshot: snapshot{damage: ledger.ErrLaterFormat, published: markOf(saved)}, want: "blocked"},
	} {
		t.Run(name, func(t *testing.T) {
			test.saved = backup.Ledger{Content: cmp.Or(test.content, saved)}
			for replace, want := range map[bool]string{false: test.want, true: cmp.Or(test.withFlag, test.want)} {
				d := decide(test.snapshot, replace)
				if got := strings.Join(append([]string{string(d.action)}, valuesIn(d.content)...), " "); got != want {
					t.Errorf("with replace=%v: got %q (%s), want %q", replace, got, d.detail, want)
				}
			}
		})
	}
}

func TestARestoredLedgerIsNotTakenForADeletedOwners(t *testing.T) {
	d := decide(snapshot{saved: backup.Ledger{Mark: &owned.Mark{}, Content: newWorld().fresh("a")}}, false)
	if d.content.Seal == "" {
		t.Error("it has no seal, so the controller would delete it before its owner arrives")
	}
}

func TestARegeneratedValueIsNeverPublishedAsThePreviousOne(t *testing.T) {
	w := newWorld()
	saved := w.fresh("a")
	saved.Entries["pw"].Current.OverlapFrom = w.now
	d := decide(snapshot{saved: backup.Ledger{Content: saved}, live: w.fresh("x")}, true)
	if !d.content.Entries["pw"].Current.OverlapFrom.IsZero() {
		t.Error("the restored value overlaps with the regenerated one")
	}
}

func TestAValueThatIsOnlyInSyncedContentComesBack(t *testing.T) {
	w := newWorld()
	synced := func(l *ledger.Ledger, text, token string) *ledger.Ledger {
		content := &ledger.Content{Data: sensitive.Data{"hash": sensitive.FromString(text)}}
		l.Synced = &ledger.Synced{Content: content, Values: []string{"pw"}, Rotations: map[string]string{"force-sync": token}}
		return l
	}
	saved := synced(w.fresh(), "taken over", "former")
	s := snapshot{saved: backup.Ledger{Content: saved}, live: synced(w.fresh("x"), "hash of x", "present")}
	if d := decide(s, false); d.action != Regenerated {
		t.Fatalf("without the flag: %s", d.action)
	}
	s.live = decide(s, true).content
	switch {
	case !s.live.Synced.Content.Equal(saved.Synced.Content):
		t.Error("the content is not the saved one")
	case s.live.Entries["pw"] != nil || s.live.Entries[displacedPrefix+"pw"] == nil:
		t.Error("the regenerated value is still in use, or is lost")
	case s.live.Synced.Rotations["force-sync"] != "present":
		t.Error("the owner's token would ask for a new value")
	case decide(s, true).action != Unchanged:
		t.Error("a second restore changes it again")
	}
}

// Each seed is a random life of one value, in which any earlier state is backed up, restored, or returned to by etcd.
func TestRestoresKeepTheirPromises(t *testing.T) {
	for seed := range uint64(2000) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
		live := w.fresh("v")
		past := []*ledger.Ledger{live}
		for step := range 14 {
			name := fmt.Sprint("v", step)
			switch earlier := past[random.IntN(len(past))]; random.IntN(7) {
			case 0:
				live = w.fresh(name)
			case 1:
				live = earlier
			case 2:
				live = w.next(live, name+"!")
			case 3:
				live = w.next(live, name)
			default:
				live = checkRestore(t, seed, earlier, live)
			}
			past = append(past, live)
		}
	}
}

// checkRestore returns the ledger as a restore leaves it.
func checkRestore(t *testing.T, seed uint64, saved, live *ledger.Ledger) *ledger.Ledger {
	t.Helper()
	s := snapshot{saved: backup.Ledger{Content: saved}, live: live}
	// A backup that was made after a restore has an earlier value on top of the later one that it displaced.
	liveIsLater := live.Entries["pw"].Current.Since.After(saved.Entries["pw"].Current.Since) && !slices.Contains(valuesIn(saved), valuesIn(live)[0])
	d := decide(s, true)
	if d.content == nil {
		return live
	}
	fail := func(why string) {
		t.Helper()
		t.Fatalf("seed %d: restoring %v over %v gave %v: %s", seed, valuesIn(saved), valuesIn(live), valuesIn(d.content), why)
	}
	data, err := d.content.Encode()
	if err != nil {
		t.Fatal(err)
	}
	if s.live, err = ledger.Decode(data); err != nil {
		t.Fatal(err)
	}
	isUnanswered := func(answer ledger.Answer) bool { return !slices.Contains(s.live.Answers, answer) }
	switch {
	case !slices.Equal(valuesIn(s.live), valuesIn(d.content)):
		fail("two versions have one revision")
	case valuesIn(s.live)[0] != valuesIn(saved)[0]:
		fail("the saved value is not the current one")
	case !live.Precedes(s.live) || s.live.Revision() <= live.Revision():
		fail("the controller would take it for an older ledger")
	case d.action == Update && liveIsLater:
		fail("a later value was replaced without the flag")
	case live.Entries["pw"].Current.Purged && liveIsLater:
		fail("a purge was undone")
	case d.action == Replace && !slices.Contains(valuesIn(s.live), valuesIn(live)[0]):
		fail("the displaced value is lost")
	case slices.ContainsFunc(slices.Concat(saved.Answers, live.Answers), isUnanswered):
		fail("a request is open again")
	case decide(s, true).content != nil:
		fail("a second restore writes again")
	}
	return s.live
}
