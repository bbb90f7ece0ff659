package controller

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"keyward.dev/keyward/internal/kube"
)

// newManager returns a manager for the dialects' kinds. lease is used only if the options ask for leader election.
func newManager(config *rest.Config, options Options, lease resourcelock.Interface) (manager.Manager, error) {
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme)
	for _, d := range options.Dialects {
		kinds.Register(d.AddToScheme...)
	}
	scheme := runtime.NewScheme()
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// Failing on a missing informer keeps a stray read from caching every Secret whole.
	caching := cache.Options{DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true}
	for _, namespace := range options.WatchNamespaces {
		if caching.DefaultNamespaces == nil {
			caching.DefaultNamespaces = map[string]cache.Config{}
		}
		caching.DefaultNamespaces[namespace] = cache.Config{}
	}
	return manager.New(config, manager.Options{
		Scheme:                              scheme,
		Logger:                              options.Log,
		Cache:                               caching,
		Client:                              client.Options{FieldOwner: kube.FieldManager},
		Metrics:                             metrics.Options{BindAddress: "0"},
		LeaderElection:                      options.LeaderElect,
		LeaderElectionID:                    LeaseName,
		LeaderElectionResourceLockInterface: lease,
		RenewDeadline:                       new(renewDeadline),
	})
}
