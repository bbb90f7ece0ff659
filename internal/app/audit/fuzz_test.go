package audit

import (
	"maps"
	"strings"
	"testing"
)

func FuzzThresholds(f *testing.F) {
	for _, seed := range []string{"expired,unmanaged=10", " Any = 3", "expired=-1", "expired=", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		thresholds, again := Thresholds{}, Thresholds{}
		if thresholds.Set(text) != nil {
			return
		}
		if err := again.Set(thresholds.String()); err != nil || !maps.Equal(again, thresholds) {
			t.Errorf("%v is read back as %v, %v", thresholds, again, err)
		}
	})
}

func FuzzSpreadsheetText(f *testing.F) {
	for _, seed := range []string{"=1+1", "a;\t@b", "\n\"-2", ";;+", "a-b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := spreadsheetText(text)
		for cell := range strings.SplitSeq(line, ";") {
			if strings.IndexAny(strings.TrimLeft(cell, ` "`), "=+-@") == 0 || strings.ContainsAny(cell, "\t\r\n") {
				t.Errorf("%q is written as %q", text, line)
			}
		}
	})
}
