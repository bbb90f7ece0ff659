package glob_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/glob"
)

func TestParse(t *testing.T) {
	got := glob.Parse(" data,platform-* ,\n\tother  last,, ")
	if want := (glob.List{"data", "platform-*", "other", "last"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if glob.Parse(" , ").Match("") {
		t.Error("an empty list matched")
	}
}

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(alphabet string) string {
		letters := make([]byte, random.IntN(7))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	for range 5000 {
		pattern, name := text("ab/.[**?"), text("aab/.[")
		model := regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$")
		if got, want := (glob.List{pattern}).Match(name), model.MatchString(name); got != want {
			t.Fatalf("%q on %q: got %v, want %v", pattern, name, got, want)
		}
	}
}
