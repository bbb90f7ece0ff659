package controller

import (
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout"
)

// Options are the settings of `keyward run`.
type Options struct {
	// Dialects lists the dialects that are on.
	Dialects []dialect.Dialect
	// Registered lists the compatibility dialects, whether they are on or off.
	Registered []dialect.Dialect

	SystemNamespace   string
	TrustedNamespaces glob.List
	WatchNamespaces   []string
	GCPEndpoint       string
	AzureEndpoint     string
	// BackupStore, unless empty, is the ClusterStore that keeps every generated value, under ClusterName.
	BackupStore, ClusterName string
	// Recovering says that no value is generated.
	Recovering bool
	// AccountJobs says that accounts of the kind job are served.
	AccountJobs bool
	// HubID is this cluster's name on members.
	HubID string
	// MemberCommands lists the commands that members' kubeconfigs may run.
	MemberCommands []string
	// Settings has these options as flags. The leader publishes them for the command line to read.
	Settings map[string]string
	// Restarts is nil if no workload is to be restarted.
	Restarts *rollout.Settings
	// StoresOnLoopback keeps every store and member to loopback addresses, for tests and emulators.
	StoresOnLoopback bool
	// StoreProxy, unless nil, is the administrator's proxy for secret managers.
	StoreProxy *egress.Proxy

	LeaderElect bool
	// WatchIdle is how long a watch may be silent before it is started again.
	WatchIdle       time.Duration
	MetricsAddress  string
	HealthAddresses []string
	ProfileAddress  string

	Clock clock.WithDelayedExecution
	Log   logr.Logger
}

// forCluster adapts the dialects to the versions that a cluster serves now.
func (o Options) forCluster(config *rest.Config) (Options, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return o, err
	}
	kinds, err := apiutil.NewDynamicRESTMapper(config, httpClient)
	if err != nil {
		return o, err
	}
	o.Dialects, err = dialect.ForCluster(o.Dialects, kinds)
	if err != nil {
		return o, fmt.Errorf("cannot use the cluster: %w", err)
	}
	return o, nil
}

// storeSettings keeps tenants' stores from reaching the controller's own Pod, where a sidecar
// may answer with its identity. If the API server is on loopback, there is no such Pod.
func (o Options) storeSettings(config *rest.Config) connect.Settings {
	server, err := url.Parse(config.Host)
	serverIsLocal := err == nil && net.ParseIP(server.Hostname()).IsLoopback()
	return connect.Settings{
		GCPEndpoint:   o.GCPEndpoint,
		AzureEndpoint: o.AzureEndpoint,
		Network:       egress.Network{AllowLoopback: true, LoopbackOnly: o.StoresOnLoopback, Proxy: o.StoreProxy},
		TenantNetwork: egress.Network{AllowLoopback: serverIsLocal, LoopbackOnly: o.StoresOnLoopback, Proxy: o.StoreProxy},
	}
}

// cacheOptions says what the cache of Secrets and the like must hold for the dialects.
func (o Options) cacheOptions() kube.Options {
	cached := kube.Options{Namespaces: o.WatchNamespaces, Predecessors: dialect.FieldManagers(o.Registered)}
	for _, d := range o.Dialects {
		cached.AnnotationPrefixes = append(cached.AnnotationPrefixes, d.AnnotationPrefixes...)
		if d.Kinds != nil {
			cached.Kinds = append(cached.Kinds, d.Kinds()...)
		}
	}
	return cached
}
