package plan

import (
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

var db = kube.SecretRef("shop", "db")

// inputsOf has the one object db. "now > later" says what the end of an overlap will make of it.
func inputsOf(state string) *Inputs {
	now, later, fades := strings.Cut(state, " > ")
	var object Object
	if dataOf(now) != nil {
		object.Digest = (&kube.Object{Meta: kube.Meta{Version: now}, Data: dataOf(now)}).Digest()
	}
	if fades {
		object.AfterOverlap = object.AfterOverlap.With(dataOf(now), dataOf(later))
	}
	return &Inputs{Key: someKey, Objects: map[kube.Ref]Object{db: object}}
}

func markerOf(s signer, c comparison) Marker {
	return ParseMarker(Marker{Format: markerFormat, ID: s.id(), Reads: c.afterRestart}.String())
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
		var last Marker
		for i, state := range test.states {
			state, want := strings.CutPrefix(state, rolls)
			uses := map[workload.Use]bool{{Object: db, Key: test.key}: !test.optional}
			c := compare(last, signer{someKey, "uid"}, uses, inputsOf(state))
			if got := len(c.changed) > 0; got != want || c.err != nil {
				t.Errorf("%s: step %d rolls: %v, %v", name, i, got, c.err)
			}
			last = markerOf(signer{someKey, "uid"}, c)
		}
	}
}

func TestAMarkerSaysNothingWithoutItsKeyAndWorkload(t *testing.T) {
	uses := map[workload.Use]bool{{Object: db, Key: "a"}: true, {Object: db, Key: "b"}: true}
	own := signer{someKey, "uid"}
	first := markerOf(own, compare(Marker{}, own, uses, inputsOf("a=same b=same")))
	sums := map[string]bool{}
	for i, s := range []signer{{someKey, "uid"}, {someKey, "another"}, {sensitive.FromString("another"), "uid"}} {
		for _, r := range compare(Marker{}, s, uses, inputsOf("a=same b=same")).afterRestart {
			sums[r.Sum] = true
		}
		if c := compare(first, s, uses, inputsOf("a=new b=same")); (len(c.changed) > 0) != (i == 0) {
			t.Errorf("signer %d sees %v as changed", i, c.changed)
		}
	}
	if len(sums) != 6 {
		t.Errorf("one value has %d digests in six places", len(sums))
	}
}
