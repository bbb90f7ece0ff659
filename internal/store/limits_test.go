package store

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// costliest is the object of about that many elements that takes most memory to parse.
func costliest(elements int) sensitive.Value {
	return sensitive.FromString(`{"a":[` + strings.Repeat(`{"":{"":{"":{"":0}}}},`, elements/5-1) + `0]}`)
}

func TestAnObjectOfTooManyElementsIsNotParsed(t *testing.T) {
	if _, err := (Version{Payload: Payload{Bytes: costliest(egress.MaxElements)}}).Properties(); err != nil {
		t.Error(err)
	}
	if _, err := (Version{Payload: Payload{Bytes: costliest(egress.MaxElements + 10)}}).Properties(); !problem.Is(err, problem.TooLarge) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkTheCostliestObject(b *testing.B) {
	object := costliest(egress.MaxElements)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := VersionOfObject("1", object); err != nil {
			b.Fatal(err)
		}
	}
}
