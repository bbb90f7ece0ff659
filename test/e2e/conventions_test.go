package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

func TestTheCommandsAndColumnsFollowKubectl(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	h.Object(managed, "~data/web", `
spec:
  values:
    a: {password: {}, rotate: {every: 300d}}
    b: {password: {}, rotate: {every: 20d}}
    ca: {certificate: {isCA: true, commonName: Example}}`)
	h.Object(managed, "~data/plain", "spec: {values: {a: {password: {}}}}")
	h.Object(managed, "~data/pulled", "spec: {values: {a: {store: {name: absent, key: a}}}}")
	h.Object(delivery, "~data/web", "spec: {source: {name: plain}, to: [{namespaces: {names: [~shop]}}]}")
	h.Kubectl("", "label", "-n", "~data", "msec/web", "msec/pulled", "team=shop")
	h.AwaitReady(managed, "~data/web")
	h.AwaitReady(managed, "~data/plain")
	h.AwaitReady(delivery, "~data/web")

	values := harness.Get[v1alpha1.ManagedSecret](h, managed, "~data/web").Status.Values
	named := func(name string) v1alpha1.ValueStatus {
		return values[slices.IndexFunc(values, func(v v1alpha1.ValueStatus) bool { return v.Name == name })]
	}
	times := named("b").NextRotation.UTC().Format(time.RFC3339) + " " + named("ca").NotAfter.UTC().Format(time.RFC3339)
	table := strings.Join(strings.Fields(h.Kubectl("", "get", "msec", "web", "-n", "~data")), " ")
	if !strings.HasPrefix(table, "NAME READY REASON AGE NEXT ROTATION EXPIRES web True ") || !strings.HasSuffix(table, times) {
		t.Errorf("kubectl get does not end with %s: %s", times, table)
	}

	transcript(h, "status msec/web -n ~data -o wide", "NAME ... NEXT ROTATION EXPIRES REASON MESSAGE\nmanagedsecret/web native Ready ... "+times+" ...")
	transcript(h, "status -n ~data -l team=shop", "NAME ...\nmanagedsecret/pulled ...\nmanagedsecret/web ...")
	transcript(h, "status secretdeliveries.keyward.dev/web -n ~data --check", "NAME ...\nsecretdelivery/web ...")
	transcript(h, "status -n ~data -l team=typo --check", "keyward: found nothing with the labels team=typo ...\nexit status 1")
	transcript(h, "trace sdel/web -n ~data", "Secret ~data/plain ...\n...")
	transcript(h, "refresh -n ~data -l team=shop --wait=false -o yaml", "items:\n- kind: ManagedSecret\n name: pulled\n namespace: ~data\n result: Requested")
	transcript(h, "__complete trace -n ~data msec/p", "msec/plain\nmsec/pulled\n...")

	// Only the group has rights, so the command must have passed it on.
	h.Kubectl("", "create", "role", "reader", "-n", "~data", "--verb=get,list", "--resource=managedsecrets.keyward.dev")
	h.Kubectl("", "create", "rolebinding", "reader", "-n", "~data", "--role=reader", "--group=~readers")
	h.Eventually(func() error {
		printed, err := h.Keyward("status", "plain", "-n", "~data", "-o", "yaml", "--as=~someone", "--as-group=~readers", "--as-uid=7")
		var report struct{ Items []struct{ Name string } }
		if err != nil || yaml.Unmarshal([]byte(printed), &report) != nil || len(report.Items) != 1 || report.Items[0].Name != "plain" {
			return fmt.Errorf("status printed %s", printed)
		}
		return nil
	})
	transcript(h, "status plain -n ~data --as ~someone", "keyward: found nothing ... but some kinds could not be listed...\nexit status 1")
}

// This is what `make demo` runs on with the programs of setup-envtest.
func TestTokensWorkWithoutAControllerManager(t *testing.T) {
	h := harness.Stopped(t)
	cluster, err := testbed.Start(t.Context(), testbed.Options{Dir: t.TempDir(), WithoutManager: true})
	must(t, err)
	defer cluster.Stop()
	_, err = cluster.Kubectl(t.Context(), `
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}`, "apply", "-f", "-")
	must(t, err)
	var token string
	h.Eventually(func() (err error) {
		token, err = cluster.Kubectl(t.Context(), "", "get", "secret", "token", "-o", "go-template={{base64decode .data.token}}")
		return err
	})
	user, err := cluster.Kubectl(t.Context(), "", "auth", "whoami", "--token="+token, "-o", "jsonpath={.status.userInfo.username}")
	must(t, err)
	if !strings.HasSuffix(user, "system:serviceaccount:default:default") {
		t.Errorf("the token is that of %s", user)
	}
}
