package reloader

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// maxDeleted bounds the deleted sources of one kind that an expression keeps in a marker.
// Names with a generated suffix never come back, and would fill it.
const maxDeleted = 50

// sourceFinder finds the sources of one covered workload.
type sourceFinder struct {
	*reloader
	workload *workload.Workload
	rules    rulesByKind
	// recorded is the sources that the workload's marker has, of which some may have gone.
	recorded sets.Set[kube.Ref]
	// read is the sources that the pods read.
	read sets.Set[kube.Ref]
}

// follow fills in what the engine is to follow, and which of that restarts nothing.
// A source that no rule covers is still followed, so that one update can both cover it and change it.
func (f *sourceFinder) follow(request *plan.Request) {
	request.Uses = map[workload.Use]bool{}
	f.read = sets.New[kube.Ref]()
	for use, isRequired := range f.workload.Uses() {
		f.read.Insert(use.Object)
		if isRequired || f.mayBeFollowed(use.Object) {
			request.Uses[use] = isRequired
		} else {
			// Its first content must be recorded when it appears, or its first change would be missed.
			request.ChoosesByName = true
		}
	}
	for kind, rules := range f.rules {
		if len(rules.list.Items) == 0 {
			continue
		}
		request.ChoosesByName = true
		for _, ref := range f.named(kind, rules.list) {
			allKeys := workload.Use{Object: ref}
			if _, isFollowed := request.Uses[allKeys]; !isFollowed {
				request.Uses[allKeys] = false
			}
		}
	}
	request.Ignored = sets.New[kube.Ref]()
	for use := range request.Uses {
		if !f.restartsFor(use.Object) {
			request.Ignored.Insert(use.Object)
		}
	}
}

// isAbsent is false if the cache cannot tell. The engine then fails to read the source, and says so.
func (f *sourceFinder) isAbsent(ref kube.Ref) bool {
	meta, err := f.sources.Known(ref)
	return meta == nil && err == nil
}

// mayBeFollowed is false for a source whose creation is to restart nothing. The engine takes the creation of one that it follows for a change.
func (f *sourceFinder) mayBeFollowed(ref kube.Ref) bool {
	return f.reloadOnCreate || f.recorded.Has(ref) || !f.isAbsent(ref)
}

// named returns the sources that a list chooses: those that exist, and those that may be created or come back.
func (f *sourceFinder) named(kind kube.Kind, list *patternList) (refs []kube.Ref) {
	names := sets.New(list.names...)
	names.Insert(slices.DeleteFunc(f.namesInCache(kind), func(name string) bool { return !list.matches(name) })...)
	deleted := 0
	for _, name := range f.recordedNames(kind) {
		if deleted < maxDeleted && !names.Has(name) && list.matches(name) {
			names.Insert(name)
			deleted++
		}
	}
	for name := range names {
		ref := f.workload.Ref.Beside(kind, name)
		meta, _ := f.sources.Known(ref)
		if f.mayBeFollowed(ref) && !isKeywardsRecord(meta) {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (f *sourceFinder) namesInCache(kind kube.Kind) (names []string) {
	for meta := range f.sources.InNamespace(f.workload.Ref.Namespace) {
		if meta.Kind == kind && !isKeywardsRecord(meta) {
			names = append(names, meta.Name)
		}
	}
	return names
}

// recordedNames is sorted, so that each job keeps the same deleted sources.
func (f *sourceFinder) recordedNames(kind kube.Kind) (names []string) {
	for ref := range f.recorded {
		if ref.Kind == kind && isSourceName(ref.Name) {
			names = append(names, ref.Name)
		}
	}
	slices.Sort(names)
	return names
}

// isKeywardsRecord is true for a ledger, a PushSecret's record and a replacement backup. Those change when no value does.
func isKeywardsRecord(meta *kube.Meta) bool {
	if meta == nil {
		return false
	}
	_, isLedger := meta.Labels[ledger.Label]
	_, isPushRecord := meta.Annotations[kube.Domain+"pushes-of"]
	_, isBackup := meta.Annotations[kube.ReplacementAnnotation]
	return isLedger || isPushRecord || isBackup
}

// restartsFor reports whether the rules cover a source as it is now.
func (f *sourceFinder) restartsFor(ref kube.Ref) bool {
	rules, hasRules := f.rules[ref.Kind]
	return hasRules && rules.cover(f.describe(ref))
}

func (f *sourceFinder) describe(ref kube.Ref) source {
	s := source{name: ref.Name, isRead: f.read.Has(ref)}
	meta, _ := f.sources.Known(ref)
	if meta == nil {
		// Pods that never read a source lack nothing while it is gone.
		s.isIgnored = !s.isRead && f.isAbsent(ref)
		return s
	}
	s.isIgnored = meta.Annotations[f.annotations.ignore] == "true" || !f.sourceSelector.Matches(labels.Set(meta.Labels))
	s.hasMatch = meta.Annotations[f.annotations.match] == "true"
	return s
}
