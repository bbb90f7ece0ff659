package render_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

func documents() render.Values {
	all := values()
	all["json"] = whole(`{"db": {"port": 5432, "id": 12345678901234567890, "ratio": 1.10, "tls": false, "none": null}, "hosts": ["a", "<b>"]}`)
	all["yaml"] = whole("\ufeffbase: &base {user: app, pin: 0123}\r\ndb:\r\n  <<: *base\r\n  user: no\r\n  port: 5432\r\n  version: 1.10\r\n  since: 2030-01-01\r\n---\r\n")
	return all
}

var everydayCases = map[string]string{
	`{{ upper "a" }} {{ lower "B" }} {{ title "a b" }} {{ camelcase "a_b" }} {{ snakecase "aB" }} {{ kebabcase "aB" }}`: `A b A B AB a_b a-b`,
	`{{ "abc" | trimPrefix "a" | trimSuffix "c" }} {{ trimAll "$" "$5$" }} {{ trunc 2 "abc" }} {{ substr 1 2 "abc" }}`:  `b 5 ab b`,
	`{{ replace "a" "b" "aa" }} {{ repeat 2 "a" }} {{ indent 1 "a\nb" }}{{ nindent 2 "c" }}`:                            "bb aa  a\n b\n  c",
	`{{ quote "a\"" 1 }} {{ squote "a" }} {{ cat "a" 1 }} {{ toString 1 }} {{ atoi "7" }} {{ eq (int "7") 7 }}`:         `"a\"" "1" 'a' a 1 1 7 true`,
	`{{ contains "b" "abc" }} {{ hasPrefix "b" "abc" }} {{ hasSuffix "c" "abc" }}`:                                      `true false true`,
	`{{ sha256sum "" | trunc 8 }} {{ b32enc "a" }}`:                                                                     `e3b0c442 ME======`,
	`{{ regexMatch "^a" "ab" }} {{ regexFind "[0-9]+" "a12b" }} {{ regexReplaceAll "(a)(b)" "abab" "${2}${1}" }}`:       `true 12 baba`,

	`{{ (split ":" "a:b")._1 }} {{ index (splitList ":" "a:b") 1 }} {{ range $i, $v := list "a" "b" }}{{ $i }}{{ $v }}{{ end }}`: `b b 0a1b`,
	`{{ $l := list 1 2 3 }}{{ first $l }} {{ last $l }} {{ rest $l | join "," }} {{ initial $l | reverse | join "," }}`:          `1 3 2,3 2,1`,
	`{{ concat (append (list 1) 2) (prepend (list "") 1) | compact | uniq | toStrings | join "," }}`:                             `1,2`,
	`{{ without (list 1 2) 1 | join "," }} {{ has 2 (list 1 2) }}`:                                                               `2 true`,
	`{{ $l := splitList "," "b,a" }}{{ sortAlpha $l | join "" }} {{ join "" $l }}`:                                               `ab ba`,

	`{{ keys .pair | join "," }} {{ values .pair | join "," }} {{ hasKey .pair "up" }} {{ get .pair "up" | default "U" }}`:        `left,right L,R false U`,
	`{{ dig "pair" "left" "?" . }} {{ dig "pair" "up" "?" . }} {{ pick .pair "left" | toJson }} {{ omit .pair "left" | toJson }}`: `L ? {"left":"L"} {"right":"R"}`,
	`{{ coalesce "" "a" }} {{ ternary "y" "n" (empty "") }} {{ all 1 0 }} {{ any 1 0 }}`:                                          `a y false true`,

	`{{ with (fromJson .json).db }}{{ .port }} {{ .id }} {{ .ratio }} {{ .tls }} {{ .none | default "-" }} {{ eq .port 5432 }}{{ end }}`: `5432 12345678901234567890 1.10 false - true`,
	`{{ fromJson .json | toRawJson }}`:        `{"db":{"id":12345678901234567890,"none":null,"port":5432,"ratio":1.10,"tls":false},"hosts":["a","<b>"]}`,
	`{{ (fromYaml .yaml).db | toJson }}`:      `{"pin":"0123","port":5432,"since":"2030-01-01","user":"no","version":1.10}`,
	`{{ (fromYaml .yaml).db | toYaml }}`:      "pin: \"0123\"\nport: 5432\nsince: \"2030-01-01\"\nuser: \"no\"\nversion: 1.10",
	`{{ dict "a" (list 1) | toPrettyJson }}`:  "{\n  \"a\": [\n    1\n  ]\n}",
	`{{ fromYaml "# nothing" | keys | len }}`: `0`,

	`{{ (fromJson "\ufeff{\"a\": 1}\r\n").a }} {{ b64dec "\ufeffYQ==\r\n" }}`:        `1 a`,
	`{{ (fromYaml "---\n# a header\n---\na: 1\n---\n---\n").a }}`:                    `1`,
	`{{ dict "a" "x\ny\n" "b" (list "x\ny\n") | toYaml }}`:                           "a: |\n  x\n  y\nb:\n  - \"x\\ny\\n\"",
	`{{ list "on" "1:30" "<<" "" 1.5 true (list) (dict) (split "," "a") | toYaml }}`: "- \"on\"\n- \"1:30\"\n- \"<<\"\n- \"\"\n- 1.5\n- true\n- []\n- {}\n- _0: a",
}

func TestEverydayFunctions(t *testing.T) {
	for source, want := range everydayCases {
		if got, err := renderOne(source, documents(), &render.Salts{}); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestToYamlGivesKeysInOneOrder(t *testing.T) {
	// The library's own order reads numbers out of keys, and has circles once they overflow.
	random, entries := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for range 200 {
		entries[fmt.Sprint(random.Uint64(), "", random.IntN(100))] = "x"
	}
	text, err := json.Marshal(entries)
	must(t, err)
	results := sets.New[string]()
	for range 20 {
		got, err := renderOne(`{{ fromJson .ids | toYaml }}`, render.Values{"ids": whole(string(text))}, &render.Salts{})
		must(t, err)
		results.Insert(got)
	}
	if len(results) != 1 {
		t.Errorf("one document was written in %d ways", len(results))
	}
}

func TestToYamlChangesNoText(t *testing.T) {
	pieces := []string{"a", "1", "no", "<<", "~", "\n", "\n", "\r", "\t", " ", ":", "#", "-", "'", `"`, "é", "\u0085", "\u2028", "\ufeff"}
	random := rand.New(rand.NewPCG(1, 2))
	const source = `{{ range list .s (dict .s .s) (list (list .s) (dict "a" (list .s)) .s) }}{{ eq (toYaml . | fromYaml | toJson) (toJson .) }} {{ end }}`
	for range 2000 {
		var text strings.Builder
		for range random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if got, err := renderOne(source, render.Values{"s": whole(text.String())}, &render.Salts{}); got != "true true true " {
			t.Fatalf("%q: got %q, %v", &text, got, err)
		}
	}
}

func TestEachDocumentedFunctionHasACase(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/templates.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "| For | Functions |")
	table, _, _ := strings.Cut(section, "\n\n")
	names := regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(table, -1)
	if len(names) == 0 {
		t.Fatal("the page has no table of functions")
	}
	for _, name := range names {
		if !strings.Contains(fmt.Sprint(everydayCases), name[1]+" ") {
			t.Errorf("no case calls %s", name[1])
		}
	}
}

func TestEverydayFunctionsFailWithinTheLimitsAndShowNoValue(t *testing.T) {
	for source, want := range map[string]string{
		`{{ randAlpha 8 }}`:                        "not defined",
		`{{ getHostByName "a" }}`:                  "not defined",
		`{{ fromJson .pw }}`:                       "not JSON",
		`{{ fromJson "{} {}" }}`:                   "not JSON",
		`{{ fromYaml (print "[" .pw) }}`:           "not YAML",
		`{{ fromYaml "a: 1\n---\nb: 2" }}`:         "more than one",
		`{{ fromYaml "a: 1\n---\n---\nb: 2" }}`:    "more than one",
		`{{ fromYaml "%TAG !a! b\n---\n!a!c d" }}`: "%TAG",
		`{{ fromYaml "\xff\xfea\x00" }}`:           "not UTF-8",
		`{{ fromYaml (print "a: &a {? " .big ": 1}\n<<: [" (repeat 99 "*a,") "]") }}`: "aliases stand for more",
		`{{ list (list (repeat 300000 "a\n")) 1 | toYaml | len }}`:                    "1 MiB",
		`{{ fromYaml "s3cr: 1\ns3cr: 2" }}`:                                           "line 2 of the YAML is repeated",
		`{{ fromYaml "&a [*a]" }}`:                                                    "nest more than 64",
		`{{ int .pw }}`:                                                               "not a whole number",
		`{{ (fromJson .json).db.none }}`:                                              "null",
		`{{ (fromJson .json).db.missing }}`:                                           `there is no "missing"`,
		`{{ dict .pw 1 }}`:                                                            "a list or a dictionary",
		`{{ index (dict .pw 1) "a" }}`:                                                "no such key",
		`{{ index (list .pw) 1 }}`:                                                    "no item",
		`{{ first .pw }}`:                                                             "wrong kind",
		`{{ repeat -1 .pw }}`:                                                         "out of range",
		`{{ regexMatch (print "(" .pw) "" }}`:                                         "not a regular expression",
		`{{ toJson (b64dec "/w==") }}`:                                                "not UTF-8",
		`{{ repeat 9223372036854775807 "ab" }}`:                                       "1 MiB",
		`{{ indent 9223372036854775807 "" }}`:                                         "1 MiB",
		`{{ replace "" .big .big }}`:                                                  "1 MiB",
		`{{ splitList "" .big }}`:                                                     "1 MiB",
		`{{ join .big (splitList "" "abcdefghi") }}`:                                  "1 MiB",
		`{{ regexReplaceAll ".*" .big "$0$0$0$0$0$0$0" }}`:                            "1 MiB",
		`{{ regexReplaceAll "x*y|x" .big "" }}`:                                       "MiB of text",
		`{{ regexMatch "(x?){999}y" .big }}`:                                          "MiB of text",
		`{{ trimAll (print .big "é") .big }}`:                                         "MiB of text",
		`{{ trunc 99999 .big | splitList "" | uniq }}`:                                "MiB of text",
		`{{ fromJson (print "[" (repeat 40000 "1,") "1]") }}`:                         "more than 32768 elements",
		`{{ fromYaml (repeat 40000 "- 1\n") }}`:                                       "more than 32768 elements",
		`{{ $l := list 1 }}{{ range 50 }}{{ $l = list $l $l }}{{ end }}`:              "1 MiB",
		`{{ $l := list 1 }}{{ range 99 }}{{ $l = list $l }}{{ end }}`:                 "nest more than 64",
		`{{ range 99 }}{{ range splitList "" (repeat 9999 "a") }}{{ end }}{{ end }}`:  "steps",
		fmt.Sprintf(`{{ fromYaml %q }}`, aliasesOfAliases()):                          "aliases stand for more",
	} {
		_, err := renderOne(source, documents(), &render.Salts{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr e") {
			t.Errorf("%s: got %.300v, want an error with %q", source, err, want)
		}
	}
}

// aliasesOfAliases is a short document that stands for 2^20 elements.
func aliasesOfAliases() string {
	document := "a0: &a0 x\n"
	for i := range 20 {
		document += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return document
}

func TestAValueIsNotReadBackThroughAFunctionThatLosesPartOfIt(t *testing.T) {
	password := strings.Repeat("a@b", 20)
	for _, c := range []struct {
		keys map[string]string
		want string
	}{
		{map[string]string{"short": `{{ trunc 40 .pw }}`}, ""},
		{map[string]string{"short": `{{ b64enc .pw | trunc 40 }}`}, ""},
		{map[string]string{"url": `{{ replace "@" "%40" .pw }}`, "plain": `{{ .pw }}`}, password},
		{map[string]string{"json": `{{ dict "user" (upper "app") "password" .pw | toJson }}`}, password},
		{map[string]string{"quoted": `{{ .pw | default "none" | quote }}`}, password},
	} {
		template, err := render.Parse(c.keys)
		must(t, err)
		data, err := template.Render(render.Values{"pw": whole(password)}, &render.Salts{})
		must(t, err)
		found := template.Recover(data, nil, map[string][]string{"pw": {value.Whole}})
		if !found["pw"][value.Whole].Equal(sensitive.FromString(c.want)) {
			t.Errorf("%v: got %q, want %q", c.keys, found["pw"][value.Whole].Reveal(), c.want)
		}
	}
}
