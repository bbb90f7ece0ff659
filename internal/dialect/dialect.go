// Package dialect is what the dialects have in common. A dialect translates one
// tool's objects for the engines and shows the outcome in that tool's words. It
// writes no Secrets.
package dialect

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/connect"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/event"
	"keyward.dev/keyward/internal/glob"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/member"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/produce"
)

// Dialect describes one dialect to the controller and to the manifests.
type Dialect struct {
	Name string
	// Groups is the API groups whose CRDs it serves.
	Groups      []string
	AddToScheme runtime.SchemeBuilder
	// Predecessor is in the name or the image of the controller that it replaces.
	Predecessor string
	// Signs, unless nil, returns other signs that it is running.
	Signs func(context.Context, kube.View) []string
	// Rules, unless nil, returns the rights that it needs, beyond the engines'.
	Rules func() []rbacv1.PolicyRule
	// Kinds, unless nil, returns the kinds that it copies.
	Kinds func() []kube.Kind
	// AnnotationPrefixes is the annotations of Secrets and ConfigMaps that it reads.
	AnnotationPrefixes []string
	// Flags and ManifestFlags, unless nil, add its own to `keyward run` and `keyward manifests`.
	Flags, ManifestFlags func(*pflag.FlagSet)
	// Args, unless nil, returns the flags for `keyward run` that go with its ManifestFlags.
	Args func() []string
	// Install registers it with the engines, and returns how to start its watches.
	Install func(*Host) []Starter
}

// Starter sets up watches, and returns once they have synced. It runs on every
// replica after the cluster's cache has synced, and may wait for a CRD for ever.
type Starter func(context.Context) error

// InTurn returns a Starter that runs starters one after another.
func InTurn(starters ...Starter) Starter {
	return func(ctx context.Context) error {
		for _, start := range starters {
			if err := start(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// Host is what a dialect runs in.
type Host struct {
	Produce *produce.Engine
	Deliver *deliver.Engine
	Members *member.Fleet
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
	// Jobs are run while this replica leads. Add to them with Lead.
	Jobs []func(context.Context)
	// Surveys say what those jobs would do first, for `keyward takeover`, and only read.
	Surveys []func(context.Context) ([]owned.Finding, error)
	// Judges say what is wrong with objects of a kind that has no status, and only read.
	Judges  map[owned.API]Judge
	Startup *Startup
	// Impatient has a Starter fail with ErrUnavailable instead of waiting for a kind.
	Impatient bool
}

// Judge returns why an owner does nothing, if so, and what else it should hear of.
type Judge func(context.Context, owned.Owner) (refusal *problem.Problem, warnings []*problem.Problem, err error)

// Lead has job run, until its context ends, while this replica leads. Call it from Install.
func (h *Host) Lead(job func(context.Context)) { h.Jobs = append(h.Jobs, job) }

// OwnKinds returns the rules for serving kinds of one group, by their plurals.
func OwnKinds(group string, plurals ...string) []rbacv1.PolicyRule {
	return append(allow(group, plurals, "", "get", "list", "watch"), allow(group, plurals, "/status", "update")...)
}

// Controls returns the rules for naming objects of these kinds as a Secret's
// controller, where the cluster enforces ownerReference permissions.
func Controls(group string, plurals ...string) []rbacv1.PolicyRule {
	return allow(group, plurals, "/finalizers", "update")
}

// Annotates returns the rules for setting annotations and finalizers on objects of these kinds.
func Annotates(group string, plurals ...string) []rbacv1.PolicyRule {
	return allow(group, plurals, "", "patch")
}

func allow(group string, plurals []string, subresource string, verbs ...string) []rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{APIGroups: []string{group}, Verbs: verbs}
	for _, plural := range plurals {
		rule.Resources = append(rule.Resources, plural+subresource)
	}
	return []rbacv1.PolicyRule{rule}
}

// IsNamespaceName reports whether text could name a namespace. Check it before
// a user's text becomes part of a request's path.
func IsNamespaceName(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }
