package attach

import (
	"fmt"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/kube/owned"
)

func TestOnlyWhatWeAttachedIsTakenOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := kubetest.NewServer(t)
		secret := kube.SecretRef("shop", "registry")
		put := func(name, attached string, pullSecrets ...corev1.LocalObjectReference) {
			meta := metav1.ObjectMeta{Namespace: "shop", Name: name, Annotations: map[string]string{attachedAnnotation: attached}}
			server.Put(&corev1.ServiceAccount{ObjectMeta: meta, ImagePullSecrets: pullSecrets})
		}
		put("ahead", `{"format":2}`)
		put("builder", "", corev1.LocalObjectReference{Name: "theirs"})
		put("deployer", "", corev1.LocalObjectReference{Name: "registry"})
		cluster := server.Watch(t.Context(), kube.Options{})
		accounts := NewAccounts(cluster, &owned.Lineage{})
		cluster.Subscribe(func(ref kube.Ref) { accounts.Observe(ref) })

		for _, step := range []struct {
			wanted glob.List
			want   string
		}{
			{glob.List{"*"}, "[] [{theirs} {registry}] [{registry}] true"},
			{nil, "[] [{theirs}] [{registry}] false"},
		} {
			err := accounts.Attach(t.Context(), secret, step.wanted)
			got := ""
			for _, name := range []string{"ahead", "builder", "deployer"} {
				got += fmt.Sprint(server.Get(secret.Beside(kube.ServiceAccount, name)).(*corev1.ServiceAccount).ImagePullSecrets, " ")
			}
			if got += fmt.Sprint(problem.Is(err, problem.LaterFormat)); got != step.want {
				t.Errorf("attaching to %q: got %s, want %s", step.wanted, got, step.want)
			}
		}
	})
}
