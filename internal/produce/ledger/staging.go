package ledger

import "time"

// Stage is how far the staged rotation of a root CA has come.
type Stage string

// The stages, in order.
const (
	// Publishing has the version in the bundle, while the root before it still signs.
	Publishing Stage = "Publishing"
	// Reissuing has the version sign, while the former roots are still in the bundle.
	Reissuing Stage = "Reissuing"
	// Done has only the version in the bundle.
	Done Stage = "Done"
)

// Staging is the state of the staged rotation that brings in one version of a root. It is zero for any other version.
// The version's RolledOut is when everything had caught up with the stage.
type Staging struct {
	Stage Stage `json:"stage"`
	// Since is when the stage began.
	Since time.Time `json:"since"`
	// FormerRoots has the other certificates of the bundle, in DER. The first is the one that signed when the rotation began.
	FormerRoots [][]byte `json:"formerRoots,omitempty"`
	// Recovered says that FormerRoots was read out of the Secret, so it is not known whether any of them has ever signed.
	Recovered bool `json:"recovered,omitempty"`
	// Queued says that another rotation was asked for, and begins when this one is done.
	Queued bool `json:"queued,omitempty"`
	// QueuedBy is the origin that this rotation will have.
	QueuedBy Origin `json:"queuedBy,omitzero"`
}

// IsUnderWay reports whether the rotation has begun, and is not done.
func (s Staging) IsUnderWay() bool { return s.Stage == Publishing || s.Stage == Reissuing }

// HasStagesUnderWay reports whether any value is in the middle of a staged rotation.
func (l *Ledger) HasStagesUnderWay() bool {
	for _, entry := range l.Entries {
		if entry.Current.Staging.IsUnderWay() {
			return true
		}
	}
	return false
}
