package restore

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/pushsecret"
	"keyward.dev/keyward/internal/rollout"
)

// restoreDigestKey never replaces a key, because the markers on the cluster's workloads were made with that one.
func (r *restorer) restoreDigestKey(ctx context.Context, key sensitive.Value) (decision, error) {
	if err := r.prepareNamespace(ctx, r.SystemNamespace); err != nil {
		return decision{}, err
	}
	live, err := rollout.ReadKey(ctx, r.cluster, r.SystemNamespace)
	switch {
	case err != nil:
		return decision{}, err
	case live.Equal(key):
		return decision{action: Unchanged}, nil
	case live.Len() > 0:
		return decision{action: Keep, detail: "the cluster has a key of its own in use"}, nil
	}
	return decision{action: Create}, r.write(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.SystemNamespace, Name: rollout.KeySecret},
		Data:       map[string][]byte{backup.DigestKeyField: key.Reveal()},
	})
}

func (r *restorer) restorePushRecord(ctx context.Context, saved *pushsecret.SavedRecord) (decision, error) {
	if r.TakeOverPushes && r.unrestored.Has(saved.Namespace) {
		return decision{}, blockedError("it could push a value that has yet to be restored; restore the ledgers of its namespace first")
	}
	if err := r.prepareNamespace(ctx, r.SystemNamespace); err != nil {
		return decision{}, err
	}
	stored, err := r.readOwnSecret(ctx, pushsecret.RecordRef(r.SystemNamespace, saved.Namespace, saved.Name))
	if err != nil {
		return decision{}, err
	}
	d, record := decision{action: Create}, saved.Detached()
	if stored != nil {
		d.action = Unchanged
		if record, err = pushsecret.DecodeRecord(saved.Namespace, saved.Name, sensitive.FromBytes(stored.Data)); err != nil {
			return decision{}, blockedError(fmt.Sprintf("the cluster's record, Secret %s/%s, cannot be read, as %v", stored.Namespace, stored.Name, err))
		}
	}
	if record.LacksRandomResultsOf(saved) {
		if !r.ReplaceRegenerated {
			return decision{action: Regenerated, detail: "its template's random functions have given new results"}, nil
		}
		record.TakeRandomResultsOf(saved)
		d = decision{action: Replace, detail: "its template's random functions give the backup's results"}
	}
	if r.TakeOverPushes && record.InheritFrom(saved) {
		d.detail = sentence(d.detail, "it takes over the remote secrets that it had pushed")
		if d.action == Unchanged {
			d.action = Update
		}
	}
	secret := record.Secret(r.SystemNamespace)
	switch {
	case d.action == Unchanged:
		return d, nil
	case stored != nil:
		secret = withData(stored, secret.Data)
	}
	return d, r.write(ctx, secret)
}

// noteIdentity says what a cluster needs to take the place of another one on members and in stores.
func (r *restorer) noteIdentity(ctx context.Context, header backup.Header) {
	if r.Namespace != "" || header.ClusterID == "" {
		return
	}
	clusterID, hubID, err := backup.Identity(ctx, r.cluster, r.SystemNamespace)
	if err != nil {
		r.note("There is no telling whether the backup is of this cluster: %v", err)
		return
	}
	if hubID != header.HubID {
		r.note("To take over the former cluster's copies on members, run the controller with --hub-id=%.253q.", header.HubID)
	}
	if clusterID != header.ClusterID && !r.TakeOverPushes {
		r.note("To take over its secrets in stores, give a SecretDelivery adopt: true, and restore PushSecrets with --take-over-pushes.")
	}
}
