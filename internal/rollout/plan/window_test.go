package plan

import (
	"strings"
	"testing"
	"time"
)

func TestWindow(t *testing.T) {
	// 26 March 2027 is a Friday, and Berlin's clocks go forward on the 28th.
	for _, test := range []struct{ window, now, want string }{
		{"", "26 12:00", "26 12:00"},
		{"09:00-17:00", "26 09:00", "26 09:00"},
		{"09:00-17:00", "26 17:00", "27 09:00"},
		{"22:00-06:00", "26 05:59", "26 05:59"},
		{"Mon-Fri 22:00-06:00", "27 03:00", "27 03:00"},
		{"Mon-Fri 22:00-06:00", "27 22:30", "29 22:00"},
		{"sat-mon,Wed 0:00-24:00", "30 10:00", "31 00:00"},
		{"Fri 10:00-11:00", "19 11:00", "26 10:00"},
		{"Sat,Sun 04:00-05:00 Europe/Berlin", "26 12:00", "27 03:00"},
		{"Sat,Sun 04:00-05:00 Europe/Berlin", "27 12:00", "28 02:00"},
		{"Sun 02:30-03:15 Europe/Berlin", "28 01:05", "28 01:05"},
		{"Sun 01:00-02:30 Europe/Berlin", "28 01:05", "03 23:00"},
		{"02:10-02:50 Europe/Berlin", "27 12:00", "29 00:10"},
		// New York's go forward on the 14th.
		{"Sun 02:00-04:00 America/New_York", "14 05:00", "14 07:00"},
		{"Sun 01:00-02:30 America/New_York", "14 06:45", "14 06:45"},
	} {
		var w Window
		now, err := time.Parse("2006-01-02 15:04", "2027-03-"+test.now)
		if err != nil || w.Set(test.window) != nil {
			t.Fatal(test)
		}
		if got := w.Opens(now).UTC().Format("02 15:04"); got != test.want {
			t.Errorf("%q at %s opens at %s, want %s", test.window, test.now, got, test.want)
		}
	}
	for text, want := range map[string]string{"nightly": "such as", "25:00-26:00": "such as", "Funday 1:00-2:00": "not a day", "Mon, 1:00-2:00": "not a day", "1:00-2:00 Mars": "time zone"} {
		if err := new(Window).Set(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}
