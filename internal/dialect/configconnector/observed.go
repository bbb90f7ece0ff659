package configconnector

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/store/gcp"
)

// isAnotherVersion reports whether a version has the number of the recorded one, but is not
// that version. This happens because a secret that is deleted and made again counts from 1 again.
func isAnotherVersion(o *version, info gcp.VersionInfo) bool {
	text := cmp.Or(o.Status.CreateTime, ptr.Deref(o.Status.ObservedState, api.VersionObservedState{}).CreateTime)
	created, err := time.Parse(time.RFC3339, text)
	// A record may be in whole seconds.
	return err == nil && !created.Equal(info.CreateTime) && !created.Equal(info.CreateTime.Truncate(time.Second))
}

func observeSecret(o *secret, at address, info gcp.SecretInfo) {
	o.Status.Name = info.Name
	o.Status.ExternalRef = at.String()
	o.Status.ObservedState = nil
	if len(info.VersionAliases) > 0 {
		o.Status.ObservedState = &api.SecretObservedState{VersionAliases: info.VersionAliases}
	}
}

// observeVersion fills in the fields of both of Config Connector's engines.
func observeVersion(status *api.SecretManagerSecretVersionStatus, at address, info gcp.VersionInfo) {
	status.Name = info.Name
	status.ExternalRef = at.String()
	status.Version = info.ID
	status.CreateTime = timeText(info.CreateTime)
	status.DestroyTime = timeText(info.DestroyTime)
	status.ObservedState = &api.VersionObservedState{
		Name: info.Name, CreateTime: status.CreateTime, DestroyTime: status.DestroyTime,
		ScheduledDestroyTime:           timeText(info.ScheduledDestroyTime),
		ClientSpecifiedPayloadChecksum: &info.ClientSpecifiedChecksum,
		CustomerManagedEncryption:      encryptionOf(info.KMSKeyVersion),
		ReplicationStatus:              replicationOf(info.Replication),
	}
}

func replicationOf(r *gcp.ReplicationStatus) *api.ReplicationStatus {
	if r == nil {
		return nil
	}
	if len(r.Replicas) == 0 {
		return &api.ReplicationStatus{Automatic: &api.AutomaticStatus{CustomerManagedEncryption: encryptionOf(r.KMSKeyVersion)}}
	}
	var listed api.UserManagedStatus
	for _, replica := range r.Replicas {
		listed.Replicas = append(listed.Replicas, api.ReplicaStatus{Location: replica.Location, CustomerManagedEncryption: encryptionOf(replica.KMSKeyVersion)})
	}
	return &api.ReplicationStatus{UserManaged: &listed}
}

func encryptionOf(keyVersion string) *api.EncryptionStatus {
	if keyVersion == "" {
		return nil
	}
	return &api.EncryptionStatus{KMSKeyVersionName: keyVersion}
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
