package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

const readsOptionally = "containers: [{name: c, image: i, envFrom: [{secretRef: {name: db, optional: true}}]}]"

func TestUnusedWaitsForAPodWhoseKeyHasBeenRemoved(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop", "~data")
	old := produced(h, fmt.Sprintf(twoKeys, "Unused"))["password"]
	delivered(h, toShop)
	startPod(h, "~shop/old", "", readsPassword)
	h.Patch(delivery, db, "{spec: {keys: {rename: {password: PASSWORD}}}}")
	h.AwaitSecret("~shop/db", has("PASSWORD", old))
	beginRotation(h)
	awaitStragglers(h, "Pod ~shop/old may have the former value (what it read has been removed since), so delete or re-create it")
}

func TestPodsThatNeverHadTheSecretAreNeitherNamedNorAwaited(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop") // It does not accept the copy.
	produced(h, fmt.Sprintf(twoKeys, "Unused"))
	h.Object(delivery, db, toShop)
	startPod(h, "~shop/private", "", readsOptionally)
	readsExtra := strings.Replace(readsOptionally, "name: db", "name: extra", 1)
	running(h, deployment, web, consuming(readsExtra, ""))
	startPod(h, "~data/web-1", of("ReplicaSet", "web-abc"), readsExtra)
	if output := prints(h, "status -n ~data", "deployment/web"); strings.Contains(output, "former value") {
		t.Errorf("status warns of a Secret that has never existed:\n%s", output)
	}
	beginRotation(h)
	awaitRollout(h, func(r *v1alpha1.RolloutStatus) bool { return r.State == v1alpha1.RolloutFinished && r.HolderCount == 0 })
}

func TestStatusFollowsTheEndOfAnOverlapIntoTheCopies(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop", "~data")
	produced(h, strings.Replace(fmt.Sprintf(twoKeys, "Unused"), "grace: 0s", "grace: 8s", 1))
	delivered(h, toShop)
	beginRotation(h)
	startPod(h, "~shop/server", "", readsAll)
	startContainer(h, "~shop/server", time.Now().Add(4*time.Second))
	h.Proxy.Intercept(func(c harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if c.IsWrite() && strings.Contains(c.Path, h.Name("/~shop/secrets")) {
			time.Sleep(time.Second)
		}
		next(w)
	})
	// The pod has both values in its environment, and the Secret is about to lose the former.
	awaitRollout(h, func(r *v1alpha1.RolloutStatus) bool { return r.State == v1alpha1.RolloutFinished && r.HolderCount == 1 })
}

func TestARotationNamesAMemberWhosePodsNeverArrive(t *testing.T) {
	h := withData(t, promptly)
	one := h.Joined("~one", append([]string{"--restarts"}, open...)...)
	produced(h, fmt.Sprintf(twoKeys, "RolledOut"))
	delivered(h, toMembers("{names: [~one]}", ""))
	h.WhileDown(func() {
		one.Proxy.Hang(func(c harness.Call) bool { return strings.HasSuffix(c.Path, "/pods") })
	})
	beginRotation(h)
	awaitStragglers(h, "workloads and pods on member ~one that have not been read yet, as it is slow to answer")
	one.Proxy.Intercept(nil)
	one.Proxy.Sever()
	awaitRollout(h, func(r *v1alpha1.RolloutStatus) bool { return r.State == v1alpha1.RolloutFinished })
}

func TestRotateNamesThePodsThatTheCallerMayNotSee(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop", "~data")
	produced(h, fmt.Sprintf(twoKeys, "RolledOut"))
	delivered(h, toShop)
	startPod(h, "~shop/debug", "", readsPassword)
	startPod(h, "~data/own", "", readsPassword)
	h.Object("rolebinding", "~data/edit", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}\nsubjects: [{kind: User, name: ~tenant}]")
	h.Eventually(func() error {
		_, err := h.TryKubectl("", "get", "managedsecrets", "-n", "~data", "--as=~tenant")
		return err
	})
	output := prints(h, "rotate db -n ~data --wait --as ~tenant", "Pod ~shop/debug may have the former value")
	equal(t, "mentions of the caller's own pod", strings.Count(output, h.Name("Pod ~data/own")), 1)
}
