package pemtext_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/pemtext"
)

func block(label, content string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: []byte(content)}))
}

// summary has LABEL=content for each block, or LABEL! if it is damaged.
func summary(text string) string {
	var found []string
	for block := range pemtext.Blocks([]byte(text)) {
		if block.Damaged {
			found = append(found, block.Type+"!")
		} else {
			found = append(found, block.Type+"="+string(block.Bytes))
		}
	}
	return strings.Join(found, " ")
}

func TestEachBlockIsReadOrCalledDamaged(t *testing.T) {
	a, b := block("A", "one"), block("B KEY", "two")
	for text, want := range map[string]string{
		"":                                    "",
		"no blocks":                           "",
		strings.TrimSpace(a) + b:              "A=one B KEY=two",
		strings.TrimSpace(a) + "note\n" + b:   "A=one B KEY=two",
		"\ufeff" + a:                          "A=one",
		strings.ReplaceAll(a+b, "\n", "\r\n"): "A=one B KEY=two",
		"# " + strings.ReplaceAll(a, "\n", "\n# ") + "\n" + b: "B KEY=two",
		"# " + a + b:      "A! B KEY=two",
		a[:20] + "\n" + b: "A! B KEY=two",
		a + b[:25]:        "A=one B KEY!",
		a[3:] + b:         "A! B KEY=two",
		strings.Replace(a, "b25l", "b?5l", 1) + b:  "A! B KEY=two",
		strings.ReplaceAll(a, "\n", " "):           "A!",
		"  " + strings.ReplaceAll(a, "\n", "\n  "): "A!",
	} {
		if got := summary(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestNoWayOfJoiningLosesABlock(t *testing.T) {
	joints := []string{"\n", "\r\n", "\n\n", "\n# a comment\n", "\nsubject=CN = a\n", "", " ", "\ufeff", "words"}
	const wellFormed = 5
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text string
		var want []string
		needsRepair := false
		for i := range 1 + random.IntN(4) {
			if i > 0 {
				joint := random.IntN(len(joints))
				text += joints[joint]
				needsRepair = needsRepair || joint >= wellFormed
			}
			content := strings.Repeat(fmt.Sprint(i), random.IntN(120))
			text += strings.TrimSpace(block("A", content))
			want = append(want, "A="+content)
		}
		if got := summary(text); got != strings.Join(want, " ") {
			t.Fatalf("seed %d: %q gave %q", seed, text, got)
		}
		separated := pemtext.Separate([]byte(text))
		if (string(separated) != text) != needsRepair || pemtext.HasJoinedBlocks([]byte(text)) != needsRepair || pemtext.HasJoinedBlocks(separated) {
			t.Fatalf("seed %d: %q became %q", seed, text, separated)
		}
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add([]byte(strings.TrimSpace(block("A", "one")) + block("B", "two")))
	f.Fuzz(func(t *testing.T, text []byte) {
		blocks := slices.Collect(pemtext.Blocks(text))
		first, _ := pem.Decode(text)
		if first != nil && !slices.ContainsFunc(blocks, func(b pemtext.Block) bool { return b.Damaged || bytes.Equal(b.Bytes, first.Bytes) }) {
			t.Error("a block that encoding/pem finds was lost")
		}
	})
}
