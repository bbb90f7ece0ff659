// Package objectkey is the source of values that are one key of a Secret or ConfigMap.
package objectkey

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

// Value is a key of an object, which must be in the owner's namespace.
type Value struct {
	plan.Named
	Object kube.Ref
	Key    string
}

// Parts implements plan.Value.
func (Value) Parts() []string { return []string{value.Whole} }

// Resolve implements plan.Value.
func (v Value) Resolve(inputs *plan.Inputs) (plan.Resolved, error) {
	object, err := inputs.Source(v.Name(), v.Object)
	if err != nil {
		return plan.Resolved{}, err
	}
	content, present := object.Data[v.Key]
	if !present {
		return plan.Resolved{}, problem.Wait(problem.InputMissing, "value %s needs key %s of %s, which has no such key; add it", v.Name(), v.Key, v.Object)
	}
	return plan.Resolved{Content: value.Of(content)}, nil
}
