package publish

import (
	"maps"
	"slices"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/test/released"
)

// releasedDelivery has the fields of a SecretDelivery that decide what it publishes.
type releasedDelivery struct {
	Spec struct {
		Source struct{ Name string }
		Keys   struct{ Include []string }
		To     []struct {
			Store struct{ Kind, Name, Key, Raw string }
		}
	}
}

// With another owner in its record, a remote secret would be foreign. With other bytes, it would get a new version.
func TestReleasedRemoteSecretsHaveTodaysOwnerAndBytes(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		stored := release.Stored(t)
		checked := 0
		for _, object := range stored.Hub.OfKind(t, "SecretDelivery") {
			wanted := released.As[releasedDelivery](t, object).Spec
			route := &spec.Route{}
			route.Namespace, route.Name = object.GetNamespace(), object.GetName()
			for _, to := range wanted.To {
				if to.Store.Name == "" {
					continue
				}
				secret := stored.RemoteSecret(t, to.Store.Name, to.Store.Key)
				publication := spec.Publication{Remote: pool.RemoteSecret{Store: pool.Store{Namespace: route.Namespace, Name: to.Store.Name}, Key: to.Store.Key}, Raw: to.Store.Raw}
				if to.Store.Kind == "ClusterStore" {
					publication.Remote.Store.Namespace = ""
				}
				recorded, _ := secret.Record()
				if got := (signing{clusterID: stored.ClusterID(t), route: route}).signerOf(publication).String(); got != recorded {
					t.Errorf("%s has the owner %q, and today's is %q", publication.Remote, recorded, got)
				}

				data := released.DataOf(t, stored.Hub.Get(t, "Secret", route.Namespace, wanted.Source.Name))
				maps.DeleteFunc(data, func(key string, _ []byte) bool {
					return wanted.Keys.Include != nil && !slices.Contains(wanted.Keys.Include, key)
				})
				if got := asStored(t, route, publication, sensitive.FromBytes(data)); got != secret.Payload {
					t.Errorf("%s holds %s, and would today hold %s", publication.Remote, secret.Payload, got)
				}
				checked++
			}
		}
		if checked == 0 {
			t.Error("the golden file has no publication")
		}
	})
}

func asStored(t *testing.T, route *spec.Route, publication spec.Publication, data sensitive.Data) string {
	payload, failure := payloadOf(route, publication, data)
	if failure != nil {
		t.Fatal(failure)
	}
	if publication.Remote.Store.Name != "vault" {
		return string(payload.Bytes.Reveal())
	}
	object, err := payload.AsObject()
	if err != nil {
		t.Fatal(err)
	}
	return string(object.Reveal())
}
