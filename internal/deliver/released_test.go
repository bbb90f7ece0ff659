package deliver

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/test/released"
)

func TestReleasedAttachmentsAreStillOurs(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		account := release.Stored(t).Hub.Annotated(t, "keyward.dev/attached")[0]
		got, err := attachedTo(&kube.Meta{Annotations: account.GetAnnotations()})
		if want := []string{"mirror", "registry"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}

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
		system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{UID: types.UID(stored.ClusterID(t))}}
		engine := &Engine{board: &board{home: &site{namespaces: map[string]*corev1.Namespace{metav1.NamespaceSystem: system}}}}
		checked := 0
		for _, object := range stored.Hub.OfKind(t, "SecretDelivery") {
			spec := released.As[releasedDelivery](t, object).Spec
			route := &Route{}
			route.Namespace, route.Name = object.GetNamespace(), object.GetName()
			for _, to := range spec.To {
				if to.Store.Name == "" {
					continue
				}
				secret := stored.RemoteSecret(t, to.Store.Name, to.Store.Key)
				publication := Publication{Remote: pool.RemoteSecret{Store: pool.Store{Namespace: route.Namespace, Name: to.Store.Name}, Key: to.Store.Key}, Raw: to.Store.Raw}
				if to.Store.Kind == "ClusterStore" {
					publication.Remote.Store.Namespace = ""
				}
				recorded, _ := secret.Record()
				if got := engine.signerOf(route, publication).String(); got != recorded {
					t.Errorf("%s has the owner %q, and today's is %q", publication.Remote, recorded, got)
				}

				data := released.DataOf(t, stored.Hub.Get(t, "Secret", route.Namespace, spec.Source.Name))
				maps.DeleteFunc(data, func(key string, _ []byte) bool {
					return spec.Keys.Include != nil && !slices.Contains(spec.Keys.Include, key)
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

func asStored(t *testing.T, route *Route, publication Publication, data sensitive.Data) string {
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
