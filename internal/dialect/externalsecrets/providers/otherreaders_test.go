package providers

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/fake"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/webhook"
)

// readerCase is an entry, and what a Reader gives for it. A want that begins with "!" is a part of the error.
type readerCase struct{ property, want string }

func dataOfTexts(texts map[string]string) sensitive.Data {
	data := sensitive.Data{}
	for key, text := range texts {
		data[key] = sensitive.FromString(text)
	}
	return data
}

func (c readerCase) check(t *testing.T, got string, err error) {
	t.Helper()
	part, wantsError := strings.CutPrefix(c.want, "!")
	switch {
	case wantsError && (err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hidden")):
		t.Errorf("%q: got %s and %v, want an error with %q", c.property, got, err, part)
	case !wantsError && (err != nil || got != c.want):
		t.Errorf("%q: got %s and %v, want %s", c.property, got, err, c.want)
	}
}

func (c readerCase) checkValue(t *testing.T, r Reader, v store.Version) {
	t.Helper()
	value, err := r.Value(api.RemoteRef{Property: c.property}, v)
	c.check(t, string(value.Reveal()), err)
}

func (c readerCase) checkMembers(t *testing.T, r Reader, v store.Version) {
	t.Helper()
	data, err := r.Members(api.RemoteRef{Property: c.property}, v)
	c.check(t, fmt.Sprintf("%s", data.Reveal()), err)
}

func secretAsRead(t *testing.T, texts map[string]string) store.Version {
	v, err := store.VersionOfObject("current", store.ObjectOf(dataOfTexts(texts)).Bytes)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestKubernetesData(t *testing.T) {
	v := secretAsRead(t, map[string]string{
		"tls.crt": "<pem>", "blob": "\xff\x00", "word": "hidden", "cfg": `{"a": {"b": "c", "n": 1.50}, "z": "<&>", "none": null}`,
	})
	for _, c := range []readerCase{
		{"tls.crt", "<pem>"},
		{"blob", "\xff\x00"},
		{"cfg.a.b", "c"},
		{"cfg.a", `{"b": "c", "n": 1.50}`},
		{"cfg.none", ""},
		{"cfg.", "!it has blob, cfg, tls.crt"},
		{"absent", "!has no property"},
		{"word.a", "!not a JSON object"},
	} {
		c.checkValue(t, kubernetesReader{}, v)
	}
	for _, c := range []readerCase{
		{"cfg", `map[a:{"b":"c","n":1.5} none:null z:"<&>"]`},
		{"cfg.a", "!has no property"},
		{"word", "!not a JSON object"},
	} {
		c.checkMembers(t, kubernetesReader{}, v)
	}

	small := secretAsRead(t, map[string]string{"b": "<\xff>", "a": ""})
	const asJSON = `{"a":"","b":"<\ufffd>"}`
	readerCase{"", asJSON}.checkValue(t, kubernetesReader{}, small)
	readerCase{"", "map[a: b:<\xff>]"}.checkMembers(t, kubernetesReader{}, small)
	readerCase{"", `{"value":"a"}`}.checkValue(t, kubernetesReader{}, secretAsRead(t, map[string]string{"value": "a"}))
	readerCase{"", `{}`}.checkValue(t, kubernetesReader{}, secretAsRead(t, nil))
	found, err := kubernetesReader{}.Found(api.Find{}, []pool.Match{{Name: "db", Version: small}})
	readerCase{"find", asJSON}.check(t, string(found["db"].Reveal()), err)
}

func TestOnlyBytesThatAreNotTextAreLost(t *testing.T) {
	for text, want := range map[string]bool{"\xff": true, "\\\xff": true, "\ufffd": false, `\ufffd`: false, "\x00é": false} {
		if got := HasLostBytes(sensitive.Data{"db": objectOfTexts(dataOfTexts(map[string]string{"a": text}))}); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func TestKubernetesMetadata(t *testing.T) {
	labelled := store.Version{Description: &store.Description{Tags: map[string]string{"team": "shop", "a.io/name": "db"}, Annotations: map[string]string{}}}
	for _, c := range []readerCase{
		{"", `{"annotations":null,"labels":{"a.io/name":"db","team":"shop"}}`},
		{"annotations", "null"},
		{"labels.team", "shop"},
		{"labels.a.io/name", "db"},
		{"labels.absent", "!it has a.io/name"},
		{"team", "!it has annotations"},
	} {
		c.checkValue(t, kubernetesReader{}, labelled)
	}
	readerCase{"", `map[annotations:null labels:{"a.io/name":"db","team":"shop"}]`}.checkMembers(t, kubernetesReader{}, labelled)
	readerCase{"labels", `map[a.io/name:"db" team:"shop"]`}.checkMembers(t, kubernetesReader{}, labelled)

	annotated := store.Version{Description: &store.Description{Annotations: map[string]string{"cfg": `{"a": {"b": 1}}`}}}
	readerCase{"annotations.cfg.a", `{"b": 1}`}.checkValue(t, kubernetesReader{}, annotated)
	readerCase{"annotations.cfg.a.b", "1"}.checkValue(t, kubernetesReader{}, annotated)
}

func TestSearchesOfKubernetesWebhookAndFake(t *testing.T) {
	for _, c := range []struct {
		reader     Reader
		find, want string
	}{
		{kubernetesReader{}, `{name: {regexp: a}, path: b}`, `"" "a" map[]`},
		{kubernetesReader{}, `{name: {regexp: a}, tags: {b: c}}`, `"" "" map["b":"c"]`},
		{kubernetesReader{}, `{tags: {}}`, `"" "" map[]`},
		{kubernetesReader{}, `{path: a}`, "!needs name or tags"},
		{fakeReader{}, `{name: {regexp: a}, tags: {b: c}, path: d}`, `"" "a" map[]`},
		{fakeReader{}, `{tags: {b: c}}`, "!needs a name"},
		{webhookReader{}, `{name: {regexp: a}}`, "!cannot list"},
	} {
		var find api.Find
		if err := yaml.UnmarshalStrict([]byte(c.find), &find); err != nil {
			t.Fatal(err)
		}
		search, err := c.reader.Search(find)
		readerCase{c.find, c.want}.check(t, search.Key+search.String(), err)
	}
}

func TestWebhookAnswers(t *testing.T) {
	// The server gives the body of the request back.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer server.Close()
	for _, c := range []struct{ answer, path, value, members string }{
		{`{"b": 1.50, "a": {"y": "<", "x": 1}}`, "", `{"b": 1.50, "a": {"y": "<", "x": 1}}`, `map[a:{"x":1,"y":"\u003c"} b:1.5]`},
		{`{"a": {"y": "<", "x": [true, null]}}`, "$.a", `{"x":[true,null],"y":"\u003c"}`, `map[x:[true,null] y:<]`},
		{`{"a": "{\"b\": 1e21}"}`, "$.a", `{"b": 1e21}`, `map[b:1000000000000000000000]`},
		{`{"a": 2.7}`, "$.a", "3", "!not a JSON object"},
		{`{"a": [[false], 2]}`, "$.a", "false", "!not a JSON object"},
		{`{"a": []}`, "$.a[*]", "!empty list", "!not a JSON object"},
		{`{"a": null}`, "$.a", "", "!is null"},
		{`{"a": "hidden"}`, "{{ if .remoteRef.remoteKey }}$.b{{ else }}$.{{ .remoteRef.property | lower }}{{ end }}", "hidden", "!not a JSON object"},
		{`{"a": 1}`, "{{ .remoteRef.version }}", `{"a": 1}`, "map[a:1]"},
		{`{{ .remoteRef.absent }}`, "", "<no value>", "!not a JSON object"},
		{``, "", "", "!not a JSON object"},
	} {
		client, err := newWebhook(webhook.Config{Method: http.MethodPost, URL: server.URL, Body: c.answer, JSONPath: c.path, Network: egress.Network{LoopbackOnly: true}})
		if err != nil {
			t.Fatal(err)
		}
		location, _ := webhookReader{}.Locate(api.RemoteRef{Key: "db", Property: "A"})
		v, err := client.Read(t.Context(), location.Key, location.Version)
		if err != nil {
			t.Fatalf("%s: %v", c.answer, err)
		}
		readerCase{c.answer, c.value}.checkValue(t, webhookReader{}, v)
		readerCase{c.answer, c.members}.checkMembers(t, webhookReader{}, v)
	}
}

func TestFakeValues(t *testing.T) {
	client := fake.New(fakeEntries([]api.FakeSecret{
		{Key: "json", Value: `{"a": {"b": 1}, "c.d": "x"}`},
		{Key: "map", Value: "text", ValueMap: map[string]string{"a": "b"}},
	}))
	read := func(key string) store.Version {
		v, err := client.Read(t.Context(), key, fake.Exactly(""))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	readerCase{"a.b", "1"}.checkValue(t, fakeReader{}, read("json"))
	readerCase{`c\.d`, "x"}.checkValue(t, fakeReader{}, read("json"))
	readerCase{"", `map[a:{"b": 1} c.d:x]`}.checkMembers(t, fakeReader{}, read("json"))
	readerCase{"a", `map[b:1]`}.checkMembers(t, fakeReader{}, read("json"))
	readerCase{"", "text"}.checkValue(t, fakeReader{}, read("map"))
	readerCase{"", "map[a:b]"}.checkMembers(t, fakeReader{}, read("map"))

	for property, isAbsent := range map[string]bool{"c.d": true, "a.absent": true, "a|@pretty": false} {
		if _, err := (fakeReader{}).Value(api.RemoteRef{Property: property}, read("json")); err == nil || errors.Is(err, store.ErrNotFound) != isAbsent {
			t.Errorf("%s: got %v", property, err)
		}
	}
	found, err := fakeReader{}.Found(api.Find{}, []pool.Match{{Name: "/a/b", Version: read("map")}})
	readerCase{"find", "map[_a_b:text]"}.check(t, fmt.Sprintf("%s", found.Reveal()), err)
}
