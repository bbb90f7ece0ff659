package controller

import (
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout"
)

// reservedNames returns the names of the objects that the process keeps for itself. The engines and dialects add theirs.
func reservedNames(systemNamespace string) *owned.Names {
	digestKey := kube.SecretRef(systemNamespace, rollout.KeySecret)
	settings := digestKey.Beside(kube.ConfigMap, SettingsName)
	names := &owned.Names{}
	names.Reserve(func(ref kube.Ref) bool {
		return ref == digestKey || ref == settings || kube.IsReplacementBackupName(ref)
	})
	return names
}
