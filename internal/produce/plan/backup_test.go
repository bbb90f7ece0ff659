package plan_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

var storeIsAway = problem.Wait(problem.BackupUnavailable, "it is away")

// backedUpScene is a scene with a backup store that answers between two decisions.
type backedUpScene struct {
	*scene
	backup       plan.Backup
	backupWrites int
}

func newBackedUpScene(t *testing.T, options ...option) *backedUpScene {
	s := &backedUpScene{scene: newScene(t, options...), backup: plan.Backup{IsKnown: true}}
	s.switchOn()
	return s
}

func (s *backedUpScene) switchOn() {
	s.adjust = func(snapshot *plan.Snapshot) { snapshot.Backup = new(s.backup) }
}

// rebuilt returns a new cluster with the same manifest and the same store.
func (s *backedUpScene) rebuilt() *backedUpScene {
	next := newBackedUpScene(s.T, s.options...)
	next.backup, next.requests, next.now = s.backup, s.requests, s.now
	next.instance.UID = "rebuilt"
	return next
}

// saved returns a function that takes the cluster back to this moment, and restarts the controller.
func (s *backedUpScene) saved() (restore func()) {
	secret, stored, past, requests := s.objects[secretRef], s.objects[ledgerRef], s.past, s.requests
	return func() {
		s.objects[secretRef], s.objects[ledgerRef], s.past, s.requests = secret, stored, past, requests
		s.restart()
	}
}

// step applies one Decision as the engine would. It fails if a password is published that the store has never had.
func (s *backedUpScene) step() string {
	s.Helper()
	decision, before := s.decide(), s.key("password")
	description := "Staged"
	if decision.Staged != nil {
		s.memory.Staged = decision.Staged
	} else {
		description = s.apply(decision)
	}
	if now := s.key("password"); now != before && before != "" && now != "" && !s.backupHas(now) && !strings.Contains(description, "RestoredFromBackup") {
		s.Fatalf("%s published a value that is not in the backup", description)
	}
	if update := decision.Backup; s.backup.Wait == nil && (update.Content != nil || update.Discard) {
		s.backup.Content = update.Content
		s.backupWrites++
	}
	return description
}

func (s *backedUpScene) backupHas(value string) bool {
	if s.backup.Content == nil {
		return false
	}
	data := must(s.backup.Content.Encode())
	for _, content := range data {
		if string(content.Reveal()) == value {
			return true
		}
	}
	return false
}

func (s *backedUpScene) expect(descriptions ...string) {
	s.Helper()
	for _, want := range descriptions {
		s.want("the decision", s.step(), want)
	}
}

func (s *backedUpScene) settle() string {
	s.Helper()
	for range 10 {
		writes := s.writes + s.backupWrites
		if description := s.step(); writes == s.writes+s.backupWrites {
			return description
		}
	}
	s.Fatal("the decisions do not come to an end")
	return ""
}

func TestAValueIsBackedUpBeforeItIsPublished(t *testing.T) {
	s := newBackedUpScene(t, password)
	s.backup = plan.Backup{Wait: storeIsAway}
	s.expect("Stop => BackupUnavailable")
	s.backup = plan.Backup{IsKnown: true}
	s.expect("Staged", "Publish: create ledger, create Secret (Generated) => Ready", "Publish => Ready")
	first := s.key("password")

	s.request("now")
	s.backup.Wait = storeIsAway
	s.remove(secretRef)
	s.expect("Publish: create Secret (Restored) => BackupUnavailable")
	s.want("the repaired value", s.key("password"), first)
	s.backup.Wait = nil
	s.expect("Staged", "Publish: patch ledger, patch Secret (Rotated) => Ready", "Publish => Ready")
	if s.backupWrites != 2 {
		t.Errorf("two values took %d writes", s.backupWrites)
	}
}

func TestARebuiltClusterHasTheSameValuesAndAnswers(t *testing.T) {
	s := newBackedUpScene(t, password, withKey("hash", "{{ bcrypt .password }}"), retained)
	s.settle()
	s.request("now")
	s.settle()

	next := s.rebuilt()
	next.want("the status", next.settle(), "Publish => Ready")
	next.want("the password", next.key("password"), s.key("password"))
	next.want("its hash", next.key("hash"), s.key("hash"))
	if next.backupWrites != 0 {
		t.Errorf("the recovery wrote to the store %d times", next.backupWrites)
	}
}

func TestPulledValuesCauseNoWriteToTheBackup(t *testing.T) {
	s := newBackedUpScene(t, password, pulled)
	s.putInStore("app", 1, "the first content")
	s.settle()
	s.backup.Wait = storeIsAway
	s.putInStore("app", 2, "the second content")
	s.want("the status", s.settle(), "Publish => Ready")
	s.want("the pulled value", s.key("pulled"), "the second content")
	s.backup.Wait = nil
	s.settle()
	if s.backupWrites != 1 || s.backupHas("the first content") {
		t.Errorf("there were %d writes, or the backup has a pulled value", s.backupWrites)
	}
}

func TestTheNewerSideWins(t *testing.T) {
	s := newBackedUpScene(t, password, pin)
	s.settle()
	leaked, retired, restore := s.key("password"), s.key("pin"), s.saved()
	s.setSpec(password)
	s.request("leak; purge")
	s.settle()
	current := s.key("password")

	restore()
	s.expect("Publish: patch ledger, patch Secret (RestoredFromBackup) => Ready", "Publish => Ready")
	s.want("the password", s.key("password"), current)
	for key, content := range s.objects[ledgerRef].Data {
		if text := string(content.Reveal()); text == leaked || text == retired || s.backupHas(leaked) {
			t.Errorf("a purged value has come back, in %s or in the backup", key)
		}
	}

	// A rotation while the backups are off makes the ledger the newer one.
	s.adjust = nil
	s.request("again")
	s.scene.settle()
	s.switchOn()
	s.expect("Publish => Ready")
	if !s.backupHas(s.key("password")) || s.key("password") == current {
		t.Error("the backup has not caught up with the ledger")
	}
}

func TestValuesThatHavePartedWaitForAChoice(t *testing.T) {
	partings := map[string]func(*backedUpScene) *backedUpScene{
		"generated without the backup": func(s *backedUpScene) *backedUpScene { return s.rebuilt() },
		"rotated on both sides": func(s *backedUpScene) *backedUpScene {
			restore := s.saved()
			s.request("one")
			s.settle()
			restore()
			s.request("other")
			return s
		},
	}
	for name, part := range partings {
		for _, choice := range []string{"use-backup", "keep-cluster"} {
			t.Run(name+", "+choice, func(t *testing.T) {
				s := newBackedUpScene(t, password)
				s.settle()
				s = part(s)
				inBackup := string(s.backup.Content.Entries["password"].Current.Parts[value.Whole].Reveal())
				s.adjust = nil
				s.scene.settle()
				inCluster, writes := s.key("password"), s.backupWrites

				s.switchOn()
				s.expect("Publish => BackupConflict")
				if s.backupWrites != writes {
					t.Fatal("the backup was overwritten")
				}
				answer := regexp.MustCompile(choice + `\.\w+\.\d+`).FindString(s.decide().Outcome.Problem.Message)
				s.edit(ledgerRef, func(object *kube.Object) { object.Annotations[plan.ConflictAnnotation] = answer })
				s.want("the status", s.settle(), "Publish => Ready")
				s.want("the password", s.key("password"), map[string]string{"use-backup": inBackup, "keep-cluster": inCluster}[choice])
				if !s.backupHas(inBackup) || !s.backupHas(inCluster) {
					t.Error("the value that was not chosen is lost")
				}
			})
		}
	}
}

func TestASecretOfAnotherLedgerIsNotOverwrittenFromTheBackup(t *testing.T) {
	lost := newBackedUpScene(t, password)
	lost.settle()
	s := lost.rebuilt()
	s.adjust = nil
	s.scene.settle()
	inCluster := s.key("password")
	s.remove(ledgerRef)
	s.restart()
	s.switchOn()
	s.want("the status", s.settle(), "Publish => BackupConflict")
	s.want("the password", s.key("password"), inCluster)
}

func TestAnObjectThatIsMadeAgainUnderDeleteWaitsForItsBackupToGo(t *testing.T) {
	s := newBackedUpScene(t, password)
	s.settle()
	first := s.key("password")
	s.instance.UID, s.past = "second", plan.Past{}
	s.restart()
	s.backup.Wait = storeIsAway
	s.expect("Stop => BackupUnavailable")
	s.backup.Wait = nil
	s.expect("Stop => Progressing", "RemovePredecessor")
	s.restart()
	s.settle()
	if s.key("password") == first || s.backupHas(first) {
		t.Error("the deleted value has come back")
	}
}

// Whatever is lost or set back, the password in the end is the last one that the store accepted.
func TestNoSequenceOfFaultsLosesAValue(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newBackedUpScene(t, password, retained)
		s.settle()
		restore := s.saved()
		var latest *ledger.Entry
		for range 25 {
			switch random.IntN(8) {
			case 0:
				s.request(strings.Repeat("r", 1+s.backupWrites) + []string{"", "; purge"}[random.IntN(2)])
			case 1:
				s.restart()
			case 2:
				s.remove(ledgerRef)
			case 3:
				s.remove(secretRef)
			case 4:
				restore()
			case 5:
				s = s.rebuilt()
				s.settle()
				restore = s.saved()
			}
			s.step()
			entry := s.backup.Content.Entries["password"]
			if latest != nil && entry.Current.Revision < latest.Current.Revision {
				t.Fatalf("seed %d: the backup went back", seed)
			}
			latest = entry
		}
		status := s.settle()
		want := string(s.backup.Content.Entries["password"].Current.Parts[value.Whole].Reveal())
		if status != "Publish => Ready" || s.key("password") != want {
			t.Fatalf("seed %d: %s, or the Secret lacks the backup's value", seed, status)
		}
	}
}

// Revisions count the changes to all values, so a higher one does not show that a value has come from the other side's.
func TestAHigherRevisionDoesNotWinOverAValueThatItNeverHad(t *testing.T) {
	s := newBackedUpScene(t, password, pin)
	s.settle()
	restore := s.saved()
	s.requests = []rotation.Request{{Token: "only the password", Values: []string{"password"}}}
	s.settle()
	restore()
	s.adjust = nil
	s.requests = []rotation.Request{{Token: "only the pin", Values: []string{"pin"}}}
	s.scene.settle()
	s.request("other")
	s.scene.settle()
	s.switchOn()

	inBackup := string(s.backup.Content.Entries["password"].Current.Parts[value.Whole].Reveal())
	s.want("the status", s.settle(), "Publish => BackupConflict")
	if !s.backupHas(inBackup) {
		t.Error("the backup's value is lost")
	}
}

func TestTheBackupWinsOverAnOlderSecretThatWasReadBeforeTheStoreAnswered(t *testing.T) {
	s := newBackedUpScene(t, password, pin)
	s.settle()
	stored := s.objects[ledgerRef]
	s.request("one")
	s.settle()
	secret := s.objects[secretRef]
	s.request("two")
	s.settle()
	latest := s.key("password")

	s.objects[secretRef], s.objects[ledgerRef] = secret, stored
	s.restart()
	known := s.backup
	s.backup = plan.Backup{Wait: storeIsAway}
	s.settle()
	s.backup = known
	s.want("the status", s.settle(), "Publish => Ready")
	s.want("the value", s.key("password"), latest)
	if !s.backupHas(latest) {
		t.Error("the backup's value is lost")
	}
}
