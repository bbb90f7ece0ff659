package storetest

import (
	"maps"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func description(t *trial) {
	if t.SetTags == nil {
		if _, canDescribe := t.client.(store.Describer); !canDescribe {
			t.wantProblem(errorOf(store.Describe(t.Context(), t.client, t.key, "")), problem.InvalidSpec)
		}
		return
	}
	t.wantError(errorOf(store.Describe(t.Context(), t.client, t.key, "")), store.ErrNotFound)

	t.publish(t.publication("A"), true)
	t.wantDescribed(nil)

	t.key = NewKey()
	t.foreign("theirs")
	tags := map[string]string{"team": "shop", "stage": "live"}
	t.SetTags(t.T, t.key, tags)
	t.silently(func() { t.wantDescribed(tags) })

	t.proxy.Inject(Always(http.StatusForbidden, Read, Inspect))
	t.wantProblem(errorOf(store.Describe(t.Context(), t.client, t.key, "")), problem.StoreDenied)
}

// wantDescribed checks that a secret shows these tags, and neither our record nor its value.
func (t *trial) wantDescribed(tags map[string]string) {
	t.Helper()
	v, err := store.Describe(t.Context(), t.client, t.key, "")
	t.must(err)
	if !maps.Equal(v.Description.Tags, tags) || len(v.Description.Annotations) > 0 || v.Payload.Bytes.Len() > 0 {
		t.Fatalf("got %+v and a payload of %d bytes, want only the tags %v", v.Description, v.Payload.Bytes.Len(), tags)
	}
}
