package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/sensitive"
)

func FuzzHistory(f *testing.F) {
	for _, seed := range []string{"1-4_7_next.8", "claim.17.abc", "9-3_007", "1-2147483647_5", "2147483648", "_", strings.Repeat("1-99999_", 30)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h := parseHistory(text)
		if len(h.written) > maxHistory || !slices.IsSorted(h.written) || slices.Contains(h.written, 0) {
			t.Fatalf("%q lists %d versions, or not in order", text, len(h.written))
		}
		encoded := h.String()
		again := parseHistory(encoded)
		// A record that is full forgets its oldest versions. It must never gain one, which would then be destroyed.
		forgotten := len(h.written) - len(again.written)
		if !isReadable(encoded) || forgotten < 0 || !slices.Equal(again.written, h.written[forgotten:]) || again.intent != h.intent {
			t.Errorf("%q is written as %q", text, encoded)
		}
		if now := time.Unix(1<<31, 0); claimHolds(text, now) && claimHolds(text, now.Add(10*claimLasts)) {
			t.Errorf("the claim %q does not expire", text)
		}
	})
}

func FuzzPropertyRecord(f *testing.F) {
	for _, seed := range []string{"AB:CD.AAAAAA.BBBBBB_EF.CCCCCC", "A.AAAAAA_B.AAAAAA", "A", "1-4", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, versions string) {
		record, err := parsePropertyRecord("key", State{Record: Record{Owner: sharedByProperty, Versions: versions}})
		if err != nil {
			return
		}
		again, err := parsePropertyRecord("key", State{Record: record.encode()})
		if err != nil || !maps.Equal(again.owners, record.owners) || again.isCreated {
			t.Errorf("%q is read back as %v, %v", versions, again, err)
		}
	})
}

func FuzzJournal(f *testing.F) {
	f.Add(`{"keywardJournal":1,"follows":2,"pending":{"from":{"id":"3","created":"2026-01-02T03:04:05Z"},"at":"2026-01-02T03:04:06Z","request":"r","purge":true},"value":"czNjcjN0"}`)
	f.Add(`{"keywardJournal":1,"last":{"from":{"id":"1"},"to":"2","at":"2026-01-02T03:04:05Z"},"sharedRequests":["a"],"ownRequests":["b"]}`)
	f.Add(`{"keywardJournal":1,"last":{"at":"2026-01-02T03:04:05+24:00"}}`)
	f.Add(`{"keywardJournal":1,"pending":{}}`)
	f.Add(`{"keywardJournal":2,"last":"s3cr3t"}`)
	f.Add(`{"password":s3cr3t}`)
	f.Fuzz(func(t *testing.T, stored string) {
		text, err := decodeJournal("key", Version{Payload: Payload{Bytes: sensitive.FromString(stored)}})
		if err != nil {
			if strings.Contains(err.Error(), "s3cr") {
				t.Errorf("the error quotes the secret: %v", err)
			}
			return
		}
		written := journalVersion{Journal: text.Journal, payload: Payload{Bytes: sensitive.New(text.Value)}}.encode()
		again, err := decodeJournal("key", Version{Payload: written})
		if err != nil || !bytes.Equal(again.Value, text.Value) || !slices.Equal(again.SharedRequests, text.SharedRequests) {
			t.Errorf("%s is written as %q: %v", stored, written.Bytes.Reveal(), err)
		}
		if text.Pending != nil && text.Pending.Purge {
			if isPurged, _ := text.HasPurged(text.Pending.From); !isPurged && text.Pending.From.ID != text.Pending.To && text.Pending.From.ID != "" {
				t.Error("the version that a purge replaces does not count as purged")
			}
		}
	})
}

func FuzzPayload(f *testing.F) {
	for _, seed := range []string{"plain", "\xff\x00", `{"base64":"YQ=="}`, `{"value":"a"}`, "\ufeff{}", "<\u2028>", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		value := sensitive.New(content)
		data := sensitive.Data{"key": value}
		if read, err := (Version{Payload: ObjectOf(data)}).Properties(); err != nil || !read.Equal(data) {
			t.Errorf("as a property, %q is read back as %q, %v", content, read.Reveal(), err)
		}
		object, err := Payload{Bytes: value}.AsObject()
		if err != nil {
			t.Fatal(err)
		}
		if read, err := VersionOfObject("1", object); err != nil || !read.Payload.Bytes.Equal(value) {
			t.Errorf("in an envelope, %q is read back as %q, %v", content, read.Payload.Bytes.Reveal(), err)
		}
	})
}

// fuzzedDocument has the mark s3cr in its values only.
const fuzzedDocument = `{"db":{"user":"s3cr-1","hosts":[{"name":"s3cr-2","port":5},{"name":"s3cr-3"}]},"a.b":"s3cr-4","none":null,"other":"s3cr-5"}`

func FuzzReadProperty(f *testing.F) {
	for _, seed := range []string{"db.user", `a\.b`, "db.hosts.#.name", "db.hosts.#(port==5).name", "db.*.0", "db|@this", "[db,db]", "db.user.x", `!"a"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		text := sensitive.FromString(fuzzedDocument)
		value, err := Version{Payload: Payload{Bytes: text}}.Property(path)
		loose, looseErr := FirstPath(text, path, path)
		if value.Len() > text.Len() || len(loose.Raw) > text.Len() {
			t.Errorf("%q builds more than the secret has: %s, %s", path, value.Reveal(), loose.Raw)
		}
		if message := fmt.Sprint(err, looseErr); strings.Contains(message, "s3cr") && !strings.Contains(path, "s3cr") {
			t.Errorf("an error quotes a value: %s", message)
		}
	})
}

func FuzzSetProperty(f *testing.F) {
	for _, seed := range []string{"db.password", `a\.b`, "db.hosts.1.name", "db.hosts.999", "db.hosts.-1", "db.hosts.x", "db.user.x", "x.0.1", "*", `\`, ":1"} {
		f.Add(seed, "new")
	}
	f.Fuzz(func(t *testing.T, path, content string) {
		if !utf8.ValidString(path+content) || strings.HasPrefix(strings.ReplaceAll(path, `\`, ""), "other") {
			return
		}
		value, _ := json.Marshal(content) // A string always has a form in JSON.
		before := nested{sensitive.FromString(fuzzedDocument)}
		after, err := before.edited(nil, []member{{path, value}})
		if err != nil {
			return
		}
		read, err := Version{Payload: after.payload()}.Property(path)
		if CanFollow(path) && (err != nil || string(read.Reveal()) != content) {
			t.Errorf("%q was set, and a reader gets %q, %v", path, read.Reveal(), err)
		}
		removed, err := after.edited([]string{path}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, isLeft := removed.property(path); isLeft || !json.Valid(removed.payload().Bytes.Reveal()) {
			t.Errorf("without %q the secret is %s", path, removed.payload().Bytes.Reveal())
		}
		if others := (member{"other", []byte(`"s3cr-5"`)}); !holds(after, others) || !holds(removed, others) {
			t.Errorf("to set or remove %q changes another property", path)
		}
	})
}
