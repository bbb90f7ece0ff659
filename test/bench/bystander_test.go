package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// bystander is a tenant that has nothing to do with a flood. Its sources are in the
// namespace data, and its copies in team-0. Each round of probes has objects of its
// own, because an object that is edited again and again is left alone for a while.
type bystander struct {
	*rig
	secrets, deployments *observer
	rounds               int
}

// bystanderKey is the remote secret that a bystander pulls in one round, from the ClusterStore shared.
func bystanderKey(round int) string { return fmt.Sprint("bystander/", round) }

const bystanderObjects = `
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {namespace: data, name: generated-%[1]d}
spec: {values: {value: {password: {}}}}
---
apiVersion: v1
kind: Secret
metadata: {namespace: data, name: copied-%[1]d}
stringData: {value: first}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {namespace: data, name: copied-%[1]d}
spec: {source: {name: copied-%[1]d}, to: [{namespaces: {names: [team-0]}}]}
---
apiVersion: v1
kind: Secret
metadata: {namespace: data, name: consumed-%[1]d}
stringData: {value: first}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: data, name: app-%[1]d, annotations: {keyward.dev/restart-on-change: "true"}}
spec:
  selector: {matchLabels: {app: app-%[1]d}}
  template:
    metadata: {labels: {app: app-%[1]d}}
    spec: {containers: [{name: app, image: registry.example.test/app, envFrom: [{secretRef: {name: consumed-%[1]d}}]}]}
`

func newBystander(r *rig, rounds int) *bystander {
	r.b.Helper()
	var manifests []string
	for round := range rounds {
		manifests = append(manifests, fmt.Sprintf(bystanderObjects, round))
	}
	r.apply(strings.Join(manifests, "---"))
	r.awaitReady("--namespace=data", "managedsecret,secretdelivery", "--all")
	r.settle()
	return &bystander{
		rig: r, rounds: rounds,
		secrets:     r.observe(secrets, ""),
		deployments: r.observe(appsv1.SchemeGroupVersion.WithResource("deployments"), ""),
	}
}

// probe measures each kind of work in each round, and reports the slowest. stir is called before each measurement.
func (by *bystander) probe(stir func()) {
	by.b.Helper()
	for _, probe := range []struct {
		unit    string
		limit   time.Duration
		measure func(round int) time.Duration
	}{
		{"repair-copy-ms", time.Second, by.repairOfCopy},
		{"repair-secret-ms", time.Second, by.repairOfGeneratedSecret},
		{"new-secret-ms", 3 * time.Second, by.newSecret},
		{"pull-ms", 3 * time.Second, by.newPull},
		{"restart-ms", 3 * time.Second, by.restart},
	} {
		var times []time.Duration
		for round := range by.rounds {
			stir()
			times = append(times, probe.measure(round))
		}
		target(by.b, milliseconds(slices.Max(times)), probe.unit, milliseconds(probe.limit))
	}
}

func (by *bystander) repairOfCopy(round int) time.Duration {
	return by.repair(team(0), fmt.Sprint("copied-", round))
}

func (by *bystander) repairOfGeneratedSecret(round int) time.Duration {
	return by.repair("data", fmt.Sprint("generated-", round))
}

// repair edits a Secret, and times until the write after that one.
func (by *bystander) repair(namespace, name string) time.Duration {
	by.b.Helper()
	before := by.valueOf(namespace, name)
	writes := 0
	isRepair := func(meta *metav1.PartialObjectMetadata) bool {
		if isNamed(namespace, name)(meta) {
			writes++
		}
		return writes == 2
	}
	took := by.secrets.time(1, isRepair, func() {
		must(by.b, write(by.b.Context(), by.admin[0], secret(namespace, name, random(kib), nil)))
	})
	if by.valueOf(namespace, name) != before {
		by.b.Errorf("%s/%s was written, but not repaired", namespace, name)
	}
	return took
}

func (by *bystander) newSecret(round int) time.Duration {
	name := fmt.Sprint("new-", round)
	return by.secrets.time(1, isNamed("data", name), func() {
		must(by.b, by.admin[0].Create(by.b.Context(), password(name)))
	})
}

func (by *bystander) newPull(round int) time.Duration {
	name := fmt.Sprint("pulled-", round)
	took := by.secrets.time(1, isNamed("data", name), func() {
		by.create(managedSecret("data", name, fmt.Sprintf("{values: {value: {store: {kind: ClusterStore, name: shared, key: %s, property: value}}}}", bystanderKey(round))))
	})
	if by.valueOf("data", name) != bystanderKey(round) {
		by.b.Errorf("data/%s does not have the remote secret's value", name)
	}
	return took
}

func (by *bystander) restart(round int) time.Duration {
	name := fmt.Sprint("app-", round)
	took := by.deployments.time(1, isNamed("data", name), func() { by.change(fmt.Sprint("consumed-", round)) })
	// The first write may only have said that a restart is due, so the clock runs on until the template has changed.
	written := time.Now()
	by.await(10*time.Millisecond, func(ctx context.Context) error {
		var deployment appsv1.Deployment
		if err := by.admin[0].Get(ctx, client.ObjectKey{Namespace: "data", Name: name}, &deployment); err != nil {
			return err
		}
		if deployment.Spec.Template.Annotations["keyward.dev/restarted-at"] == "" {
			return fmt.Errorf("data/%s has not been restarted", name)
		}
		return nil
	})
	return took + time.Since(written)
}

func (s *site) valueOf(namespace, name string) string {
	s.b.Helper()
	var found corev1.Secret
	must(s.b, s.admin[0].Get(s.b.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &found))
	return string(found.Data[valueKey])
}

func isNamed(namespace, name string) func(*metav1.PartialObjectMetadata) bool {
	return func(meta *metav1.PartialObjectMetadata) bool { return meta.Namespace == namespace && meta.Name == name }
}

func managedSecret(namespace, name, spec string) string {
	return fmt.Sprintf("{apiVersion: keyward.dev/v1alpha1, kind: ManagedSecret, metadata: {namespace: %s, name: %s}, spec: %s}", namespace, name, spec)
}

// create makes objects from YAML at once, without the time that kubectl takes to start.
func (s *site) create(manifests ...string) {
	s.b.Helper()
	s.admin.each(s.b, len(manifests), func(ctx context.Context, c client.Client, i int) error {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(manifests[i]), &object); err != nil {
			return err
		}
		return c.Create(ctx, &object)
	})
}
