package plan

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/rotation"
)

// A protected value changes only by a request that names it. A request for all values leaves it out.

// protected names the recipe's protected values.
func (r *Recipe) protected() sets.Set[string] {
	names := sets.New[string]()
	for _, v := range r.Generated() {
		if v.Protected {
			names.Insert(v.Name())
		}
	}
	return names
}

func errAllProtected(names sets.Set[string]) error {
	return fmt.Errorf("every generated value is protected; name the one to change, with --value or values=: %s", strings.Join(sets.List(names), ", "))
}

// announceProtected says what a request that has been honoured has left out.
func (d *Draft) announceProtected(request rotation.Request) {
	if names := d.Recipe.protected(); len(names) > 0 && len(request.Values) == 0 {
		d.Announce(event.Normal("Protected", "Request %q names no value, so it leaves the protected ones alone: %s", request.Token, strings.Join(sets.List(names), ", ")))
	}
}

// mayRegenerate reports whether a value that the ledger lacks may be made anew without a request.
func (d *Draft) mayRegenerate(v *Generated) bool {
	return d.Secret == nil && d.Recipe.Policy.RegenerateLost && !v.Protected
}

// rotateCommandFor is the command that gives one value a new version.
func (d *Draft) rotateCommandFor(name string) string {
	if d.Recipe.protected().Has(name) {
		return d.RotateCommand() + " --value " + name
	}
	return d.RotateCommand()
}
