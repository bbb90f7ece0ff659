package kube

import (
	"testing"
	"time"
)

func TestStoredFormat(t *testing.T) {
	for annotation, want := range map[string]int{
		"": 0, "a,b": 0, "2": 0, "null": 0, `{"name":"db"}`: 0, `{"format":"2"}`: 0, `{"format":2`: 0,
		`{"format":1}`: 1, `{"name":["of another type"],"format":2}`: 2,
	} {
		if got := StoredFormat(annotation); got != want {
			t.Errorf("%q: got %d, want %d", annotation, got, want)
		}
	}
}

func TestABackupFromTheFutureIsNotRecent(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for age, want := range map[time.Duration]bool{
		0: true, ReplacementGrace - time.Second: true, ReplacementGrace: false,
		-clockTolerance: true, -clockTolerance - time.Second: false, -365 * 24 * time.Hour: false,
	} {
		if got := (successor{Filled: now.Add(-age)}).filledWithin(ReplacementGrace, now); got != want {
			t.Errorf("filled %v ago: got %t", age, got)
		}
	}
}
