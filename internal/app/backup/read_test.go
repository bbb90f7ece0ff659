package backup

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

const (
	password   = "the-saved-password"
	headerLine = `{"kind":"KeywardBackup","format":1,"created":"2030-01-01T00:00:00Z"}`
	endOfOne   = `{"kind":"End","entries":1}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ledgerLine(t *testing.T, change func(*entry, *ledger.Ledger)) string {
	content := ledger.New()
	content.Put("pw", ledger.Version{Revision: 1, Parts: sensitive.Data{"value": sensitive.FromString(password)}})
	e := entry{Kind: KindLedger, Namespace: "shop", Name: "db.managedsecret.ledger", Data: map[string][]byte{}}
	change(&e, content)
	data, err := content.Encode()
	must(t, err)
	for key, value := range data.Reveal() {
		if e.Data[key] == nil {
			e.Data[key] = value
		}
	}
	line, err := json.Marshal(e)
	must(t, err)
	return string(line)
}

func intact(*entry, *ledger.Ledger) {}

// encrypted returns a file of those lines, and how to read one.
func encrypted(t *testing.T, lines ...string) (file []byte, read func([]byte) (*File, error)) {
	identity, err := age.GenerateHybridIdentity()
	must(t, err)
	var out bytes.Buffer
	w, err := age.Encrypt(&out, identity.Recipient())
	must(t, err)
	_, err = io.WriteString(w, strings.Join(lines, "\n"))
	must(t, err)
	must(t, w.Close())
	return out.Bytes(), func(file []byte) (*File, error) {
		return Read(bytes.NewReader(file), []age.Identity{identity}, func(int) {})
	}
}

func TestAFileWithAFaultIsRefusedAsAWhole(t *testing.T) {
	good := ledgerLine(t, intact)
	with := func(change func(*entry, *ledger.Ledger)) []string {
		return []string{headerLine, ledgerLine(t, change), endOfOne}
	}
	othersMark := func(e *entry, _ *ledger.Ledger) {
		text, err := owned.Mark{Owner: owned.API{Kind: "ManagedSecret"}.Owner("other", "db")}.Encode(kube.SecretRef(e.Namespace, e.Name))
		must(t, err)
		e.Mark = []byte(text)
	}
	for want, lines := range map[string][]string{
		"is not a backup of Keyward": {password},
		"in format 2":                {`{"format":2,"created":5}`},
		"lacks its last line":        {headerLine, good},
		"goes on after":              {headerLine, good, endOfOne, good},
		"its last line counts 1":     {headerLine, endOfOne},
		"twice":                      {headerLine, good, good, endOfOne},
		"line 2 is not an entry":     {headerLine, password, endOfOne},
		"at most 4 MiB":              {headerLine, strings.Repeat(" ", maxLine+1)},
		"does not hold a key":        {headerLine, `{"kind":"DigestKey"}`, endOfOne},
		"it is damaged":              with(func(e *entry, _ *ledger.Ledger) { e.Kind = KindPushRecord }),
		"does not know":              with(func(e *entry, _ *ledger.Ledger) { e.Kind = "Secret" }),
		"is not that of a ledger":    with(func(e *entry, _ *ledger.Ledger) { e.Name = "db" }),
		"no valid namespace":         with(func(e *entry, _ *ledger.Ledger) { e.Namespace = "a/b" }),
		"its checksum":               with(func(e *entry, _ *ledger.Ledger) { e.Data["r1.value.pw"] = []byte("edited") }),
		"larger than a Secret":       with(func(e *entry, _ *ledger.Ledger) { e.Data["more"] = make([]byte, 1<<20) }),
		"no Secret can have":         with(func(e *entry, _ *ledger.Ledger) { e.Data["a b"] = []byte("x") }),
		"out of range":               with(func(_ *entry, l *ledger.Ledger) { l.Edition = 1 << 62 }),
		"its mark":                   with(othersMark),
	} {
		file, read := encrypted(t, lines...)
		if got, err := read(file); got != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestDamageAnywhereIsNoticed(t *testing.T) {
	// The padding spreads the file over several of age's chunks.
	file, read := encrypted(t, headerLine, ledgerLine(t, intact), endOfOne+strings.Repeat(" ", 150_000))
	var armored bytes.Buffer
	w := armor.NewWriter(&armored)
	_, err := w.Write(file)
	must(t, err)
	must(t, w.Close())
	for _, form := range [][]byte{file, armored.Bytes()} {
		got, err := read(form)
		must(t, err)
		if value := got.Ledgers[0].Content.Entries["pw"].Current.Parts["value"]; string(value.Reveal()) != password {
			t.Fatal("the intact file gives another value")
		}
	}
	for at := 0; at < len(file); at += 1 + at/8 {
		flipped := bytes.Clone(file)
		flipped[at] ^= 1
		for name, damaged := range map[string][]byte{"flipped": flipped, "cut": file[:at], "cut from the end": file[:len(file)-1-at]} {
			if _, err := read(damaged); err == nil {
				t.Errorf("a file that is %s at %d is accepted", name, at)
			}
		}
	}
	if _, err := read([]byte(password)); err == nil || strings.Contains(err.Error(), password) {
		t.Errorf("a plain file gives: %v", err)
	}
}

func TestTheLimitsHoldForWritingAndReading(t *testing.T) {
	for want, b := range map[string]budget{"256 MiB": {size: maxSize}, "100000 entries": {lines: maxEntries + 2}} {
		w := &writer{budget: b}
		r := &lineReader{scanner: bufio.NewScanner(strings.NewReader("{}")), budget: b}
		_, readErr := r.next()
		for _, err := range []error{w.write(entry{}), readErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want a refusal with %q", err, want)
			}
		}
	}
}
