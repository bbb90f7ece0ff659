package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/test/harness"
)

const sourceValue, olderValue = "the-source-value", "the-older-value"

// leave makes an object as Config Connector's legacy engine leaves it. recorded is what follows secrets/ in its status.
func (h cnrmBed) leave(kind, name, spec, recorded string) {
	h.T.Helper()
	h.Object(kind, "~app/"+name, "  finalizers: ["+cnrm+"finalizer, "+cnrm+"deletion-defender]\nspec: {"+spec+"}")
	status := fmt.Sprintf(`{"status":{"name":"projects/%s/secrets/%s"}}`, gcptest.ProjectNumber(h.Name("~app")), recorded)
	h.Kubectl("", "patch", kind, name, "-n", "~app", "--subresource=status", "--type=merge", "-p", status)
}

// leaveSecret leaves a SecretManagerSecret, and its secret at Google with those versions.
func (h cnrmBed) leaveSecret(name, spec string, values ...string) {
	h.T.Helper()
	h.google.PutSecret(h.remote(name), func(s *pb.Secret) { s.Labels = data{"managed-by-cnrm": "true"} })
	for _, value := range values {
		h.google.PutVersion(h.remote(name), []byte(value))
	}
	h.leave(cnrmSecret, name, spec, name)
}

// takeover returns the report, and checks that it showed no value and wrote nothing.
func (h cnrmBed) takeover(flags ...string) string {
	h.T.Helper()
	cluster := func() string {
		return h.Kubectl("", "get", cnrmSecret+","+cnrmVersion+",secret", "-n", "~app", "-o", "yaml")
	}
	before, writes := cluster(), h.google.Writes()
	report, err := h.Keyward(append([]string{"takeover", "--compat", "configconnector", "--gcp-endpoint", h.wire.URL, "--stores-loopback-only"}, flags...)...)
	if err != nil || strings.Contains(report, "-value") {
		h.T.Fatalf("failed (%v), or showed a value:\n%s", err, report)
	}
	if cluster() != before || h.google.Writes() != writes {
		h.T.Fatal("the report wrote something")
	}
	return report
}

// reports wants exactly these findings in ~app. Each is a pattern for the start of
// "verdict Secret|SecretVersion name [keys] note".
func (h cnrmBed) reports(flags []string, want ...string) {
	h.T.Helper()
	var report controller.Report
	if err := json.Unmarshal([]byte(h.takeover(append(flags, "-n", "~app", "-o", "json")...)), &report); err != nil {
		h.T.Fatal(err)
	}
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprint(f.Verdict, " ", strings.TrimPrefix(string(f.Object.Kind), "SecretManager"), " ", f.Object.Name, " ", f.Keys, " ", f.Note))
	}
	for _, line := range want {
		pattern := regexp.MustCompile("^" + strings.NewReplacer("[", `\[`, "]", `\]`).Replace(h.Name(line)))
		if i := slices.IndexFunc(got, pattern.MatchString); i < 0 {
			h.T.Errorf("no finding %s", line)
		} else {
			got = slices.Delete(got, i, i+1)
		}
	}
	if len(got) > 0 {
		h.T.Errorf("unexpected findings:\n%s", strings.Join(got, "\n"))
	}
}

func TestConfigConnectorReportAgreesWithRun(t *testing.T) {
	h := newCNRMBed(t, harness.Stopped)
	h.source(sourceValue)
	of := func(parent string) string { return "secretRef: {name: " + parent + "}, " + cnrmSource }
	h.leaveSecret("db", "resourceID: db", sourceValue, olderValue, sourceValue, sourceValue, olderValue, olderValue)
	h.google.SetState(h.remote("db"), 4, gcptest.Disabled)
	h.leave(cnrmVersion, "same", of("db"), "db/versions/1")
	h.leave(cnrmVersion, "stale", of("db"), "db/versions/2")
	h.leave(cnrmVersion, "disable", of("db")+", enabled: false", "db/versions/3")
	h.leave(cnrmVersion, "enable", of("db"), "db/versions/4")
	h.leave(cnrmVersion, "destroy", of("db"), "db/versions/5")
	h.leave(cnrmVersion, "abandon", of("db")+", deletionPolicy: ABANDON", "db/versions/6")
	h.Object(cnrmVersion, "~app/sourceless", "spec: {secretRef: {name: db}, secretData: {valueFrom: {secretKeyRef: {name: missing, key: k}}}}")

	// Of two Versions without a record, only one can take the version that is there.
	h.leaveSecret("labelled", `labels: {tier: gold}, versionAliases: {live: "2"}`, sourceValue)
	h.Object(cnrmVersion, "~app/twin-a", "spec: {"+of("labelled")+"}")
	h.Object(cnrmVersion, "~app/twin-b", "spec: {"+of("labelled")+"}")

	h.Object(cnrmSecret, "~app/fresh", `spec: {versionAliases: {live: "1"}}`)
	h.Object(cnrmVersion, "~app/fresh", "spec: {secretRef: {name: fresh}, secretData: {value: an-inline-value}}")
	h.leaveSecret("moved", "replication: {userManaged: {replicas: [{location: europe-west1}]}}")
	h.leaveSecret("going", "resourceID: going", olderValue)
	h.Delete(cnrmSecret, "~app/going")
	h.Delete(cnrmVersion, "~app/destroy")
	h.Delete(cnrmVersion, "~app/abandon")

	refusals := []string{
		"refuse Secret moved [] UpdateFailed: .*replication",
		"refuse SecretVersion sourceless [] DependencyNotFound: Secret ~app/missing does not exist",
	}
	h.reports(nil, append(refusals,
		"delete Secret going [] delete projects/.*/secrets/going and all its versions",
		"delete SecretVersion destroy [] destroy projects/.*/secrets/db/versions/5",
		"delete SecretVersion abandon [] only the object",
		"repair Secret labelled [labels.tier version_aliases.live] update projects/~app/secrets/labelled$",
		"repair SecretVersion stale [k] add a version to projects/~app/secrets/db, as version 2 differs",
		"repair SecretVersion disable [] disable projects/~app/secrets/db/versions/3",
		"repair SecretVersion enable [] enable projects/~app/secrets/db/versions/4",
		"warn SecretVersion enable [] .*compared only once it is enabled",
		"create Secret fresh [] create projects/~app/secrets/fresh",
		"create SecretVersion fresh [] add a version to projects/~app/secrets/fresh",
		"create SecretVersion twin-b [k] add a version to projects/~app/secrets/labelled",
		"adopt SecretVersion twin-a [] projects/~app/secrets/labelled/versions/1",
		"adopt Secret db [] projects/~app/secrets/db",
		"adopt SecretVersion same [] projects/~app/secrets/db/versions/1",
	)...)
	equal(t, "Events", h.Kubectl("", "get", "events", "-n", "~app", "-o", "name"), "")

	h.start()
	h.AwaitGone(cnrmSecret, "~app/going")
	h.AwaitGone(cnrmVersion, "~app/destroy")
	h.AwaitGone(cnrmVersion, "~app/abandon")
	h.AwaitNotReady(cnrmSecret, "~app/moved", "UpdateFailed", "replication")
	h.AwaitNotReady(cnrmVersion, "~app/sourceless", "DependencyNotFound", "Secret ~app/missing")
	kept := refusals
	for _, name := range []string{"db", "labelled", "fresh"} {
		h.AwaitReady(cnrmSecret, "~app/"+name)
		kept = append(kept, "keep Secret "+name+" ")
	}
	for _, name := range []string{"same", "stale", "disable", "enable", "twin-a", "twin-b", "fresh"} {
		h.AwaitReady(cnrmVersion, "~app/"+name)
		kept = append(kept, "keep SecretVersion "+name+" ")
	}
	h.Settle()
	h.holds(h.remote("db"), sourceValue, olderValue, "DISABLED", sourceValue, "DESTROYED", olderValue, sourceValue)
	h.holds(h.remote("labelled"), sourceValue, sourceValue)
	h.holds(h.remote("fresh"), "an-inline-value")
	labelled := h.google.Secret(h.remote("labelled"))
	equal(t, "labels and aliases", fmt.Sprint(labelled.Labels, labelled.VersionAliases), "map[managed-by-cnrm:true tier:gold] map[live:2]")
	equal(t, "deleted", h.google.Secret(h.remote("going")) == nil, true)
	h.reports(nil, kept...)
}

func TestConfigConnectorReportWithoutAccess(t *testing.T) {
	h := newCNRMBed(t, harness.Stopped)
	h.source(sourceValue)
	h.Object(cnrmSecret, "~app/db", "")
	h.Object(cnrmSecret, "~app/invalid", "spec: {ttl: soon}")
	h.Object(cnrmVersion, "~app/db", "spec: {secretRef: {name: db}, "+cnrmSource+"}")
	h.leave(cnrmVersion, "keyless", "secretRef: {name: db}, secretData: {valueFrom: {secretKeyRef: {name: source, key: missing}}}", "db/versions/1")
	h.leaveSecret("going", "resourceID: going")
	h.Delete(cnrmSecret, "~app/going")
	h.Kubectl("", "patch", cnrmSecret, "going", "-n", "~app", "--subresource=status", "--type=merge", "-p", `{"status":{"externalRef":"projects/~app/secrets/going"}}`)

	const invalid = "refuse Secret invalid [] UpdateFailed: .*ttl"
	fromTheCluster := []string{
		invalid,
		"delete Secret going [] its deletion policy applies to projects/~app/secrets/going",
		"refuse SecretVersion keyless [] DependencyInvalid: .*missing",
		"warn Secret db [] not compared with Google",
		"warn SecretVersion db [] not compared with Google",
	}
	const unread = "warn GoogleProject ~app [] cannot read projects/~app with your Google identity: .*"
	h.google.Fail(gcptest.Unavailable)
	h.reports(nil, append(fromTheCluster, unread+"503")...)
	equal(t, "calls to a project that is down", len(h.wire.Calls()), 1)
	h.google.Fail(gcptest.PermissionDenied)
	h.reports(nil, append(fromTheCluster, unread+"403")...)
	h.google.Mend()

	// What the caller may not read in the cluster, the controller may.
	h.Delete(cnrmVersion, "~app/keyless")
	h.Kubectl("", "create", "clusterrole", "~viewer", "--verb=get,list,watch", "--resource=namespaces,customresourcedefinitions,"+cnrmSecret+"s,"+cnrmVersion+"s")
	h.Kubectl("", "create", "clusterrolebinding", "~viewer", "--clusterrole=~viewer", "--user=~viewer")
	h.Eventually(func() error {
		_, err := h.TryKubectl("", "get", cnrmSecret, "-A", "--as=~viewer")
		return err
	})
	h.reports([]string{"--as=~viewer"}, invalid,
		"delete Secret going [] delete projects/~app/secrets/going",
		"delete SecretVersion keyless [] only the object",
		"create Secret db ",
		"warn SecretVersion db [] cannot tell with your rights: .*may not list the kind Secret",
	)
}

func TestConfigConnectorReportNamesThePredecessor(t *testing.T) {
	h := newCNRMBed(t, harness.Stopped)
	h.Object(cnrmSecret, "~app/db", "")
	h.Object("statefulset", "~app/cnrm-controller-manager", `
spec:
  selector: {matchLabels: {app: old}}
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: manager, image: example.test/controller:1}]}}`)
	defer h.Delete("statefulset", "~app/cnrm-controller-manager")
	report := h.takeover("--configconnector-namespaces", "elsewhere")
	for _, line := range []string{
		`refuse +SecretManagerSecret ~app/db .*Unmanaged: .*--configconnector-namespaces`,
		`configconnector is still running \(StatefulSet ~app/cnrm-controller-manager\)`,
	} {
		if !regexp.MustCompile(`(?m)^` + h.Name(line)).MatchString(report) {
			t.Errorf("no line %q in:\n%s", line, report)
		}
	}
}
