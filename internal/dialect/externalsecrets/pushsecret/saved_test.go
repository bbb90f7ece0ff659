package pushsecret

import (
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

func savedRecord(pushed string, keys ...string) *SavedRecord {
	r := newRecord()
	r.UID, r.Created, r.Deletes, r.Pushed = "former", time.Now(), true, pushed
	for _, key := range keys {
		e := &entry{}
		e.Match.RemoteRef.RemoteKey = key
		r.storeNamed("vault").Entries = append(r.storeNamed("vault").Entries, e)
	}
	return &SavedRecord{Namespace: "shop", Name: "db", content: r}
}

func TestARestoredRecordDeletesAndTakesOverNothing(t *testing.T) {
	saved := savedRecord("digest", "a")
	saved.content.entries()[0].IsInherited = true
	got := saved.Detached().content
	if got.Deletes || got.UID == "former" || !got.Created.IsZero() || got.Pushed != "" || got.entries()[0].IsInherited {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyWhatWasPushedIsTakenOver(t *testing.T) {
	live := savedRecord("", "a", "new")
	if live.InheritFrom(savedRecord("", "a")) {
		t.Error("it takes over an entry that a store may have refused")
	}
	saved := savedRecord("digest", "a")
	if !live.InheritFrom(saved) || !live.content.entries()[0].IsInherited || live.content.entries()[1].IsInherited {
		t.Error("it does not take over just the entry that was pushed")
	}
	if live.InheritFrom(saved) {
		t.Error("a second restore changes it again")
	}
}

func TestRandomResultsAreTakenOnce(t *testing.T) {
	live, saved := savedRecord("digest", "a"), savedRecord("digest", "a")
	saved.content.salted = sensitive.Data{"id": sensitive.FromString("result")}
	if !live.LacksRandomResultsOf(saved) {
		t.Fatal("other results are not noticed")
	}
	live.TakeRandomResultsOf(saved)
	if live.LacksRandomResultsOf(saved) || !live.content.salted.Equal(saved.content.salted) || live.content.Pushed != "" {
		t.Error("the results are not the saved ones, or would not be pushed")
	}
}
