package reloader

import (
	"strings"
	"testing"
)

func TestFlagsThatAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"--resources-to-ignore=pods":               "neither secrets nor configmaps",
		"--resources-to-ignore=secrets,configmaps": "name one",
		"--ignored-workload-types=deployments":     "neither jobs nor cronjobs",
		"--namespaces=a*":                          "not a namespace's name",
		"--namespaces-to-ignore=A":                 "not a namespace's name",
		"--namespaces=a;--namespace-selector=b":    "no effect beside --namespaces",
		"--namespace-selector=a b":                 "--namespace-selector",
		"--resource-label-selector=a in (":         "--resource-label-selector",
		"--ignore-annotation=":                     "not an annotation's name",
		"--reload-on-delete=true":                  "not served",
		"--enable-csi-integration":                 "not served",
		"--webhook-url=https://hooks.example.test": "not served",
	} {
		if _, _, err := parseFlags(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestRecordedOptionsBecomeAdvice(t *testing.T) {
	for _, test := range []struct{ flags, options, want string }{
		{"", `{"autoReloadAll": false, "webhookUrl": "", "resourcesToIgnore": null, "reloaderAutoAnnotation": "reloader.stakater.com/auto"}`, "The flags agree"},
		{"--is-argo-rollouts;--reload-strategy=annotations", `{"isArgoRollouts": true}`, "The flags agree"},
		{"--auto-reload-all", `{}`, ": --auto-reload-all=false"},
		{"", `{"reloadOnCreate": true, "resourcesToIgnore": ["secrets"], "workloadTypesToIgnore": ["jobs", "cronjobs"]}`,
			": --ignored-workload-types=jobs,cronjobs --reload-on-create=true --resources-to-ignore=secrets"},
		{"", `{"namespaceSelectors": ["env in (a", "b)"], "namespacesToIgnore": ["x"], "resourceSelectors": ["a=b"]}`,
			": --namespace-selector='env in (a,b)' --namespaces-to-ignore=x --resource-label-selector=a=b"},
		{"", `{"secretUpdateOnChangeAnnotation": "example.test/s"}`, ": --secret-annotation=example.test/s"},
		{"", `{"reloadOnDelete": true}`, "--reload-on-delete, which is not served"},
		{"", `{"enableCSIIntegration": true}`, "--enable-csi-integration, which is not served"},
		{"", `{"webhookUrl": "https://hooks.example.test/hidden"}`, "--webhook-url, which is not served"},
		{"", `{"namespacesToIgnore": ["\u001b[2J; echo"]}`, "invalid option"},
		{"", `{"autoReloadAll": "\u001b[2J"}`, "invalid option"},
		{"", `[`, "no JSON object"},
	} {
		f, _, err := parseFlags(test.flags)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(f.compareWith(refOf("ConfigMap/"+metaInfoName), test.options), " ")
		if !strings.Contains(got, test.want) || strings.Contains(got, "hidden") || strings.Contains(got, "\x1b") {
			t.Errorf("%s: got %q, want %q", test.options, got, test.want)
		}
	}
}
