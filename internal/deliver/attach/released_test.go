package attach

import (
	"slices"
	"testing"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/test/released"
)

func TestReleasedAttachmentsAreStillOurs(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		account := release.Stored(t).Hub.Annotated(t, "keyward.dev/attached")[0]
		got, err := attachedTo(&kube.Meta{Annotations: account.GetAnnotations()})
		if want := []string{"mirror", "registry"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}
