package match_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"keyward.dev/keyward/internal/app/find/match"
	"keyward.dev/keyward/internal/base/sensitive"
)

// fuzzedEncodings are those that can hold any text.
var fuzzedEncodings = []func([]byte) []byte{
	func(b []byte) []byte { return base64.StdEncoding.AppendEncode(nil, b) },
	func(b []byte) []byte { return base64.RawURLEncoding.AppendEncode(nil, b) },
	func(b []byte) []byte { return base32.StdEncoding.AppendEncode(nil, b) },
	func(b []byte) []byte { return hex.AppendEncode(nil, b) },
	func(b []byte) []byte { return []byte(url.QueryEscape(string(b))) },
	func(b []byte) []byte { return []byte(html.EscapeString(string(b))) },
	func(b []byte) []byte { return strconv.AppendQuoteToASCII(nil, string(b)) },
}

// FuzzEncodedValue shows that a search misses no value that is there, which would tell someone that a leak has been cleaned up.
func FuzzEncodedValue(f *testing.F) {
	f.Add("hunter2!", "password: ", []byte{0, 6, 0})
	f.Add("p@ss wörd&'", "x", []byte{4, 2})
	f.Add(`a\n"b"<😀>`, "", []byte{6, 5, 1})
	f.Add("abcd", "12345", []byte{3})
	f.Fuzz(func(t *testing.T, value, before string, layers []byte) {
		matcher, err := match.New(sensitive.FromString(value))
		isText := utf8.ValidString(value) && !strings.ContainsFunc(value, unicode.IsControl)
		if err != nil || !isText || len(value)+len(before) > 256 || len(layers) > 3 {
			return
		}
		content := []byte(value)
		for _, layer := range layers {
			content = fuzzedEncodings[int(layer)%len(fuzzedEncodings)](content)
		}
		content = append([]byte(before+" "), content...)
		if result := matcher.Search(content); !result.Found && result.Gap == "" {
			t.Errorf("%q is not found in %q", value, content)
		}
	})
}

func FuzzContentWithoutTheValue(f *testing.F) {
	for _, seed := range []string{`\ud83d\ude00 \u12 \`, "%4 %41 &#x41; &amp;amp;", "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff\x01\x00\x00\xff\xff", "H4sIAAAAAAAA/wEAAP//AAAAAAAAAAAAAAAAAAAA"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		// The fuzzer cannot guess a value that is made here.
		matcher, err := match.New(sensitive.FromString(rand.Text() + " '$ x"))
		if err != nil {
			t.Fatal(err)
		}
		original := bytes.Clone(content)
		if result := matcher.Search(content); result.Found || !bytes.Equal(content, original) {
			t.Errorf("the search of %q has changed it, or has found something: %+v", original, result)
		}
	})
}
