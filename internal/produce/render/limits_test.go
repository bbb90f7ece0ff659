package render_test

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// keyLimit is the longest template of one key that the API server accepts. It
// stores about five of those in one object.
const keyLimit = 256 << 10

// filled returns the longest template that repeats unit between prefix and suffix.
func filled(prefix, unit, suffix string) string {
	return prefix + strings.Repeat(unit, (keyLimit-len(prefix)-len(suffix))/len(unit)) + suffix
}

func nested(open, inner, closing string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(closing, depth)
}

func inKeys(count int, source string) map[string]string {
	sources := map[string]string{}
	for i := range count {
		sources[fmt.Sprint("k", i)] = source
	}
	return sources
}

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// doubled sets $a to unit, repeated 2^times times.
func doubled(unit string, times int) string {
	return fmt.Sprintf(`{{ $a := %q }}{{ range %d }}{{ $a = print $a $a }}{{ end }}`, unit, times)
}

// BenchmarkWorstTemplate parses and renders the costliest template that we know
// for each limit. Most end in an error, which is how the limit stops them.
func BenchmarkWorstTemplate(b *testing.B) {
	root := issue(b, caNamed("root"), value.ECDSA, nil)
	large := sensitive.New(make([]byte, 1<<20))
	values := render.Values{"roots": whole(strings.Repeat(root.certificate, 400)), "key": whole(root.key)}
	wordy := caNamed("root")
	for range 15_000 {
		wordy.Subject.ExtraNames = append(wordy.Subject.ExtraNames, pkix.AttributeTypeAndValue{Type: asn1.ObjectIdentifier{1, 2}, Value: "a"})
	}
	values["wordy"] = whole(issue(b, wordy, value.ECDSA, nil).certificate)
	for i := range 61 {
		values[fmt.Sprint("v", i)] = value.Of(large)
	}
	longName := "$" + strings.Repeat("a", 245)
	for _, worst := range []struct {
		name    string
		sources map[string]string
	}{
		{"actions", inKeys(5, filled("", "{{1}}", ""))},
		{"arguments", inKeys(5, filled("{{print", " 1", "}}"))},
		{"most-words", inKeys(2, strings.Repeat("{{1}}", 49_000))},
		{"blocks", inKeys(5, nested("{{if 1}}", "", "{{end}}", 17_000))},
		{"else-if", inKeys(5, filled("{{if 0}}", "{{else if 0}}", "{{end}}"))},
		{"parentheses", inKeys(5, "{{"+nested("(", `"`+strings.Repeat("a", 200_000)+`"`, " 1 1)", 9_000)+"}}")},
		{"variables", inKeys(5, filled(numbered(9_000, "{{$%04d:=1}}")+"{{print", " $8999", "}}"))},
		{"long-variables", inKeys(1, numbered(256, "{{"+longName+"%03d:=1}}")+"{{range 95}}{{if and"+strings.Repeat(" "+longName+"000", 700)+"}}{{end}}{{end}}")},
		{"long-number", inKeys(1, "{{range 9000}}{{if "+strings.Repeat("0", 200_000)+"}}{{end}}{{end}}")},
		{"ranges", inKeys(1, "{{range 11000}}{{print 1}}{{end}}")},
		{"keys", inKeys(256, "{{len .v0}}")},
		{"printf-widths", inKeys(1, `{{printf "`+strings.Repeat("%999.999f", 17_000)+`"`+strings.Repeat(" 1e308", 17_000)+"}}")},
		{"printf-format", inKeys(1, doubled("%%", 20)+"{{range 99}}{{$_ := printf $a}}{{end}}")},
		{"printf-growth", inKeys(1, doubled("\x00", 21)+`{{printf "%# x" (slice (print $a $a) 99)}}`)},
		{"escapes", inKeys(1, doubled("\u0080", 18)+"{{range 99}}{{$_ := js $a}}{{end}}")},
		{"escape-growth", inKeys(1, doubled("\x00", 21)+"{{jsonQuote (slice (print $a (slice $a 9)) 9)}}")},
		{"held-text", inKeys(1, doubled("a", 21)+numbered(40, "{{$%d := print $a}}"))},
		{"pem-blocks", inKeys(1, doubled(block("CERTIFICATE", ""), 15)+"{{range 99}}{{$_ := pemCertificates $a}}{{end}}")},
		{"pem-lines", inKeys(1, doubled("\n", 21)+`{{$a = print $a .key}}{{range 99}}{{$_ := pemPrivateKey $a}}{{end}}`)},
		{"key-stores", inKeys(1, "{{range $i := 32}}{{$_ := pkcs12 $.roots $.key (print $i)}}{{end}}")},
		{"key-store-input", inKeys(1, doubled("\x00", 17)+"{{range $i := 999}}{{$_ := pkcs12Trust (print $.roots $a) (print $i)}}{{end}}")},
		{"long-subject", inKeys(1, `{{pkcs12Trust .wordy "changeit"}}`)},
		{"json", inKeys(1, `{{$a := print "[" (repeat 16000 "{},") "1]"}}{{range 99}}{{$_ := fromJson $a}}{{end}}`)},
		{"yaml", inKeys(1, `{{$a := repeat 16000 "- a: b\n"}}{{range 99}}{{$_ := fromYaml $a | toYaml}}{{end}}`)},
		{"lists", inKeys(1, `{{$a := splitList "" (repeat 100000 "a")}}{{range 99}}{{$_ := has "b" $a}}{{end}}`)},
		{"expressions", inKeys(1, `{{$a := repeat 9999 "x"}}{{range 99}}{{$_ := regexMatch "(x?){99}y" $a}}{{end}}`)},
		{"bcrypt", inKeys(1, "{{range $i := 99}}{{bcrypt (print $i)}}{{end}}")},
	} {
		b.Run(worst.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if template, err := render.Parse(worst.sources); err == nil {
					_, _ = template.Render(values, &render.Salts{})
				}
			}
		})
	}
}

// BenchmarkWorstPublishedHashes has a Secret full of costly hashes, none of which fits.
func BenchmarkWorstPublishedHashes(b *testing.B) {
	hash, err := bcrypt.GenerateFromPassword([]byte("another password"), 12)
	must(b, err)
	published := sensitive.Data{"k": sensitive.FromString(strings.Repeat("$2a$10$", 140_000) + strings.Repeat(string(hash), 99))}
	b.ReportAllocs()
	for b.Loop() {
		_, err := renderOne("{{range $i := 32}}{{bcrypt (print $i)}}{{end}}", nil, &render.Salts{Published: published})
		must(b, err)
	}
}

// BenchmarkWorstRecovery looks for 64 values in the costliest Secrets that we know.
func BenchmarkWorstRecovery(b *testing.B) {
	wanted, known := map[string][]string{}, render.Values{}
	large := value.Of(sensitive.FromString(strings.Repeat("Kw", 450_000)))
	for i := range 64 {
		wanted[fmt.Sprint("w", i)] = []string{value.Whole}
		known[fmt.Sprint("v", i)] = large
	}
	all := numbered(64, "{{.w%d}},")
	for _, worst := range []struct {
		name      string
		sources   map[string]string
		published string
	}{
		{"markers", inKeys(256, "{{.v0}}"+all+strings.ReplaceAll(all, "}}", "|hex}}")), "a"},
		{"renderings", inKeys(256, all), strings.Repeat("YWJj,", 64)},
		{"failing-keys", inKeys(256, "{{.v0}}{{.v1}}"), "a"},
		{"long-content", inKeys(1, strings.Repeat(`{{.w0|printf "%.19s"}},`, 250)), numbered(250, strings.Repeat("%%41&", 1000)+"%d,")},
	} {
		template, err := render.Parse(worst.sources)
		must(b, err)
		data := sensitive.Data{}
		for key := range template {
			data[key] = sensitive.FromString(worst.published)
		}
		b.Run(worst.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				template.Recover(data, known, wanted)
			}
		})
	}
}

func TestATemplatePastALimitIsRefusedBeforeItIsParsed(t *testing.T) {
	for want, sources := range map[string]map[string]string{
		"more than 100000 words":     inKeys(3, strings.Repeat("{{1}}", 40_000)),
		"nests more than 500 deep":   inKeys(1, nested("{{- if 1 -}}", "", "{{ end }}", 501)),
		"more than 500 deep":         inKeys(1, "{{if 0}}"+strings.Repeat("{{else if 0}}", 500)+"{{end}}"),
		"500 deep":                   inKeys(1, "{{"+nested("(", "1", ")", 501)+"}}"),
		"more than 256 variables":    inKeys(1, numbered(257, "{{$%d:=1}}")),
		"longer than 256 characters": inKeys(1, "{{"+strings.Repeat("0", 257)+"}}"),
	} {
		if _, err := render.Parse(sources); !problem.Is(err, problem.TemplateError) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyWhatCostsCountsTowardsTheLimitsOfParsing(t *testing.T) {
	many := strings.Repeat("(if {{ $a := ", 1000) + strings.Repeat("x", 1000)
	for name, source := range map[string]string{
		"plain text":               strings.ReplaceAll(many, "{{", "{ {"),
		"a comment":                "{{- /* }} " + many + " */ -}}",
		"a string":                 `{{ "\"}} ` + many + `" }}`,
		"a raw string":             "{{ `\\` }}{{ `" + many + "` }}",
		"a character":              `{{ '"' }}` + strings.Repeat("(", 1000),
		"blocks that have ended":   strings.Repeat("{{ if $a := (1) }}{{ else if 1 }}{{ end }}", 1000),
		"as deep as is allowed":    nested("{{if 1}}", "", "{{end}}", 500),
		"the longest name and key": "{{ if 0 }}{{ ." + strings.Repeat("a", 200) + "." + strings.Repeat("b", 253) + " }}{{ end }}",
	} {
		if _, err := renderOne(source, nil, &render.Salts{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWhatFunctionsMakeIsLimited(t *testing.T) {
	held := numbered(30, "{{ $%d := print .big }}")
	for source, want := range map[string]string{
		held:                               "more than 16 MiB of text for one key",
		`{{ $_ := js (print .big .big) }}`: "1 MiB",
		`{{ $_ := printf "%q" (print .big .big) }}`:                                            "1 MiB",
		`{{ $_ := dockerConfig (print .big .big) "u" "p" }}`:                                   "1 MiB",
		doubled(block("CERTIFICATE", ""), 15) + `{{ range 4 }}{{ $_ := pemLeaf $a }}{{ end }}`: "steps",
	} {
		if _, err := renderOne(source, values(), &render.Salts{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80s: got %v, want %q", source, err, want)
		}
	}
	template, err := render.Parse(inKeys(3, numbered(15, "{{ $%d := print .big }}")))
	must(t, err)
	if _, err := template.Render(values(), &render.Salts{}); err != nil {
		t.Errorf("what one key has let go of was counted against the next: %v", err)
	}
}

// printf formats one verb at a time, and must give what fmt gives for all at once.
func TestPrintfAgreesWithFmt(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	literals := map[string]any{`"é\x00"`: "é\x00", "-12": -12, "1.5": 1.5, "true": true}
	for range 1000 {
		var format, written string
		var args []any
		for range random.IntN(4) {
			format += pick("", "a", "%%", "1.") + "%" + pick("", "-", "+0", "# ", "000") + pick("", "7", "120") + pick("", ".", ".2") + pick("s", "q", "v", "d", "x", "X", "t", "f")
			literal := pick(`"é\x00"`, "-12", "1.5", "true")
			written, args = written+" "+literal, append(args, literals[literal])
		}
		format += pick("", "end", "%%")
		got, err := renderOne(fmt.Sprintf("{{ printf %q%s }}", format, written), nil, &render.Salts{})
		if want := fmt.Sprintf(format, args...); err != nil || got != want {
			t.Fatalf("%q with%s: got %q, %v; want %q", format, written, got, err, want)
		}
	}
}

func TestAForecastMakesNoSaltedResult(t *testing.T) {
	template, err := render.Parse(map[string]string{"hash": `{{ bcrypt .pw }}`})
	must(t, err)
	now := &render.Salts{}
	current, err := template.Render(render.Values{"pw": whole("one")}, now)
	must(t, err)
	forecast := template.Forecaster(&render.Salts{Known: now.Used})
	if same, err := forecast(render.Values{"pw": whole("one")}); err != nil || !same.Equal(current) {
		t.Errorf("the remembered hash was not used: %v", err)
	}
	other, err := forecast(render.Values{"pw": whole("two")})
	if _, notAHash := bcrypt.Cost(other["hash"].Reveal()); err != nil || other.Equal(current) || notAHash == nil {
		t.Errorf("got %q, %v", other["hash"].Reveal(), err)
	}
}

func TestForecastsShareOneSetOfLimits(t *testing.T) {
	template, err := render.Parse(inKeys(1, "{{ range 8000 }}{{ 1 }}{{ end }}"))
	must(t, err)
	forecast := template.Forecaster(&render.Salts{})
	_, first := forecast(nil)
	_, second := forecast(nil)
	if first != nil || !strings.Contains(fmt.Sprint(second), "steps") {
		t.Errorf("got %v and then %v", first, second)
	}
}

// The limits on recovery must leave room for the largest honest object.
func TestAsManyValuesAsAnObjectHasAreRecovered(t *testing.T) {
	for name, sources := range map[string]map[string]string{
		"in one key":   inKeys(1, numbered(64, "key%[1]d: {{ b64enc .w%[1]d }}\n")),
		"in four keys": inKeys(4, numbered(64, "key%[1]d: {{ .w%[1]d }}\n")),
	} {
		values, wanted := render.Values{}, map[string][]string{}
		for i := range 64 {
			values[fmt.Sprint("w", i)] = whole(strings.Repeat(fmt.Sprintf("<%2d>", i), 800))
			wanted[fmt.Sprint("w", i)] = []string{value.Whole}
		}
		template, err := render.Parse(sources)
		must(t, err)
		data, err := template.Render(values, &render.Salts{})
		must(t, err)
		if found := template.Recover(data, nil, wanted); !maps.EqualFunc(found, values, sensitive.Data.Equal) {
			t.Errorf("%s: %d of 64 values were found", name, len(found))
		}
	}
}

// A key that was never compared may disagree, so nothing is taken without it.
func TestARecoveryThatIsCutShortTakesNoValue(t *testing.T) {
	costly := "{{ range 3500 }}{{ if 0 }}{{ end }}{{ end }}"
	template, err := render.Parse(map[string]string{"a": costly + "{{ .pw }}", "b": costly + "{{ .pw }}"})
	must(t, err)
	data := sensitive.Data{"a": sensitive.FromString("one value"), "b": sensitive.FromString("another value")}
	if found := template.Recover(data, nil, map[string][]string{"pw": {value.Whole}}); len(found) > 0 {
		t.Errorf("took %q", found["pw"][value.Whole].Reveal())
	}
}
