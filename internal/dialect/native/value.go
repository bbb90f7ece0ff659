package native

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
)

const (
	defaultRefresh    v1alpha1.Duration = "5m"
	defaultGrace      v1alpha1.Duration = "5m"
	defaultMaxOverlap v1alpha1.Duration = "7d"
)

// valuesOf returns the values by name, except that each comes after its issuer.
func valuesOf(namespace string, specs map[string]v1alpha1.Value) (values []plan.Value, err error) {
	done := sets.New[string]()
	var add func(name string, depth int) error
	add = func(name string, depth int) error {
		if done.Has(name) {
			return nil
		}
		v, err := valueOf(valueSpec{specs[name], name, namespace})
		issuer := issuerValueOf(v)
		ca := specs[issuer].Certificate
		switch {
		case err != nil:
			return problem.Stall(problem.InvalidSpec, "value %s: %v", name, err)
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
			return nil, err
		}
	}
	return values, nil
}

func valueOf(spec valueSpec) (plan.Value, error) {
	v, err := sourceOf(spec)
	if err != nil {
		return nil, err
	}
	generated := plan.AsGenerated(v)
	if generated == nil {
		return v, nil // The CRD allows home and rotate only on generated values.
	}
	if spec.Home != nil {
		interval, err := durationOf("refreshInterval", cmp.Or(spec.Home.RefreshInterval, defaultRefresh))
		if err != nil {
			return nil, err
		}
		generated.Shared = &plan.Pull{Interval: interval}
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

// storeKeyOf is for a value that has a store or a home.
func storeKeyOf(spec v1alpha1.Value) v1alpha1.StoreKey {
	if spec.Home != nil {
		return spec.Home.StoreKey
	}
	return spec.Store.StoreKey
}

func rotationOf(spec *v1alpha1.Rotation) (r plan.Rotation, err error) {
	switch keep := spec.KeepPrevious; {
	case keep == nil:
	case keep.Until == "":
		r.KeepPrevious, err = durationOf("keepPrevious.for", keep.For)
	default:
		r.UntilRolledOut = true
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
