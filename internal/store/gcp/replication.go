package gcp

import (
	"regexp"
	"slices"
	"strings"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
)

// Replication says where payloads are kept. With no Replicas it is automatic.
type Replication struct {
	// KMSKey is for automatic replication, and optional.
	KMSKey   string
	Replicas []Replica
}

// Replica is one location, with an optional key in that location.
type Replica struct{ Location, KMSKey string }

var kmsKeyPattern = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+$`)

func (r *Replication) validate() error {
	if r == nil {
		return nil
	}
	if r.KMSKey != "" && len(r.Replicas) > 0 {
		return invalidSpec("replication is either automatic or user-managed; keep one")
	}
	keys := []string{r.KMSKey}
	for _, replica := range r.Replicas {
		if !locationPattern().MatchString(replica.Location) {
			return invalidSpec("replica location %q is not a Google region", replica.Location)
		}
		keys = append(keys, replica.KMSKey)
	}
	for _, key := range keys {
		if key != "" && !kmsKeyPattern.MatchString(key) {
			return invalidSpec("KMS key %q is not of the form projects/P/locations/L/keyRings/R/cryptoKeys/K", key)
		}
	}
	return nil
}

// String is the same for two that differ only in the order of replicas.
func (r *Replication) String() string {
	withKey := func(location, key string) string {
		if key == "" {
			return location
		}
		return location + " with key " + key
	}
	if len(r.Replicas) == 0 {
		return withKey("automatic", r.KMSKey)
	}
	var locations []string
	for _, replica := range r.Replicas {
		locations = append(locations, withKey(replica.Location, replica.KMSKey))
	}
	slices.Sort(locations)
	return "in " + strings.Join(locations, ", ")
}

// withoutKeys returns the part of r that is fixed when a secret is created.
func (r *Replication) withoutKeys() *Replication {
	fixed := &Replication{}
	for _, replica := range r.Replicas {
		fixed.Replicas = append(fixed.Replicas, Replica{Location: replica.Location})
	}
	return fixed
}

// withKeysOf returns r's replicas, in r's order, with the KMS keys of wanted.
func (r *Replication) withKeysOf(wanted *Replication) *Replication {
	keys := map[string]string{}
	for _, replica := range wanted.Replicas {
		keys[replica.Location] = replica.KMSKey
	}
	changed := &Replication{KMSKey: wanted.KMSKey}
	for _, replica := range r.Replicas {
		changed.Replicas = append(changed.Replicas, Replica{replica.Location, keys[replica.Location]})
	}
	return changed
}

// losesKeyTo reports whether wanted has no KMS key where r has one. A spec that
// merely omits a key must not end the customer's encryption of later versions.
func (r *Replication) losesKeyTo(wanted *Replication) bool {
	after := r.withKeysOf(wanted)
	for i, replica := range r.Replicas {
		if replica.KMSKey != "" && after.Replicas[i].KMSKey == "" {
			return true
		}
	}
	return r.KMSKey != "" && after.KMSKey == ""
}

func replicationOf(from *pb.Replication) *Replication {
	r := &Replication{KMSKey: from.GetAutomatic().GetCustomerManagedEncryption().GetKmsKeyName()}
	for _, replica := range from.GetUserManaged().GetReplicas() {
		r.Replicas = append(r.Replicas, Replica{replica.Location, replica.CustomerManagedEncryption.GetKmsKeyName()})
	}
	return r
}

func (r *Replication) proto() *pb.Replication {
	if r == nil {
		return nil
	}
	if len(r.Replicas) == 0 {
		return &pb.Replication{Replication: &pb.Replication_Automatic_{
			Automatic: &pb.Replication_Automatic{CustomerManagedEncryption: encryption(r.KMSKey)},
		}}
	}
	managed := &pb.Replication_UserManaged{}
	for _, replica := range r.Replicas {
		managed.Replicas = append(managed.Replicas, &pb.Replication_UserManaged_Replica{
			Location: replica.Location, CustomerManagedEncryption: encryption(replica.KMSKey),
		})
	}
	return &pb.Replication{Replication: &pb.Replication_UserManaged_{UserManaged: managed}}
}

func encryption(key string) *pb.CustomerManagedEncryption {
	if key == "" {
		return nil
	}
	return &pb.CustomerManagedEncryption{KmsKeyName: key}
}
