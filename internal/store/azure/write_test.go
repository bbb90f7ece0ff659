package azure

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/azure/keyvaulttest"
)

func TestASecretStaysOursWhenOthersWriteWithoutOurTag(t *testing.T) {
	b := newBed(t)
	b.must(b.publish("ours"))
	for range 60 {
		b.Put(key, keyvaulttest.Version{Value: "theirs"})
	}
	b.must(b.publish("ours"))
	b.wantValue("ours", 62)

	b.Put(key, keyvaulttest.Version{Value: "ours"})
	b.silently(func() { b.must(b.publish("ours")) })
}

func TestTheNewestRecordCounts(t *testing.T) {
	for name, test := range map[string]struct {
		tags   map[string]string
		reason problem.Reason
		says   string
	}{
		"another owner":  {map[string]string{ownerTag: "rival"}, problem.Conflict, "another Keyward"},
		"taken back":     {map[string]string{ownerTag: ""}, problem.Conflict, "adoption"},
		"a later format": {map[string]string{formatTag: "2"}, problem.LaterFormat, "later release"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			for i := range 30 {
				b.must(b.publish(fmt.Sprint(i)))
			}
			b.clock.Step(time.Second)
			b.Put(key, keyvaulttest.Version{Value: "theirs", Tags: test.tags})
			b.Put(key, keyvaulttest.Version{Value: "theirs"})
			b.silently(func() {
				b.wantProblem(b.publish("ours"), test.reason, test.says)
				_ = b.unpublish() // Whether it fails or not, it must delete nothing.
			})
			b.wantValue("theirs", 32)
		})
	}
}

func TestRecordsOfOneSecondKeepTheirOrder(t *testing.T) {
	b := newBed(t)
	b.must(b.publish("ours"))
	for i := range 20 {
		// Every other record is empty, and must not give way to the one before.
		want := store.Record{Owner: strings.Repeat(fmt.Sprint(i), i%2)}
		b.Put(key, keyvaulttest.Version{Value: "theirs"})
		seen, err := b.client.Inspect(t.Context(), key)
		b.must(err)
		b.must(b.client.SetRecord(t.Context(), key, seen, want))
		b.Put(key, keyvaulttest.Version{Value: "theirs"})
		if got, err := b.client.Inspect(t.Context(), key); err != nil || got.Record != want {
			t.Fatalf("got %+v and %v, want %+v", got.Record, err, want)
		}
	}
}

func TestOthersTagsAndTheContentTypeSurvive(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "theirs", ContentType: "text/plain", Tags: map[string]string{"team": "shop"}})
	for _, value := range []string{"theirs", "text", "\xff"} {
		b.must(b.adopt(value))
		if got := b.current(); got.ContentType != "text/plain" || !maps.Equal(got.Tags, map[string]string{"team": "shop", ownerTag: owner}) {
			t.Fatalf("after %q: got %+v", value, got)
		}
	}
	b.wantValue("\xff", 3)
}

func manyTags(count int) map[string]string {
	tags := map[string]string{}
	for i := range count {
		tags[fmt.Sprint(i)] = "theirs"
	}
	return tags
}

func TestOurTagNeedsRoom(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "theirs", Tags: manyTags(maxTags)})
	b.silently(func() { b.wantProblem(b.adopt("ours"), problem.TooLarge, "15 tags") })
	b.Edit(key, func(v *keyvaulttest.Version) { v.Tags = manyTags(maxTags - 1) })
	b.must(b.adopt("ours"))
	b.wantValue("ours", 2)

	b.Put(key, keyvaulttest.Version{Value: "theirs", Tags: manyTags(maxTags)})
	b.silently(func() { b.wantProblem(b.publish("ours"), problem.TooLarge, "15 tags") })
	b.must(b.unpublish())
	if err := b.read(); !errors.Is(err, store.ErrNotFound) {
		t.Fatalf("got %v", err)
	}
}

func TestADisabledSecret(t *testing.T) {
	b := newBed(t)
	for i := range 10 {
		b.must(b.publish(fmt.Sprint(i)))
	}
	b.Edit(key, func(v *keyvaulttest.Version) {
		v.Disabled = true
		v.ContentType = "text/plain"
	})
	if err := b.read(); !errors.Is(err, store.ErrUnreadable) {
		t.Fatalf("got %v", err)
	}
	b.must(b.publish("9"))
	b.wantValue("9", 11)
	if got := b.current().ContentType; got != "text/plain" {
		t.Fatalf("got the content type %q", got)
	}

	b = newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "theirs", Disabled: true})
	b.silently(func() { b.wantProblem(b.publish("ours"), problem.Conflict, "adoption") })
}

func TestACertificatesSecretIsOnlyRead(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "PEM", Managed: true})
	b.wantValue("PEM", 1)
	b.silently(func() { b.wantProblem(b.adopt("ours"), problem.Conflict, "certificate") })
}

func TestOurDeletedSecretIsRecovered(t *testing.T) {
	b := newBed(t)
	b.SlowDown()
	b.must(b.publish("A"))
	b.Put(key, keyvaulttest.Version{Value: "theirs", Tags: map[string]string{"team": "shop"}})
	b.must(b.unpublish())

	b.wantProblem(b.publish("B"), problem.StoreError, "ObjectIsBeingDeleted")
	b.Finish()
	b.wantProblem(b.publish("B"), problem.StoreError, "recovering")
	b.wantProblem(b.publish("B"), problem.StoreError, "ObjectIsBeingRecovered")
	b.Finish()
	b.must(b.publish("B"))
	b.wantValue("B", 3)
	if got := b.current().Tags["team"]; got != "shop" {
		t.Fatalf("got the tag %q", got)
	}
}

func TestAnotherDeletedSecretStaysDeleted(t *testing.T) {
	for _, test := range []struct {
		tags   map[string]string
		reason problem.Reason
	}{
		{nil, problem.Conflict},
		{map[string]string{ownerTag: "rival"}, problem.Conflict},
		{map[string]string{ownerTag: owner, formatTag: "2"}, problem.LaterFormat},
	} {
		b := newBed(t)
		b.Put(key, keyvaulttest.Version{Value: "theirs", Tags: test.tags})
		b.SoftDelete(key)
		b.wantProblem(b.adopt("ours"), test.reason, key)
		if err := b.read(); !errors.Is(err, store.ErrNotFound) || len(b.Versions(key)) != 1 {
			t.Fatalf("got %v and %d versions", err, len(b.Versions(key)))
		}
	}
}

func TestNamesThatDifferInCaseAreOneSecret(t *testing.T) {
	b := newBed(t)
	b.Put("DB", keyvaulttest.Version{Value: "theirs", Tags: map[string]string{ownerTag: "rival"}})
	b.silently(func() { b.wantProblem(b.adopt("ours"), problem.Conflict, "another Keyward") })
}

// This is the table in docs/guides/stores/azure.md.
func TestLeastPermissions(t *testing.T) {
	b := newBed(t)
	var granted []keyvaulttest.Permission
	needs := func(permission keyvaulttest.Permission, operation func() error) {
		t.Helper()
		b.Limit(b.identity.ClientID, granted...)
		b.wantProblem(operation(), problem.StoreDenied, "ForbiddenByRbac")
		granted = append(granted, permission)
		b.Limit(b.identity.ClientID, granted...)
		b.must(operation())
	}
	publish := func() error { return b.adopt("ours") }
	b.Put(key, keyvaulttest.Version{Value: "theirs"})
	needs(keyvaulttest.Get, b.read)
	needs(keyvaulttest.List, b.list)
	needs(keyvaulttest.Set, publish)
	needs(keyvaulttest.Delete, b.unpublish)
	needs(keyvaulttest.Recover, publish)
	b.wantValue("ours", 2)
}
