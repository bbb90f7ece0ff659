package generators

import (
	"cmp"
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/produce/credential"
)

// check is what `keyward check` says of a generator: what the controller would tell each of its users.
func (g *Generators) check(_ context.Context, object client.Object) (review problem.Review, _ error) {
	for _, kind := range kinds {
		if reflect.TypeOf(object) == reflect.TypeOf(kind.object) {
			named := id{kind.name, object.GetNamespace(), object.GetName()}
			review.Refuse(g.refusalOf(object, named))
		}
	}
	return review, nil
}

func (g *Generators) refusalOf(object client.Object, named id) *problem.Problem {
	namespace := cmp.Or(named.namespace, dialect.StandInNamespace)
	if refusal := g.generatorOf(object, named, namespace, "value").Refusal; refusal != nil {
		return refusal
	}
	defined, err := g.define(object)
	if err == nil && defined.issuer != nil {
		// A translation's first run reads nothing, so any fault in its result is the spec's.
		providers.NeedsOf(g.connector.WithStandIns(providers.Needs{}), scopeOf(named, namespace), func(env *providers.Environment) credential.Issuer {
			unconnected := defined.issuer.translate(env)
			err = credential.CheckSpec(unconnected)
			return unconnected
		})
	}
	return problem.From(err)
}
