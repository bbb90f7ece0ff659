// Package audit lists the credentials of a cluster and flags those that need attention. It
// only reads, with the caller's rights, and a report holds names and times but never a value.
package audit

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/pods"
)

// Report is the result of an audit.
type Report struct {
	Time time.Time `json:"time"`
	// Server is the address of the cluster, and Scope says in words which of its Secrets were audited.
	Server string `json:"server"`
	Scope  string `json:"scope"`
	// ExpiringWithin and MaxAge are those of the Policy, as they were given.
	ExpiringWithin string       `json:"expiringWithin"`
	MaxAge         string       `json:"maxAge,omitempty"`
	Items          []Credential `json:"items"`
	// Summary has an entry for each flag.
	Summary []Count `json:"summary"`
	// Incomplete says that some Secrets in the scope could not be listed.
	Incomplete bool     `json:"incomplete,omitempty"`
	Unseen     []string `json:"unseen,omitempty"`
	LeftOut    []string `json:"leftOut"`
	Stopped    bool     `json:"controllerStopped,omitempty"`
}

// Count says how many credentials have a flag, and how many more may have it.
type Count struct {
	Flag      Flag `json:"flag"`
	Flagged   int  `json:"flagged"`
	Unchecked int  `json:"unchecked"`
}

// Credential is one Secret, with its copies.
type Credential struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Type      corev1.SecretType `json:"type,omitempty"`
	// ManagedBy is the object that keeps it. It has no dialect if it is another tool's.
	ManagedBy *owned.Owner `json:"managedBy,omitempty"`
	// Inputs is what it is made from, or is a copy of.
	Inputs []kube.Ref `json:"inputs,omitempty"`
	// Since is when its oldest value was set. NextRotation and Expiry are the earliest among its values.
	Since        time.Time   `json:"since,omitzero"`
	NextRotation time.Time   `json:"nextRotation,omitzero"`
	Expiry       time.Time   `json:"expiry,omitzero"`
	Backup       BackupState `json:"backup"`
	Values       []Value     `json:"values"`
	Copies       []Copy      `json:"copies"`
	Consumers    []Consumer  `json:"consumers"`
	Findings     []Finding   `json:"findings"`
	// Unchecked has the flags that it may deserve, as something could not be seen.
	Unchecked []Flag   `json:"unchecked,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// Value is a generated value, or else a key of the Secret.
type Value struct {
	Name         string      `json:"name"`
	Since        time.Time   `json:"since,omitzero"`
	NextRotation time.Time   `json:"nextRotation,omitzero"`
	Expiry       time.Time   `json:"expiry,omitzero"`
	Backup       BackupState `json:"backup"`
}

// Copy is a copy of a credential in a namespace, a member or a store.
type Copy struct {
	kube.Ref
	// Of is the credential's Secret, or the copy that this one is made from.
	Of    kube.Ref `json:"of"`
	State string   `json:"state"`
	Note  string   `json:"note,omitempty"`
}

// Consumer is an object that uses a credential.
type Consumer struct {
	kube.Ref
	// Of is the credential's Secret, or the copy that it uses.
	Of    kube.Ref `json:"of"`
	State string   `json:"state,omitempty"`
	Note  string   `json:"note,omitempty"`
	// Pods is those of its pods that may have a former value.
	Pods []pods.Holder `json:"pods,omitempty"`
}

// Finding is a flag with its cause and the remedy.
type Finding struct {
	Flag    Flag   `json:"flag"`
	Message string `json:"message"`
}

// Flag is a reason for which a credential needs attention.
type Flag string

// The flags.
const (
	Expired   Flag = "expired"
	Overdue   Flag = "overdue"
	Expiring  Flag = "expiring"
	StalePod  Flag = "stale-pod"
	StaleCopy Flag = "stale-copy"
	Unused    Flag = "unused"
	Unmanaged Flag = "unmanaged"
)

// Flags lists them, the most urgent first.
var Flags = []Flag{Expired, Overdue, Expiring, StalePod, StaleCopy, Unused, Unmanaged}

// BackupState says where a value could be had from if the cluster were lost.
type BackupState string

// The states.
const (
	// NoBackup means that Keyward keeps it nowhere else. A file from `keyward backup` leaves no trace in the cluster.
	NoBackup BackupState = "none"
	// Unconfirmed means that the backup store reports that it lacks some values, which may include this one.
	Unconfirmed   BackupState = "unconfirmed"
	UnknownBackup BackupState = "unknown"
	BackedUp      BackupState = "backed-up"
	// InStore is a value that is pulled from a secret manager, or has its home in one.
	InStore BackupState = "in-store"
	// NotNeeded is a value that is issued again, or that is copied or made from other objects.
	NotNeeded BackupState = "not-needed"
)

// backupStates begins with the worst. A credential has the worst state among its values.
var backupStates = []BackupState{NoBackup, Unconfirmed, UnknownBackup, BackedUp, InStore, NotNeeded}

func worseBackup(a, b BackupState) BackupState {
	return backupStates[min(slices.Index(backupStates, a), slices.Index(backupStates, b))]
}

// Has reports whether the credential has a flag.
func (c *Credential) Has(flag Flag) bool {
	return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Flag == flag })
}

// FlagNames returns its flags, and then with a question mark those that could not be checked.
func (c *Credential) FlagNames() (names []string) {
	for _, flag := range Flags {
		if c.Has(flag) {
			names = append(names, string(flag))
		}
	}
	for _, flag := range c.Unchecked {
		names = append(names, string(flag)+"?")
	}
	return names
}

// Summarize counts the credentials of each flag.
func Summarize(credentials []Credential) (counts []Count) {
	for _, flag := range Flags {
		count := Count{Flag: flag}
		for i := range credentials {
			if credentials[i].Has(flag) {
				count.Flagged++
			}
			if slices.Contains(credentials[i].Unchecked, flag) {
				count.Unchecked++
			}
		}
		counts = append(counts, count)
	}
	return counts
}
