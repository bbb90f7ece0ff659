// Package generators translates External Secrets Operator's generators into values of a Recipe.
package generators

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	generatorsapi "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// Generators resolves references to generators.
type Generators struct {
	host      *dialect.Host
	settings  stores.Settings
	connector *providers.Connector
	clock     clock.PassiveClock
	users     tracker.Tracker[owned.Owner, id]
	// wanted is signalled when a user has named a kind that is not watched.
	wanted chan struct{}
	// googleTransport, unless nil, carries the requests for Google's hosts. It is for tests.
	googleTransport http.RoundTripper
}

// id names a generator. With no name it stands for the whole kind.
type id struct{ kind, namespace, name string }

func (i id) String() string {
	return i.kind + " " + strings.TrimPrefix(i.namespace+"/"+i.name, "/")
}

// New returns the generators of a cluster.
func New(h *dialect.Host, settings stores.Settings) *Generators {
	g := &Generators{host: h, settings: settings, connector: settings.Connector(h), clock: h.Clock, wanted: make(chan struct{}, 1)}
	h.ReserveCredentials(g.isCredential)
	dialect.CheckManifests(h, g.check)
	return g
}

// Generator is a generator as one user may use it.
type Generator struct {
	// Refusal says why it cannot be used. Value is then nil.
	Refusal *problem.Problem
	// IsOfOtherClass says that another controller serves the generator's users.
	IsOfOtherClass bool

	// Value is a *plan.Generated or a *plan.Issued with no rotation. Its parts are named as the operator names the keys.
	// Only Vault knows the parts of its answer, so their names are nil there, and there may be none.
	Value plan.Value
	// IsUnguessable says that each version has at least 64 random bits.
	IsUnguessable bool
}

// ResolveFor returns the generator that a reference names, as a value of that name. The produce engine
// refreshes the user when the answer may have changed. An error means that a read failed.
func (g *Generators) ResolveFor(ctx context.Context, view kube.View, user owned.Owner, ref api.GeneratorRef, valueName string) (Generator, error) {
	kind, refusal := kindOf(ref)
	if refusal != nil {
		return Generator{Refusal: refusal}, nil //nolint:nilerr // A refusal is no failed read.
	}
	named := id{kind.name, user.Namespace, ref.Name}
	if kind.name == clusterKind {
		named.namespace = ""
	}
	g.users.Add(user, named, id{kind: kind.name})

	object := kind.newObject()
	switch err := view.Get(ctx, client.ObjectKey{Namespace: named.namespace, Name: named.name}, object); {
	case isNotServed(err):
		g.askForKinds()
		return Generator{Refusal: problem.Wait(problem.InputMissing, "%s cannot be read, because the CRD of its kind is not installed; `keyward manifests --crds-only` prints it", named)}, nil
	case kube.IsGone(err):
		return Generator{Refusal: problem.Wait(problem.InputMissing, "%s does not exist; create it", named)}, nil
	case err != nil:
		return Generator{}, fmt.Errorf("reading %s: %w", named, err)
	}
	return g.generatorOf(object, named, user.Namespace, valueName), nil
}

func isNotServed(err error) bool {
	_, isNotWatched := errors.AsType[*cache.ErrResourceNotCached](err)
	return isNotWatched || meta.IsNoMatchError(err)
}

func kindOf(ref api.GeneratorRef) (kind, *problem.Problem) {
	if version := generatorsapi.GroupVersion.String(); ref.APIVersion != "" && ref.APIVersion != version {
		return kind{}, problem.Stall(problem.Unsupported, "Keyward does not support generators of the apiVersion %.100q; use %s", ref.APIVersion, version)
	}
	if ref.Name == "" {
		return kind{}, problem.Stall(problem.InvalidSpec, "no generator is named; give generatorRef a name")
	}
	for _, kind := range kinds {
		if kind.name == ref.Kind {
			return kind, nil
		}
	}
	return kind{}, unsupported(ref.Kind)
}

func unsupported(kind string) *problem.Problem {
	return problem.Stall(problem.Unsupported, "Keyward does not support the generator %.100s; use another, or leave this object to External Secrets Operator", kind)
}

// generatorOf does no I/O. namespace is that of the user.
func (g *Generators) generatorOf(object client.Object, named id, namespace, valueName string) Generator {
	refused := func(err error) Generator { return Generator{Refusal: problem.From(fmt.Errorf("%s: %w", named, err))} }
	defined, err := g.define(object)
	switch {
	case g.settings.IsOtherClass(defined.class):
		return Generator{IsOfOtherClass: true, Refusal: problem.Wait(problem.Unsupported,
			"%s is left to the controller of the class %q, with all that uses it; to serve that class, set --%s", named, defined.class, stores.ClassFlag)}
	case err != nil:
		return refused(err)
	case defined.generator != nil:
		return Generator{Value: &plan.Generated{Named: plan.Named(valueName), Generator: defined.generator}, IsUnguessable: defined.isUnguessable}
	}
	source, err := defined.issuer.source(g.connector, named, scopeOf(named, namespace))
	if err != nil {
		return refused(err)
	}
	return Generator{Value: plan.NewIssued(valueName, source), IsUnguessable: defined.isUnguessable}
}

func scopeOf(generator id, userNamespace string) providers.Scope {
	if generator.kind == clusterKind {
		return providers.Scope{Origin: providers.InClusterGenerator, Namespace: userNamespace}
	}
	return providers.Scope{Origin: providers.InGenerator, Namespace: generator.namespace}
}

// Forget is for a user that has gone.
func (g *Generators) Forget(user owned.Owner) { g.users.Forget(user) }
