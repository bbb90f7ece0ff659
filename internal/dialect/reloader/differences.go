package reloader

import (
	"errors"
	"fmt"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// differences warns where the workload's annotations choose other sources than they did under Reloader.
func (f *sourceFinder) differences() (warnings []*problem.Problem) {
	for _, kind := range sourceKinds {
		rules, hasRules := f.rules[kind]
		if !hasRules {
			continue
		}
		_, reload, exclude := f.annotations.forKind(kind)
		warnings = append(warnings, dialect.Doubts(reload, f.differencesOfList(kind, rules.list)...)...)
		warnings = append(warnings, dialect.Doubts(exclude, f.differencesOfExclusions(kind, rules)...)...)
	}
	return warnings
}

func (f *sourceFinder) differencesOfList(kind kube.Kind, list *patternList) (causes []error) {
	if f.reloadOnCreate && list.hasExpressions() {
		causes = append(causes, errors.New("--reload-on-create restarts only for a source that is listed by its exact name; a new source that an expression matches is followed from then on"))
	}
	if len(list.alternations) == 0 {
		return causes
	}
	unmatched := slices.DeleteFunc(f.namesInCache(kind), list.matches)
	for _, item := range list.alternations {
		if slices.ContainsFunc(unmatched, item.ungrouped.MatchString) {
			causes = append(causes, fmt.Errorf("each alternative of %.80q must match a whole name, so it chooses fewer %ss than it did under Reloader; add .* where more may follow or come before", item.Text, kind))
		}
	}
	return causes
}

func (f *sourceFinder) differencesOfExclusions(kind kube.Kind, rules rules) (causes []error) {
	for _, name := range rules.excludedInTemplate {
		if rules.coveredUnderReloader(f.describe(f.workload.Ref.Beside(kind, name))) {
			causes = append(causes, fmt.Errorf("it excludes %s %.80q from the pod template, where Reloader did not read it; move it to the workload's own annotations, or remove it", kind, name))
		}
	}
	return causes
}
