package backup

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
)

// This file decides which of the clusters that have one name may write. It does no I/O.
//
// A settled cluster writes nothing, so nothing shows that it is alive until it is asked. A new
// cluster asks by writing a claim into the cluster record, which the holder of the name reads
// all the time. A live holder objects. If no objection comes, the claimant becomes the holder.

const (
	// PollInterval is how often the cluster record is read.
	PollInterval = 15 * time.Second
	// ClaimWait is how long a holder has to object.
	ClaimWait = 3 * PollInterval
	// claimRenewal is how soon a claim that met an objection is made again, in case the holder
	// has gone. Each round is two writes, and AWS sustains one in ten minutes for a secret.
	claimRenewal = 30 * time.Minute
	// claimExpiry is when a holder takes a claimant that has not renewed its claim to be gone.
	claimExpiry = claimRenewal + 10*time.Minute
)

// clusterRecord says who uses a name. Clusters are known by their IDs.
type clusterRecord struct {
	Cluster string `json:"cluster"`
	Holder  string `json:"holder"`
	// Former is the holder from which the name was taken.
	Former   string `json:"former,omitempty"`
	Claimant string `json:"claimant,omitempty"`
	// ClaimedAt is in Unix seconds by the claimant's clock. No other cluster compares it with its own.
	ClaimedAt int64 `json:"claimedAt,omitempty"`
	// Objected says that the holder has answered this claim, and Contested that it has answered one of this claimant's.
	Objected  bool `json:"objected,omitempty"`
	Contested bool `json:"contested,omitempty"`
}

// claimMemory is what one process remembers of the cluster record.
type claimMemory struct {
	self string
	// last is the record as it was last seen, and lastSince is when it was first seen so.
	last      clusterRecord
	lastSince time.Time
	// claimedFrom is the holder to which this process last made a claim, at claimedAt.
	claimedFrom string
	claimedAt   time.Time
	// failedAt is when the store last failed. The holder may have been cut off too.
	failedAt time.Time
	// storeSettings stands for the store's settings with which last was read.
	storeSettings string
	// isOutdated says that the store may no longer have the backups that were read from it.
	isOutdated bool
}

// compare notes whether a record that has just been read shows another store than the last one did.
// With the same settings, other credentials can lead to another account, and a store can lose its content.
func (m *claimMemory) compare(found clusterRecord, storeSettings string) {
	wasRead := m.self != ""
	if wasRead && (storeSettings != m.storeSettings || found.Holder != m.last.Holder) {
		m.isOutdated = true
	}
	m.storeSettings = storeSettings
}

// see notes a record that has been read or written.
func (m *claimMemory) see(found clusterRecord, now time.Time) {
	if found == m.last {
		return
	}
	m.last, m.lastSince = found, now
	if found.Claimant == m.self && !found.Objected {
		m.claimedFrom, m.claimedAt = found.Holder, now
	}
}

// next returns what the record that was last seen should be now.
func (m *claimMemory) next(now time.Time) clusterRecord {
	next := m.last
	switch {
	case next.Holder == "":
		next.Holder = m.self
	case next.Holder == m.self && next.Claimant == "":
	case next.Holder == m.self && !next.Objected:
		next.Objected, next.Contested = true, true
	case next.Holder == m.self:
		if now.Sub(m.lastSince) >= claimExpiry {
			next = clusterRecord{Cluster: next.Cluster, Holder: m.self}
		}
	case next.Claimant == m.self && !next.Objected:
		if m.hasWaitedForObjection(now) {
			next = clusterRecord{Cluster: next.Cluster, Holder: m.self, Former: next.Holder}
		}
	case m.claimedFrom != next.Holder || now.Sub(m.claimedAt) >= claimRenewal:
		next.Contested = next.Contested && next.Claimant == m.self
		next.Claimant, next.ClaimedAt, next.Objected = m.self, now.Unix(), false
	}
	return next
}

func (m *claimMemory) hasWaitedForObjection(now time.Time) bool {
	// The time in the record outlasts a restart. The one in memory serves if the clock has been set back.
	isOld := now.Sub(time.Unix(m.last.ClaimedAt, 0)) >= ClaimWait || now.Sub(m.lastSince) >= ClaimWait
	return isOld && now.Sub(m.failedAt) >= ClaimWait
}

// nameState is what the cluster record means for this cluster.
type nameState struct {
	// isKnown is false until the record has been read.
	isKnown bool
	name    string
	self    string
	isOurs  bool
	// rival, unless empty, is another cluster that has the name and is known to be alive.
	rival string
}

func nameStateOf(record clusterRecord, self string) nameState {
	state := nameState{isKnown: true, name: record.Cluster, self: self, isOurs: record.Holder == self}
	switch {
	case state.isOurs:
		state.rival = record.Claimant
	case record.Contested || record.Former == self || record.Claimant != self && record.Claimant != "":
		state.rival = record.Holder
	}
	return state
}

// refusal says why a record that writer wrote may not be replaced now, or is nil. writer is empty if there is no record.
func (s nameState) refusal(writer string) *problem.Problem {
	switch {
	case s.rival != "" && (!s.isOurs || writer == s.rival):
		return s.inUse()
	case !s.isOurs && writer != "" && writer != s.self:
		return s.claiming()
	}
	return nil
}

// isDisputed reports whether a record's values may be in use in another live cluster.
func (s nameState) isDisputed(writer string) bool {
	return s.rival != "" && writer != s.self && s.refusal(writer) != nil
}

func (s nameState) inUse() *problem.Problem {
	return problem.Wait(problem.ClusterNameInUse, "another live cluster, whose namespace kube-system has the UID %.40s, also has the --cluster-name %s, and neither overwrites the other's backups; "+
		"give one of them another name, or stop it, and then restart Keyward in the other or wait up to %.0f minutes", s.rival, s.name, claimExpiry.Minutes())
}

func (s nameState) claiming() *problem.Problem {
	return problem.Wait(problem.Progressing, "another cluster has had the --cluster-name %s; its backups are read, and are replaced only once it has not objected for %.0f seconds", s.name, ClaimWait.Seconds())
}
