package dialect

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/kube/owned"
)

const testAnnotation = kube.Domain + "test"

// slowDialect takes a second to translate an object, unless that is named "quick".
type slowDialect struct {
	Annotated
	quickTranslations atomic.Int32
}

func (d *slowDialect) Translate(ctx context.Context, _ kube.View, owner owned.Owner) (*deliver.Route, error) {
	if owner.Name == "quick" {
		d.quickTranslations.Add(1)
		return nil, nil
	}
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	return nil, nil
}

func putAnnotated(server *kubetest.Server, namespace, name, request string) {
	server.Put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{testAnnotation: request}}})
}

// newTestHost has a running delivery engine, with d as the dialect of annotated Secrets.
func newTestHost(t *testing.T, server *kubetest.Server, d deliver.Dialect) *Host {
	cluster := server.Watch(t.Context(), kube.Options{})
	engine := deliver.New(deliver.Config{
		Cluster: cluster,
		Views:   server.Views(cluster),
		Lineage: &owned.Lineage{Meta: cluster.Meta},
		Names:   &owned.Names{},
		Events:  server.Recorder(),
		Clock:   clock.RealClock{},
	})
	engine.Register(KindAPI("test", kube.Secret), d)
	var running sync.WaitGroup
	running.Go(func() { engine.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return &Host{Cluster: cluster, Deliver: engine}
}

func TestOneTenantsEditDoesNotFillTheLinesOfAllOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := kubetest.NewServer(t)
		for i := range 200 {
			putAnnotated(server, fmt.Sprint("team-", i), "slow", "first")
		}
		d := &slowDialect{}
		owners := NewAnnotatedOwners(newTestHost(t, server, d), "test", []kube.Kind{kube.Secret}, func(meta *kube.Meta) (string, bool) {
			return meta.Annotations[testAnnotation], true
		})
		owners.Open()
		time.Sleep(time.Hour)

		owners.RefreshAllFor("greedy")
		putAnnotated(server, "team-0", "quick", "first")
		time.Sleep(100 * time.Millisecond)
		if d.quickTranslations.Load() == 0 {
			t.Error("a tenant's own change waits behind the work that another has caused")
		}
	})
}

func TestReevaluatingANamespaceLooksAtNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := kubetest.NewServer(t)
		putAnnotated(server, "shop", "quick", "")
		putAnnotated(server, "blog", "quick", "")
		d := &slowDialect{}
		var isSelected atomic.Bool
		owners := NewAnnotatedOwners(newTestHost(t, server, d), "test", []kube.Kind{kube.Secret}, func(*kube.Meta) (string, bool) {
			return "", isSelected.Load()
		})
		owners.Open()
		isSelected.Store(true)

		for _, step := range []struct {
			namespace string
			want      int
		}{{"shop", 1}, {"shop", 1}, {"empty", 1}, {metav1.NamespaceAll, 2}} {
			owners.Reevaluate(step.namespace)
			synctest.Wait()
			if known, translated := len(owners.Named(kube.Secret, "quick")), int(d.quickTranslations.Load()); known != step.want || translated != step.want {
				t.Errorf("after namespace %q, %d owners are known and %d translated, want %d", step.namespace, known, translated, step.want)
			}
		}
	})
}
