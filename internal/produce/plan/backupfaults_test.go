package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

// The Secret and the ledger are set back apart from each other, and a process decides once before the store has answered.
func TestNoPartialRestoreSetsTheBackupBack(t *testing.T) {
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := newBackedUpScene(t, password, retained)
		s.settle()
		var faults, accepted, purged []string
		earlier := map[kube.Ref][]*kube.Object{}
		for round := range 8 {
			for _, ref := range []kube.Ref{secretRef, ledgerRef} {
				earlier[ref] = append(earlier[ref], s.objects[ref])
			}
			if random.IntN(2) == 0 {
				request := fmt.Sprint("r", round, []string{"", "; purge"}[random.IntN(2)])
				faults = append(faults, request)
				s.request(request)
			} else {
				for _, ref := range []kube.Ref{secretRef, ledgerRef} {
					s.remove(ref)
					index := random.IntN(round+2) - 1
					if index >= 0 && earlier[ref][index] != nil {
						s.objects[ref] = earlier[ref][index]
					}
					faults = append(faults, fmt.Sprint(ref.Name, "@", index))
				}
				s.restart()
				s.adjust = func(snapshot *plan.Snapshot) { snapshot.Backup = &plan.Backup{Wait: storeIsAway} }
				s.scene.step()
				s.switchOn()
			}
			s.settle()

			current := s.backup.Content.Entries["password"].Current
			text := string(current.Parts[value.Whole].Reveal())
			switch index := slices.Index(accepted, text); {
			case index < 0 && current.Purged:
				purged = slices.Clone(accepted)
				fallthrough
			case index < 0:
				accepted = append(accepted, text)
			case index < len(accepted)-1:
				t.Fatalf("seed %d: the backup went back after %q", seed, faults)
			}
			if slices.ContainsFunc(purged, s.backupHas) {
				t.Fatalf("seed %d: a purged value is in the backup after %q", seed, faults)
			}
		}
	}
}
