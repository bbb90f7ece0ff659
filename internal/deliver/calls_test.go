package deliver_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
)

// These tests pin the calls to the API server. One more is a cost for each copy, and one fewer may be a lost safeguard.

func TestTheCallsInTheLifeOfACopy(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliver("data/d", to("shop"))
		w.wantCalls("the first copy", "GET Secret data/db", "GET Namespace shop", "POST Secret shop/db")
		w.wantStatus("data/d", "1 of 1")

		w.putSecret("data/db", "password=second")
		w.wantCalls("a change", "GET Secret data/db", "PATCH Secret shop/db")
		w.wantData("shop/db", "password=second")

		w.putSecret("shop/db", "password=edited")
		w.wantCalls("an edit", "GET Secret shop/db", "PATCH Secret shop/db")
		w.Delete(refOf("shop/db"))
		w.wantCalls("a deletion", "GET Namespace shop", "POST Secret shop/db")
		w.want("the Events", w.Events()[0], "Repaired: Restored the content of shop/db, which had been edited or deleted")

		editSecret(w.Server, "shop/db", func(secret *corev1.Secret) { secret.Annotations = nil })
		w.wantCalls("a wiped mark", "GET Secret shop/db", "PATCH Secret shop/db")

		w.start()
		w.wantCalls("a restart", "GET Secret data/db", "GET Secret shop/db")

		w.deliver("data/d")
		w.wantCalls("a namespace that is no longer chosen", "GET Namespace shop", "GET Secret data/db", "DELETE Secret shop/db")
		w.wantStatus("data/d", "0 of 0")
	})
}

func TestTheCallsAsACopyEnds(t *testing.T) {
	removedWithSource := func(route *deliver.Route) { route.Policy.OnSourceMissing = deliver.Remove }
	for name, test := range map[string]struct {
		end   func(*world)
		calls []string
		data  string
	}{
		"the owner is deleted": {
			func(w *world) { w.deleteOwner("data/d", false) },
			[]string{"DELETE Secret shop/db"}, "absent",
		},
		"the owner asks to keep it as it goes": {
			func(w *world) { w.deleteOwner("data/d", true) },
			[]string{"PATCH Secret shop/db"}, "password=first",
		},
		"consent is withdrawn": {
			func(w *world) { w.deliver("data/d", to("shop"), refused) },
			[]string{"GET Namespace shop", "GET Secret data/db", "DELETE Secret shop/db"}, "absent",
		},
		"the source is deleted": {
			func(w *world) { w.Delete(refOf("data/db")) },
			[]string{"GET Namespace shop", "GET Secret data/db", "DELETE Secret shop/db"}, "absent",
		},
		"the policy changes while nothing can be delivered": {
			func(w *world) { w.deliver("data/d", to("shop"), retained, suspended) },
			[]string{"PATCH Secret shop/db"}, "password=first",
		},
		"it has another writer's key": {
			func(w *world) {
				w.putSecret("shop/db", "password=first", "theirs=x")
				w.begin()
				w.deleteOwner("data/d", false)
			},
			[]string{"PATCH Secret shop/db"}, "theirs=x",
		},
		"a rival takes it over": {
			func(w *world) {
				w.putSecret("blog/db", "password=rival")
				w.deliver("blog/d", to("shop"))
				w.begin()
				w.wantStatus("blog/d", "0 of 1, Conflict")
				w.deleteOwner("data/d", false)
			},
			[]string{"GET Namespace shop", "PATCH Secret shop/db"}, "password=rival",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.deliver("data/d", to("shop"), removedWithSource)
				w.begin()
				test.end(w)
				w.wantCalls(name, test.calls...)
				w.wantData("shop/db", test.data)
			})
		})
	}
}

func TestTheCallsThatReplaceAnImmutableCopy(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliver("data/d", to("shop"))
		w.settle()
		editSecret(w.Server, "shop/db", func(secret *corev1.Secret) { secret.Immutable = new(true) })
		w.begin()
		w.putSecret("data/db", "password=second")
		const backup = "Secret shop/keyward-spare-7bdc25d1694ef984782a"
		want := []string{"GET Secret data/db", "GET Secret shop/db", "POST Secret shop/db (dry run)", "DELETE Secret shop/db (dry run)",
			"POST " + backup, "DELETE Secret shop/db", "POST Secret shop/db", "DELETE " + backup}
		w.settle()
		// The watch may show the backup after it has gone, and that costs one more read.
		calls := slices.DeleteFunc(w.TakeCalls(), func(call kubetest.Call) bool { return call.String() == "GET "+backup })
		w.want("the calls", fmt.Sprintf("%q", calls), fmt.Sprintf("%q", want))
		w.wantData("shop/db", "password=second")
	})
}

func TestNoCallIsMadeForWhatIsNotOurs(t *testing.T) {
	inWorld(t, func(w *world) {
		w.putSecret("shop/db", "password=theirs")
		w.deliver("data/d", to("shop", "nowhere"))
		w.wantCalls("a foreign Secret and a missing namespace", "GET Secret data/db")
		w.wantStatus("data/d", "0 of 2, NamespaceMissing")

		w.addNamespaces("nowhere")
		w.wantCalls("the namespace", "GET Namespace nowhere", "POST Secret nowhere/db")
		w.wantStatus("data/d", "1 of 2, Conflict")
	})
}

func TestTheCallsThatAttachAPullSecret(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Put(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "builder"}})
		w.putSecret("data/db", corev1.DockerConfigJsonKey+"={}")
		editSecret(w.Server, "data/db", func(secret *corev1.Secret) { secret.Type = corev1.SecretTypeDockerConfigJson })
		w.settle()
		w.deliver("data/d", to("shop"), func(route *deliver.Route) { route.Destinations[0].Attach = glob.List{"build*"} })
		w.wantCalls("the first copy", "GET Secret data/db", "GET Namespace shop", "POST Secret shop/db",
			"GET ServiceAccount shop/builder", "PATCH ServiceAccount shop/builder", "GET ServiceAccount shop/builder")
		w.deleteOwner("data/d", false)
		w.wantCalls("its end", "GET ServiceAccount shop/builder", "PATCH ServiceAccount shop/builder", "DELETE Secret shop/db")
		account := w.Get(refOf("shop/db").Beside(kube.ServiceAccount, "builder")).(*corev1.ServiceAccount)
		if len(account.ImagePullSecrets) > 0 {
			w.Errorf("the account still lists %v", account.ImagePullSecrets)
		}
	})
}

func TestARefusedWriteIsReportedAndRetried(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Intercept(refuse(func(call kubetest.Call) bool { return call.IsWrite() && call.Ref.Namespace == "shop" }))
		w.deliver("data/d", to("shop", "blog"))
		w.settle()
		w.wantStatus("data/d", "1 of 2, APIError")
		w.Intercept(nil)
		w.settle()
		w.wantStatus("data/d", "2 of 2")
	})
}

func TestAFailedWithdrawalLeavesStatusOnceItSucceeds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliver("data/d", to("shop"))
		w.settle()
		w.putSecret("shop/db", "password=first", "theirs=x")
		w.Intercept(refuse(func(call kubetest.Call) bool { return call.IsWrite() && call.Ref.Namespace == "shop" }))
		w.deliver("data/d")
		w.settle()
		w.wantStatus("data/d", "0 of 0, APIError")
		w.Intercept(nil)
		w.wait(time.Minute)
		w.wantStatus("data/d", "0 of 0")
		w.wantData("shop/db", "theirs=x")
	})
}
