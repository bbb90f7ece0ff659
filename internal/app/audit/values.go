package audit

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store/pool"
)

// addValues describes a credential by its generated values, or by its keys if it has none.
func (a *auditor) addValues(f *facts, s *secret) {
	f.Values = []Value{}
	var owners []owned.Owner
	if s.missingOf != nil {
		owners = append(owners, *s.missingOf)
	}
	for _, mark := range s.producers {
		owners = append(owners, mark.Owner)
	}
	hasLedger, statusHasEveryExpiry := false, len(owners) == 1
	for _, owner := range owners {
		_, found := a.generated[ledger.Ref(owner)]
		hasLedger = hasLedger || found
		managed, _ := a.declarations[owner].Object.(*v1alpha1.ManagedSecret)
		f.Values = append(f.Values, a.generatedValues(owner, managed)...)
		statusHasEveryExpiry = statusHasEveryExpiry && generatesAll(managed)
		// Other clusters may use a value that has a home.
		f.hasUnseenConsumers = f.hasUnseenConsumers || slices.ContainsFunc(a.generated[ledger.Ref(owner)], func(v generatedValue) bool { return v.isHome })
	}
	hasGenerated := len(f.Values) > 0
	lostLedger := !hasLedger && slices.ContainsFunc(s.producers, func(mark *owned.Mark) bool { return len(mark.Values) > 0 })
	for _, key := range s.keys {
		key.Backup = backupOfKeys(f)
		switch {
		case lostLedger:
			key.Backup = UnknownBackup
		case !hasGenerated:
		case key.Expiry.IsZero(), statusHasEveryExpiry:
			continue
		case slices.ContainsFunc(f.Values, func(v Value) bool { return v.Expiry.Equal(key.Expiry) }):
			continue
		default:
			// The key is listed for its certificate alone, and the generated values decide on the backup.
			key.Backup = f.Values[0].Backup
		}
		f.Values = append(f.Values, key)
	}
}

// generatesAll reports whether an object, which may be nil, has only generated values, all of which are in its status.
func generatesAll(managed *v1alpha1.ManagedSecret) bool {
	return managed != nil && len(managed.Status.Values) == len(managed.Spec.Values)
}

// generatedValues joins an owner's ledger with its status. managed is nil for an owner of any other kind.
func (a *auditor) generatedValues(owner owned.Owner, managed *v1alpha1.ManagedSecret) (values []Value) {
	for _, generated := range a.generated[ledger.Ref(owner)] {
		value := Value{Name: generated.name, Since: generated.since, Backup: a.backup}
		switch {
		case generated.isToken:
			value.Backup = NotNeeded
		case generated.isHome:
			value.Backup = InStore
		}
		values = append(values, value)
	}
	if managed == nil {
		return values
	}
	for _, status := range managed.Status.Values {
		i := slices.IndexFunc(values, func(v Value) bool { return v.Name == status.Name })
		if i < 0 {
			i = len(values)
			values = append(values, Value{Name: status.Name, Since: status.Since.UTC(), Backup: UnknownBackup})
		}
		values[i].NextRotation = status.NextRotation.UTC()
		values[i].Expiry = status.NotAfter.UTC()
	}
	return values
}

// backupOfKeys is the state of content that Keyward has not generated.
func backupOfKeys(f *facts) BackupState {
	switch {
	case f.ManagedBy == nil || f.ManagedBy.Dialect == "":
		return NoBackup
	case slices.ContainsFunc(f.Inputs, func(input kube.Ref) bool { return input.Kind == pool.Kind }):
		return InStore
	}
	return NotNeeded
}

// stateOfBackupStore goes by the store's condition, as only the controller calls stores.
func (a *auditor) stateOfBackupStore() (state BackupState, note string) {
	switch {
	case a.BackupStore == "" && a.Certain:
		return NoBackup, ""
	case a.BackupStore == "":
		return UnknownBackup, ""
	}
	for _, declaration := range a.declarations {
		store, isStore := declaration.Object.(*v1alpha1.ClusterStore)
		if !isStore || store.Name != a.BackupStore {
			continue
		}
		switch condition := meta.FindStatusCondition(store.Status.Conditions, v1alpha1.ConditionBackedUp); {
		case condition == nil || condition.ObservedGeneration != store.Generation:
			return Unconfirmed, fmt.Sprintf("the controller has not reported on the backup store %s yet", store.Name)
		case condition.Status != metav1.ConditionTrue:
			return Unconfirmed, fmt.Sprintf("the backup store %s reports: %s", store.Name, condition.Message)
		}
		return BackedUp, ""
	}
	if a.HasListed(owned.API{Dialect: a.Dialects[0].Name, Kind: "ClusterStore"}.Owner("", a.BackupStore)) {
		return Unconfirmed, fmt.Sprintf("the backup store, ClusterStore %s, does not exist", a.BackupStore)
	}
	return UnknownBackup, ""
}
