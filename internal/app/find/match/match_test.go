package match_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"encoding/xml"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/internal/app/find/match"
	"keyward.dev/keyward/internal/base/sensitive"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func search(value, content string) match.Result {
	return must(match.New(sensitive.FromString(value))).Search([]byte(content))
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func packed(text string) string {
	var out bytes.Buffer
	writer := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(writer.Write([]byte(text)))
	must(0, writer.Close())
	return out.String()
}

// encoders are those that real programs use.
var encoders = map[string]func(string) string{
	"base64":      b64,
	"base64url":   func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	"base32":      func(s string) string { return base32.StdEncoding.EncodeToString([]byte(s)) },
	"PEM":         func(s string) string { return string(pem.EncodeToMemory(&pem.Block{Type: "X", Bytes: []byte(s)})) },
	"hex":         func(s string) string { return hex.EncodeToString([]byte(s)) },
	"HEX":         func(s string) string { return fmt.Sprintf("%X", s) },
	"query":       url.QueryEscape,
	"path":        url.PathEscape,
	"JSON":        func(s string) string { return string(must(json.Marshal(s))) },
	"YAML":        func(s string) string { return string(must(yaml.Marshal(map[string]string{"key": s}))) },
	"yamlQuote":   strconv.QuoteToASCII,
	"html":        template.HTMLEscapeString,
	"js":          template.JSEscapeString,
	"base64 gzip": func(s string) string { return b64(packed(s)) },
	"XML": func(s string) string {
		var out strings.Builder
		must(0, xml.EscapeText(&out, []byte(s)))
		return out.String()
	},
}

func TestAValueIsFoundUnderAnyNestingAndANearMissIsNot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from string, count int) string {
		runes := []rune(from)
		var text strings.Builder
		for range count {
			text.WriteRune(runes[random.IntN(len(runes))])
		}
		return text.String()
	}
	names := slices.Sorted(maps.Keys(encoders))
	for range 500 {
		value := "p" + pick(`abcXYZ019 +/=%&<>"'\$:#?~é😀`, 8+random.IntN(30)) + "q"
		holding, missing := value, value[:len(value)-1]+"r"
		var used []string
		for range 1 + random.IntN(3) {
			name, before, after := names[random.IntN(len(names))], pick("gh7:", random.IntN(6)), pick("gh7@", random.IntN(4))
			holding, missing = encoders[name](before+holding+after), encoders[name](before+missing+after)
			used = append(used, name)
		}
		if !search(value, holding).Found {
			t.Errorf("%q is not found under %v in %q", value, used, holding)
		}
		if result := search(value, missing); result.Found || result.Gap != "" {
			t.Errorf("%q gives %+v under %v in %q", value, result, used, missing)
		}
	}
}

func TestTheEncodingsAreNamed(t *testing.T) {
	const value = "s3cr3t/pa55&word"
	der := strings.Repeat("\x30\x82key material", 20)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte(der)}))
	docker := `{"auths":{"r":{"auth":"` + b64("user:"+value) + `"}}}`
	release := must(json.Marshal(map[string]string{"manifest": "kind: Secret\ndata:\n  .dockerconfigjson: " + b64(docker) + "\n"}))
	for name, test := range map[string]struct{ value, content, want string }{
		"as echo leaves it":     {value + "\n", "a" + value + "b", ""},
		"as Notepad leaves it":  {value + "\r\n", value, ""},
		"a docker config":       {value, docker, "base64"},
		"a Helm release":        {value, b64(packed(string(release))), "base64, gzip, base64, base64"},
		"among other escapes":   {value, `\n &amp; ` + url.QueryEscape(value), "percent-encoding"},
		"a surrogate pair":      {"key😀/key", `key\ud83d\ude00\/key`, "JSON or YAML escapes"},
		"htpasswd":              {value + "\n", "user:" + string(must(bcrypt.GenerateFromPassword([]byte(value), bcrypt.MinCost))), "bcrypt"},
		"sha256sum":             {value, fmt.Sprintf("%x", sha256.Sum256([]byte(value))), "hex, SHA-256"},
		"a leak of its base64":  {b64(value), value, "your input is its base64"},
		"a leak in a URL":       {url.QueryEscape(value), value, "your input is its percent-encoding"},
		"a leak in a JSON log":  {`s3cr3t\/pa55\u0026word`, value, "your input is its JSON or YAML escapes"},
		"a leak in a page":      {template.HTMLEscapeString(value), value, "your input is its XML escapes"},
		"a leak in quotes":      {`"` + value + `"`, value, "your input without its quotes"},
		"a key in a JSON log":   {strings.ReplaceAll(key, "\n", `\n`), key, "your input is its JSON or YAML escapes"},
		"a file from Windows":   {value, "\xff\xfe" + strings.Join(strings.Split("key="+value, ""), "\x00") + "\x00", "UTF-16"},
		"an indented key":       {key, strings.ReplaceAll(key, "\n", "\r\n    "), "other white space"},
		"a key as DER":          {key, der, "the content of its PEM block"},
		"across a gzip window":  {strings.Repeat(value, 9), packed(strings.Repeat("\x00", 1<<20-70) + strings.Repeat(value, 9)), "gzip"},
		"binary in binary data": {"\x00\xff\x01\xfe\x02", b64("ab\x00\xff\x01\xfe\x02"), "base64"},
	} {
		if result := search(test.value, test.content); !result.Found || strings.Join(result.Encodings, ", ") != test.want {
			t.Errorf("%s: got %+v, want %s", name, result, test.want)
		}
	}
}

func TestWhatIsNotSearchedIsSaid(t *testing.T) {
	var numbers strings.Builder
	for i := range 2000 {
		fmt.Fprint(&numbers, i*i, ",")
	}
	for want, content := range map[string]string{
		"more than 64 MiB": packed(strings.Repeat("\x00", match.MaxUnpacked+2<<20)),
		"cut short":        packed(numbers.String())[:2000],
		"cost above 12":    "$2a$31$" + strings.Repeat("a", 53),
	} {
		if result := search("a-leaked-value", content); result.Found || !strings.Contains(result.Gap, want) {
			t.Errorf("got %+v, want %s", result, want)
		}
	}
}

func TestAValueThatCannotBeSearchedForIsRefused(t *testing.T) {
	for value, want := range map[string]string{"\r\n": "is empty", "abc\n": "shorter", strings.Repeat("x", match.MaxLength+1): "longer"} {
		if _, err := match.New(sensitive.FromString(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
