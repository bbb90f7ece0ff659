package deliver_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
)

// edge is a member cluster in memory. It has the namespace shop.
type edge struct {
	*kubetest.Server
	cluster          *kube.Cluster
	namespaces       []string
	namespaceChanged func(string, *corev1.Namespace)
	disconnect       func()
}

func newEdge(w *world) *edge {
	m := &edge{Server: kubetest.NewServer(w.T), namespaces: []string{"shop"}}
	m.Put(newNamespace("shop"))
	return m
}

func (m *edge) connect(w *world) {
	ctx, cancel := context.WithCancel(w.life)
	m.cluster = m.Watch(ctx, kube.Options{Member: "edge"})
	serve := w.engine.Connect("edge", m)
	w.inBackground(func(context.Context) { serve(ctx) })
	m.disconnect = func() {
		cancel()
		w.engine.Disconnect("edge", problem.Retry(problem.MemberUnreachable, "member edge does not answer"))
	}
}

func (m *edge) Cluster() *kube.Cluster { return m.cluster }

func (m *edge) FollowNamespaces(changed func(string, *corev1.Namespace)) {
	m.namespaceChanged = changed
	for _, name := range m.namespaces {
		changed(name, namespaceOn(m.Server, name))
	}
}

func (m *edge) Namespace(_ context.Context, name string) (*corev1.Namespace, error) {
	return namespaceOn(m.Server, name), nil
}

func (m *edge) CreateNamespace(_ context.Context, name string) error {
	m.Put(newNamespace(name))
	m.namespaceChanged(name, namespaceOn(m.Server, name))
	return nil
}

func (m *edge) Kubeconfig(_ string, token sensitive.Value) (sensitive.Value, error) {
	return token, nil
}

func toEdge(namespaces ...string) option {
	return func(route *deliver.Route) {
		there := destination("db", namespaces...)
		there.Mint = true
		route.Members = map[string]deliver.MemberDestination{"edge": {Named: true, Destinations: []deliver.Destination{there}}}
	}
}

func TestAMemberThatIsAwayLosesNothingAndCatchesUp(t *testing.T) {
	inWorld(t, func(w *world) {
		m := newEdge(w)
		m.connect(w)
		w.deliver("data/d", toEdge("shop"))
		w.settle()
		w.wantStatus("data/d", "1 of 1")

		m.disconnect()
		w.putSecret("data/db", "password=second")
		w.settle()
		w.wantStatus("data/d", "0 of 1, MemberUnreachable")
		lagging, known := w.engine.Lagging(refOf("data/db"))
		w.want("what lags", fmt.Sprint(lagging, known), "map[member edge:cannot be reached] true")

		m.connect(w)
		w.settle()
		w.want("the copy", dataOf(m.Server, "shop/db"), "password=second")
		w.want("the member's calls", fmt.Sprint(m.TakeCalls()), "[POST Secret shop/db GET Secret shop/db PATCH Secret shop/db]")

		w.engine.Forget("edge")
		w.deleteOwner("data/d", false)
		w.settle()
		w.want("the copy on a former member", dataOf(m.Server, "shop/db"), "password=second")
	})
}

func TestANamespaceIsCreatedOnAMemberOnlyIfThatIsAllowed(t *testing.T) {
	inWorld(t, func(w *world) {
		m := newEdge(w)
		m.connect(w)
		w.deliver("data/d", toEdge("shop", "new"))
		w.settle()
		w.wantStatus("data/d", "1 of 2, NamespaceMissing")
		w.deliver("data/d", toEdge("shop", "new"), granting(deliver.Grant{CreateNamespace: true}))
		w.settle()
		w.wantStatus("data/d", "2 of 2")
		w.want("the copy", dataOf(m.Server, "new/db"), "password=first")
	})
}

func TestAPolicyThatChangesWhileAMemberIsAwayOutlivesItsOwnerAndARestart(t *testing.T) {
	inWorld(t, func(w *world) {
		m := newEdge(w)
		m.connect(w)
		w.deliver("data/d", toEdge("shop"))
		w.begin()
		m.disconnect()
		w.deliver("data/d", toEdge("shop"), retained)
		const record = "ConfigMap keyward-system/keyward-deletion-policy-eee144e5adc37ba4169b"
		w.wantCalls("the new policy", "POST "+record)
		w.deleteOwner("data/d", true)
		w.start()
		m.connect(w)
		w.wantCalls("the member's return", "DELETE "+record)
		w.want("the copy", dataOf(m.Server, "shop/db"), "password=first")
	})
}

func TestATokenIsMintedOnAMemberAndCollected(t *testing.T) {
	inWorld(t, func(w *world) {
		nameAccount := func(name string) {
			editSecret(w.Server, "data/db", func(secret *corev1.Secret) {
				secret.Type, secret.Annotations = corev1.SecretTypeServiceAccountToken, map[string]string{corev1.ServiceAccountNameKey: name}
			})
			w.settle()
		}
		nameAccount("robot")
		m := newEdge(w)
		m.connect(w)
		collected := func(route *deliver.Route) {
			back := destination("db-edge", "data")
			back.Collect = kube.Ref{Kind: kube.Secret, Namespace: "shop", Name: "db", Member: "edge"}
			route.Destinations = []deliver.Destination{back}
		}
		w.deliver("data/d", toEdge("shop"), collected, granting(deliver.Grant{Collect: true}))
		w.settle()
		w.want("the member's calls", fmt.Sprint(m.TakeCalls()), "[POST ServiceAccount shop/robot POST Secret shop/db]")
		w.want("the token before its cluster has filled it", dataOf(m.Server, "shop/db"), "")
		w.wantStatus("data/d", "0 of 2, Progressing")

		robot := refOf("shop/db").Beside(kube.ServiceAccount, "robot")
		editSecret(m.Server, "shop/db", func(secret *corev1.Secret) {
			secret.Annotations[corev1.ServiceAccountUIDKey] = string(m.Get(robot).GetUID())
			secret.Data = map[string][]byte{corev1.ServiceAccountTokenKey: []byte("minted")}
		})
		w.settle()
		w.wantData("data/db-edge", "kubeconfig=minted")
		w.wantStatus("data/d", "2 of 2")

		nameAccount("successor")
		if m.Get(robot) != nil || dataOf(m.Server, "shop/db") != "" {
			w.Error("the former account or its token is still there")
		}
	})
}
