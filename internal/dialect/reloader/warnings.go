package reloader

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// maxWarnings bounds the Events about the annotations of one object.
	maxWarnings = 10
	maxTypos    = 2
)

// concern reports whether any annotation or label of a source is meant for Reloader.
func (a *annotationNames) concern(meta *kube.Meta) bool {
	return len(a.meantForReloader(meta.Annotations))+len(a.meantForReloader(meta.Labels)) > 0
}

func (a *annotationNames) meantForReloader(entries map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(name string) bool { return !a.isMeantForReloader(name) })
}

// nearest returns the one of Reloader's own names that an annotation may be a misspelling of.
// Names from flags are left out, as they can be short enough to resemble anything.
func (a *annotationNames) nearest(annotation string) string {
	// This saves most of the work, since few names have either word.
	if !strings.Contains(annotation, "reloader") && !strings.Contains(annotation, "stakater") {
		return ""
	}
	standard := slices.DeleteFunc(a.known(), func(name string) bool { return !strings.Contains(name, domain) })
	return dialect.Nearest(annotation, standard, maxTypos)
}

// checkSource warns of the annotations on a Secret or ConfigMap that do nothing.
func (a *annotationNames) checkSource(_ context.Context, meta *kube.Meta) ([]*problem.Problem, error) {
	return bounded(a.checkMetadata(meta.Kind, meta.Labels, meta.Annotations)), nil
}

// checkWorkload is the same for a workload and its pod template.
func (a *annotationNames) checkWorkload(w *workload.Workload) []*problem.Problem {
	warnings := a.checkMetadata(w.Ref.Kind, w.GetLabels(), w.GetAnnotations())
	for _, annotation := range a.meantForReloader(w.Template) {
		// Charts often put the same annotations in both places.
		if own, isSet := w.GetAnnotations()[annotation]; !isSet || own != w.Template[annotation] {
			warnings = append(warnings, a.checkInTemplate(w, annotation)...)
		}
	}
	return bounded(warnings)
}

func bounded(warnings []*problem.Problem) []*problem.Problem {
	return warnings[:min(len(warnings), maxWarnings)]
}

func (a *annotationNames) checkMetadata(kind kube.Kind, labels, annotations map[string]string) (warnings []*problem.Problem) {
	for _, annotation := range a.meantForReloader(annotations) {
		warnings = append(warnings, a.checkAnnotation(kind, annotation, annotations[annotation])...)
	}
	for _, annotation := range a.known() {
		_, isLabel := labels[annotation]
		_, isAnnotation := annotations[annotation]
		if isLabel && !isAnnotation {
			warnings = append(warnings, dialect.Doubts(annotation, errors.New("it is set as a label, and counts only as an annotation"))...)
		}
	}
	return warnings
}

func (a *annotationNames) checkAnnotation(kind kube.Kind, annotation, value string) []*problem.Problem {
	kinds := a.kindsThatRead(annotation)
	switch {
	case annotation == providerClassAuto, annotation == providerClassReload, annotation == providerClassExclude:
		return []*problem.Problem{problem.Stall(problem.Unsupported,
			"%s: a SecretProviderClass is not followed; have it sync to a Secret with secretObjects, and name that Secret", annotation)}
	case len(kinds) == 0:
		return dialect.Doubts(annotation, a.explainUnknown(annotation))
	case !slices.Contains(kinds, kind):
		return dialect.Doubts(annotation, fmt.Errorf("it has no effect on a %s; it is read on the kinds %v", kind, kinds))
	}
	return dialect.Doubts(annotation, a.checkValue(annotation, value))
}

func (a *annotationNames) explainUnknown(annotation string) error {
	for _, r := range a.renames() {
		if r.standard == annotation {
			return fmt.Errorf("it has no effect, as --%s has replaced it with %s", r.flag, *r.name)
		}
	}
	if meant := a.nearest(strings.ToLower(annotation)); meant != "" {
		return fmt.Errorf("no such annotation is known, so it has no effect; did you mean %s?", meant)
	}
	return errors.New("no such annotation is known, so it has no effect; correct or remove it")
}

func (a *annotationNames) checkValue(annotation, value string) error {
	if value == "" {
		return nil
	}
	switch annotation {
	case a.auto, a.secretAuto, a.configMapAuto:
		if _, err := strconv.ParseBool(value); err != nil {
			return errors.New(`it is neither "true" nor "false", and counts as false`)
		}
	case a.search, a.match, a.ignore:
		if value != "true" && !strings.EqualFold(value, "false") {
			return errors.New(`it is not exactly "true", and counts as false`)
		}
	case rolloutStrategy:
		if value != "restart" && value != "rollout" {
			return errors.New(`it is neither "restart" nor "rollout", and counts as rollout`)
		}
	case excludeSecrets, excludeConfigMaps:
		return checkExclusions(value)
	}
	return nil
}

func checkExclusions(text string) error {
	for _, item := range itemsOf(text) {
		if !isSourceName(item) {
			return fmt.Errorf("%.80q is not a name, and excludes nothing; list exact names", item)
		}
	}
	return nil
}

func (a *annotationNames) checkInTemplate(w *workload.Workload, annotation string) []*problem.Problem {
	isChoosing := slices.Contains(a.choosing(), annotation)
	switch {
	case !isChoosing && slices.Contains(a.kindsThatRead(annotation), w.Ref.Kind):
		return dialect.Doubts(annotation, errors.New("it has no effect in the pod template; move it to the workload's own annotations"))
	case isChoosing && !a.countsInTemplate(w, annotation):
		return dialect.Doubts(annotation, errors.New("it has no effect in the pod template, as the workload's own annotations choose the sources; move it there"))
	}
	return a.checkAnnotation(w.Ref.Kind, annotation, w.Template[annotation])
}

// countsInTemplate reports whether an annotation in the pod template is read for any kind of source.
func (a *annotationNames) countsInTemplate(w *workload.Workload, annotation string) bool {
	return slices.ContainsFunc(sourceKinds, func(kind kube.Kind) bool {
		typedAuto, reload, exclude := a.forKind(kind)
		choosesKind := slices.Contains([]string{a.auto, a.search, typedAuto, reload}, annotation)
		return annotation == exclude || choosesKind && a.readsTemplate(w, kind)
	})
}

// checkUncovered warns of the annotations that only say how to restart a workload, on one that is not covered.
func (a *annotationNames) checkUncovered(w *workload.Workload) (warnings []*problem.Problem) {
	for _, annotation := range []string{a.pausePeriod, rolloutStrategy} {
		if slices.Contains(a.kindsThatRead(annotation), w.Ref.Kind) {
			warnings = append(warnings, dialect.Ineffective(&kube.Meta{Annotations: w.GetAnnotations()}, "while none of Reloader's annotations chooses a source", annotation)...)
		}
	}
	return warnings
}

// checkLists warns of the items of reload annotations that cannot be read, or hardly mean what they say.
func (r *reloader) checkLists(w *workload.Workload) (warnings []*problem.Problem) {
	for _, kind := range sourceKinds {
		_, reload, _ := r.annotations.forKind(kind)
		list := r.rulesFor(w, kind).list
		warnings = append(warnings, dialect.Doubts(reload, slices.Concat(list.Faults, list.Doubts)...)...)
	}
	return warnings
}
