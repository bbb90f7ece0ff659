package controller

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout"
)

// dialectPatience is how long copies wait for a dialect that is slow to start, or may not list its kinds.
const dialectPatience = 10 * time.Second

// reservedNames has the names of the objects that the process keeps for itself. The engines and dialects add theirs.
func reservedNames(systemNamespace string) *owned.Names {
	digestKey := kube.SecretRef(systemNamespace, rollout.KeySecret)
	settings := digestKey.Beside(kube.ConfigMap, SettingsName)
	names := &owned.Names{}
	names.Reserve(func(ref kube.Ref) bool {
		return ref == digestKey || ref == settings || kube.IsReplacementBackupName(ref)
	})
	return names
}

// awaitDialects holds the first copies back until it is known which names have an owner.
func (c *controller) awaitDialects(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, dialectPatience)
	defer cancel()
	c.host.Startup.Await(ctx)
}
