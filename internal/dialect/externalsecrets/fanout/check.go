package fanout

import (
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
)

// check is what `keyward check` says of a parent, and of the child that it would put in any namespace.
func (c *controller) check(ctx context.Context, object client.Object) (review problem.Review, _ error) {
	if reflect.TypeOf(object) != reflect.TypeOf(c.kinds.newParent()) {
		return review, nil
	}
	p := newParent(c.kinds, operator.InstanceOf(c.host, object), object)
	child := p.fill(c.kinds.newChild())
	child.SetNamespace(dialect.StandInNamespace)
	child.SetName(p.childName)
	review, err := c.host.Review(ctx, child)
	review.Refuse(p.invalid)
	return review, err
}
