package templates_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/test/testbed"
)

const (
	// selfHolding sets $d to a dictionary that holds itself.
	selfHolding = `{{ $d := dict }}{{ $_ := set $d "d" $d }}`
	// doubling sets $d to a dictionary that has 2^40 entries when it is written out.
	doubling = `{{ $d := dict }}{{ range 40 }}{{ $d = dict "a" $d "b" $d }}{{ end }}`
	// doublingFromAbove does so by changing dictionaries that are already inside $d.
	doublingFromAbove = `{{ $d := dict }}{{ $in := $d }}{{ range 40 }}{{ $next := dict }}{{ $_ := set $in "a" $next }}{{ $_ := set $in "b" $next }}{{ $in = $next }}{{ end }}`
	deep              = `{{ $d := dict }}{{ range 5000 }}{{ $d = dict "a" $d }}{{ end }}`
	large             = `{{ $a := repeat 1000000 "a" }}`

	tooLarge = "passes 1 MiB"
	tooDeep  = "nest more than"
	steps    = "steps"
	tooMuch  = "MiB of text"
)

func aliasBomb(first string) string {
	text := "l0: &l0 " + first + "\n"
	for i := range 9 {
		text += fmt.Sprintf("l%d: &l%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*l%d,", i), 9))
	}
	return text
}

// The operator's templates have no limits. Each of these is refused by a count, before it has taken much memory.
func TestHostileTemplatesAreRefused(t *testing.T) {
	hostile := map[string]string{
		`{{ repeat 9000000000 "a" }}`:                                                        tooLarge,
		`{{ indent 9000000000 "a" }}`:                                                        tooLarge,
		`{{ until 9000000000 }}`:                                                             tooLarge,
		`{{ until -9000000000 }}`:                                                            tooLarge,
		`{{ untilStep 0 9000000000 2 }}`:                                                     tooLarge,
		`{{ untilStep 0 9223372036854775807 4611686018427387904 }}`:                          "too large",
		`{{ seq 9000000000 }}`:                                                               tooLarge,
		`{{ seq 9000000000 -1 0 }}`:                                                          tooLarge,
		`{{ seq 9223372036854775806 9223372036854775807 }}`:                                  "too large",
		`{{ randBytes 9000000000 }}`:                                                         tooMuch,
		`{{ randAlphaNum 9000000000 }}`:                                                      tooMuch,
		`{{ printf (repeat 1000 "%999999d") 1 }}`:                                            tooLarge,
		`{{ printf "%999999v" (until 1000) }}`:                                               tooLarge,
		`{{ printf "%*v" 999999 (until 1000) }}`:                                             tooLarge,
		`{{ printf "%p" (list) }}`:                                                           "address",
		large + `{{ printf (repeat 1000 "%[1]s") $a }}`:                                      tooLarge,
		large + `{{ replace "a" $a $a }}`:                                                    tooLarge,
		large + `{{ wrapWith 1 $a $a }}`:                                                     tooLarge,
		large + `{{ join $a (until 1000) }}`:                                                 tooLarge,
		large + `{{ splitList "" $a }}`:                                                      tooLarge,
		large + `{{ splitn "" 9000000000 $a }}`:                                              tooLarge,
		large + `{{ trimAll (print $a "é") $a }}`:                                            tooMuch,
		large + `{{ regexReplaceAll "" $a $a }}`:                                             tooLarge,
		large + `{{ regexFindAll "a*b|a" $a -1 }}`:                                           tooMuch,
		large + `{{ regexMatch "(a?){500}b" $a }}`:                                           tooMuch,
		large + `{{ semver $a }}`:                                                            "1 KiB",
		large + `{{ range 9000 }}{{ if eq $a $a }}{{ end }}{{ end }}`:                        tooMuch,
		large + `{{ range 9000 }}{{ index $ $a }}{{ end }}`:                                  tooMuch,
		large + `{{ range 9000 }}{{ $_ := upper $a }}{{ end }}`:                              tooMuch,
		large + `{{ $a }}{{ $a }}`:                                                           tooLarge,
		`{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}`:                       tooLarge,
		`{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}`:                   tooLarge,
		`{{ uniq (until 100000) }}`:                                                          tooMuch,
		`{{ mulf` + strings.Repeat(" 1e308", 5000) + ` }}`:                                   tooMuch,
		`{{ range 9000000000 }}{{ end }}`:                                                    steps,
		`{{ range (semver "9000000000.0.0").Major }}{{ end }}`:                               steps,
		`{{ range 999 }}{{ range 999 }}{{ end }}{{ end }}`:                                   steps,
		`{{ range 9000 }}{{ dateInZone "" 0 "Asia/Tokyo" }}{{ end }}`:                        steps,
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:                      "call each other",
		`{{ range 300 }}{{ uuidv4 }}{{ end }}`:                                               "more than 256 results",
		`{{ genCAWithKey "a" 1 .hugeKey }}`:                                                  "8192 bits",
		`{{ rsaDecrypt "RSA-OAEP" "" "a" .hugeKey }}`:                                        "8192 bits",
		`{{ jwkPrivateKeyPem (toJson (dict "d" .hugeKey)) }}`:                                "8192 bits",
		`{{ fromJson (repeat 100000 "[") }}`:                                                 "elements",
		`{{ fromYaml (repeat 100000 "[") }}`:                                                 "elements",
		`{{ fromYaml .bomb }}`:                                                               "aliases",
		`{{ fromYaml (print "a: &a " (repeat 999999 "1") "\nb: [" (repeat 99 "*a,") "]") }}`: "aliases",
		`{{ $d := dict "a" (repeat 400000 "a\n") }}{{ range 60 }}{{ $d = dict "a" $d }}{{ end }}{{ toYaml $d }}`:                          "YAML passes",
		`{{ $t := toDate "2" "22" }}{{ $a := "2" }}{{ range 99 }}{{ $a = $t.Format $a }}{{ end }}`:                                        "1 KiB",
		`{{ $t := toDate "2" "22" }}{{ mergeOverwrite (dict "a" $t.Location) (dict "a" $t.UTC.Location) }}`:                               "time zone",
		`{{ $x := dict }}{{ merge (dict "a" $x "b" $x) (dict "a" (dict "s" (list $x)) "b" $x) }}`:                                         tooDeep,
		`{{ define "a" }}{{ if . }}{{ template "a" (rest .) }}{{ template "a" (rest .) }}{{ end }}{{ end }}{{ template "a" (until 40) }}`: steps,
		strings.Repeat("{{ if 1 }}", 600): "nests more than",
	}
	for _, use := range []string{
		`$d`, `print $d`, `printf "%v" $d`, `toString $d`, `quote $d`, `cat $d`, `toJson $d`, `toYaml $d`, `html $d`, `eq $d $d`, `$d | eq $d`, `deepCopy $d`, `deepEqual $d $d`,
		`has $d (list $d)`, `uniq (list $d $d)`, `join "" (list $d)`, `sortAlpha $d`, `merge $d $d`, `dict $d 1`, `slice (list 1) $d`, `int $d`, `addf $d`, `toDecimal $d`,
		`(semver "1.0.0").Scan $d`, `genSelfSignedCert "a" (list $d) nil 1`,
	} {
		hostile[selfHolding+"{{ "+use+" }}"] = tooDeep
		hostile[deep+"{{ "+use+" }}"] = tooDeep
		hostile[doubling+"{{ "+use+" }}"] = tooLarge
		hostile[doublingFromAbove+"{{ "+use+" }}"] = tooLarge
	}
	keys := texts{"bomb": aliasBomb("a"), "hugeKey": "-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat("AAAA", 4000) + "\n-----END RSA PRIVATE KEY-----\n"}
	for source, want := range hostile {
		wantRefused(t, inKey(source), keys, want)
	}
	wantRefused(t, literal(keys["bomb"]), nil, "aliases")
	wantRefused(t, &api.Template{Data: texts{"a": large + "{{ $a }}", "b": large + "{{ $a }}"}}, nil, "pass 1024 KiB together")

	many := &api.TemplateRef{Name: "big"}
	for range 5000 {
		many.Items = append(many.Items, api.TemplateItem{Key: "a"})
	}
	spec := &api.Template{TemplateFrom: []api.TemplateFrom{{ConfigMap: many}}}
	wantRefused(t, spec, nil, "pass 8 MiB together", object(kube.ConfigMap, "big", texts{"a": strings.Repeat("a", 1<<20)}))
	wantRefused(t, spec, nil, "more than 4096 templates", object(kube.ConfigMap, "big", texts{"a": ""}))
}

// mostAllocated is in MiB. The race detector makes sync.Pool drop items at random, and regexp then allocates them anew.
func mostAllocated() uint64 {
	if testbed.HasRaceDetector() {
		return 512
	}
	return 64
}

func wantRefused(t *testing.T, spec *api.Template, keys texts, want string, objects ...*kube.Object) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := attempt(spec, keys, objects...)
	runtime.ReadMemStats(&after)
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), want) || allocated > mostAllocated() {
		t.Errorf("%.300s: got %v after allocating %d MiB, want %q", spec.Data["out"], err, allocated, want)
	}
}

func TestAMergeOfSharedDictionariesEnds(t *testing.T) {
	// In Sprig itself this makes $x hold itself, and then overflows the stack.
	const source = `{{ $x := dict }}{{ merge (dict "a" $x "b" $x) (dict "a" (dict "s" $x) "b" $x) | len }}`
	for range 20 {
		if got := rendered(t, source, nil); got != "2" {
			t.Fatalf("got %q", got)
		}
	}
}

func TestLargeEverydayTemplatesAreWithinTheLimits(t *testing.T) {
	keys := texts{}
	for i := range 1000 {
		keys[fmt.Sprint("key", i)] = strings.Repeat("value ", 80)
	}
	for _, source := range []string{
		`{{ range $k, $v := . }}{{ upper $k | replace "-" "_" }}={{ $v | trim | quote }}{{ "\n" }}{{ end }}`,
		`{{ $d := dict }}{{ range $k, $v := . }}{{ if not (hasKey $d $k) }}{{ $_ := set $d $k $v }}{{ end }}{{ end }}{{ toYaml $d }}`,
		`{{ $l := list }}{{ range $k, $v := . }}{{ $l = append $l $v }}{{ end }}{{ toJson $l }}`,
		`{{ regexReplaceAll "\\s+" (toJson .) "" }}`,
		`{{ toJson . | fromJson | toPrettyJson | b64enc }}`,
	} {
		if got := rendered(t, source, keys); len(got) < 400_000 {
			t.Errorf("%s gives only %d bytes", source, len(got))
		}
	}
}
