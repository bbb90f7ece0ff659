package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/internal/app/find"
	"keyward.dev/keyward/test/harness"
)

// finding runs keyward find with a value on standard input, and checks that no part of the value is printed.
func finding(h *harness.Harness, value, flags string) string {
	h.T.Helper()
	cmd := exec.Command(harness.Build(h.T, "./cmd/keyward"), append([]string{"find", "--kubeconfig", h.Kubeconfig()}, strings.Fields(h.Name(flags))...)...)
	cmd.Stdin = strings.NewReader("\ufeff" + value + "\r\n")
	output, err := cmd.Output()
	if err != nil {
		h.T.Fatalf("find %s: %v\n%s", flags, err, output)
	}
	for i := range len(value) - 7 {
		if strings.Contains(string(output), value[i:i+8]) {
			h.T.Fatalf("a part of the value is in:\n%s", output)
		}
	}
	return string(output)
}

func wantFinding(h *harness.Harness, value, flags string, lines ...string) {
	h.T.Helper()
	got := finding(h, value, flags)
	for _, line := range lines {
		if !agrees(got, "...\n"+h.Name(line)+"\n...") {
			h.T.Errorf("find %s lacks %q in:\n%s", flags, line, got)
		}
	}
}

func TestFindingALeakedValue(t *testing.T) {
	h := withData(t)
	one := h.Joined("~one", open...)
	h.Namespace("~shop", "~data")
	leaked := produced(h, onePassword)["password"]
	delivered(h, "spec: {source: {name: db}, to: [{namespaces: {names: [~shop]}}]}")
	h.Object(delivery, "~data/far", "spec: {source: {name: db}, to: [{clusters: {names: [~one]}}]}")
	one.AwaitSecret(db, nil)
	auth := base64.StdEncoding.EncodeToString([]byte("user:" + leaked))
	h.Kubectl(`{apiVersion: v1, kind: ConfigMap, metadata: {name: docker, namespace: ~shop}, data: {config: '{"auth":"`+auth+`"}'}}`, "apply", "-f", "-")
	h.Object("cronjobs.batch", "~shop/nightly", fmt.Sprintf(`spec: {schedule: '@yearly', suspend: true, jobTemplate: {spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: app, image: app, args: ['--key=%x'], env: [{name: URL, value: 'db://u:%s@db'}]}]}}}}}`, leaked, leaked))

	wantFinding(h, leaked, "-A",
		"Secret ~data/db data.password current ManagedSecret ~data/db",
		"Secret ~data/db.managedsecret.ledger password, revision 1 current ManagedSecret ~data/db",
		"Secret ~shop/db data.password current SecretDelivery ~data/db",
		"ConfigMap ~shop/docker data.config (base64) current -",
		"ConfigMap ~shop/docker metadata.annotations[kubectl.kubernetes.io/last-applied-configuration] (base64) current -",
		"CronJob ~shop/nightly ....containers[app].args[0] (hex) current -",
		"CronJob ~shop/nightly ....containers[app].env[URL].value current -",
		"...~one... data.password current SecretDelivery ~data/far",
		" keyward rotate managedsecret/db --value password --purge -n ~data",
		" kubectl edit cronjob/nightly -n ~shop")

	h.Kubectl("", "create", "role", "reader", "-n", "~shop", "--verb=list", "--resource=secrets")
	h.Kubectl("", "create", "rolebinding", "reader", "-n", "~shop", "--role=reader", "--user=~tenant")
	h.Eventually(func() error {
		_, err := h.TryKubectl("", "get", "secrets", "-n", "~shop", "--as=~tenant")
		return err
	})
	wantFinding(h, leaked, "-A -n ~shop --as ~tenant",
		"Secret ~shop/db data.password unknown SecretDelivery ~data/db",
		"Found the value in 1 of ...",
		"Not seen: Secret ~data/db, from which the value may come, ...",
		"Not seen: members: you may not list ...MemberCluster...",
		"Not seen: the kinds ConfigMap, ... in ~shop, which may not be listed",
		"Not seen: the kinds ...Secret... in namespaces other than ~shop, ...")

	// A copy that does not follow keeps a former value, which is known from another namespace.
	h.Patch(delivery, db, "spec: {suspend: true}")
	transcript(h, "rotate db -n ~data --wait", "managedsecret/db rotated\n values: password\n...")
	var report find.Report
	must(t, json.Unmarshal([]byte(finding(h, leaked, "-n ~shop -o json")), &report))
	equal(t, "the places", len(report.Places), 3)
	for _, place := range report.Places {
		equal(t, place.String(), place.State, find.Former)
	}
	transcript(h, "find "+leaked, "keyward: find takes no argument, because other users can see those and your shell keeps them; type the value at the prompt, or send it to standard input\nexit status 1")
}

func TestProtectedValuesAndTheirHistory(t *testing.T) {
	h := withData(t)
	before := produced(h, "spec: {values: {password: {password: {}}, dek: {bytes: {}, protected: true}}}")
	h.Patch(managed, db, "metadata: {labels: {team: a}}")
	for spec, want := range map[string]string{
		"{bytes: {}, protected: true, rotate: {every: 1d}}": "changes only on request",
		"{certificate: {commonName: a}, protected: true}":   "can be protected",
	} {
		if err := h.TryApply(h.Manifest(managed, "~data/bad", "spec: {values: {a: "+spec+"}}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", spec, err)
		}
	}
	transcript(h, "rotate msec/db -n ~data --purge --dry-run=server", `
managedsecret/db would be rotated (dry run)
  password: gets a new value; the former ones are forgotten for good, with no overlap
  protected, and left alone: dek
  any value that has left the spec is forgotten too`)

	h.Patch(managed, db, `metadata: {annotations: {keyward.dev/rotate: "june; purge; reason=in a log"}}`)
	h.AwaitEvent(db, "Protected", "dek")
	output, err := h.Keyward("rotate", "-l", "team=a", "-n", "~data", "--wait", "--reason", "one; more", "-o", "yaml")
	must(t, err)
	var list struct {
		Items []struct {
			Result            string
			Values, Protected []string
		}
	}
	_, items, _ := strings.Cut(output, "items:")
	must(t, yaml.Unmarshal([]byte("items:"+items), &list))
	equal(t, "the report", fmt.Sprint(list.Items), "[{Rotated [password] [dek]}]")
	transcript(h, "rollback -l team=a -n ~data --wait", "managedsecret/db rolled back\n protected, and left alone: dek")
	equal(t, "the protected value", string(h.Secret(db).Data["dek"]), before["dek"])
	transcript(h, "rotate db -n ~data --value dek --wait", "managedsecret/db rotated\n values: dek")
	transcript(h, "history db -n ~data -o wide", `
REVISION VALUE TIME STATE CAUSE REASON REQUEST DETAIL
1 dek ...Z kept created - - -
1 password ...Z purged created - - -
2 password ...Z kept purge in a log june -
3 password ...Z kept request one; more ... -
4 password ...Z current rollback - ... to revision 2
5 dek ...Z current request - ... -`)
}
