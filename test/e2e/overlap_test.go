package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

func TestAHomedValueDropsItsFormerValueOnceRolledOut(t *testing.T) {
	h := harness.Stopped(t)
	vault, _ := newVault(t, h)
	vault.flags = append(vault.flags, promptly)
	vault.serve()
	const spec = `spec: {values: {password: {password: {}, home: {name: remote, key: password, refreshInterval: %s},
  rotate: {keepPrevious: {until: RolledOut, grace: 0s}}}}}`
	before := produced(h, fmt.Sprintf(spec, "1h"))
	running(h, deployment, web, consuming(readsPassword, ""))

	vault.put("password", "chosen-at-its-home", false)
	refresh(h, "db -n ~data")
	h.AwaitData(db, data{"password": "chosen-at-its-home", "password.previous": before["password"]})
	awaitStragglers(h, "Deployment ~data/web is rolling")
	finishRollout(h, deployment, web)
	h.AwaitData(db, data{"password": "chosen-at-its-home"})
	equal(t, "the rollout", valueStatus(h, db, "password").Rollout.State, v1alpha1.RolloutFinished)
}

func trusting(roots int) func(*corev1.Secret) bool {
	return func(secret *corev1.Secret) bool {
		return strings.Count(string(secret.Data["ca.bundle.crt"]), "BEGIN CERTIFICATE") == roots
	}
}

func TestAFormerRootIsTrustedOnlyUntilRolledOut(t *testing.T) {
	h := withData(t, promptly)
	produced(h, `spec: {values: {ca: {certificate: {isCA: true, commonName: ca}, rotate: {keepPrevious: {until: RolledOut, grace: 0s}}}}}`)
	running(h, deployment, web, consuming(readsAll, ""))

	// The second rotation comes before the first has rolled out, so all three roots are in use.
	for rotations := 1; rotations <= 2; rotations++ {
		request(h, managed, db, fmt.Sprint(rotations))
		h.AwaitSecret(db, trusting(rotations+1))
		awaitRollouts(h, rotations, web)
		if rotations == 1 {
			h.Object(delivery, db, `spec: {source: {name: db}, keys: {include: [ca.crt]}, to: [{namespaces: {names: [~data]}, name: held}]}`)
			h.AwaitReady(delivery, db)
			h.Patch("secret", "~data/held", `{metadata: {finalizers: [example.test/hold]}}`)
			h.Delete("secret", "~data/held")
			h.AwaitNotReady(delivery, db, "Terminating")
		}
		finishRollout(h, deployment, web)
	}
	h.Untouched(h.AwaitSecret(db, trusting(3)))
	h.Delete(delivery, db)
	h.AwaitSecret(db, trusting(1))
	awaitRollouts(h, 2, web)
}
