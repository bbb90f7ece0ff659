package reloader

import (
	"slices"
	"strconv"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// rules is what one workload has asked for, about one kind of source.
type rules struct {
	// list names sources, which the pods need not read.
	list *patternList
	// auto covers every source that the pods read, and search those of them that have the annotation match.
	auto, search bool
	// byFlag says that auto comes from --auto-reload-all.
	byFlag bool
	// excluded is the names in the workload's own annotation, and excludedInTemplate those in its pod template's.
	excluded, excludedInTemplate []string
}

// rulesByKind has no entry for a kind that the workload asks nothing about, or that a flag ignores.
type rulesByKind map[kube.Kind]rules

// source is a Secret or ConfigMap, as the rules see it.
type source struct {
	name string
	// isRead says that the workload's pods read it.
	isRead bool
	// isIgnored says that its annotation, or --resource-label-selector, keeps it from restarting anything.
	isIgnored bool
	hasMatch  bool
}

func (r *reloader) rulesOf(w *workload.Workload) rulesByKind {
	all := rulesByKind{}
	for _, kind := range sourceKinds {
		rules := r.rulesFor(w, kind)
		if rules.asksForAnything() && !slices.Contains(r.ignoredKinds, kind) {
			all[kind] = rules
		}
	}
	return all
}

func (r *reloader) rulesFor(w *workload.Workload, kind kube.Kind) rules {
	typedAuto, reload, exclude := r.annotations.forKind(kind)
	chosen := w.GetAnnotations()
	if r.annotations.readsTemplate(w, kind) {
		chosen = w.Template
	}
	byFlag := r.autoReloadAll && chosen[r.annotations.auto] == "" && chosen[typedAuto] == ""
	return rules{
		list:               r.lists.get(chosen[reload]),
		auto:               byFlag || isTrue(chosen[r.annotations.auto]) || isTrue(chosen[typedAuto]),
		search:             chosen[r.annotations.search] == "true",
		byFlag:             byFlag,
		excluded:           itemsOf(w.GetAnnotations()[exclude]),
		excludedInTemplate: itemsOf(w.Template[exclude]),
	}
}

// readsTemplate reports whether the pod template chooses the sources of a kind. Any value on the workload itself prevents that.
func (a *annotationNames) readsTemplate(w *workload.Workload, kind kube.Kind) bool {
	typedAuto, reload, _ := a.forKind(kind)
	return !slices.ContainsFunc([]string{a.auto, a.search, typedAuto, reload}, func(annotation string) bool {
		_, isSet := w.GetAnnotations()[annotation]
		return isSet
	})
}

// isTrue allows no space around the value, as Reloader does not.
func isTrue(text string) bool {
	value, _ := strconv.ParseBool(text)
	return value
}

func (r rules) asksForAnything() bool { return r.auto || r.isAnnotated() }

// isAnnotated reports whether the workload would ask for something without --auto-reload-all.
func (r rules) isAnnotated() bool {
	return len(r.list.Items) > 0 || r.search || r.auto && !r.byFlag
}

func (all rulesByKind) isAnnotated() bool {
	for _, rules := range all {
		if rules.isAnnotated() {
			return true
		}
	}
	return false
}

// cover reports whether a change to the source restarts the workload.
func (r rules) cover(s source) bool {
	return r.coveredUnderReloader(s) && !slices.Contains(r.excludedInTemplate, s.name)
}

// coveredUnderReloader is Reloader's order of precedence, which knows no exclusions in the pod template.
func (r rules) coveredUnderReloader(s source) bool {
	switch {
	case s.isIgnored, slices.Contains(r.excluded, s.name):
		return false
	case r.list.matches(s.name):
		return true
	case r.search && s.hasMatch:
		return s.isRead
	}
	return r.auto && s.isRead
}
