package rotation_test

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/produce/rotation"
)

func TestAReasonSurvivesItsAnnotation(t *testing.T) {
	for _, reason := range []string{"plain", `a; purge`, `"; purge; reason="`, `back\slash`, "größer\x1b[2J", strings.Repeat("é", rotation.MaxReason)} {
		read := rotation.ParseRequest(rotation.Request{Token: "a", Reason: reason}.String())
		if read.Reason != reason || read.Purge || read.Fault != nil {
			t.Errorf("%q is read as %+v", reason, read)
		}
	}
}

func TestABadReasonIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"a; reason=":                            "is empty",
		"a; reason=one; two":                    "double quotes",
		"a; reason=" + strings.Repeat("x", 201): "shorten it to 200",
	} {
		if fault := rotation.ParseRequest(text).Fault; fault == nil || !strings.Contains(fault.Error(), want) {
			t.Errorf("%.20s: %v", text, fault)
		}
	}
}
