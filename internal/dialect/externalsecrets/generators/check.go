package generators

import (
	"cmp"
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
)

// check is what `keyward check` says of a generator: what the controller would tell each of its users.
func (g *Generators) check(_ context.Context, object client.Object) (review problem.Review, _ error) {
	for _, kind := range kinds {
		if reflect.TypeOf(object) == reflect.TypeOf(kind.object) {
			named := id{kind.name, object.GetNamespace(), object.GetName()}
			review.Refuse(g.generatorOf(object, named, cmp.Or(named.namespace, dialect.StandInNamespace), "value").Refusal)
		}
	}
	return review, nil
}
