package reloader

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	auto   = `@auto: "true"`
	search = `@search: "true"`

	secret, configMap = "Secret/db", "ConfigMap/settings"
	both              = configMap + " " + secret

	mounted  = "containers: [{volumeMounts: [{name: v}]}], volumes: [{name: v, %s}]"
	readsKey = "containers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: password}}}]}]"
)

func annotated(source, annotations string) map[string]string {
	return map[string]string{source: "annotations: {" + annotations + "}"}
}

func TestWhichSourcesRestart(t *testing.T) {
	matching := annotated(secret, `@match: "true"`)
	ignored := annotated(secret, `@ignore: "true"`)
	similar := map[string]string{"Secret/app": "", "Secret/app-1": "", "Secret/my-db": "", "Secret/a.b": "", "Secret/a-b": ""}
	optional := "containers: [{envFrom: [{secretRef: {name: later, optional: true}}]}]"
	for name, test := range map[string]struct {
		scene
		restarts, warning string
	}{
		"no annotation":       {scene{}, "", ""},
		"auto":                {scene{own: auto}, both, ""},
		"auto as 1":           {scene{own: `@auto: "1"`}, both, ""},
		"auto as T":           {scene{own: `@auto: "T"`}, both, ""},
		"auto as yes":         {scene{own: `@auto: "yes"`}, "", `neither "true" nor "false"`},
		"auto with a space":   {scene{own: `@auto: " true"`}, "", `neither "true" nor "false"`},
		"auto for Secrets":    {scene{own: "secret." + auto}, secret, ""},
		"auto for ConfigMaps": {scene{own: "configmap." + auto}, configMap, ""},

		"one key":             {scene{own: auto, pod: readsKey}, secret + "/password", ""},
		"an init container":   {scene{own: auto, pod: "initC" + readsKey[1:]}, secret + "/password", ""},
		"a volume":            {scene{own: auto, pod: fmt.Sprintf(mounted, "secret: {secretName: db}")}, secret, ""},
		"a projected volume":  {scene{own: auto, pod: fmt.Sprintf(mounted, "projected: {sources: [{configMap: {name: settings}}]}")}, configMap, ""},
		"an unmounted volume": {scene{own: auto, pod: "volumes: [{name: v, secret: {secretName: db}}]"}, "", ""},
		"a pull secret":       {scene{own: auto, pod: "imagePullSecrets: [{name: db}]"}, "", ""},

		"a named Secret":              {scene{own: "secret.@reload: other"}, "Secret/other", ""},
		"named ConfigMaps":            {scene{own: `configmap.@reload: " other , settings,"`}, "ConfigMap/other " + configMap, ""},
		"all keys of a named one":     {scene{own: "secret.@reload: db", pod: readsKey}, secret + " " + secret + "/password", ""},
		"a pattern":                   {scene{own: `secret.@reload: "app-.*"`, sources: similar}, "Secret/app-1", ""},
		"a dot":                       {scene{own: "secret.@reload: a.b", sources: similar}, "Secret/a-b Secret/a.b", ""},
		"an escaped dot":              {scene{own: `secret.@reload: 'a\.b'`, sources: similar}, "Secret/a.b", ""},
		"a leading star":              {scene{own: `secret.@reload: "*-db"`, sources: similar}, "Secret/my-db", ""},
		"a glob":                      {scene{own: `secret.@reload: "app-*"`, sources: similar}, "Secret/app", "not a glob"},
		"an invalid item":             {scene{own: `secret.@reload: "(,other"`}, "Secret/other", "not a regular expression"},
		"an alternation that differs": {scene{own: `secret.@reload: "app|db"`, sources: similar}, "Secret/app " + secret, "must match a whole name"},
		"one that does not":           {scene{own: `secret.@reload: "other|db"`}, secret + " Secret/other", ""},
		"Keyward's own records": {scene{own: `secret.@reload: "x.*,x1"`, sources: map[string]string{
			"Secret/x1": "labels: {keyward.dev/ledger: a}", "Secret/x2": "annotations: {keyward.dev/spare-for: a}", "Secret/x3": "",
		}}, "Secret/x3", ""},

		"search":                   {scene{own: search, sources: matching}, secret, ""},
		"search as True":           {scene{own: `@search: "True"`, sources: matching}, "", `not exactly "true"`},
		"match as True":            {scene{own: search, sources: annotated(secret, `@match: "True"`)}, "", ""},
		"a match that is not read": {scene{own: search, sources: annotated("Secret/other", `@match: "true"`)}, "", ""},
		"a match without search":   {scene{own: "configmap." + auto, sources: matching}, configMap, ""},

		"ignore before auto":         {scene{own: auto, sources: ignored}, configMap, ""},
		"ignore before a list":       {scene{own: "secret.@reload: db", sources: ignored}, "", ""},
		"ignore as True":             {scene{own: auto, sources: annotated(secret, `@ignore: "True"`)}, both, ""},
		"ignore on a workload":       {scene{own: auto + `, @ignore: "true"`}, both, "no effect on a Deployment"},
		"an excluded Secret":         {scene{own: auto + `, secrets.exclude.@reload: "x, db"`}, configMap, ""},
		"an excluded ConfigMap":      {scene{own: auto + ", configmaps.exclude.@reload: settings"}, secret, ""},
		"exclusion before a list":    {scene{own: "secret.@reload: db, secrets.exclude.@reload: db"}, "", ""},
		"a pattern excludes nothing": {scene{own: auto + `, secrets.exclude.@reload: "d.*"`}, both, "list exact names"},
		"false cancels no list":      {scene{own: `@auto: "false", secret.@reload: db`}, secret, ""},
		"false cancels no search":    {scene{own: `@auto: "false", ` + search, sources: matching}, secret, ""},
		"false cancels no auto":      {scene{own: auto + `, secret.@auto: "false"`}, both, ""},
		"search and auto add up":     {scene{own: auto + ", " + search}, both, ""},

		"all":                      {scene{flags: "--auto-reload-all"}, both, ""},
		"all, with an empty auto":  {scene{flags: "--auto-reload-all", own: `@auto: ""`}, both, ""},
		"all, with search":         {scene{flags: "--auto-reload-all", own: search}, both, ""},
		"all, but false":           {scene{flags: "--auto-reload-all", own: `@auto: "false"`}, "", ""},
		"all, but one kind":        {scene{flags: "--auto-reload-all", own: `secret.@auto: "false"`}, configMap, ""},
		"all, but in the template": {scene{flags: "--auto-reload-all", template: `@auto: "false"`}, "", ""},

		"the template":                   {scene{template: auto}, both, ""},
		"a list in the template":         {scene{template: "secret.@reload: other"}, "Secret/other", ""},
		"the workload hides it":          {scene{own: `@search: "false"`, template: auto}, "", "no effect in the pod template"},
		"it hides it for one kind":       {scene{own: "secret.@reload: other", template: auto}, configMap + " Secret/other", ""},
		"both places alike":              {scene{own: auto, template: auto}, both, ""},
		"an exclusion in the template":   {scene{own: auto, template: "secrets.exclude.@reload: db"}, configMap, "where Reloader did not read it"},
		"one there that changes nothing": {scene{own: auto, template: "secrets.exclude.@reload: other"}, both, ""},
		"what Reloader wrote":            {scene{own: auto, template: `@last-reloaded-from: "{}"`}, both, ""},

		"a StatefulSet":          {scene{kind: workload.StatefulSet, own: auto}, both, ""},
		"a DaemonSet":            {scene{kind: workload.DaemonSet, own: auto}, both, ""},
		"a CronJob":              {scene{kind: workload.CronJob, template: auto}, both, ""},
		"an ignored CronJob":     {scene{kind: workload.CronJob, own: auto, flags: "--ignored-workload-types=jobs,cronjobs"}, "", ""},
		"a Rollout":              {scene{kind: workload.ArgoRollout, own: auto, flags: "--is-Argo-Rollouts=true"}, both, ""},
		"a Rollout with no flag": {scene{kind: workload.ArgoRollout, own: auto}, "", "--is-Argo-Rollouts"},

		"an ignored kind":         {scene{own: auto, flags: "--resources-to-ignore=configMaps"}, secret, ""},
		"its namespace":           {scene{own: auto, flags: "--namespaces=a,shop"}, both, ""},
		"another namespace":       {scene{own: auto, flags: "--namespaces=a"}, "", ""},
		"an ignored namespace":    {scene{own: auto, flags: "--namespaces-to-ignore=shop"}, "", ""},
		"a selected namespace":    {scene{own: auto, flags: "--namespace-selector=env in (dev,prod),env:prod,env:*,env=*"}, both, ""},
		"an unselected namespace": {scene{own: auto, flags: "--namespace-selector=env:dev"}, "", ""},
		"selected sources":        {scene{own: auto, flags: "--resource-label-selector=a", sources: map[string]string{secret: "labels: {a: b}"}}, secret, ""},
		"a new name":              {scene{own: `example.test/auto: "true"`, flags: "--auto-annotation=example.test/auto"}, both, ""},
		"the replaced name":       {scene{own: auto, flags: "--auto-annotation=example.test/auto"}, "", "--auto-annotation has replaced it"},
		"a new name on a source":  {scene{own: search, flags: "--search-match-annotation=m", sources: annotated(secret, `m: "true"`)}, secret, ""},

		"an absent source":                {scene{own: auto, pod: optional}, "", ""},
		"one that was recorded":           {scene{own: auto, pod: optional, recorded: []string{"Secret/later"}}, "Secret/later", ""},
		"one whose creation counts":       {scene{own: auto, pod: optional, flags: "--reload-on-create=true"}, "Secret/later", ""},
		"a failed read is not an absence": {scene{own: "secret.@reload: unreadable"}, "Secret/unreadable", ""},
		"creation with a pattern":         {scene{own: `secret.@reload: "o.*"`, flags: "--reload-on-create"}, "Secret/other", "exact name"},

		"auto for a SecretProviderClass": {scene{own: "secretproviderclass." + auto}, "", "SecretProviderClass is not followed"},
		"a named SecretProviderClass":    {scene{template: "secretproviderclass.@reload: a"}, "", "SecretProviderClass is not followed"},
		"an excluded one":                {scene{own: "secretproviderclasses.exclude.@reload: a"}, "", "SecretProviderClass is not followed"},
		"a missing plural":               {scene{own: auto + ", secret.exclude.@reload: db"}, both, "did you mean secrets.exclude.@reload?"},
		"a misspelt domain":              {scene{own: `reloader.stakatar.com/auto: "true"`}, "", "did you mean @auto?"},
		"an unknown annotation":          {scene{own: `@everything: "true"`}, "", "no such annotation"},
		"another tool's annotation":      {scene{own: `forecastle.stakater.com/expose: "true"`}, "", ""},
		"a label":                        {scene{labels: auto}, "", "set as a label"},
		"pacing without cover":           {scene{own: `keyward.dev/restart-window: ""`}, "", "no effect without"},
		"pacing with cover":              {scene{own: auto + `, keyward.dev/restart-window: ""`}, both, ""},
	} {
		t.Run(name, func(t *testing.T) {
			request := test.translate(t)
			if got := usesOf(request, false); got != test.restarts || got != "" && !request.Covers {
				t.Errorf("it restarts for %q, want %q; covered: %v", got, test.restarts, request.Covers)
			}
			expectWarning(t, request.Warnings, test.warning)
		})
	}
}

func TestALeadingStarMatchesAnyBeginningUnderReloader(t *testing.T) {
	if !regexp.MustCompile("^*-db$").MatchString("my-db") {
		t.Error("rewriteLeadingStar keeps a meaning that the item never had")
	}
}

func TestWhatIsFollowedAndRestartsNothing(t *testing.T) {
	for name, test := range map[string]struct {
		scene
		want string
	}{
		"sources that lack match":   {scene{own: search}, both},
		"the other kind":            {scene{own: "secret." + auto}, configMap},
		"a named source to ignore":  {scene{own: auto + ", secret.@reload: other", sources: annotated("Secret/other", `@ignore: "true"`)}, "Secret/other"},
		"a deleted source":          {scene{own: auto + `, secret.@reload: "x.*"`, recorded: []string{"Secret/x1", "Secret/y", "Pod/x2"}}, "Secret/x1"},
		"one that was never there":  {scene{own: auto + ", secret.@reload: x1"}, ""},
		"one whose creation counts": {scene{own: auto + ", secret.@reload: x.1", flags: "--reload-on-create"}, "Secret/x.1"},
	} {
		if got := usesOf(test.translate(t), true); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestDeletedSourcesAreBounded(t *testing.T) {
	s := scene{own: `secret.@reload: "x.*,z"`, pod: "containers: []", recorded: []string{"Secret/z"}}
	for i := range 3 * maxDeleted {
		s.recorded = append(s.recorded, fmt.Sprint("Secret/x", i))
	}
	request := s.translate(t)
	if len(request.Uses) != maxDeleted+1 || !request.Ignored.Has(refOf("Secret/z")) || !request.ChoosesByName {
		t.Errorf("it follows %s", usesOf(request, true))
	}
}

func TestAWorkloadThatReadsNothingIsNotCoveredByTheFlag(t *testing.T) {
	if (scene{flags: "--auto-reload-all", pod: "containers: []"}).translate(t).Covers {
		t.Error("it is covered")
	}
}

func TestHowAWorkloadIsRestarted(t *testing.T) {
	const (
		period   = auto + ", deployment.@pause-period: 5m"
		pausedAt = `, deployment.@paused-at: "2030-01-01T10:00:00Z"`
		argo     = "--is-argo-rollouts"
	)
	for name, test := range map[string]struct {
		scene
		want, warning string
	}{
		"a period":                   {scene{own: period}, "after 5m0s", ""},
		"an invalid period":          {scene{own: auto + ", deployment.@pause-period: soon"}, "held", "no length of time"},
		"a negative period":          {scene{own: auto + ", deployment.@pause-period: -1s"}, "held", "no length of time"},
		"a period in the template":   {scene{own: auto, template: "deployment.@pause-period: 5m"}, "", "no effect in the pod template"},
		"a period on another kind":   {scene{own: period, kind: workload.DaemonSet}, "", "no effect on a DaemonSet"},
		"a period alone":             {scene{own: "deployment.@pause-period: 5m"}, "", "chooses a source"},
		"Reloader's pause":           {scene{own: period + pausedAt, spec: "paused: true"}, "after 5m0s, resumed at 10:05:00", ""},
		"one that has lost its rule": {scene{own: pausedAt[2:], spec: "paused: true"}, "resumed at 10:00:00", ""},
		"someone else's pause":       {scene{own: period, spec: "paused: true"}, "after 5m0s", ""},
		"a pause that has ended":     {scene{own: period + pausedAt}, "after 5m0s", "left from an earlier pause"},
		"a pause with no time":       {scene{own: auto + ", deployment.@paused-at: noon", spec: "paused: true"}, "", "stays paused"},
		"the strategy restart":       {scene{own: auto + ", @rollout-strategy: restart", kind: workload.ArgoRollout, flags: argo}, "in place", ""},
		"the strategy rollout":       {scene{own: auto + ", @rollout-strategy: rollout", kind: workload.ArgoRollout, flags: argo}, "", ""},
		"another strategy":           {scene{own: auto + ", @rollout-strategy: Restart", kind: workload.ArgoRollout, flags: argo}, "", "counts as rollout"},
		"a strategy on another kind": {scene{own: auto + ", @rollout-strategy: restart"}, "", "no effect on a Deployment"},
	} {
		t.Run(name, func(t *testing.T) {
			request := test.translate(t)
			var got []string
			if request.Delay > 0 {
				got = append(got, "after "+request.Delay.String())
			}
			if request.Fault != "" {
				got = append(got, "held")
			}
			if request.Pause != nil && request.Covers {
				got = append(got, "resumed at "+request.Pause.Until.Format(time.TimeOnly))
			}
			if request.InPlace {
				got = append(got, "in place")
			}
			if strings.Join(got, ", ") != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			expectWarning(t, request.Warnings, test.warning)
		})
	}
}

func TestWarningsOnSources(t *testing.T) {
	names := scene{}.reloader(t).annotations
	for metadata, want := range map[string]string{
		`annotations: {@match: "true", @ignore: "false"}`: "",
		`annotations: {@match: "yes"}`:                    `not exactly "true"`,
		`annotations: {@ignored: "true"}`:                 "did you mean @ignore?",
		`annotations: {@auto: "true"}`:                    "no effect on a Secret",
		`labels: {@match: "true"}`:                        "set as a label",
	} {
		meta := &kube.Meta{Ref: refOf(secret)}
		decode(t, metadata, meta)
		warnings, _ := names.checkSource(t.Context(), meta)
		expectWarning(t, warnings, want)
		if !names.concern(meta) {
			t.Errorf("%s would not be checked", metadata)
		}
	}
}

func TestListsAreCompiledOnceAndTheirMemoryIsBounded(t *testing.T) {
	var cache listCache
	if first := cache.get("app-.*"); first != cache.get("app-.*") {
		t.Error("the list was compiled again")
	}
	for i := range 400 {
		cache.get(fmt.Sprintf("%d[a-z]{900}", i))
	}
	if cache.weight > maxCachedWeight || len(cache.byText) > maxCachedWeight/900 {
		t.Errorf("%d lists weigh %d", len(cache.byText), cache.weight)
	}
}
