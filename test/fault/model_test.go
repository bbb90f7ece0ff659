package fault

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const (
	modelThoroughSeeds = 24
	// modelPatience is how often the controller may fall silent over a wrong cluster. Together that is
	// twice the longest of its waits: for a missing source, a member that is back, or a store's replicas.
	modelPatience = 50
)

// TestModel applies random sequences of steps, and compares each settled cluster with the model.
func TestModel(t *testing.T) {
	testbed.NeedServer(t, "vault")
	vault, err := testbed.StartVault(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(vault.Kill)
	first, last := modelSeeds(t)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { modelRun(t, vault, seed) })
	}
}

// modelSeeds returns the fixed seeds, or those of KEYWARD_SEED: one, or a range such as 100-199.
func modelSeeds(t *testing.T) (first, last uint64) {
	t.Helper()
	switch chosen := os.Getenv("KEYWARD_SEED"); {
	case chosen != "":
		ends := strings.SplitN(chosen, "-", 2)
		first, err := strconv.ParseUint(ends[0], 10, 32)
		must(t, err)
		last, err := strconv.ParseUint(ends[len(ends)-1], 10, 32)
		must(t, err)
		return first, last
	case thorough:
		return 1, modelThoroughSeeds
	default:
		return model.QuickSeed, model.QuickSeed
	}
}

func modelRun(t *testing.T, vault *testbed.Vault, seed uint64) {
	// Registered first, so that it also sees the harness's closing checks fail.
	var journal []string
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d failed after these steps:\n%s\nreplay it with: KEYWARD_SEED=%d go test ./test/fault -run 'TestModel$'",
				seed, strings.Join(journal, "\n"), seed)
		}
	})
	cluster, world := modelNewCluster(harness.Stopped(t), vault), model.NewWorld()
	var burst []model.Step
	var changes, comparisons, secrets, open, writes int
	for _, step := range model.Sequence(seed, model.Bursts) {
		journal = append(journal, fmt.Sprintf("%3d %T%+v", len(journal)+1, step, step))
		if _, compares := step.(model.Compare); compares {
			// Only now, so that the model's work puts no pauses between the steps.
			world.Apply(burst...)
			seen, checked := modelAwait(cluster, world)
			open += world.Accept(seen)
			writes += checked
			secrets += len(seen.Secrets)
			changes += len(burst)
			comparisons++
			burst = nil
		} else if cluster.perform(step) {
			burst = append(burst, step)
		} else {
			journal[len(journal)-1] += " (no effect)"
		}
	}
	t.Logf("%d steps took effect; %d comparisons of %d Secrets, %d of which had more than one right answer; %d writes checked",
		changes, comparisons, secrets, open, writes)
}

// modelAwait returns a settled cluster that matches the model, and how many of Keyward's writes led there.
func modelAwait(cluster *modelCluster, world *model.World) (model.Observation, int) {
	cluster.T.Helper()
	var writes []model.Write
	for attempt := 1; ; attempt++ {
		cluster.Settle()
		seen := cluster.observe(world)
		// A wrong write fails the test at once, since nothing later can undo it.
		writes = append(writes, cluster.newWrites(world)...)
		must(cluster.T, world.CheckWrites(writes))
		if err := world.Check(seen); err == nil {
			return seen, len(writes)
		} else if attempt == modelPatience {
			cluster.T.Fatal(err)
		}
	}
}
