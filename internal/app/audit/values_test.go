package audit

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

func TestOnlyTheStoresOwnReportMakesAValueBackedUp(t *testing.T) {
	owner := owned.API{Dialect: "native", Kind: "ManagedSecret"}.Owner("shop", "db")
	reporting := func(status metav1.ConditionStatus, generation int64) *v1alpha1.ClusterStore {
		store := &v1alpha1.ClusterStore{ObjectMeta: metav1.ObjectMeta{Name: "vault", Generation: 2}}
		store.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionBackedUp, Status: status, ObservedGeneration: generation}}
		return store
	}
	tests := map[string]struct {
		storeName   string
		sawSettings bool
		store       *v1alpha1.ClusterStore
		want        BackupState
	}{
		"no store is set":         {"", true, nil, NoBackup},
		"the settings are hidden": {"", false, nil, UnknownBackup},
		"the store is missing":    {"vault", true, nil, Unconfirmed},
		"it has everything":       {"vault", true, reporting(metav1.ConditionTrue, 2), BackedUp},
		"it lacks something":      {"vault", true, reporting(metav1.ConditionFalse, 2), Unconfirmed},
		"it was edited since":     {"vault", true, reporting(metav1.ConditionTrue, 1), Unconfirmed},
	}
	for name, test := range tests {
		a := &auditor{
			Inventory:    &inspect.Inventory{Certain: test.sawSettings, Dialects: []dialect.Dialect{{Name: "native"}}},
			Options:      Options{BackupStore: test.storeName},
			declarations: map[owned.Owner]inspect.Declaration{},
			generated:    map[kube.Ref][]generatedValue{ledger.Ref(owner): {{name: "password"}, {name: "token", isToken: true}, {name: "shared", isHome: true}}},
		}
		if test.store != nil {
			a.declarations[owned.Owner{Name: test.store.Name}] = inspect.Declaration{Object: test.store}
		}
		a.backup, _ = a.stateOfBackupStore()
		var got []BackupState
		for _, value := range a.generatedValues(owner, nil) {
			got = append(got, value.Backup)
		}
		if want := []BackupState{test.want, NotNeeded, InStore}; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: the values are %v, want %v", name, got, want)
		}
	}
}

func TestARootIsAsOldAsTheOneThatSigns(t *testing.T) {
	for stage, want := range map[ledger.Stage]time.Time{ledger.Publishing: inDays(-400), ledger.Reissuing: now, ledger.Done: now, "": now} {
		entry := &ledger.Entry{
			Current: ledger.Version{Since: now, Staging: ledger.Staging{Stage: stage}},
			History: []ledger.Version{{Since: inDays(-400)}},
		}
		if got := inUseSince(entry); !got.Equal(want) {
			t.Errorf("in the stage %q it is in use since %v, want %v", stage, got, want)
		}
	}
}

func TestASecretThatWasNeverMadeHasNoKnownBackup(t *testing.T) {
	owner := owned.API{Dialect: "native", Kind: "ManagedSecret"}.Owner("shop", "db")
	ref := kube.SecretRef("shop", "db")
	a := &auditor{
		Inventory:    &inspect.Inventory{},
		secrets:      map[kube.Ref]*secret{ref: {missingOf: &owner}},
		declarations: map[owned.Owner]inspect.Declaration{owner: {Object: &v1alpha1.ManagedSecret{}}},
	}
	if got := a.factsOf(&inspect.Node{Ref: ref}).Backup; got != UnknownBackup {
		t.Errorf("its backup is %s, want %s", got, UnknownBackup)
	}
}
