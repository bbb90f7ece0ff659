package pattern_test

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/internal/base/pattern"
)

var dotNet = pattern.Syntax{DotNet: true}

// numbered joins count texts made from a format with one number in it.
func numbered(format, separator string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

func TestCostlyListsAreRefused(t *testing.T) {
	for name, text := range map[string]string{
		"repeated Unicode classes": strings.Repeat(`\pL{990},`, 100),
		"a few of them":            strings.Repeat(`\pL{990},`, 2),
		"many Unicode classes":     strings.Repeat(`\pL`, 20_000),
		"folded ranges":            strings.Repeat(`(?i)[B-\x{1e942}],`, 100),
		"folded ranges in .NET":    `(?i)(?!a)[B-\uffff]`,
		"a long program":           strings.Repeat(`a{1000}`, 3000),
		"a slow program":           strings.Repeat(`.*`, 30_000),
		"many expressions":         strings.Repeat(`.,`, 30_000),
		"many unreadable items":    strings.Repeat(`(,`, 30_000),
		"much of .NET's syntax":    strings.Repeat(`(?!a).*,`, 1000),
		"nested counts in .NET":    "(?=a)" + strings.Repeat("(", 30) + strings.Repeat("){2}", 30),
		"a huge count in .NET":     "(?=a)(?i:aa{2000000000})",
		"deep .NET groups":         strings.Repeat(`(?!`, 100) + strings.Repeat(`)`, 100),
	} {
		list := pattern.Parse(text, dotNet)
		if len(list.Items) > 0 || len(list.Faults) != 1 || !strings.Contains(list.Faults[0].Error(), "too large") {
			t.Errorf("%s: %d items, faults %v", name, len(list.Items), list.Faults)
		}
	}
}

func TestLargeEverydayListsAreServed(t *testing.T) {
	for name, text := range map[string]string{
		"team-4999":             numbered("team-%d", ",", 5000),
		"team-2999":             numbered("team-%d", "|", 3000),
		"team-299-dev":          numbered("team-%d-.*", ",", 300),
		"x-team399":             numbered(".*-team%d", ",", 400),
		"x-payments-staging-99": numbered(".*-payments-staging-%d", ",", 200),
		"ci-99-a-12":            numbered("ci-%d-[a-z]+-[0-9]{2}", ", ", 100),
		"shop":                  `\pL+`,
		"pr-0123456789":         `(?i)PR-[0-9a-f]{10}`,
		"not-listed":            "(?!" + numbered("team-%d$", "|", 300) + ").*",
	} {
		list := pattern.Parse(text, dotNet)
		if matched, err := list.Match(name); !matched || err != nil || len(list.Faults)+len(list.Doubts) > 0 {
			t.Errorf("%s: %v, %v, faults %v, doubts %v", name, matched, err, list.Faults, list.Doubts)
		}
	}
}

func TestDotNetSyntax(t *testing.T) {
	for _, test := range []struct{ text, matches, misses string }{
		{`(?!private$|kube-).*`, "shop private-2 my-kube-x", "private kube-system"},
		{`^((?!kube).)*$`, "shop", "kube-system my-kube"},
		{`.*(?<!-prod)`, "a-dev", "a-prod"},
		{`(?<team>[a-z]+)-\k<team>, plain`, "ab-ab plain", "ab-cd"},
		{`(?!x)[a-z]+(-[a-z]+)*`, "a-b-c", "x-a a-1"},
		{`(?!x)dev|prod`, "dev prod", "devops preprod"},
		// Both syntaxes accept this one, and .NET would read it otherwise.
		{`[[:alpha:]]+`, "shop", "a1"},
	} {
		list := pattern.Parse(test.text, dotNet)
		if len(list.Faults)+len(list.Doubts) > 0 {
			t.Errorf("%s: faults %v, doubts %v", test.text, list.Faults, list.Doubts)
		}
		for want, names := range map[bool]string{true: test.matches, false: test.misses} {
			for name := range strings.FieldsSeq(names) {
				if got, err := list.Match(name); got != want || err != nil {
					t.Errorf("%s on %s: got %v, %v", test.text, name, got, err)
				}
			}
		}
	}
	if list := pattern.Parse(`*, (?!a))|(.*, (?!a`, dotNet); len(list.Faults) != 3 {
		t.Errorf("faults: %v", list.Faults)
	}
}

func TestAMatchThatRunsAwayFails(t *testing.T) {
	list := pattern.Parse(`plain, (?!(a|aa|.)*(a+)+x).*`, dotNet)
	for _, name := range []string{strings.Repeat("a", 60), "b"} {
		if matched, err := list.Match(name); matched || !errors.Is(err, pattern.ErrTooMuchWork) {
			t.Errorf("%s: got %v, %v", name, matched, err)
		}
	}
	if matched, err := list.Match("plain"); !matched || err != nil {
		t.Errorf("another item no longer matches: %v", err)
	}
}

func TestPastedCharactersAreDoubted(t *testing.T) {
	for text, want := range map[string]string{
		"“red,green,blue”": "without quotes", `"red"`: "without quotes", "'red'": "without quotes", "«red»": "without quotes",
		"„red": "without quotes", "`red`": "without quotes", "“(?!kube-).*”": "without quotes", "“red|blue”": "without quotes",
		"[red]": "without brackets", `["red"]`: "without brackets", "red]": "without brackets",
		"red;blue": "commas", "red，blue": "commas", "red、blue": "commas", "red\u00a0blue": "commas", "- red\n- blue": "commas",
		"red\u200b": "U+200B", "\ufeffred": "U+FEFF", "team–a": "plain hyphen", "Red": "lower case", "team_a": "U+005F", "data/db": "U+002F",
	} {
		if got := fmt.Sprint(pattern.Parse(text, dotNet).Doubts); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %q", text, got, want)
		}
	}
}

func TestLargeSelectorsAreRefused(t *testing.T) {
	for text, refused := range map[string]bool{
		numbered("!k%d", ",", 1024):                 false,
		numbered("!k%d", ",", 1025):                 true,
		"k in (" + numbered("v%d", ",", 4000) + ")": false,
		"k in (" + numbered("v%d", ",", 5000) + ")": true,
	} {
		if _, err := pattern.ParseSelector(text); (err != nil) != refused {
			t.Errorf("%.20s of %d bytes: got %v", text, len(text), err)
		}
	}
}

// worstLists are about the most costly of their kinds that the limits allow.
var worstLists = map[string]string{
	"everyday":           "billing, ci-[0-9]+, team-.*",
	"everyday-lookahead": "(?!private$|kube-).*",
	"refused":            strings.Repeat(`\pL{990},`, 100),
	"names":              numbered("n%d", ",", 10_000),
	"expressions":        numbered("%d.", ",", 900),
	"alternatives":       numbered("%dx", "|", 9000),
	"stars":              strings.Repeat(".*a?", 380) + "x",
	"unicode":            strings.Repeat(`(?i)\pL{20}x,`, 32),
	"classes":            "[" + strings.Repeat(`\W\d`, 16_000) + "]",
	"dotnet-many":        numbered("(?!%d).*x", ",", 380),
	"dotnet-long":        "(?=a)" + strings.Repeat("[a-y]?", 680),
	"dotnet-nested":      "(?=a)" + strings.Repeat("(?:[ab]|c", 11) + strings.Repeat(")+", 11),
	"dotnet-counts":      "(?=a)" + strings.Repeat("(", 9) + strings.Repeat("){2}", 9),
	"dotnet-unicode":     `(?i)(?=a)` + strings.Repeat(`[\p{L}a]?`, 32),
	"dotnet-slow":        "(?=a).*a.*a.x",
	"dotnet-runaway":     "(?!(a|aa|.)*(a+)+x).*",
}

// BenchmarkParse also reports the memory that a list keeps.
func BenchmarkParse(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(worstLists)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var list pattern.List
			for b.Loop() {
				list = pattern.Parse(worstLists[name], dotNet)
			}
			if (len(list.Faults) > 0) != (name == "refused") {
				b.Fatal(list.Faults)
			}
			with := liveHeap()
			runtime.KeepAlive(list)
			b.ReportMetric(max(with-liveHeap(), 0), "kept-B")
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkMatch matches 1,000 names of the greatest length.
func BenchmarkMatch(b *testing.B) {
	names := strings.Split(numbered(strings.Repeat("a", 60)+"%03d", ",", 1000), ",")
	for _, name := range slices.Sorted(maps.Keys(worstLists)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				list := pattern.Parse(worstLists[name], dotNet)
				b.StartTimer()
				for _, name := range names {
					_, _ = list.Match(name)
				}
			}
		})
	}
	b.Run("selector", func(b *testing.B) {
		selector, _ := pattern.ParseSelector(numbered("k notin (a,b,c,v%d)", ",", 1024))
		for b.Loop() {
			for range names {
				selector.Matches(labels.Set{"k": "z"})
			}
		}
	})
}
