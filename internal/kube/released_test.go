package kube

import (
	"encoding/json"
	"testing"

	"keyward.dev/keyward/test/released"
)

func TestReleasedBackupsOpenWhole(t *testing.T) {
	const annotation = "keyward.dev/spare-for"
	released.Each(t, func(t *testing.T, release released.Release) {
		for _, backup := range release.Stored(t).Hub.Annotated(t, annotation) {
			next, isBackup := successorIn(&Meta{Ref: SecretRef(backup.GetNamespace(), backup.GetName()), Annotations: backup.GetAnnotations()})
			if !isBackup {
				t.Fatalf("%s is not taken for a backup", released.NameOf(backup))
			}
			rewritten, err := json.Marshal(next)
			if err != nil {
				t.Fatal(err)
			}
			released.CheckWhole(t, released.NameOf(backup), []byte(backup.GetAnnotations()[annotation]), rewritten)
		}
	})
}
