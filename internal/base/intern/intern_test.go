package intern

import (
	"maps"
	"runtime"
	"strconv"
	"testing"
)

func TestOnlyEqualMapsAreShared(t *testing.T) {
	var table Table[string]
	first := table.Share(map[string]string{"a": "1", "b": "2"})
	if table.Share(map[string]string{"b": "2", "a": "1"}) != first {
		t.Error("an equal map was not shared")
	}
	for _, other := range []map[string]string{nil, {"a": "1"}, {"a": "2", "b": "1"}, {"a": "1", "b": "2", "c": ""}} {
		if got := table.Share(other); !maps.Equal(got.Entries, other) {
			t.Errorf("%v came back as %v", other, got.Entries)
		}
	}
}

func TestTwoMapsWithOneHashStayApart(t *testing.T) {
	var table Table[string]
	first, second := map[string]string{"a": "1"}, map[string]string{"b": "2"}
	kept := table.Share(first)
	table.byHash[hashOf(second)] = table.byHash[hashOf(first)]
	if got := table.Share(second); !maps.Equal(got.Entries, second) || !maps.Equal(kept.Entries, first) {
		t.Errorf("got %v and %v", kept.Entries, got.Entries)
	}
}

func TestMapsThatNobodyKeepsAreForgotten(t *testing.T) {
	var table Table[int]
	kept := table.Share(map[string]int{"kept": 1})
	for i := range 100 {
		table.Share(map[string]int{strconv.Itoa(i): i})
	}
	size := func() int {
		table.mu.Lock()
		defer table.mu.Unlock()
		return len(table.byHash)
	}
	// The test times out if they never are.
	for size() > 1 {
		runtime.GC()
	}
	if table.Share(map[string]int{"kept": 1}) != kept {
		t.Error("a map in use was forgotten")
	}
}
