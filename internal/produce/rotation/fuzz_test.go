package rotation_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"keyward.dev/keyward/internal/produce/rotation"
)

// namesValuesFirst matches a request that lacks its token. To take the option for the token would rotate every value.
var namesValuesFirst = regexp.MustCompile(`^\s*(values|rollback|purge)\s*(=|;|$)`)

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		"leak of 3 May; values=password,key; purge; end-sessions", "undo; rollback=4; force", `a; reason="one; two"; rollback`,
		"values=a", "values = a", "rollback =4", "; purge", "a; rollback=-1", "a; purge; rollback", strings.Repeat("é", 70),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		request := rotation.ParseRequest(text)
		if len(request.Token) > rotation.MaxToken || utf8.RuneCountInString(request.Reason) > rotation.MaxReason {
			t.Fatalf("%#v is past the limits", request)
		}
		if request.Fault != nil {
			return
		}
		if namesValuesFirst.MatchString(text) {
			t.Fatalf("the option %q was taken for a token", request.Token)
		}
		if again := rotation.ParseRequest(request.String()); !reflect.DeepEqual(again, request) {
			t.Errorf("%#v is read back as %#v", request, again)
		}
	})
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"90d", "1h30m", "1d12h", "1.5h", "d", "-1h", "1d-1h", "65535d876000h", "999ms", "5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		duration, err := rotation.ParseDuration(text)
		if err != nil || text == "" {
			return
		}
		if duration < time.Second || duration > rotation.MaxDuration {
			t.Errorf("%q gives %v", text, duration)
		}
		if inGo, err := time.ParseDuration(text); !strings.Contains(text, "d") && (err != nil || inGo != duration) {
			t.Errorf("%q gives %v, and in Go %v, %v", text, duration, inGo, err)
		}
	})
}

func FuzzCron(f *testing.F) {
	// The last two times are in the hour before summer time ends and begins in Berlin.
	f.Add("@weekly", "", uint32(0))
	f.Add("0 0 30 2 *", "UTC", uint32(0))
	f.Add("TZ=", "Local", uint32(0))
	f.Add("0 0 29 2 *", "America/Santiago", uint32(1<<30))
	f.Add("*/15 0-3 * * sat,sun", "Australia/Lord_Howe", uint32(1<<24))
	f.Add("30 2 * * *", "Europe/Berlin", uint32(25_662_600))
	f.Add("30 2 * * *", "Europe/Berlin", uint32(7_518_600))
	f.Fuzz(func(t *testing.T, expression, zone string, seconds uint32) {
		schedule, err := rotation.ParseCron(expression, zone)
		if err != nil {
			return
		}

		since := time.Date(2026, time.January, 1, 0, 0, int(seconds), 0, time.UTC)
		if next := schedule.Next(since); !next.IsZero() && !next.After(since) {
			t.Errorf("%q in %q is due at %v, which is not after %v", expression, zone, next, since)
		}
	})
}
