package externalsecret

import (
	"crypto/md5"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
)

var noon = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)

const (
	remoteEntry    = "data: [{secretKey: a, remoteRef: {key: db}}]"
	generatorEntry = "dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: db}}}]"
)

// objectWith returns the ExternalSecret shop/app, with these fields in its spec, as it is after a refresh at noon.
func objectWith(t *testing.T, fields ...string) *api.ExternalSecret {
	t.Helper()
	object := &api.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", Generation: 1}}
	if err := yaml.UnmarshalStrict([]byte(strings.Join(fields, "\n")), &object.Spec); err != nil {
		t.Fatal(err)
	}
	object.Status.RefreshTime = metav1.NewTime(noon)
	object.Status.SyncedResourceVersion = operator.SyncedVersion(object)
	return object
}

func check[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestWhenARefreshIsDue(t *testing.T) {
	const allowAtTwo = "syncWindows: {kind: allow, windows: [{schedule: '0 14 * * *', duration: 30m}]}"
	const denyUntilTwo = "syncWindows: {kind: deny, windows: [{schedule: '0 12 * * *', duration: 2h}]}"
	labelled := func(o *api.ExternalSecret) { o.Labels = map[string]string{"a": "b"} }
	edited := func(o *api.ExternalSecret) { o.Generation++ }
	isNew := func(o *api.ExternalSecret) { o.Status = api.ExternalSecretStatus{} }
	ofOldRelease := func(o *api.ExternalSecret) {
		o.Status.SyncedResourceVersion = fmt.Sprintf("1-%x", md5.Sum([]byte("{annotations:map[] labels:map[]}")))
	}
	for name, test := range map[string]struct {
		spec   string
		change func(*api.ExternalSecret)
		after  time.Duration
		due    string
		next   time.Duration
	}{
		"new":                        {"refreshPolicy: CreatedOnce", isNew, 0, "first", 0},
		"within the interval":        {"", nil, time.Hour - time.Second, "", time.Hour},
		"at its end":                 {"", nil, time.Hour, "timed", 0},
		"synced by an old release":   {"", ofOldRelease, 0, "", time.Hour},
		"dated in the future":        {"", nil, -time.Hour, "timed", time.Hour},
		"a very short interval":      {"refreshInterval: 1ms", nil, 0, "", time.Second},
		"a label":                    {"", labelled, 0, "change", time.Hour},
		"interval 0, an edit":        {"refreshInterval: '0'", edited, 9 * time.Hour, "", 0},
		"CreatedOnce, an edit":       {"refreshPolicy: CreatedOnce", edited, 9 * time.Hour, "", 0},
		"OnChange":                   {"refreshPolicy: OnChange", nil, 9 * time.Hour, "", 0},
		"OnChange, interval 0":       {"refreshPolicy: OnChange\nrefreshInterval: 0s", labelled, 0, "change", 0},
		"before an allowed window":   {allowAtTwo, nil, time.Hour, "", 2 * time.Hour},
		"at its start":               {allowAtTwo, nil, 2 * time.Hour, "timed", 0},
		"at its very end":            {allowAtTwo, nil, 150 * time.Minute, "timed", 0},
		"after it":                   {allowAtTwo, nil, 150*time.Minute + time.Second, "", 26 * time.Hour},
		"at a denied window's end":   {denyUntilTwo, nil, 2 * time.Hour, "", 2*time.Hour + time.Second},
		"after a denied window":      {denyUntilTwo, nil, 2*time.Hour + time.Second, "timed", 0},
		"an edit in a denied window": {denyUntilTwo, edited, 0, "change", time.Hour},
		"a window in another zone":   {"syncWindows: {kind: allow, windows: [{schedule: 'CRON_TZ=Asia/Tokyo 0 22 * * *', duration: 1m}]}", nil, time.Hour, "timed", 0},
	} {
		t.Run(name, func(t *testing.T) {
			object := objectWith(t, remoteEntry, test.spec)
			if test.change != nil {
				test.change(object)
			}
			timing := timingOf(object, noon.Add(test.after))
			due, _, _ := strings.Cut(timing.due, " ")
			check(t, "what is due", due, test.due)
			next := time.Duration(0)
			if !timing.next.IsZero() {
				next = timing.next.Sub(noon)
			}
			check(t, "the next look", next, test.next)
			if due == "change" {
				check(t, "the age of a read that will do", timing.maxAge, 0)
			}
		})
	}
}

func TestAWindowThatCannotBeUsedIsSkippedWithAWarning(t *testing.T) {
	for _, window := range []api.SyncWindow{
		{Schedule: "at noon", Duration: "1h"}, {Schedule: "TZ=UTC", Duration: "1h"}, {Schedule: "@every 1m", Duration: "1h"},
		{Schedule: "0 0 30 2 *", Duration: "1h"}, {Schedule: "@daily", Duration: "long"}, {Schedule: "TZ=Nowhere @daily", Duration: "1h"},
	} {
		for kind, wantOpen := range map[string]bool{"allow": false, "deny": true} {
			windows, warnings := parseWindows(&api.SyncWindows{Kind: kind, Windows: []api.SyncWindow{window}})
			isOpen, _ := windows.at(noon)
			check(t, fmt.Sprint("whether ", kind, window, " is open"), isOpen, wantOpen)
			check(t, "whether it is named", strings.Contains(warnings[len(warnings)-1].Message, "windows[0] is skipped"), true)
		}
	}
}

func TestNoOpenMomentComesBeforeTheNextLookAtTheWindows(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := &api.SyncWindows{Kind: []string{"allow", "deny"}[random.IntN(2)]}
		var starts, lengths []int
		for range 1 + random.IntN(3) {
			starts, lengths = append(starts, random.IntN(60)), append(lengths, random.IntN(40))
			spec.Windows = append(spec.Windows, api.SyncWindow{Schedule: fmt.Sprint(starts[len(starts)-1], " * * * *"), Duration: api.Duration(fmt.Sprint(lengths[len(lengths)-1], "m"))})
		}
		isOpenAt := func(minute int) bool {
			isInside := false
			for i, start := range starts {
				isInside = isInside || (minute+60-start)%60 <= lengths[i]
			}
			return isInside == (spec.Kind == "allow")
		}
		windows, _ := parseWindows(spec)
		minute := random.IntN(60)
		isOpen, recheck := windows.at(noon.Add(time.Duration(minute) * time.Minute))
		check(t, fmt.Sprint("seed ", seed, ": whether it is open"), isOpen, isOpenAt(minute))
		for ; !isOpen && noon.Add(time.Duration(minute)*time.Minute).Before(recheck); minute++ {
			check(t, fmt.Sprint("seed ", seed, ": whether minute ", minute, " is missed"), isOpenAt(minute), false)
		}
	}
}

func TestWhatMayAskForNewGeneratedValues(t *testing.T) {
	const annotations = "external-secrets.io/force-sync: force-sync:7"
	for name, test := range map[string]struct {
		spec  []string
		after time.Duration
		want  string
	}{
		"within the interval": {[]string{generatorEntry}, 0, annotations + " refreshInterval:"},
		"after it":            {[]string{generatorEntry}, time.Hour, annotations + " refreshInterval:2030-03-04T12:00:00Z"},
		"in a denied window":  {[]string{generatorEntry, "syncWindows: {kind: deny, windows: [{schedule: '@daily', duration: 24h}]}"}, time.Hour, annotations + " refreshInterval:"},
		"beside a remote key": {[]string{generatorEntry, remoteEntry}, time.Hour, annotations},
		"OnChange":            {[]string{generatorEntry, "refreshPolicy: OnChange"}, time.Hour, annotations},
		"CreatedOnce":         {[]string{generatorEntry, "refreshPolicy: CreatedOnce"}, time.Hour, ""},
		"interval 0":          {[]string{generatorEntry, "refreshInterval: '0'"}, time.Hour, ""},
		"immutable":           {[]string{generatorEntry, "target: {immutable: true}"}, time.Hour, ""},
		"no generator":        {[]string{remoteEntry}, time.Hour, ""},
	} {
		object := objectWith(t, test.spec...)
		object.Annotations = map[string]string{"force-sync": "7", "other": "8"}
		check(t, name, fmt.Sprint(timingOf(object, noon.Add(test.after)).rotations), "map["+test.want+"]")
	}
}
