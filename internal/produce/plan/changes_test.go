package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store/pool"
)

// These tests follow one change through several Decisions.

func TestAnOverlapEndsAfterItsTime(t *testing.T) {
	s := newScene(t, daily, previous)
	s.settle()
	first := s.key("password")
	s.want("the next rotation", s.decide().Wake.Sub(s.now).String(), day.String())
	s.wait(10 * day)
	s.expect(rotated, settled)
	s.want("the former value", s.key("old"), first)
	s.want("the keys that will change", fmt.Sprint(len(s.decide().AfterOverlap)), "1")

	s.remove(ledgerRef)
	s.restart()
	s.settle()
	s.want("the former value after the loss of the ledger", s.key("old"), first)
	s.now = s.decide().Wake
	s.expect("Publish: patch ledger, patch Secret => Ready", settled)
	s.want("the former value after the overlap", s.key("old"), s.key("password"))
}

func TestAnOverlapWaitsForTheRollout(t *testing.T) {
	begin := func(t *testing.T) *scene {
		s := newScene(t, untilRolledOut, previous)
		s.settle()
		// Everything has the former value, and that must not count for the new one.
		finishRollout(s)
		s.request("now")
		s.expect(rotated)
		s.wait(time.Hour)
		s.expect(settled)
		s.want("the rollout", fmt.Sprint(s.decide().Outcome.Values[0].Rollout.WaitingFor), "[Deployment shop/web]")
		return s
	}
	t.Run("it finishes", func(t *testing.T) {
		s := begin(t)
		s.progress = plan.Progress{}
		s.expect(settled)
		finishRollout(s)
		s.expect("Publish: patch ledger (RolledOut) => Ready", settled)
		s.want("the grace", s.decide().Wake.Sub(s.now).String(), "1m0s")
		s.wait(time.Minute)
		s.expect("Publish: patch ledger, patch Secret => Ready")
		s.want("the former value", s.key("old"), s.key("password"))
	})
	t.Run("it times out", func(t *testing.T) {
		s := begin(t)
		s.wait(day)
		s.expect("Publish: patch ledger, patch Secret (RolloutTimedOut) => Ready", settled)
	})
}

func TestAStoredChangeIsPublishedBeforeTheNextIsMade(t *testing.T) {
	s := newScene(t, daily, previous)
	s.settle()
	first := s.key("password")
	s.wait(day)
	s.writeLedger(s.decide().Ledger) // The process ends between the two writes.
	s.restart()
	s.wait(2 * day)
	s.expect("Publish: patch ledger, patch Secret => Ready")
	s.want("the former value", s.key("old"), first)
}

func TestAPurgeLeavesNoFormerValueEvenInAnOlderLedger(t *testing.T) {
	s := newScene(t, password, pin)
	s.settle()
	leaked := []string{s.key("password"), s.key("pin")}
	s.setSpec(password)
	s.settle()
	older := s.objects[ledgerRef]
	check := func(when string) {
		for key, content := range s.objects[ledgerRef].Data {
			if text := string(content.Reveal()); text == leaked[0] || text == leaked[1] {
				t.Errorf("%s, the ledger has a leaked value in %s", when, key)
			}
		}
	}

	s.request("now", "leak; purge")
	s.expect(rotated, settled)
	check("after the purge")
	s.put(older)
	s.restart()
	s.settle()
	check("after a restore")
}

func TestAValueThatLeftTheSpecComesBack(t *testing.T) {
	s := newScene(t, password, pin)
	s.settle()
	first := s.key("pin")
	s.setSpec(password)
	s.settle()
	s.want("the key while it is left out", s.key("pin"), "")
	s.setSpec(password, pin)
	s.settle()
	s.want("the value", s.key("pin"), first)
}

func TestABundleKeepsTheFormerRoot(t *testing.T) {
	s := newScene(t, ca, leaf, bundle)
	s.settle()
	first := s.key("ca.certificate")
	s.request("now; values=ca")
	s.settle()
	s.want("the bundle", s.key("bundle"), s.key("ca.certificate")+first)
}

func TestALeafFollowsItsIssuersSecret(t *testing.T) {
	s := newScene(t, leafOfInput, bundle)
	s.putIssuer(365 * day)
	s.expect(firstWrites, settled)
	first := s.key("bundle")

	s.remove(inputRef, secretRef)
	s.expect("Publish: create Secret (Restored) => InputMissing")
	s.want("the bundle while the issuer is missing", s.key("bundle"), first)
	s.putIssuer(day)
	s.expect("Publish: patch ledger, patch Secret (Renewed) => Ready")
	s.wait(2 * day)
	s.expect("Publish => Expired")
}

func TestAPulledValueNeverMovesBackwards(t *testing.T) {
	const tookIt = "Publish: patch ledger, patch Secret => Ready"
	for name, test := range map[string]struct {
		created time.Time
		repeats int
		// taken is the answer for the version that was taken, by its number.
		taken *pool.Reading
		want  string
	}{
		"a replica is behind":               {created: epoch.Add(-time.Hour), want: "Publish => quiet"},
		"a replica stays behind":            {created: epoch.Add(-time.Hour), repeats: 3, want: "Publish => Stale"},
		"it was created again":              {created: epoch.Add(time.Minute), want: tookIt},
		"no times, and no answer yet":       {want: "Publish => quiet"},
		"no times, and the version exists":  {repeats: 3, taken: new(readingOf(5, "the fifth content")), want: "Publish => Stale"},
		"no times, and the version is gone": {taken: &pool.Reading{Absent: true}, want: tookIt},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, pulled)
			fifth := readingOf(5, "the fifth content")
			fifth.Version.Created = epoch
			s.readings["app"] = fifth
			s.settle()

			first := readingOf(1, "the first content")
			first.Version.Created = test.created
			first.Repeats = test.repeats
			s.readings["app"] = first
			if test.taken != nil {
				s.readings["app@5"] = *test.taken
			}
			s.expect(test.want)
		})
	}
}

func TestASharedKeyIsPublishedOnlyAfterItsStoreGaveItBack(t *testing.T) {
	s := newScene(t, sharedKey)
	storeIsEmpty(s)
	s.expect("Preserve: offer => Progressing", "Publish: create ledger, create Secret (Followed) => Ready", settled)
	properties := must(s.readings[app.Key].Version.Properties())
	s.want("the key", s.key("key.privateKey"), string(properties[value.PartPrivateKey].Reveal()))
}

func TestASlowKeyIsMadeInTheBackgroundAndUsedOnce(t *testing.T) {
	s := newScene(t, generated("key", value.KeyPair{Key: must(value.NewKeySpec(value.RSA, 2048)), Format: value.PKCS8}))
	s.expect("Preserve => Progressing", firstWrites)
	s.want("the results that are kept", fmt.Sprint(len(s.computed)), "0")

	s.request("now")
	s.remove(secretRef)
	s.expect("Publish: create Secret (Restored) => Progressing", rotated)
}

func TestASlowTemplateIsRenderedInTheBackgroundFromTheValueThatIsStored(t *testing.T) {
	s := newScene(t, password, withKey("hash", "{{ bcrypt .password }}"))
	s.expect("Preserve => quiet", firstWrites, settled)
	if err := bcrypt.CompareHashAndPassword([]byte(s.key("hash")), []byte(s.key("password"))); err != nil {
		t.Error(err)
	}
	first := s.key("password")

	s.request("now")
	s.remove(secretRef)
	s.expect("Preserve: create Secret (Restored) => quiet")
	s.want("the value during the rendering", s.key("password"), first)
	s.want("the end of the rotation", s.settle(), settled)
	if s.key("password") == first {
		t.Error("the value was not rotated")
	}
}

func TestADeletedSecretHasItsFormerContentToFallBackOn(t *testing.T) {
	for request, hasFallback := range map[string]bool{"now": true, "leak; purge": false} {
		s := newScene(t, password)
		s.settle()
		s.request(request)
		s.remove(secretRef)
		if former := s.decide().FormerSecret; (former != nil) != hasFallback {
			t.Errorf("after the request %q, the fallback is %v", request, former)
		}
	}
}

func TestARemovalLeavesWhatMayStillBeWanted(t *testing.T) {
	for name, test := range map[string]decisionTest{
		"both objects":       {spec(password), removing(), "Secret ledger"},
		"only the ledger":    {spec(password), removing(secretRef), "ledger"},
		"only the Secret":    {spec(password), removing(ledgerRef), ""},
		"a Secret of inputs": {spec(withKey("a", "b")), removing(), "Secret"},
		"retained objects":   {spec(password, retained), removing(), ""},
		"a foreign Secret":   {spec(password), inTurn(removing(secretRef), theirSecret), "ledger"},
		"a damaged ledger":   {spec(password), func(s *scene) { s.setKey(ledgerRef, "key", theirContent) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.spec...)
			s.settle()
			test.arrange(s)
			var removed []string
			removal := plan.RemovalOf(owner, s.objects[secretRef], plan.DecodeLedger(s.objects[ledgerRef]))
			if removal != nil && removal.Secret != nil {
				removed = append(removed, "Secret")
			}
			if removal != nil && removal.Ledger != nil {
				removed = append(removed, "ledger")
			}
			s.want("the removal", strings.Join(removed, " "), test.want)
		})
	}
}
