package fault

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
)

const (
	modelBursts        = 12
	modelQuickSeeds    = 3
	modelThoroughSeeds = 24
	// modelPatience is how often the controller may fall silent over a wrong cluster.
	// Together that is far longer than it waits for a missing source.
	modelPatience = 15
)

// TestModel applies random sequences of steps, and compares each settled cluster with the model.
func TestModel(t *testing.T) {
	first, last := modelSeeds(t)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { modelRun(t, seed) })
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
		return 1, modelQuickSeeds
	}
}

func modelRun(t *testing.T, seed uint64) {
	// Registered first, so that it also sees the harness's closing checks fail.
	var journal []string
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d failed after these steps:\n%s\nreplay it with: KEYWARD_SEED=%d go test ./test/fault -run 'TestModel$'",
				seed, strings.Join(journal, "\n"), seed)
		}
	})
	cluster, world := modelNewCluster(harness.Stopped(t)), model.NewWorld()
	var burst []model.Step
	var changes, comparisons, secrets, open int
	for _, step := range model.Sequence(seed, modelBursts) {
		journal = append(journal, fmt.Sprintf("%3d %T%+v", len(journal)+1, step, step))
		if _, compares := step.(model.Compare); compares {
			// Only now, so that the model's work puts no pauses between the steps.
			world.Apply(burst...)
			seen := modelAwait(cluster, world)
			comparisons, secrets, open = comparisons+1, secrets+len(seen.Secrets), open+world.Accept(seen)
			changes, burst = changes+len(burst), nil
		} else if cluster.perform(step) {
			burst = append(burst, step)
		} else {
			journal[len(journal)-1] += " (no effect)"
		}
	}
	t.Logf("%d steps took effect; %d comparisons of %d Secrets, %d of which had more than one right answer", changes, comparisons, secrets, open)
}

// modelAwait returns a settled cluster that matches the model.
func modelAwait(cluster *modelCluster, world *model.World) model.Observation {
	cluster.T.Helper()
	for attempt := 1; ; attempt++ {
		cluster.Settle()
		seen := cluster.observe(world)
		if err := world.Check(seen); err == nil {
			return seen
		} else if attempt == modelPatience {
			cluster.T.Fatal(err)
		}
	}
}
