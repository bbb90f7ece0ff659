package rotation_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce/rotation"
)

func TestParseRequest(t *testing.T) {
	for text, want := range map[string]rotation.Request{
		"":                                   {},
		" after  the\nleak ":                 {Token: "after the leak"},
		"2030-01-02T03:04:05Z;":              {Token: "2030-01-02T03:04:05Z"},
		"a; values = x, y ,; purge":          {Token: "a", Values: []string{"x", "y"}, Purge: true},
		"a; rollback":                        {Token: "a", Rollback: true},
		"a;\n  values=x;\n  rollback= 12 ;;": {Token: "a", Values: []string{"x"}, Rollback: true, Revision: 12},
	} {
		if got := rotation.ParseRequest(text); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(rotation.ParseRequest(got.String()), want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
	for _, text := range []string{"values=x", "purge", "a; value=x", "a; values=", "a; purge=false", "a; rollback=0", "a; rollback=x", "a; purge; rollback", strings.Repeat("é", 200)} {
		if got := rotation.ParseRequest(text); got.Fault == nil || got.Token == "" {
			t.Errorf("%q: got %+v, want a fault and a token to answer", text, got)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 0, "90d": 2160 * time.Hour, "1d2h3m4s": 26*time.Hour + 184*time.Second, "720h": 720 * time.Hour} {
		if got, err := rotation.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"0s", "d", "-1h", "40000d", "999999d", "9999999999999999999999h", "36500d1000h", "1y"} {
		if got, err := rotation.ParseDuration(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestCronKeepsLocalTime(t *testing.T) {
	schedule, err := rotation.ParseCron("0 4 * * *", "Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	// Summer time begins between these two.
	at := time.Date(2030, time.March, 29, 12, 0, 0, 0, time.UTC)
	for _, want := range []string{"2030-03-30T03:00:00Z", "2030-03-31T02:00:00Z"} {
		if at = schedule.Next(at); at.UTC().Format(time.RFC3339) != want {
			t.Errorf("got %v, want %s", at.UTC(), want)
		}
	}
	twice, _ := rotation.ParseCron("30 2 * * *", "Europe/Berlin")
	if next := twice.Next(time.Date(2027, time.October, 31, 0, 30, 0, 0, time.UTC)); next.Day() != 1 {
		t.Errorf("due again at %v, in the repeated hour", next)
	}
	for _, bad := range [][2]string{{"TZ=UTC", ""}, {"* * *", ""}, {"@every 1s", ""}, {"0 0 31 4 *", ""}, {"@daily", "Local"}, {"@daily", "Mars/Olympus"}} {
		if _, err := rotation.ParseCron(bad[0], bad[1]); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestTheOptionsForAccounts(t *testing.T) {
	for _, text := range []string{"now; force", "undo; rollback; force", "leak; purge; end-sessions"} {
		if request := rotation.ParseRequest(text); request.Fault != nil || request.String() != text {
			t.Errorf("%s is read as %s: %v", text, request, request.Fault)
		}
	}
	if rotation.ParseRequest("now; end-sessions").Fault == nil {
		t.Error("sessions can be ended with no purge")
	}
	for pair, want := range map[[2]string]bool{
		{"a; force", "b"}: true, {"a; force", "b; purge"}: false, {"a; rollback; force", "b"}: false,
		{"a; purge", "b; force"}: true, {"a; purge", "b; purge; end-sessions"}: false,
	} {
		if rotation.ParseRequest(pair[0]).Supersedes(rotation.ParseRequest(pair[1]), nil) != want {
			t.Errorf("whether %q supersedes %q is not %t", pair[0], pair[1], want)
		}
	}
}
