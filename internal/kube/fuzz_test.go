package kube

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/sensitive"
)

// FuzzManagedFields shows that, whatever one entry of managedFields says, it cannot hide another manager's write of a key.
func FuzzManagedFields(f *testing.F) {
	for _, seed := range []string{`{"f:data":{"f:password":{}}}`, `{"f:stringData":{".":{}}}`, `{"f:data":7}`, `{"f:metadata":{"f:annotations":{"f:` + Domain + `produced":{}}}}`, ""} {
		f.Add(FieldManager, seed, uint32(1))
		f.Add("helm", seed, uint32(2_000_000_000))
	}
	editedAt := time.Date(2030, time.March, 1, 0, 0, 0, 0, time.UTC)
	entry := func(manager, fields string, at time.Time) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Time: &metav1.Time{Time: at}, FieldsV1: metav1.NewFieldsV1(fields)}
	}
	edit := entry("kubectl-edit", `{"f:data":{"f:password":{}}}`, editedAt)
	f.Fuzz(func(t *testing.T, manager, fields string, seconds uint32) {
		fuzzed := entry(manager, fields, time.Unix(int64(seconds), 0))
		for _, managers := range [][]metav1.ManagedFieldsEntry{{edit, fuzzed}, {fuzzed, edit}} {
			object := &Object{Data: sensitive.Data{"password": {}, "user": {}}, managers: managers}
			if write := object.Digest().LastWriteOf("password"); write.ByKeyward || write.Time().Before(editedAt) {
				t.Errorf("with %q from %q, the last write is %+v", fields, manager, write)
			}
		}
	})
}
