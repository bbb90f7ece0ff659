package dialect

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/member"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/backup"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/store/pool"
)

// Host is what a dialect runs in.
type Host struct {
	Produce *produce.Engine
	Deliver *deliver.Engine
	Members *member.Fleet
	Names   *owned.Names
	Cluster *kube.Cluster
	Views   kube.Views
	Cache   cache.Cache
	// Client writes status and annotations. It reads from Cache.
	Client client.Client
	// Config is the controller's own, for a dialect that derives a client from it.
	Config *rest.Config
	Clock  clock.PassiveClock
	// Trusted namespaces deliver without consent.
	Trusted glob.List
	Log     logr.Logger
	Events  *event.Recorder
	// SystemNamespace holds the credentials of cluster-scoped kinds.
	SystemNamespace string
	Stores          connect.Settings
	// StorePool has the clients of the stores of all dialects.
	StorePool *pool.Pool
	// AccountJobs says that an administrator allows Jobs to be run for accounts.
	AccountJobs bool
	// Backups is nil if there is no backup store. The dialect that has ClusterStores gives it its store.
	Backups *backup.Keeper
	// Jobs are run while this replica leads. Add to them with Lead.
	Jobs []func(context.Context)
	// DryRuns say what those jobs would do first, for `keyward takeover`. They only read.
	DryRuns []func(context.Context) ([]owned.Finding, error)
	// Steps run once those jobs that write other objects than status, for `keyward plan`, whose client keeps writes in memory. They call no store.
	Steps []func(context.Context) error
	// Advisers say what an administrator must do or know before a takeover, in whole sentences. They only read.
	Advisers []func(context.Context) ([]string, error)
	// Metrics has those of the dialects. They are exposed while this replica leads.
	Metrics *prometheus.Registry
	// Validators say what is wrong with objects of the kinds that have no status. They only read.
	Validators map[owned.API]Validator
	// ManifestChecks are for `keyward check`. Add to them with CheckManifests.
	ManifestChecks []ManifestCheck
	// SeesOnlyFiles says that there is no cluster, so an object that the views lack may well exist.
	SeesOnlyFiles bool

	// RestartDialect, unless nil, translates another tool's annotations on workloads. Set it from Install.
	RestartDialect rollout.Dialect
	// ReconsiderWorkloads has that dialect asked again about the workloads of a namespace.
	ReconsiderWorkloads func(namespace string)

	Startup     *Startup
	StatusPaces StatusPaces
	// WaitForKind is WaitForCRD in the controller, and RequireKind on the command line.
	WaitForKind KindWaiter
}

// Validator checks one owner. refusal, unless nil, is why the owner has no effect at all.
type Validator func(context.Context, owned.Owner) (refusal *problem.Problem, warnings []*problem.Problem, err error)

// Lead has job run, until its context ends, while this replica leads. Call it from Install.
func (h *Host) Lead(job func(context.Context)) { h.Jobs = append(h.Jobs, job) }
