package deliver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube/kubetest"
)

// inMixedWorld has copies in every state, and an engine that is loaded but not running.
func inMixedWorld(t *testing.T, test func(*world)) {
	t.Helper()
	inWorld(t, func(w *world) {
		w.addNamespaces("edited", "former", "foreign")
		w.deliver("data/d", to("shop", "edited", "former"))
		w.settle()
		w.stop()
		w.putSecret("edited/db", "password=edited")
		w.putSecret("former/db", "password=older")
		w.putSecret("foreign/db", "password=theirs")
		w.deliver("data/d", to("shop", "edited", "blog", "foreign", "nowhere"), retained)
		w.load()
		w.TakeCalls()
		test(w)
		if calls := w.TakeCalls(); slices.ContainsFunc(calls, kubetest.Call.IsWrite) {
			w.Errorf("it wrote: %v", calls)
		}
	})
}

func TestADryRunSaysWhatWouldBeDone(t *testing.T) {
	inMixedWorld(t, func(w *world) {
		findings, err := w.engine.DryRun(w.Context())
		if err != nil {
			w.Fatal(err)
		}
		var lines []string
		for _, f := range findings {
			lines = append(lines, fmt.Sprint(f.Object.Namespace, " ", f.Verdict, f.Keys))
		}
		slices.Sort(lines)
		w.want("the findings", strings.Join(lines, ", "),
			"blog create[password], edited repair[password], foreign refuse[], former delete[], nowhere refuse[], shop keep[]")
	})
}

func describe(copies ...deliver.Copy) string {
	var lines []string
	for _, c := range copies {
		line := fmt.Sprint(c.Ref.Namespace, " ", c.State, c.Keys)
		if c.Cause != nil {
			line += " " + string(c.Cause.Reason)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestInspectingJudgesEachCopyByItsContent(t *testing.T) {
	inMixedWorld(t, func(w *world) {
		route, err := w.engine.Load(w.Context(), ownerOf("data/d"))
		if err != nil || !w.engine.Serves(api) || !slices.Contains(w.engine.RoutesFrom(route.Source), route) {
			w.Fatalf("the route was not loaded: %v", err)
		}
		w.want("the copies", describe(w.engine.Inspect(w.Context(), route)...),
			"blog missing[], edited stale[password], foreign missing[] Conflict, nowhere missing[] NamespaceMissing, shop current[]")
		w.want("the unwanted copies", describe(w.engine.Compare(w.Context(), route.Source, w.engine.Unwanted()[route.Source])...), "former detached[password]")
		one, wanted := w.engine.InspectCopy(w.Context(), route, refOf("edited/db"))
		_, formerIsWanted := w.engine.InspectCopy(w.Context(), route, refOf("former/db"))
		w.want("one copy", fmt.Sprint(describe(one), " ", wanted, formerIsWanted), "edited stale[password] true false")
	})
}

func TestWhatOtherEnginesAreTold(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliver("data/d", to("shop", "blog", "nowhere"), func(route *deliver.Route) { route.Projection.Rename = map[string]string{"password": "pw"} })
		w.settle()
		w.Intercept(refuse(func(call kubetest.Call) bool { return call.IsWrite() && call.Ref.Namespace == "shop" }))
		w.putSecret("data/db", "password=second")
		w.settle()

		lagging, known := w.engine.Lagging(refOf("data/db"))
		w.want("what lags", fmt.Sprint(lagging, known), "map[Secret shop/db:is not current (APIError)] true")
		if copies := w.engine.CopiesOf(refOf("data/db")); !slices.Contains(copies, refOf("shop/db")) || !slices.Contains(copies, refOf("blog/db")) {
			w.Errorf("the local copies are %v", copies)
		}
		w.want("the key in copies", fmt.Sprintln(w.engine.KeyInCopies(ownerOf("data/d"), "password")), "pw true\n")
		w.want("what is known", fmt.Sprint(w.engine.Knows(ownerOf("data/d"))), "true true")
		w.want("the senders", fmt.Sprint(len(w.engine.Senders(refOf("shop/db")))), "1")

		got, want := metrics.Scrape{}, metrics.Scrape{}
		w.engine.CollectMetrics(got)
		want.Add(metrics.Targets, 1, "test", metrics.Namespace, "current")
		want.Add(metrics.Targets, 2, "test", metrics.Namespace, "failed")
		w.want("the metrics", fmt.Sprint(got), fmt.Sprint(want))
	})
}

func TestWarningsHoldNothingUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.putSecret("data/db", corev1.DockerConfigJsonKey+"={}")
		editSecret(w.Server, "data/db", func(secret *corev1.Secret) { secret.Type = corev1.SecretTypeDockerConfigJson })
		w.settle()
		w.deliver("data/d", to("shop"), func(route *deliver.Route) {
			route.Destinations[0].Attach = glob.List{"bilder"}
			route.Choices = []deliver.Choice{{Field: "names", Text: "prod-*", Matches: func(*corev1.Namespace) bool { return false }}}
		})
		w.settle()
		w.wantStatus("data/d", "1 of 1")
		w.want("the Events", strings.Join(w.Events(), "\n"),
			`Doubtful: attachTo: "bilder" matches no ServiceAccount beside a copy; correct it, unless that account is still to come`+"\n"+
				`Doubtful: names: "prod-*" chooses no namespace that can get a copy; correct it, unless that namespace is still to come`)
	})
}
