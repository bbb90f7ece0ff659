package rollout

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// dataOf reads "a=1 b=2". "gone" is an object that does not exist.
func dataOf(text string) sensitive.Data {
	if text == "gone" {
		return nil
	}
	data := sensitive.Data{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		data[key] = sensitive.FromString(value)
	}
	return data
}

// readerOf sees one object. "now > later" foretells the end of an overlap.
func readerOf(state string) reader {
	now, later, foretold := strings.Cut(state, " > ")
	return reader{
		digest: func(context.Context, kube.Ref) (*kube.Digest, error) {
			if dataOf(now) == nil {
				return nil, nil
			}
			return (&kube.Object{Data: dataOf(now)}).Digest(), nil
		},
		fading: func(kube.Ref) (fading sensitive.Successors) {
			if foretold {
				return fading.With(dataOf(now), dataOf(later))
			}
			return nil
		},
	}
}

var someKey = sensitive.FromString("a key")

func TestWhatCallsForARollout(t *testing.T) {
	const rolls = "!"
	for name, test := range map[string]struct {
		key      string
		optional bool
		// states follow one another. One that should cause a rollout begins with a mark.
		states []string
	}{
		"one key":                  {key: "a", states: []string{"a=1 b=1", "a=1 b=2", "a=1", "!a=2", "!a=1"}},
		"all keys":                 {states: []string{"a=1", "!a=1 b=", "!a=1", "!b=1"}},
		"made anew":                {states: []string{"a=1", "gone", "a=1", "gone", "!a=2"}},
		"needed, and late":         {states: []string{"gone", "a=1", "!a=2"}},
		"a needed key goes":        {key: "a", states: []string{"a=1", "b=1", "a=1", "b=1", "!a=2"}},
		"optional, and late":       {optional: true, states: []string{"gone", "!a=1", "gone", "a=1"}},
		"an optional key goes":     {key: "a", optional: true, states: []string{"a=1", "!b=1"}},
		"an overlap ends":          {states: []string{"a=1", "!a=2 old=1 > a=2", "a=2", "!a=2 old=1"}},
		"in a templated key":       {key: "both", states: []string{"both=1", "!both=2,1 > both=2", "both=2", "!both=2,1"}},
		"after the copy lagged":    {states: []string{"a=2 old=1 > a=2", "a=2 old=1", "a=2"}},
		"foretold late":            {states: []string{"a=2 old=1", "a=2 old=1 > a=2", "a=2"}},
		"a copy before the change": {key: "a", states: []string{"a=1 old=1", "a=1 old=1 > a=1 old=2", "!a=2 old=1 > a=2 old=2"}},
		"with another change":      {states: []string{"a=2 old=1 > a=2", "!a=3"}},
		"the former value changes": {states: []string{"a=2 old=1 > a=2", "!a=2 old=0"}},
	} {
		var last marker
		for i, state := range test.states {
			state, want := strings.CutPrefix(state, rolls)
			uses := map[workload.Use]bool{{Object: kube.SecretRef("shop", "db"), Key: test.key}: !test.optional}
			a, err := readerOf(state).assess(t.Context(), signer{someKey, "uid"}, last, uses)
			if got := len(a.changed) > 0; got != want || err != nil {
				t.Errorf("%s: step %d rolls: %v, %v", name, i, got, err)
			}
			last = parseMarker(a.next.String())
		}
	}
}

func TestAMarkerSaysNothingWithoutItsKeyAndWorkload(t *testing.T) {
	uses := map[workload.Use]bool{{Object: kube.SecretRef("shop", "db"), Key: "a"}: true, {Object: kube.SecretRef("shop", "db"), Key: "b"}: true}
	first, _ := readerOf("a=same b=same").assess(t.Context(), signer{someKey, "uid"}, marker{}, uses)
	sums := map[string]bool{}
	for i, s := range []signer{{someKey, "uid"}, {someKey, "another"}, {sensitive.FromString("another"), "uid"}} {
		again, _ := readerOf("a=same b=same").assess(t.Context(), s, marker{}, uses)
		for _, r := range again.next.Reads {
			sums[r.Sum] = true
		}
		if changed, _ := readerOf("a=new b=same").assess(t.Context(), s, first.next, uses); (len(changed.changed) > 0) != (i == 0) {
			t.Errorf("signer %d sees %v as changed", i, changed.changed)
		}
	}
	if len(sums) != 6 {
		t.Errorf("one value has %d digests in six places", len(sums))
	}
}

func TestTooManyUsesAreRefused(t *testing.T) {
	uses := map[workload.Use]bool{}
	for i := range maxUses + 1 {
		uses[workload.Use{Key: fmt.Sprint(i)}] = true
	}
	if _, err := readerOf("").assess(t.Context(), signer{}, marker{}, uses); err == nil || !strings.Contains(err.Error(), "at most 1000") {
		t.Error(err)
	}
}
