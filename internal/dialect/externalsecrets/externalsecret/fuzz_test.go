package externalsecret

import (
	"cmp"
	"testing"
	"time"

	api "keyward.dev/keyward/api/compat/externalsecrets"
)

func FuzzSyncWindow(f *testing.F) {
	f.Add("0 9 * * 1-5", "8h", uint32(0))
	f.Add("CRON_TZ=Europe/Berlin 30 2 * * *", "90m", uint32(25_662_600))
	f.Add("@daily", "876000h", uint32(5))
	f.Add("TZ=", "-1s", uint32(0))
	f.Fuzz(func(t *testing.T, schedule, length string, seconds uint32) {
		one, err := parseWindow(api.SyncWindow{Schedule: schedule, Duration: api.Duration(length)})
		if err != nil {
			return
		}
		now := time.Date(2026, time.January, 1, 0, 0, int(seconds), 0, time.UTC)
		isAllowed, opens := windows{areAllowed: true, all: []window{one}}.at(now)
		isNotDenied, closes := windows{all: []window{one}}.at(now)
		if isAllowed == isNotDenied {
			t.Errorf("at %v, to allow the window and to deny it are the same", now)
		}
		// A time that has passed would have the job run again and again.
		if recheck := cmp.Or(opens, closes); !recheck.IsZero() && !recheck.After(now) {
			t.Errorf("at %v, the next look is at %v", now, recheck)
		}
	})
}
