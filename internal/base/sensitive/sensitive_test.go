package sensitive_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

func TestAValueCannotPrintItself(t *testing.T) {
	value := sensitive.FromString("hunter2")
	type holder struct {
		Exported   sensitive.Value
		unexported sensitive.Value
		data       sensitive.Data
	}
	var printed bytes.Buffer
	for _, subject := range []any{value, &value, sensitive.Data{"k": value}, holder{value, value, sensitive.Data{"k": value}}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
			fmt.Fprintf(&printed, verb+"\n", subject)
		}
		if err := json.NewEncoder(&printed).Encode(subject); err != nil {
			t.Fatal(err)
		}
		slog.New(slog.NewJSONHandler(&printed, nil)).Info("", "subject", subject)
		slog.New(slog.NewTextHandler(&printed, nil)).Info("", "subject", subject)
	}
	for _, form := range []string{"hunter2", "aHVudGVyMg", "68756e74657232", "104 117 110", "0x68, 0x75"} {
		if strings.Contains(printed.String(), form) {
			t.Errorf("the value was printed as %s in:\n%s", form, &printed)
		}
	}
}

func TestTheZeroValueIsEmpty(t *testing.T) {
	var zero sensitive.Value
	if zero.Reveal() == nil || !zero.Equal(sensitive.New(nil)) || zero.Digest() != sensitive.FromString("").Digest() {
		t.Error("the zero Value differs from an empty one")
	}
}

func TestScrub(t *testing.T) {
	data := sensitive.FromBytes(map[string][]byte{"password": []byte("hunter2"), "url": []byte("pg://hunter2@db"), "lines": []byte("one\ntwo"), "flag": []byte("is")})
	got := data.Scrub(`pg://hunter2@db is weak, and so is aHVudGVyMg== or "one\ntwo"`)
	if want := `[redacted] is weak, and so is [redacted] or "[redacted]"`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
