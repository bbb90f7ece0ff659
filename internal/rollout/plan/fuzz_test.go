package plan

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

var fuzzedWorkload = kube.Ref{Kind: workload.Deployment, Namespace: "shop", Name: "web"}

func FuzzMarker(f *testing.F) {
	f.Add(`{"format":1,"id":"a","reads":{"Secret/db/":{"sum":"s","fading":{"k":["a","b"]},"from":5}},"rolling":"2026-01-02T03:04:05Z","stamp":"x","for":["Secret/db/"]}`)
	f.Add(`{"format":2,"id":"a"}`)
	f.Add(`{"format":1,"id":"a","reads":{"Secret/other/db/key":null}}`)
	f.Add(`{"format":1,"id":"a","rolling":"2026-01-02T03:04:05+24:00"}`)
	f.Fuzz(func(t *testing.T, text string) {
		marker := ParseMarker(text)
		if marker.Format == 0 {
			if marker.String() != (Marker{}).String() {
				t.Errorf("a part of a marker that cannot be read was kept: %s", marker)
			}
			return
		}
		if again := ParseMarker(marker.String()); again.ID != marker.ID || again.String() != marker.String() {
			t.Errorf("%#v is read back as %#v", marker, again)
		}
		for _, object := range append(marker.Objects(fuzzedWorkload), marker.Rollout.Objects(fuzzedWorkload)...) {
			if object.Namespace != fuzzedWorkload.Namespace {
				t.Errorf("the marker leads to %s, in another namespace", object)
			}
		}
	})
}

func FuzzWindow(f *testing.F) {
	f.Add("Mon-Fri 22:00-06:00 Europe/Berlin", uint32(0))
	f.Add("sat,sun 0:00-24:00", uint32(86_400))
	f.Add("Fri-Mon 03:00-03:00 Australia/Lord_Howe", uint32(1<<24))
	f.Add("Mon- 01:00-02:00 Local", uint32(0))
	// Summer time begins on that day, so there is no 02:30.
	f.Add("Sun 02:30-03:00 Europe/Berlin", uint32(7_518_600))
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		var window Window
		if window.Set(text) != nil {
			return
		}
		now := time.Date(2026, time.January, 1, 0, 0, int(seconds), 0, time.UTC)
		opens := window.Opens(now)
		// A change of the clocks can take away the window of one week.
		if opens.Before(now) || opens.After(now.AddDate(0, 0, 15)) {
			t.Errorf("at %v, %q opens at %v", now, text, opens)
		}
		if again := window.Opens(opens); !again.Equal(opens) {
			t.Errorf("%q is said to open at %v, and is then shut until %v", text, opens, again)
		}
	})
}

func FuzzRestartAfter(f *testing.F) {
	for _, seed := range []string{"db, sts/cache data/deployments.apps/api", "data/db", "a/b/c/d", "/db", "deploy/", strings.Repeat("a,", 33)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := ParseOrder(fuzzedWorkload, map[string]string{v1alpha1.AnnotationRestartAfter: text})
		if len(names) > maxNamed {
			t.Errorf("%d workloads are waited for", len(names))
		}
		for _, name := range names {
			for _, ref := range name.candidates {
				isValid := len(validation.IsDNS1123Subdomain(ref.Name)) == 0 && slices.Contains(workload.Kinds, ref.Kind)
				isInNamedNamespace := ref.Namespace == fuzzedWorkload.Namespace || strings.HasPrefix(name.text, ref.Namespace+"/")
				if !isValid || !isInNamedNamespace || path.Base(name.text) != ref.Name {
					t.Errorf("%q is taken for %s", name.text, ref)
				}
			}
		}
	})
}
