package render

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

func TestEachFunctionOfSprigIsClassified(t *testing.T) {
	offered := library()
	for name := range sprig.TxtFuncMap() {
		if _, isOffered := offered[name]; isOffered == (withheld[name] != "") {
			t.Errorf("%s must be either in library, with what bounds it, or in withheld", name)
		}
	}
	cases := fmt.Sprint(likeSprig, unlikeSprig)
	for name, function := range offered {
		if function.Do == nil {
			t.Errorf("Sprig has no %s", name)
		}
		if !regexp.MustCompile(`[ (]` + name + `[ )]`).MatchString(cases) {
			t.Errorf("no case calls %s", name)
		}
	}
}

const (
	withList       = `{{ $l := list 3 "b" "" 3 nil }}`
	withDictionary = `{{ $d := dict "a" 1 "b" (dict "c" "x" "e" "") }}`
	withTime       = `{{ $t := toDate "2006-01-02 15:04" "2030-02-03 04:05" }}`
)

// likeSprig has texts whose result, or failure, must be that of text/template with Sprig.
var likeSprig = []string{
	``, `{{/* nothing */}}`, `{{ . }} {{ len . }} {{ index . "missing" }} {{ range $k, $v := . }}{{ $k }}={{ $v }};{{ end }}`,
	`{{ .missing }}`, `{{ hasKey . "a" }}`, `{{ keys . }}`, `{{ dig "a" "b" . }}`, `{{ .a.b }}`, `{{ nil }}`, `{{ first (list) }}`, `{{ range .a }}{{ end }}`,
	`{{ list 1 "a" (dict "k" nil) }} {{ 1.5 }} {{ 'a' }} {{ 1i }} {{ true }}`,
	`{{ range 3 }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ . }}{{ end }}{{ range $i := until 9 }}{{ break }}{{ end }}{{ range fromJson "x" }}a{{ else }}b{{ end }}`,
	`{{ define "t" }}[{{ . }}]{{ end }}{{ template "t" .a }}{{ template "t" }}{{ block "b" . }}{{ .n }}{{ end }}`, `{{ template "none" }}`,
	`{{ define "down" }}{{ if gt . 0 }}{{ . }}{{ template "down" (sub . 1) }}{{ end }}{{ end }}{{ template "down" 50 }}`,
	`{{ eq .a "x" .a }} {{ .a | eq "x" }} {{ ne 1 2 }} {{ lt 1.5 2.5 }} {{ le "a" .a }} {{ gt (atoi .n) 3 }} {{ ge (index "a" 0) 97 }} {{ eq (first (list)) nil }} {{ eq (fromJson "x") "a" }}`,
	`{{ eq 1 "1" }}`, `{{ eq (list) (list) }}`, `{{ and .a 0 (fail "x") }} {{ or "" .a }} {{ not .a }} {{ "a" | index . }} {{ index (fromJson .j) "k" 1 }}`, `{{ call .a }}`,
	`{{ with $x := .a }}{{ $x }}{{ else with .n }}b{{ end }}{{ $y := 1 }}{{ $y = 2 }}{{ $y }}`,
	`{{ print 1 2 .a (list 1) }}{{ println . }}{{ html .a 1 }}{{ js .a }}{{ urlquery .a "&" }}`,
	`{{ printf "%[2]s %[1]q %05.1f %-*d|%x %#v %T %d %%" "a" "b" 1.25 4 7 "hi" . 1 }}{{ printf "%s" }}{{ printf "%" 1 }}`,
	`{{ hello }} {{ abbrev 5 .a }} {{ abbrevboth 5 10 "1234 5678 9123" }} {{ trunc -2 .a }} {{ trim " a " }} {{ upper .a }} {{ lower .a }} {{ title "a b" }} {{ untitle .a }}`,
	`{{ substr 1 3 .a }} {{ trimSuffix "d" .a }} {{ trimPrefix "H" .a }} {{ nospace .a }} {{ initials .a }} {{ swapcase .a }} {{ snakecase .a }} {{ camelcase .a }} {{ kebabcase .a }}`,
	`{{ substr 9 1 .a }}`, `{{ repeat -1 "a" }}`, `{{ div 1 0 }}`, `{{ fail "no" }}`,
	`{{ wrap 3 .a }} {{ wrapWith 2 "|" .a }} {{ contains "l" .a }} {{ hasPrefix "H" .a }} {{ hasSuffix "x" .a }} {{ plural "a" "b" 2 }} {{ trimAll "éH" .a }} {{ trimall "d" .a }}`,
	`{{ sha1sum .a }} {{ sha256sum .a }} {{ sha512sum .a }} {{ adler32sum .a }} {{ b64enc .a | b64dec }} {{ b32enc .a | b32dec }} {{ b64dec .a }} {{ b32dec .a }}`,
	`{{ repeat 3 "ab" }} {{ replace "l" "LL" .a }} {{ indent 2 "a\nb" }} {{ nindent 1 .a }} {{ quote .a nil 1 }} {{ squote .a }} {{ cat 1 nil .a }} {{ toString . }}`,
	`{{ atoi "x" }} {{ int .n }} {{ int64 "0x1f" }} {{ float64 .n }} {{ toDecimal "17" }} {{ add1 .n }} {{ add 1 2 3 }} {{ sub 1 2 }} {{ div 7 2 }} {{ mod 7 2 }} {{ mul 2 3 }}`,
	`{{ biggest 1 2 }} {{ max 1 2 }} {{ min 1 2 }} {{ maxf 1.5 2 }} {{ minf 1.5 2 }} {{ ceil 1.1 }} {{ floor 1.9 }} {{ round 1.255 2 }}`,
	`{{ add1f 0.1 }} {{ addf 0.1 0.2 }} {{ subf 1 0.9 }} {{ mulf 1.1 3 }} {{ divf 1 3 }} {{ until 3 }} {{ until -2 }} {{ untilStep 9 0 -4 }} {{ untilStep 0 9000000000 -1 }} {{ seq 3 }} {{ seq 2 -1 }} {{ seq 0 5 12 }}`,
	`{{ base "a/b.c" }} {{ dir "a/b" }} {{ clean "a/../b" }} {{ ext "a.b" }} {{ isAbs "/a" }} {{ osBase "a/b" }} {{ osDir "a/b" }} {{ osClean "a//b" }} {{ osExt "a.b" }} {{ osIsAbs "a" }}`,
	`{{ split "l" .a }} {{ splitn "l" 2 .a }} {{ splitList "" .a }} {{ splitList "l" .a | sortAlpha | join "+" }} {{ toStrings (list 1 2) }}`,
	withList + `{{ first $l }} {{ mustFirst $l }} {{ last $l }} {{ mustLast $l }} {{ rest $l }} {{ mustRest $l }} {{ initial $l }} {{ mustInitial $l }} {{ tuple 1 }}`,
	withList + `{{ append $l 1 }} {{ push $l 1 }} {{ mustAppend $l 1 }} {{ mustPush $l 1 }} {{ prepend $l 1 }} {{ mustPrepend $l 1 }} {{ concat $l $l }} {{ reverse $l }} {{ mustReverse $l }}`,
	withList + `{{ compact $l }} {{ mustCompact $l }} {{ uniq $l }} {{ mustUniq $l }} {{ without $l 3 }} {{ mustWithout $l "b" }} {{ has 3 $l }} {{ mustHas 4 $l }}`,
	withList + `{{ slice $l 1 3 }} {{ mustSlice $l 1 }} {{ chunk 2 $l }} {{ mustChunk 9 $l }} {{ deepEqual $l $l }}`, `{{ slice .a 1 }}`, `{{ chunk 0 (list 1) }}`, `{{ mustFirst 1 }}`,
	withDictionary + `{{ get $d "z" }} {{ hasKey $d "a" }} {{ dig "b" "c" "no" $d }} {{ pluck "a" $d $d }} {{ pick $d "a" }} {{ omit $d "a" }} {{ keys $d | sortAlpha }} {{ values (pick $d "a") }}`,
	withDictionary + `{{ $_ := set $d "z" 2 }}{{ $_ := unset $d "a" }}{{ $d }} {{ deepCopy $d }} {{ mustDeepCopy . }} {{ dict 1 2 (list 3) }}`,
	withDictionary + `{{ merge (dict "a" 2) $d (dict "b" (dict "e" 1 "f" 2)) }} {{ $d }} {{ mustMerge $d $d }}`,
	withDictionary + `{{ mergeOverwrite $d (dict "a" 0 "b" (dict "c" 1)) }} {{ mustMergeOverwrite (dict) $d $d }} {{ merge (dict "k" .) (dict "k" (split "," "a")) }} {{ . }}`,
	`{{ default "d" "" }} {{ .a | default "d" }} {{ default "d" }} {{ empty . }} {{ coalesce "" 0 .n }} {{ coalesce }} {{ all 1 "" }} {{ any 1 "" }} {{ ternary 1 2 false }}`,
	`{{ typeOf . }} {{ typeIs "string" .a }} {{ typeIsLike "int" 1 }} {{ kindOf (list) }} {{ kindIs "map" . }} {{ typeOf (semver "1.0.0") }}`,
	`{{ fromJson .j }} {{ fromJson .a }} {{ mustFromJson .j | toJson }} {{ toPrettyJson . }} {{ toRawJson . }} {{ mustToJson "\xff" }} {{ mustToPrettyJson 1 }} {{ mustToRawJson nil }} {{ toJson 1i }}`,
	`{{ mustFromJson .a }}`, `{{ toRawJson 1i }}`,
	`{{ regexMatch "l+" .a }} {{ regexMatch "(" .a }} {{ mustRegexMatch "^l" .a }} {{ regexFind "l+" .a }} {{ mustRegexFind "" .a }} {{ regexFindAll "l" .a 2 }} {{ mustRegexFindAll "." .a -1 }}`,
	`{{ regexReplaceAll "(l+)" .a "[$1]" }} {{ mustRegexReplaceAll "l" .a "" }} {{ regexReplaceAllLiteral "l" .a "$1" }} {{ mustRegexReplaceAllLiteral "" .a "-" }}`,
	`{{ regexSplit "\\s+" .a -1 }} {{ mustRegexSplit "l" .a 2 }} {{ regexQuoteMeta "a.b" }}`, `{{ regexFind "(" .a }}`, `{{ mustRegexSplit "(" .a 1 }}`,
	`{{ urlParse "https://u:p@h:1/a?b#c" }} {{ urlJoin (dict "scheme" "a" "host" "b" "userinfo" "c") }}`, `{{ urlParse "%zz" }}`,
	`{{ $v := semver "1.2.3-a" }}{{ $v }} {{ $v.Major }} {{ range $v.Minor }}x{{ end }} {{ semver "2.0.0" | $v.Compare }} {{ ($v.SetMetadata "m").Metadata }} {{ semverCompare ">1" "2.0.0" }}`, `{{ semver .a }}`,
	withTime + `{{ date "Jan 2" $t }} {{ dateInZone "15 MST" 0 "Asia/Tokyo" }} {{ date_in_zone "15" $t "none" }} {{ htmlDate $t }} {{ htmlDateInZone 0 "UTC" }} {{ unixEpoch $t }}`,
	withTime + `{{ dateModify "1h" $t }} {{ date_modify "x" $t }} {{ mustDateModify "1m" $t }} {{ must_date_modify "1s" $t }} {{ mustToDate "2006" "2030" }} {{ duration "95" }} {{ durationRound "49h" }}`,
	withTime + `{{ $t.Year }} {{ $t.Format "2006" }} {{ ($t.Add 3600000000000).Hour }} {{ $t.AddDate 0 1 0 | $t.Before }} {{ $t.Month }}`,
	`{{ encryptAES "k" .a | decryptAES "k" }} {{ randAlpha 5 | len }} {{ randAlphaNum 6 | len }} {{ randAscii 7 | len }} {{ randNumeric 8 | len }} {{ randBytes 9 | len }} {{ randAlpha -1 }}`,
	`{{ randInt 4 5 }} {{ uuidv4 | len }} {{ shuffle "aa" }} {{ bcrypt .a | len }} {{ bcrypt (repeat 73 "a") }} {{ htpasswd "a:b" "c" }} {{ genPrivateKey "x" }}`, `{{ randInt 1 1 }}`,
	`{{ derivePassword 1 "long" .a "user" "example.test" }} {{ derivePassword 1 "x" "a" "b" "c" }} {{ ago "x" }} {{ now | typeOf }}`,
	`{{ $key := genPrivateKey "ecdsa" }}{{ $ca := genCAWithKey "ca" 1 $key }}{{ $ca := buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key) }}{{ eq $ca.Key $key }} {{ typeOf $ca }}` +
		` {{ (genSignedCertWithKey "a" nil (list "a") 1 $ca $key).Cert | trunc 27 }} {{ (genSelfSignedCertWithKey "a" (list "::1") nil 1 $key).Key | eq $key }}`,
	`{{ genSelfSignedCertWithKey "a" (list "x") nil 1 (genPrivateKey "ed25519") }}`, `{{ buildCustomCert "" "" }}`,
}

// unlikeSprig calls functions that are too slow to be run twice, and gives each result.
var unlikeSprig = map[string]string{
	`{{ (genSignedCert "a" nil nil 1 (genCA "ca" 1)).Key | trunc 20 }} {{ (genSelfSignedCert "a" nil nil 1).Cert | trunc 22 }}`: "-----BEGIN RSA PRIVA -----BEGIN CERTIFICATE",
}

func TestALanguageGivesWhatGoAndSprigGive(t *testing.T) {
	dot := map[string]string{"a": "Hello <World", "n": "12", "j": `{"k": [1, 10000000, null]}`}
	language := NewLanguage(nil)
	ours := func(source string) (string, error) {
		program, err := language.NewParser().Parse(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		given := maps.Clone(dot)
		got, err := NewSession(Effort{}, &Salts{}).Execute(Place{Key: "k"}, program, given)
		if !maps.Equal(given, dot) {
			t.Errorf("%s has changed the dot", source)
		}
		return got, err
	}
	for _, source := range likeSprig {
		var want strings.Builder
		wantErr := template.Must(template.New("").Option("missingkey=error").Funcs(sprig.TxtFuncMap()).Parse(source)).Execute(&want, maps.Clone(dot))
		if wantErr != nil && strings.Count(source, "{{") > 2 {
			t.Errorf("%s fails, so it tests little: %v", source, wantErr)
		}
		if got, err := ours(source); (err == nil) != (wantErr == nil) || err == nil && got != want.String() {
			t.Errorf("%s:\n got %q, %v\nwant %q, %v", source, got, err, &want, wantErr)
		}
	}
	for source, want := range unlikeSprig {
		if got, err := ours(source); got != want {
			t.Errorf("%s: got %q, %v", source, got, err)
		}
	}
}
