package reloader

import (
	"slices"
	"strings"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const domain = "reloader.stakater.com/"

// No flag renames these annotations.
const (
	excludeSecrets    = "secrets.exclude." + domain + "reload"
	excludeConfigMaps = "configmaps.exclude." + domain + "reload"
	rolloutStrategy   = domain + "rollout-strategy"
	// lastReloadedFrom is what Reloader wrote in pod templates. To remove it would roll the workload.
	lastReloadedFrom = domain + "last-reloaded-from"

	providerClassAuto    = "secretproviderclass." + domain + "auto"
	providerClassReload  = "secretproviderclass." + domain + "reload"
	providerClassExclude = "secretproviderclasses.exclude." + domain + "reload"
)

// annotationNames has the names that flags can replace.
type annotationNames struct {
	auto, secretAuto, configMapAuto string
	secretReload, configMapReload   string
	search, match, ignore           string
	pausePeriod, pausedAt           string
}

// rename is a flag that replaces the name of one annotation.
type rename struct {
	name *string
	// option is the flag's name in Reloader's record of its options.
	flag, option, standard string
}

func (a *annotationNames) renames() []rename {
	return []rename{
		{&a.auto, "auto-annotation", "reloaderAutoAnnotation", domain + "auto"},
		{&a.secretAuto, "secret-auto-annotation", "secretReloaderAutoAnnotation", "secret." + domain + "auto"},
		{&a.configMapAuto, "configmap-auto-annotation", "configmapReloaderAutoAnnotation", "configmap." + domain + "auto"},
		{&a.secretReload, "secret-annotation", "secretUpdateOnChangeAnnotation", "secret." + domain + "reload"},
		{&a.configMapReload, "configmap-annotation", "configmapUpdateOnChangeAnnotation", "configmap." + domain + "reload"},
		{&a.search, "auto-search-annotation", "autoSearchAnnotation", domain + "search"},
		{&a.match, "search-match-annotation", "searchMatchAnnotation", domain + "match"},
		{&a.ignore, "ignore-annotation", "ignoreResourceAnnotation", domain + "ignore"},
		{&a.pausePeriod, "pause-deployment-annotation", "pauseDeploymentAnnotation", "deployment." + domain + "pause-period"},
		{&a.pausedAt, "pause-deployment-time-annotation", "pauseDeploymentTimeAnnotation", "deployment." + domain + "paused-at"},
	}
}

// forKind returns the annotations that apply to one kind of source.
func (a *annotationNames) forKind(kind kube.Kind) (auto, reload, exclude string) {
	if kind == kube.Secret {
		return a.secretAuto, a.secretReload, excludeSecrets
	}
	return a.configMapAuto, a.configMapReload, excludeConfigMaps
}

// choosing returns the annotations by which a workload chooses its sources. They can also be in its pod template.
func (a *annotationNames) choosing() []string {
	return []string{a.auto, a.secretAuto, a.configMapAuto, a.secretReload, a.configMapReload, a.search, excludeSecrets, excludeConfigMaps}
}

// known returns all the annotations that are served.
func (a *annotationNames) known() []string {
	return append(a.choosing(), a.match, a.ignore, a.pausePeriod, a.pausedAt, rolloutStrategy)
}

// kindsThatRead returns the kinds on which an annotation counts. It returns none for one that is unknown.
func (a *annotationNames) kindsThatRead(annotation string) (kinds []kube.Kind) {
	switch {
	case slices.Contains(a.choosing(), annotation):
		kinds = workload.Kinds
	case annotation == a.pausePeriod, annotation == a.pausedAt:
		kinds = []kube.Kind{workload.Deployment}
	case annotation == rolloutStrategy:
		kinds = []kube.Kind{workload.ArgoRollout}
	}
	// Flags can give an annotation of sources the same name as one of workloads.
	if annotation == a.match || annotation == a.ignore {
		return slices.Concat(kinds, sourceKinds)
	}
	return kinds
}

// prefixes selects the annotations for the caches to keep. It includes likely misspellings, so that those get a warning.
func (a *annotationNames) prefixes() []string {
	prefixes := append(a.known(), "reloader.", "stakater.")
	for _, subject := range []string{"secret", "secrets", "configmap", "configmaps", "deployment", "secretproviderclass", "secretproviderclasses"} {
		prefixes = append(prefixes, subject+".reloader.", subject+".exclude.")
	}
	return prefixes
}

// isMeantForReloader leaves out the annotations of Stakater's other tools, and of other tools that reload.
func (a *annotationNames) isMeantForReloader(annotation string) bool {
	if annotation == lastReloadedFrom {
		return false
	}
	lower := strings.ToLower(annotation)
	return strings.Contains(lower, "reloader.stakater.") || a.nearest(lower) != "" || slices.Contains(a.known(), annotation)
}
