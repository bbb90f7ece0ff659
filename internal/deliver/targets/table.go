package targets

import (
	"iter"

	"keyward.dev/keyward/internal/kube"
)

// targetTable has the records by member and then by namespace, so that either can be gone through without the others.
type targetTable map[string]map[string]namespaceTargets

type namespaceTargets map[kindAndName]*targetRecord

type kindAndName struct {
	kind kube.Kind
	name string
}

// get returns nil for a target that has no record.
func (t targetTable) get(ref kube.Ref) *targetRecord {
	return t[ref.Member][ref.Namespace][kindAndName{ref.Kind, ref.Name}]
}

func (t targetTable) getOrAdd(ref kube.Ref) *targetRecord {
	if target := t.get(ref); target != nil {
		return target
	}
	if t[ref.Member] == nil {
		t[ref.Member] = map[string]namespaceTargets{}
	}
	if t[ref.Member][ref.Namespace] == nil {
		t[ref.Member][ref.Namespace] = namespaceTargets{}
	}
	target := &targetRecord{ref: ref}
	t[ref.Member][ref.Namespace][kindAndName{ref.Kind, ref.Name}] = target
	return target
}

func (t targetTable) remove(ref kube.Ref) {
	delete(t[ref.Member][ref.Namespace], kindAndName{ref.Kind, ref.Name})
	if len(t[ref.Member][ref.Namespace]) == 0 {
		delete(t[ref.Member], ref.Namespace)
	}
	if len(t[ref.Member]) == 0 {
		delete(t, ref.Member)
	}
}

// onCluster yields the targets on a member, or on the hub and in stores if the name is empty.
func (t targetTable) onCluster(member string) iter.Seq[*targetRecord] {
	return func(yield func(*targetRecord) bool) {
		for _, inNamespace := range t[member] {
			for _, target := range inNamespace {
				if !yield(target) {
					return
				}
			}
		}
	}
}

func (t targetTable) all() iter.Seq[*targetRecord] {
	return func(yield func(*targetRecord) bool) {
		for member := range t {
			for target := range t.onCluster(member) {
				if !yield(target) {
					return
				}
			}
		}
	}
}
