package native

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	defaultRefresh    v1alpha1.Duration = "5m"
	defaultGrace      v1alpha1.Duration = "5m"
	defaultMaxOverlap v1alpha1.Duration = "7d"
)

// valueSpec is one entry of a ManagedSecret's spec.values. sources.go turns it into a plan.Value.
type valueSpec struct {
	v1alpha1.Value
	name      string
	namespace string
	// owner is the name of the ManagedSecret.
	owner string
	// storeUses is shared by all values of the ManagedSecret.
	storeUses *[]storeUse
	issuers   issuers
}

// storeUse is a key in a store that a value names, and the field of that value which is to get the remote secret.
type storeUse struct {
	key    v1alpha1.StoreKey
	remote *pool.RemoteSecret
}

// useStore has remote filled in before the engine gets the recipe. The ManagedSecret is translated again when the store changes.
func (s valueSpec) useStore(key v1alpha1.StoreKey, remote *pool.RemoteSecret) {
	*s.storeUses = append(*s.storeUses, storeUse{key, remote})
}

// valuesOf returns the values in the order of their names, except that each comes after its issuer.
func valuesOf(namespace, owner string, specs map[string]v1alpha1.Value, issuers issuers) ([]plan.Value, []storeUse, error) {
	var values []plan.Value
	var storeUses []storeUse
	done := sets.New[string]()
	var add func(name string, depth int) error
	add = func(name string, depth int) error {
		if done.Has(name) {
			return nil
		}
		v, err := valueOf(valueSpec{specs[name], name, namespace, owner, &storeUses, issuers})
		if problem.Is(err, problem.NotPermitted) {
			return fmt.Errorf("value %s: %w", name, err)
		}
		if err != nil {
			return problem.Stall(problem.InvalidSpec, "value %s: %v", name, err)
		}
		issuer := issuerValueOf(v)
		ca := specs[issuer].Certificate
		switch {
		case issuer == "":
		case ca == nil || !ca.IsCA:
			return problem.Stall(problem.InvalidSpec, "value %s: its issuer %s is not a certificate of this object that has isCA", name, issuer)
		case depth > len(specs):
			return problem.Stall(problem.InvalidSpec, "value %s: it is among its own issuers", name)
		default:
			if err := add(issuer, depth+1); err != nil {
				return err
			}
		}
		values = append(values, v)
		done.Insert(name)
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if err := add(name, 0); err != nil {
			return nil, nil, err
		}
	}
	return values, storeUses, nil
}

// valueOf adds to a value's source the fields that any generated value can have.
func valueOf(spec valueSpec) (plan.Value, error) {
	v, err := sourceOf(spec)
	if err != nil {
		return nil, err
	}
	generated := plan.AsGenerated(v)
	if generated == nil {
		return v, nil // The CRD allows home and rotate only on generated values.
	}
	if spec.RenamedFrom == spec.name {
		return nil, errors.New("renamedFrom names the value itself; give the name that it had, or remove renamedFrom")
	}
	generated.RenamedFrom = spec.RenamedFrom
	generated.Protected = spec.Protected
	generated.Stages, err = stagesOf(spec.Value)
	if err != nil {
		return nil, err
	}
	if spec.Home != nil {
		interval, err := durationOf("refreshInterval", cmp.Or(spec.Home.RefreshInterval, defaultRefresh))
		if err != nil {
			return nil, err
		}
		generated.Shared = &plan.Pull{Interval: interval}
		spec.useStore(spec.Home.StoreKey, &generated.Shared.Remote)
	}
	if spec.Account != nil {
		spec.Rotate = withAccountOverlap(spec.Rotate)
	}
	if spec.Rotate != nil {
		generated.Rotation, err = rotationOf(spec.Rotate)
	}
	return v, err
}

// issuerValueOf names the value of the same object that signs v, if one does.
func issuerValueOf(v plan.Value) string {
	if generated := plan.AsGenerated(v); generated != nil {
		return generated.IssuerValue
	}
	return ""
}

func rotationOf(spec *v1alpha1.Rotation) (r plan.Rotation, err error) {
	switch keep := spec.KeepPrevious; {
	case keep == nil:
	case keep.Until == "":
		r.KeepPrevious, err = durationOf("keepPrevious.for", keep.For)
	default:
		r.UntilRolledOut = true
		r.UntilUnused = keep.Until == v1alpha1.UntilUnused
		r.KeepPrevious, err = durationOf("keepPrevious.max", cmp.Or(keep.Max, defaultMaxOverlap))
		if err == nil && keep.Grace != "0s" {
			r.Grace, err = durationOf("keepPrevious.grace", cmp.Or(keep.Grace, defaultGrace))
		}
	}
	if err != nil {
		return r, err
	}
	if spec.Schedule != "" {
		r.Schedule, err = rotation.ParseCron(spec.Schedule, spec.TimeZone)
		return r, err
	}
	every, err := durationOf("every", spec.Every)
	if every > 0 {
		r.Schedule = rotation.Every(every)
	}
	return r, err
}

func durationOf(field string, text v1alpha1.Duration) (time.Duration, error) {
	duration, err := rotation.ParseDuration(string(text))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", field, err)
	}
	return duration, nil
}
