package azure

import (
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/azure/keyvaulttest"
	"keyward.dev/keyward/internal/store/storetest"
)

var mark = store.Tag{Name: "managed-by", Value: "other-tool"}

func (b *bed) publishWith(settings Settings, value string) error {
	settings.Tag = mark
	client, err := settings.Configure(b.client)
	if err != nil {
		return err
	}
	_, err = store.Publish(b.Context(), client.(store.Writer), store.Publication{Key: key, Owner: owner, Payload: storetest.Raw(value)})
	return err
}

func TestSettingsChangeInPlace(t *testing.T) {
	b := newBed(t)
	settings := Settings{Tags: map[string]string{"team": "shop"}, ContentType: "text/plain", Expires: time.Unix(2_000_000_000, 5)}
	wantSettings := func() {
		t.Helper()
		v := b.current()
		if v.Tags["team"] != settings.Tags["team"] || v.Tags[mark.Name] != mark.Value || v.ContentType != settings.ContentType || v.Expires != max(settings.Expires.Unix(), 0) {
			t.Fatalf("got the tags %v, the type %q and the expiry %d", v.Tags, v.ContentType, v.Expires)
		}
		b.silently(func() { b.must(b.publishWith(settings, v.Value)) })
	}
	b.must(b.publishWith(settings, "A"))
	wantSettings()

	settings = Settings{Tags: map[string]string{"team": "data"}, ContentType: "text/csv", Expires: time.Unix(2_100_000_000, 0)}
	b.must(b.publishWith(settings, "A"))
	b.wantValue("A", 1)
	wantSettings()
	b.must(b.publishWith(settings, "B"))
	b.wantValue("B", 2)
	wantSettings()

	settings.Expires = time.Time{}
	b.must(b.publishWith(settings, "B"))
	b.wantValue("B", 3)
	wantSettings()

	b.wantProblem(b.publishWith(Settings{Tags: map[string]string{ownerTag: "other"}}, "B"), problem.InvalidSpec, "cannot be set")
}

func TestOnlyAMarkedSecretIsTakenOver(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "theirs"})
	b.silently(func() { b.wantProblem(b.publishWith(Settings{}, "A"), problem.Conflict, "not marked") })

	b.Put(key, keyvaulttest.Version{Value: "A", Tags: mark.AddTo(nil)})
	b.must(b.publishWith(Settings{}, "A"))
	b.wantValue("A", 2)
}

func TestAMarkedSecretThatAnotherToolDeletedIsRecovered(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "old", Tags: mark.AddTo(nil)})
	state, err := b.client.Inspect(t.Context(), key)
	b.must(err)
	b.must(b.client.Delete(t.Context(), key, state))
	b.must(b.publishWith(Settings{}, "A"))
	b.wantValue("A", 2)
}
