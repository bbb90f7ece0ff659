package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

func TestObjectOf(t *testing.T) {
	got := ObjectOf(sensitive.FromBytes(map[string][]byte{"b": {0xff}, "a": []byte("<é>"), "c": nil})).Bytes.Reveal()
	if want := `{"a":"<é>","b":{"base64":"/w=="},"c":""}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestProperties(t *testing.T) {
	properties := func(text string) (sensitive.Data, error) {
		return Version{Payload: Payload{Bytes: sensitive.FromString(text)}}.Properties()
	}
	for raw, want := range map[string]string{
		`"a\nb"`: "a\nb", `12345678901234567890.10`: "12345678901234567890.10", `1e3`: "1e3", `true`: "true", `null`: "null",
		`{"z": [1.0, "<"], "a": {}}`: `{"z":[1.0,"<"],"a":{}}`, `{"base64": "/w=="}`: "\xff", `{"base64": "!"}`: `{"base64":"!"}`,
	} {
		if got, err := properties(`{"k": ` + raw + ` }`); err != nil || string(got["k"].Reveal()) != want {
			t.Errorf("%s: got %q, %v", raw, got["k"].Reveal(), err)
		}
	}
	for _, text := range []string{"", "null", "hunter2", `["hunter2"]`, `{"a":hunter2}`, `{"a":1} hunter2`, "{\"a\":\"\xff\"}"} {
		if _, err := properties(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestHistory(t *testing.T) {
	const text = "1-3_7_9-10_next.11"
	if h := parseHistory(text); h.String() != text || !slices.Equal(h.surplus(10, 3), []int{1, 2, 3}) {
		t.Errorf("got %+v", h)
	}
	if h := parseHistory("x_-1_0_5-2_claim.1.A_1-2000000000"); len(h.written) != maxHistory {
		t.Errorf("got %d versions", len(h.written))
	}
	var long history
	for n := range 500 {
		long.add(2*n + 1)
	}
	if text := long.String(); len(text) > maxRecord || !strings.HasSuffix(text, "_999") {
		t.Errorf("got %s", text)
	}
}

func TestClaimExpires(t *testing.T) {
	for text, want := range map[string]bool{"claim.1030.A": true, "claim.999.A": false, "claim.99999.A": false, "1030": false, "": false} {
		if claimHolds(text, time.Unix(1000, 0)) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
