package attach

import (
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// FuzzAttached shows that, whatever the annotation says, only the named Secret is ever taken off an account.
func FuzzAttached(f *testing.F) {
	for _, seed := range []string{"ours", "ours, theirs", "*", `{"format":2}`, ""} {
		f.Add(seed)
	}
	entries := PullSecrets{{Name: "theirs"}, {Name: "ours"}}
	f.Fuzz(func(t *testing.T, text string) {
		account := &kube.Object{
			Meta: kube.Meta{Annotations: map[string]string{attachedAnnotation: text}},
			Data: sensitive.Data{kube.PullSecretsKey: entries.Value()},
		}
		edit, err := editOf(account, "ours", false)
		value, isEdited := edit.Set[kube.PullSecretsKey]
		if err != nil || !isEdited {
			return
		}
		if left, err := Parse(value); err != nil || !slices.Equal(left, entries[:1]) || !strings.Contains(text, "ours") {
			t.Errorf("with %q the account is left with %v, %v", text, left, err)
		}
	})
}
