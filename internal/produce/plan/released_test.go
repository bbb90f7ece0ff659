package plan

import (
	"testing"

	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/test/released"
)

// Under another name, the last good content of a pulled value would be missing in an outage.
func TestReleasedPulledValuesAreFoundInTheirLedgers(t *testing.T) {
	type managedSecret struct {
		Spec struct {
			Values map[string]struct {
				Store *struct {
					Kind, Name, Key, Version, Property string
					AllProperties                      bool
				}
			}
		}
	}
	released.Each(t, func(t *testing.T, release released.Release) {
		hub, checked := release.Stored(t).Hub, 0
		for _, object := range hub.OfKind(t, "ManagedSecret") {
			for name, spec := range released.As[managedSecret](t, object).Spec.Values {
				if spec.Store == nil {
					continue
				}
				remote := pool.RemoteSecret{Store: pool.Store{Namespace: object.GetNamespace(), Name: spec.Store.Name}, Key: spec.Store.Key}
				if spec.Store.Kind == "ClusterStore" {
					remote.Store.Namespace = ""
				}
				pull := &Pull{Remote: remote, Version: spec.Store.Version, Property: spec.Store.Property, All: spec.Store.AllProperties}
				stored := released.DataOf(t, hub.Get(t, "Secret", object.GetNamespace(), object.GetName()+".managedsecret.ledger"))
				if stored["pulled."+pull.id()] == nil {
					t.Errorf("the ledger of %s has no %s under %s", released.NameOf(object), name, pull.id())
				}
				checked++
			}
		}
		if checked == 0 {
			t.Error("the golden file has no pulled value")
		}
	})
}
