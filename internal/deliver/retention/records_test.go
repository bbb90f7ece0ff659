package retention

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/kube/owned"
)

func TestAPolicyIsRecordedUntilItsMemberIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := kubetest.NewServer(t).Watch(t.Context(), kube.Options{})
		start := func() *Records {
			records := New(Config{Hub: hub, Index: targets.NewIndex(hub, &owned.Lineage{}), SystemNamespace: "keyward-system"})
			hub.Subscribe(records.ObjectChanged)
			return records
		}
		instance := owned.Instance{Owner: owned.API{Dialect: "test", Kind: "Delivery"}.Owner("data", "d"), Created: time.Now()}
		wantPolicy := func(step string, records *Records, markedAt time.Time, want string) {
			t.Helper()
			got := "none"
			if policy := records.PolicyFor(&owned.Mark{Owner: instance.Owner, Since: markedAt}); policy != nil {
				got = fmt.Sprint(*policy)
			}
			if got != want {
				t.Errorf("%s: got %s, want %s", step, got, want)
			}
		}
		records := start()
		setRoute := func(policy spec.Disposal) {
			route := &spec.Route{
				Instance: instance, Policy: spec.Policy{OnOwnerDeleted: policy}, Members: map[string]spec.MemberDestination{"edge": {}},
				Consent: func(spec.Request) (spec.Grant, *problem.Problem) { return spec.Grant{}, nil },
			}
			records.NoteRoute(t.Context(), instance.Owner, route)
			records.Index.SetRoute(route)
		}
		setRoute(spec.Remove)
		wantPolicy("the first policy", records, instance.Created, "none")
		setRoute(spec.Keep)
		wantPolicy("a new policy, after a restart", start(), instance.Created, fmt.Sprint(spec.Keep))
		wantPolicy("the copy of a later namesake", records, instance.Created.Add(time.Hour), "none")
		records.NoteDeletion(instance.Owner, false)
		wantPolicy("a policy that no route has shown", records, instance.Created, fmt.Sprint(spec.Remove))

		edge, _ := records.Index.AddMember(plan.Cluster{Member: "edge"}, kubetest.NewServer(t).Watch(t.Context(), kube.Options{Member: "edge"}))
		records.Index.Open(edge)
		records.Recheck()
		go records.Run(t.Context())
		synctest.Wait()
		wantPolicy("a member that has no such copy", start(), instance.Created, "none")
	})
}
