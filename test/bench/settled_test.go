package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// estate has a little of everything: each dialect's objects, a member and a store.
type estate struct {
	*rig
	member *site
	store  *gcptest.Server
}

const estateTeams = 10

func newEstate(b *testing.B, teams int) *estate {
	b.Helper()
	e := &estate{rig: newRig(b), member: newSite(b, testbed.Options{}), store: gcptest.Start()}
	b.Cleanup(e.store.Close)
	e.flags = append(e.flags, "--gcp-endpoint="+e.store.URL)
	e.teams(teams)
	e.member.teams(1)
	must(b, e.admin[0].Create(b.Context(), secret("data", "login", e.store.NewKey("a@example-project.iam.gserviceaccount.com"), nil)))
	e.apply(`{apiVersion: keyward.dev/v1alpha1, kind: Store, metadata: {namespace: data, name: remote},
  spec: {gcp: {project: example-project, auth: {serviceAccountKey: {name: login, key: value}}}}}`)
	return e
}

// household is objects of every dialect that copies or generates, each with the name in its own.
func household(name, teams string) string {
	return fmt.Sprintf(`
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {namespace: data, name: %[1]s}
spec: {values: {value: {password: {}}}, deletionPolicy: Delete}
---
%[2]s---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Password
metadata: {namespace: data, name: %[1]s-imported}
spec: {}
---
apiVersion: secretgen.carvel.dev/v1alpha1
kind: SecretExport
metadata: {namespace: data, name: %[1]s-imported}
spec: {toNamespace: team-0}
---
apiVersion: secretgen.carvel.dev/v1alpha1
kind: SecretImport
metadata: {namespace: team-0, name: %[1]s-imported}
spec: {fromNamespace: data}
---
apiVersion: v1
kind: Secret
metadata: {namespace: data, name: %[1]s-pushed, annotations: {replicator.v1.mittwald.de/replicate-to: "team-[0-9]"}}
stringData: {value: %[1]s}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: data
  name: %[1]s-mirrored
  annotations: {%[3]sallowed: "true", %[3]sauto-enabled: "true", %[3]sauto-namespaces: "team-[0-9]"}
stringData: {value: %[1]s}
`, name, delivery(name, fmt.Sprintf("{namespaces: {names: [%q]}}, %s, {store: {name: remote, key: %s, deletionPolicy: Delete}}", teams, toMembers, name)),
		"reflector.v1.k8s.emberstack.com/reflection-")
}

// awaitCopies waits for one copy of each sort that a household has, or for them all to go.
func (e *estate) awaitCopies(name string, present bool) {
	e.b.Helper()
	for suffix, where := range map[string][]*site{"": {e.site, e.member}, "-imported": {e.site}, "-pushed": {e.site}, "-mirrored": {e.site}} {
		for _, s := range where {
			s.await(20*time.Millisecond, func(ctx context.Context) error {
				err := s.admin[0].Get(ctx, client.ObjectKey{Namespace: team(0), Name: name + suffix}, &corev1.Secret{})
				if present || err != nil && !apierrors.IsNotFound(err) {
					return err
				} else if err == nil {
					return fmt.Errorf("%s%s is still there", name, suffix)
				}
				return nil
			})
		}
	}
}

// BenchmarkSettled counts calls at a proxy before the hub and the member, with leader election on.
func BenchmarkSettled(b *testing.B) {
	e := newEstate(b, sized(1000, estateTeams))
	var proxies []*harness.Proxy
	for _, s := range []*site{e.site, e.member} {
		proxy, err := harness.NewProxy(s.Config)
		must(b, err)
		b.Cleanup(proxy.Close)
		proxies = append(proxies, proxy)
	}
	hub, member := proxies[0], proxies[1]
	must(b, testbed.WriteKubeconfig(e.path("account"), hub.Config(e.account)))
	e.flags = append(e.flags, "--leader-elect=true")
	e.join(team(0), member.Config(e.member.Config))
	e.apply(household("db", "team-*"))

	// since returns the calls that are not watches, the lease or the check of a member.
	since := func(start time.Time) []harness.Call {
		return slices.Concat(
			hub.Since(start, func(call harness.Call) bool { return !call.IsWatch() && !call.IsLease() }),
			member.Since(start, func(call harness.Call) bool { return !call.IsWatch() && !isCheck(call) }))
	}
	settle := func() {
		last := time.Now()
		e.await(3*quiet, func(context.Context) error {
			defer func() { last = time.Now() }()
			if time.Since(last) < quiet || len(since(last)) > 0 {
				return errors.New("the controller has not settled")
			}
			return nil
		})
	}
	e.launch()
	e.awaitReady("--namespace=data", "secretdelivery/db")
	e.awaitCopies("db", true)
	settle()

	e.stop()
	restart, storeWrites := time.Now(), e.store.Writes()
	e.launch()
	settle()
	writes := slices.DeleteFunc(since(restart), func(call harness.Call) bool { return !call.IsWrite() })
	bound(b, float64(len(writes)+e.store.Writes()-storeWrites), "restart-writes", 0, 0)
	b.ReportMetric(float64(len(since(restart))), "restart-calls")

	// That nothing happens is the measurement, so this one wait is for the clock. It outlasts
	// the watches' idle timeout and the check of a store.
	settled, window, storeCalls := time.Now(), sized(7*time.Minute, time.Second), len(e.store.Authorizations())
	time.Sleep(window)
	if calls := since(settled); len(calls) > 0 {
		b.Log(calls)
	}
	bound(b, float64(len(since(settled))+e.store.Writes()-storeWrites), "settled-calls", 0, 0)
	b.ReportMetric(float64(len(e.store.Authorizations())-storeCalls), "store-checks")
	b.ReportMetric(float64(len(hub.Since(settled, harness.Call.IsLease)))/window.Minutes(), "lease-calls/min")
	b.ReportMetric(float64(len(member.Since(settled, isCheck)))/window.Minutes(), "member-checks/min")
}

func isCheck(call harness.Call) bool {
	return call.Path == "/version" || call.Path == "/api/v1/namespaces" && call.Query.Get("limit") == "1"
}

// BenchmarkChurn makes, changes and deletes households and namespaces, none with a name that was used before.
func BenchmarkChurn(b *testing.B) {
	e := newEstate(b, estateTeams)
	e.join(team(0), e.member.Config)
	e.sampleHeapFinely()
	e.start()

	var heaps, goroutines []float64
	const batch = 10
	rounds := 0
	for range sized(10, 1) {
		for end := time.Now().Add(sized(time.Minute, time.Millisecond)); time.Now().Before(end); rounds++ {
			manifests := fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: team-passing-%d, annotations: {keyward.dev/accept-from: data}}\n", rounds)
			var names []string
			for i := range batch {
				names = append(names, fmt.Sprintf("db-%d-%d", rounds, i))
				manifests += "---" + household(names[i], "team-*")
			}
			e.churn(names, manifests)
		}
		e.settle()
		heaps, goroutines = append(heaps, e.liveHeap()), append(goroutines, e.gauges().sum("go_goroutines"))
		e.saveHeapProfile(fmt.Sprint("churn-", len(heaps)))
	}
	b.Logf("after each minute: heap %.1f MiB, goroutines %.0f", heaps, goroutines)
	b.ReportMetric(float64(rounds*batch), "households")
	b.ReportMetric(e.gauges().calls(e.Config), "calls")
	target(b, heaps[len(heaps)-1]/heaps[0], "x-heap", 1.1)
	target(b, goroutines[len(goroutines)-1]/goroutines[0], "x-goroutines", 1.1)
}

func (e *estate) churn(names []string, manifests string) {
	e.b.Helper()
	e.kubectl(manifests, "create", "-f", "-")
	for _, name := range names {
		e.awaitCopies(name, true)
		must(e.b, write(e.b.Context(), e.admin[0], secret(team(0), name, random(kib), nil)))
		e.change(name + "-pushed")
	}
	e.kubectl("", "annotate", "--namespace=data", "managedsecrets", "--all", "keyward.dev/rotate=now")
	e.kubectl(manifests, "delete", "--wait=false", "-f", "-")
	for _, name := range names {
		e.awaitCopies(name, false)
	}
}
