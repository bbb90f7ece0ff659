package render_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

const secret = "s3cr et/@+:\"é"

func whole(text string) sensitive.Data { return value.Of(sensitive.FromString(text)) }

func block(kind, content string) string {
	return "-----BEGIN " + kind + "-----\n" + content + "\n-----END " + kind + "-----\n"
}

func values() render.Values {
	return render.Values{
		"pw": whole(secret), "with-dash": whole(" padded\n"), "big": whole(strings.Repeat("x", 700_000)),
		"pair":                  {"left": sensitive.FromString("L"), "right": sensitive.FromString("R")},
		render.Previous("pair"): {"left": sensitive.FromString("old")},
		"pem":                   whole(block("CERTIFICATE", "YQ==") + block("EC PRIVATE KEY", "Yg==") + block("CERTIFICATE", "Yw==")),
	}
}

func renderOne(source string, values render.Values, salts *render.Salts) (string, error) {
	template, err := render.Parse(map[string]string{"k": source})
	if err != nil {
		return "", err
	}
	data, err := template.Render(values, salts)
	return string(data["k"].Reveal()), err
}

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		``:                                  ``,
		`{{/* nothing */}}`:                 ``,
		`a{{ .pw }}b`:                       "a" + secret + "b",
		`{{ urlEncode .pw }}`:               `s3cr%20et%2F%40%2B%3A%22%C3%A9`,
		`{{ .pw | b64enc | b64dec }}`:       secret,
		`{{ hex "ab" }} {{ b64enc "ab" }}`:  `6162 YWI=`,
		`{{ index . "with-dash" | trim }}`:  `padded`,
		`{{ .pair.left }}{{ .pair.right }}`: `LR`,
		`{{ range $k, $v := .pair }}{{ $k }}={{ $v }};{{ end }}`:                           `left=L;right=R;`,
		`{{ jsonQuote .pw }} {{ yamlQuote .pw }}`:                                          `"s3cr et/@+:\"é" "s3cr et/@+:\"\u00e9"`,
		`{{ eq 1 2 1 }} {{ ne "a" "a" }} {{ lt 1 2 }} {{ ge "a" "b" }} {{ eq true true }}`: `true false true false true`,
		`{{ b64url "??>" }}`:                                        `Pz8-`,
		`{{ dockerConfig "r.test" "u" "p" }}`:                       `{"auths":{"r.test":{"username":"u","password":"p","auth":"dTpw"}}}`,
		`{{ slice (htpasswd "u" .pw) 0 9 }}`:                        `u:$2a$10$`,
		`{{ pemLeaf .pem }}`:                                        block("CERTIFICATE", "YQ=="),
		`{{ pemChain .pem }}`:                                       block("CERTIFICATE", "Yw=="),
		`{{ pemCertificates .pem }}`:                                block("CERTIFICATE", "YQ==") + block("CERTIFICATE", "Yw=="),
		`{{ pemPrivateKey .pem }}`:                                  block("EC PRIVATE KEY", "Yg=="),
		`{{ (previous "pair").left }} {{ rotating "pair" }}`:        `old true`,
		`{{ previous "pw" }} {{ rotating "pw" }}`:                   secret + ` false`,
		`{{ range $i := 3 }}{{ $i }}{{ end }}`:                      `012`,
		`{{ $x := printf "%s-%03d%%" .pair.left 7 }}{{ $x }}`:       `L-007%`,
		`{{ if eq .pair.left "L" }}yes{{ else }}no{{ end }}`:        `yes`,
		`{{ with .pair }}{{ .right }}{{ end }} {{ len .pair.left}}`: `R 1`,
	} {
		if got, err := renderOne(source, values(), &render.Salts{}); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestErrorsNameTheCauseAndNoValue(t *testing.T) {
	for source, want := range map[string]string{
		"\n{{ .pw ":                       "line 2",
		`{{ env "HOME" }}`:                `function "env" not defined`,
		`{{ _output .pw }}`:               `not defined`,
		`{{ .missing }}`:                  `there is no "missing"; the values are big, pair, pem, pw, with-dash`,
		`{{ index . "missing" }}`:         "no such name",
		`{{ index . .pw }}`:               "no such name",
		`{{ .pw.part }}`:                  "can't evaluate field part",
		`{{ .pair }}`:                     "name one of: left, right",
		`{{ . }}`:                         "name one of",
		`{{ print . }}`:                   "name one of",
		`{{ range .pw }}{{ end }}`:        "range needs",
		`{{ eq . . }}`:                    "wrong kind",
		`{{ call .pw }}`:                  "wrong kind",
		`{{ slice .pw 99 }}`:              "out of range",
		`{{ b64dec .pw }}`:                "not padded standard base64",
		`{{ jsonQuote (b64dec "/w==") }}`: "not UTF-8",
		`{{ htpasswd .pw .pw }}`:          "colon",
		`{{ pemLeaf .pw }}`:               "no PEM block",
		`{{ pkcs12 .pem .pem .pw }}`:      "malformed",
		`{{ previous .pw }}`:              "no such name",
		`{{ range 999 }}{{ if eq $.big $.big }}{{ end }}{{ end }}`: "MiB of text",
		`{{ bcrypt .big }}`:                                            "at most 72 bytes",
		`{{ printf .pw 1 }}`:                                           "printf needs",
		`{{ printf "%999999d" 1 }}`:                                    "printf needs",
		`{{ printf "%[1]s%[1]s" .big }}`:                               "printf needs",
		`{{ define "a" }}{{ end }}`:                                    "not available",
		`{{ template "line" . }}`:                                      "not available",
		`{{ .big }}{{ .big }}`:                                         "1 MiB",
		`{{ range 9223372036854775807 }}{{ end }}`:                     "steps",
		`{{ range 999 }}{{ range 999 }}{{ end }}{{ end }}`:             "steps",
		`{{ $a := .pw }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}`: "1 MiB",
		`{{ range 999 }}{{ $_ := b64enc $.big }}{{ end }}`:             "MiB of text",
	} {
		_, err := renderOne(source, values(), &render.Salts{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr") {
			t.Errorf("%s: got %.300v, want an error with %q", source, err, want)
		}
	}
}

func TestSaltedOutputLastsAsLongAsItsInput(t *testing.T) {
	hash := func(password string, salts *render.Salts) string {
		got, err := renderOne(`user:{{ bcrypt .pw }}`, render.Values{"pw": whole(password)}, salts)
		if err != nil || bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(got, "user:")), []byte(password)) != nil {
			t.Fatalf("%q is not a hash of the password: %v", got, err)
		}
		return got
	}
	first := &render.Salts{}
	original := hash("one", first)
	published := sensitive.Data{"k": sensitive.FromString(original)}

	if hash("one", &render.Salts{Known: first.Used}) != original {
		t.Error("the known result was not used")
	}
	if hash("one", &render.Salts{Key: sensitive.FromString("another key"), Published: published}) != original {
		t.Error("the published result was not used")
	}
	changed := &render.Salts{Known: first.Used, Published: published}
	if hash("two", changed); len(changed.Used) != 1 {
		t.Errorf("%d results are kept, want only the new one", len(changed.Used))
	}
}

func TestRecover(t *testing.T) {
	wanted := map[string][]string{"a": {value.Whole}, "b": {value.Whole}}
	for name, test := range map[string]struct {
		template, data map[string]string
		a, b           string
	}{
		"two in one key":        {map[string]string{"k": `{{ .a }}:{{ .b }}@{{ .host }}`}, map[string]string{"k": "x:y@db"}, "x", "y"},
		"two ways to cut":       {map[string]string{"k": `{{ .a }}:{{ .b }}`}, map[string]string{"k": "x:y:z"}, "", ""},
		"settled by the other":  {map[string]string{"k": `{{ .a }}{{ .b }}`, "a": `{{ .a }}`}, map[string]string{"k": "xyz", "a": "x"}, "x", "yz"},
		"keys that disagree":    {map[string]string{"k": `<{{ .a }}>`, "a": `{{ .a }}`}, map[string]string{"k": "<x>", "a": "y"}, "", ""},
		"beside a hash":         {map[string]string{"k": `{{ bcrypt .b }} {{ .a }}`}, map[string]string{"k": "$2a$10$abc x"}, "x", ""},
		"in a Docker config":    {map[string]string{"k": `{{ dockerConfig "r" "u" .a }}`}, map[string]string{"k": `{"auths":{"r":{"username":"u","password":"x\"y","auth":"dTp4Ink="}}}`}, `x"y`, ""},
		"cut short":             {map[string]string{"k": `{{ slice .a 0 2 }}`}, map[string]string{"k": "xy"}, "", ""},
		"another template":      {map[string]string{"k": `pg://{{ .a }}`}, map[string]string{"k": "mysql://x"}, "", ""},
		"empty is not a value":  {map[string]string{"k": `{{ .a }}`}, map[string]string{"k": ""}, "", ""},
		"looks encoded, is not": {map[string]string{"k": `{{ .a }}`}, map[string]string{"k": "YWI%40"}, "YWI%40", ""},
	} {
		t.Run(name, func(t *testing.T) {
			template, err := render.Parse(test.template)
			if err != nil {
				t.Fatal(err)
			}
			data := sensitive.Data{}
			for key, text := range test.data {
				data[key] = sensitive.FromString(text)
			}
			found := template.Recover(data, render.Values{"host": whole("db")}, wanted)
			if a, b := string(found["a"][value.Whole].Reveal()), string(found["b"][value.Whole].Reveal()); a != test.a || b != test.b {
				t.Errorf("found %q and %q, want %q and %q", a, b, test.a, test.b)
			}
		})
	}
}

// Whatever a value holds, it is rendered as text, and comes back out the same.
func TestRecoverUndoesRender(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "Z", "0", "%", "%41", "+", " ", "=", "{{ .a }}", "\"", "\\", "\n", "é", "\xff", "\x00", "&amp;"}
	text := func() string {
		var b strings.Builder
		for range 1 + random.IntN(6) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	for range 400 {
		action := []string{".a", "urlEncode .a", "b64enc .a", "hex .a", "urlquery .a"}[random.IntN(5)]
		template, err := render.Parse(map[string]string{"k": "pre%20{{ " + action + " }}=post"})
		if err != nil {
			t.Fatal(err)
		}
		want := whole(text())
		data, err := template.Render(render.Values{"a": want}, &render.Salts{})
		if got := template.Recover(data, nil, map[string][]string{"a": {value.Whole}})["a"]; err != nil || !got.Equal(want) {
			t.Fatalf("%s: got %q back from %q, want %q (%v)", action, got.Reveal(), data.Reveal(), want.Reveal(), err)
		}
	}
}

func TestQuotedTextReadsBackTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	runes := []rune("a: #'\"\\\n\t\x00\x7f\u0085\u2028\ufeffé🔑{}[]&*!|>%@`")
	for range 500 {
		text := make([]rune, random.IntN(8))
		for i := range text {
			text[i] = runes[random.IntN(len(runes))]
		}
		for function, unmarshal := range map[string]func([]byte, any) error{
			"jsonQuote": json.Unmarshal, "yamlQuote": func(b []byte, v any) error { return yaml.Unmarshal(b, v) },
		} {
			document, err := renderOne(`{"k": {{ `+function+` .a }}}`, render.Values{"a": whole(string(text))}, &render.Salts{})
			var got struct{ K string }
			if err != nil || unmarshal([]byte(document), &got) != nil || got.K != string(text) {
				t.Fatalf("%s of %q gave %s, %v", function, string(text), document, err)
			}
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{`{{ .pw }}`, `{{ range $k, $v := .pair }}{{ $v | hex }}{{ end }}`, `{{ printf "%q" (index . "pw") }}`, `{{ eq .pair .pw }}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := renderOne(source, values(), &render.Salts{}); err != nil && strings.Contains(err.Error(), "s3cr") && !strings.Contains(source, "s3cr") {
			t.Errorf("the error quotes a value: %v", err)
		}
	})
}
