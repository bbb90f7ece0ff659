package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

func versionWith(text string) store.Version {
	return store.Version{Payload: store.Payload{Bytes: sensitive.FromString(text)}}
}

const nestedSecret = `{
  "a.b": "literal", "a": {"b": "nested", "c": "hunter2"}, "@this": "odd",
  "db": {"primary": {"password": "p\"w", "port": 5432, "big": 12345678901234567890.10, "none": null, "@type": "pg"}},
  "list": ["x", {"n": "ann@example.test", "v": 1e3}],
  "blob": {"base64": "/wA="}, "deep": {"blob": {"base64": "/wA="}}
}`

func TestAPropertyIsALiteralNameAndThenAPath(t *testing.T) {
	for property, want := range map[string]string{
		"a.b":                             "literal",
		"a.c":                             "hunter2",
		"@this":                           "odd",
		"a":                               `{"b":"nested","c":"hunter2"}`,
		"db.primary.password":             `p"w`,
		"db.primary.port":                 "5432",
		"db.primary.big":                  "12345678901234567890.10",
		"db.primary.none":                 "null",
		`db.primary.\@type`:               "pg",
		"db.prim*.port":                   "5432",
		"list.0":                          "x",
		"list.#":                          "2",
		`list.#(n=="ann@example.test").v`: "1e3",
		`list.#(!="y")`:                   "x",
		"blob":                            "\xff\x00",
		"deep.blob":                       "\xff\x00",
	} {
		if got, err := versionWith(nestedSecret).Property(property); err != nil || string(got.Reveal()) != want {
			t.Errorf("%s is %q, %v; want %q", property, got.Reveal(), err, want)
		}
	}
	if got, err := versionWith(`[{"a":1}]`).Property("0.a"); err != nil || string(got.Reveal()) != "1" {
		t.Errorf("a path into a list gives %q, %v", got.Reveal(), err)
	}
}

func TestJSONMayBeginWithAByteOrderMark(t *testing.T) {
	saved := versionWith("\ufeff{\"a\": {\"b\": \"c\"}}\r\n")
	if got, err := saved.Property("a.b"); err != nil || string(got.Reveal()) != "c" {
		t.Errorf("the property is %q, %v", got.Reveal(), err)
	}
	if all, err := saved.Properties(); err != nil || len(all) != 1 {
		t.Errorf("there are %d properties, %v", len(all), err)
	}
}

func TestAMissingPropertyIsReportedWithNamesAndNoValue(t *testing.T) {
	for property, want := range map[string]string{
		"password":                `it has "@this", "a", "a.b", "blob", "db", "deep", "list"`,
		"a.d":                     `"a" has "b", "c"`,
		"a.c.d":                   `"a" has "b", "c"`,
		"list.7":                  `"list" is a list of length 2`,
		"a.@pretty":               "cannot have modifiers",
		"[a,a]":                   "cannot have modifiers",
		"a|{b,c}":                 "cannot have modifiers",
		`list.#.!"text"`:          "cannot have modifiers",
		`list.\.[a,a]`:            "cannot have modifiers",
		`list.#( @pretty=="x")`:   "cannot have modifiers",
		`list.#[[n,n]=="x"]`:      "cannot have modifiers",
		"*a*b":                    "only one *",
		strings.Repeat("#.", 100): "only 8 of",
	} {
		_, err := versionWith(nestedSecret).Property(property)
		if _, isMissing := errors.AsType[*store.MissingProperty](err); !isMissing || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %s", property, err, want)
		}
	}

	many := sensitive.Data{}
	for i := range 500 {
		many[fmt.Sprint(i, "\x1b[2J", strings.Repeat("n", 100))] = sensitive.FromString("v")
	}
	_, err := store.Version{Payload: store.ObjectOf(many)}.Property("absent")
	if text := fmt.Sprint(err); len(text) > 1100 || strings.Contains(text, "\x1b") || !strings.HasSuffix(text, "and 480 more") {
		t.Errorf("the message is %q", text)
	}
}

func TestNoPathGivesMoreThanTheSecretHolds(t *testing.T) {
	pieces := []string{"list", "db", "0", "#", ".", ".", "|", `\`, `"`, "(", ")", " ", "*", "==", "@pretty", "[@this,@this]", "{list,list,db,db}", `!"` + strings.Repeat("x", 400) + `"`}
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		var path strings.Builder
		for range 1 + random.IntN(7) {
			path.WriteString(pieces[random.IntN(len(pieces))])
		}
		got, err := versionWith(nestedSecret).Property(path.String())
		if got.Len() > len(nestedSecret) {
			t.Fatalf("%s gives %d bytes", &path, got.Len())
		}
		if err == nil {
			found++
		}
	}
	if found < 100 {
		t.Errorf("only %d paths led anywhere", found)
	}
}
