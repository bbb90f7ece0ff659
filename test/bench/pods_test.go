package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BenchmarkMemoryAmongPods compares the peak of a start with and without pods, which come in workloads of five.
func BenchmarkMemoryAmongPods(b *testing.B) {
	const teams, replicas = 100, 5
	r := newRig(b)
	r.teams(teams)
	r.await(quiet, func(ctx context.Context) error {
		return r.admin[0].Get(ctx, client.ObjectKey{Namespace: team(teams - 1), Name: "default"}, &corev1.ServiceAccount{})
	})
	measure := func() (peak, heap float64) {
		for range sized(3, 1) {
			r.start()
			r.settle()
			_, highest := r.resident()
			peak, heap = max(peak, highest), r.liveHeap()
			r.stop()
		}
		return peak, heap
	}
	peakWithout, heapWithout := measure()
	r.admin.each(b, sized(10000, 20), func(ctx context.Context, c client.Client, i int) error {
		return c.Create(ctx, typicalPod(team(i/replicas%teams), fmt.Sprint("app-", i/replicas), i))
	})
	peak, heap := measure()
	target(b, peak-peakWithout, "more-peak-MiB", 20)
	b.ReportMetric(heap-heapWithout, "more-heap-MiB")
}

// typicalPod has about 8 KiB. It reads five keys of its workload's own Secret, and mounts a ConfigMap.
func typicalPod(namespace, app string, serial int) *corev1.Pod {
	container := corev1.Container{Name: "app", Image: "app", VolumeMounts: []corev1.VolumeMount{{Name: "settings", MountPath: "/settings"}}}
	for i := range 5 {
		key := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: app}, Key: fmt.Sprint("key-", i)}
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SECRET_", i), ValueFrom: &corev1.EnvVarSource{SecretKeyRef: key}})
	}
	for i := range 30 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", 100)})
	}
	settings := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: app}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: fmt.Sprintf("%s-5d8f7c9b6d-%05d", app, serial), Labels: map[string]string{"pod-template-hash": "5d8f7c9b6d"},
			// The garbage collector does not know this API, and so leaves the pod alone.
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "example.test/v1", Kind: "ReplicaSet", Name: app + "-5d8f7c9b6d", UID: "none", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: "node", Containers: []corev1.Container{container},
			Volumes: []corev1.Volume{{Name: "settings", VolumeSource: corev1.VolumeSource{ConfigMap: settings}}},
		},
	}
}
