package metrics

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube/owned"
)

// listTimeout is how long a scrape waits for caches that have yet to sync.
const listTimeout = time.Second

// Collectors returns all of the metrics. The gauges are read off the objects in cache at each scrape.
func Collectors(cache client.Reader) []prometheus.Collector {
	return []prometheus.Collector{
		syncs, failedSyncs, providerCalls,
		newConditions[api.ExternalSecretList](cache, operator.ExternalSecret, func(o *api.ExternalSecret) []api.Condition { return o.Status.Conditions }),
		newConditions[api.SecretStoreList](cache, operator.SecretStore, func(o *api.SecretStore) []api.Condition { return o.Status.Conditions }),
		newConditions[api.ClusterSecretStoreList](cache, operator.ClusterSecretStore, func(o *api.ClusterSecretStore) []api.Condition { return o.Status.Conditions }),
		newConditions[api.ClusterExternalSecretList](cache, operator.ClusterExternalSecret, func(o *api.ClusterExternalSecret) []api.Condition { return o.Status.Conditions }),
		newConditions[push.PushSecretList](cache, operator.PushSecret, func(o *push.PushSecret) []api.Condition { return o.Status.Conditions }),
		newConditions[push.ClusterPushSecretList](cache, operator.ClusterPushSecret, func(o *push.ClusterPushSecret) []api.Condition { return o.Status.Conditions }),
	}
}

// conditions is the gauge of the Ready conditions of one kind.
type conditions struct {
	gauge   *prometheus.Desc
	cache   client.Reader
	newList func() client.ObjectList
	of      func(runtime.Object) []api.Condition
}

func newConditions[List any, Object runtime.Object](cache client.Reader, kind owned.API, of func(Object) []api.Condition) conditions {
	return conditions{
		gauge: prometheus.NewDesc(strings.ToLower(kind.Kind)+"_status_condition", "1 if the condition of a "+kind.Kind+" has that status, and otherwise 0.",
			[]string{"name", "namespace", "condition", "status"}, nil),
		cache:   cache,
		newList: func() client.ObjectList { return any(new(List)).(client.ObjectList) },
		of:      func(object runtime.Object) []api.Condition { return of(object.(Object)) },
	}
}

func (c conditions) Describe(out chan<- *prometheus.Desc) { out <- c.gauge }

func (c conditions) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	list := c.newList()
	if c.cache.List(ctx, list, client.UnsafeDisableDeepCopy) != nil {
		return // The kind is not installed, or its cache has yet to sync.
	}
	_ = meta.EachListItem(list, func(item runtime.Object) error { // It fails only for what is not a list.
		c.collectOne(out, item.(client.Object))
		return nil
	})
}

func (c conditions) collectOne(out chan<- prometheus.Metric, object client.Object) {
	ready := operator.ReadyIn(c.of(object))
	if ready.Status == "" {
		return
	}
	for _, status := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse} {
		value := 0.0
		if ready.Status == status {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(c.gauge, prometheus.GaugeValue, value, object.GetName(), object.GetNamespace(), api.Ready, string(status))
	}
}
