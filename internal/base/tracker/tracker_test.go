package tracker_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"keyward.dev/keyward/internal/base/tracker"
)

func TestBothDirectionsAgreeWithAPlainTable(t *testing.T) {
	const size = 14
	random := rand.New(rand.NewPCG(1, 2))
	var links tracker.Tracker[int, int]
	var want [size][size]bool
	for step := range 500 {
		dependent, dependencies := random.IntN(size), random.Perm(size)[:random.IntN(size)]
		switch random.IntN(3) {
		case 0:
			links.Add(dependent, dependencies...)
		case 1:
			links.Set(dependent, dependencies...)
			want[dependent] = [size]bool{}
		default:
			links.Forget(dependent)
			want[dependent], dependencies = [size]bool{}, nil
		}
		for _, dependency := range dependencies {
			want[dependent][dependency] = true
		}
		for from := range size {
			for to := range size {
				got := [3]bool{links.Has(from, to), slices.Contains(links.Dependencies(from), to), slices.Contains(links.Dependents(to), from)}
				if linked := want[from][to]; got != [3]bool{linked, linked, linked} {
					t.Fatalf("step %d: %d to %d gives %v, want all %v", step, from, to, got, linked)
				}
			}
		}
	}
}
