package plan

import (
	"cmp"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// A staged rotation replaces a root CA without a failed handshake. The new root is an ordinary version in the ledger from the
// start, and its Staging says what the Secret shows of it. Certificates in other Secrets need know nothing of the
// stages: they copy the bundle that the CA's Secret has, and are reissued when it has another certificate and key.
//
// This file begins a rotation and says what is published. stageend.go ends each stage, and stagewait.go says whom that waits for.

// Stages says how long each stage of a root's rotation lasts.
type Stages struct {
	// UntilUnused also waits for the pods that nothing restarts.
	UntilUnused bool
	// A stage ends Grace after everything has caught up, and times out Max after it began.
	Grace, Max time.Duration
	// OutlastsMax has a stage that has timed out go on waiting, for all but the requesters.
	OutlastsMax bool
}

// DefaultStages also finishes a rotation whose value has lost its Stages meanwhile.
var DefaultStages = Stages{UntilUnused: true, Grace: time.Minute, Max: 7 * 24 * time.Hour}

func (g *Generated) stages() Stages { return *cmp.Or(g.Stages, &DefaultStages) }

func (g *Generated) isSelfSigned() bool {
	return g.isCertificate() && g.IssuerValue == "" && g.IssuerSecret == nil
}

// NeedsProgress reports whether a decision needs Progress.
func (s *Snapshot) NeedsProgress() bool {
	asksForStages := slices.ContainsFunc(s.Recipe.Generated(), func(v *Generated) bool { return v.Stages != nil })
	return asksForStages || s.Recipe.WaitsForRollouts() || s.Ledger != nil && s.Ledger.content != nil && s.Ledger.content.HasStagesUnderWay()
}

// rootOf returns nil for a version that is not a root CA.
func rootOf(version ledger.Version) *x509.Certificate {
	if roots := value.RootsIn(version.Parts[value.PartCertificate]); len(roots) > 0 {
		return roots[0]
	}
	return nil
}

func isVersionOf(version ledger.Version, root *x509.Certificate) bool {
	return root.Equal(rootOf(version))
}

func formerRootsOf(staging ledger.Staging) (roots []*x509.Certificate) {
	for _, der := range staging.FormerRoots {
		if root, err := x509.ParseCertificate(der); err == nil {
			roots = append(roots, root)
		}
	}
	return roots
}

// isBetweenRoots reports whether a value is in the middle of a staged rotation.
func isBetweenRoots(v *Generated, entry *ledger.Entry) bool {
	return entry != nil && entry.Current.Staging.IsUnderWay() && v.isSelfSigned() && rootOf(entry.Current) != nil
}

// versionInUse is the version that the Secret has, and that signs. It is the current one, except while a new root is being published.
func versionInUse(v *Generated, entry *ledger.Entry) ledger.Version {
	staging := entry.Current.Staging
	if staging.Stage != ledger.Publishing || !v.isSelfSigned() {
		return entry.Current
	}
	if roots := formerRootsOf(staging); len(roots) > 0 {
		if i := slices.IndexFunc(entry.History, func(former ledger.Version) bool { return isVersionOf(former, roots[0]) }); i >= 0 {
			return entry.History[i]
		}
	}
	return entry.Current
}

// bundleBetweenRoots is the bundle of a value for which isBetweenRoots holds.
func (d *Draft) bundleBetweenRoots(current ledger.Version) sensitive.Value {
	former := formerRootsOf(current.Staging)
	for _, root := range former {
		d.WakeAt(root.NotAfter)
	}
	return value.JoinRoots(d.Now, rootOf(current), former)
}

// changesInStages is false for a purge, because a root that has leaked must not stay trusted for another moment.
func (d *Draft) changesInStages(v *Generated, entry *ledger.Entry, order order) bool {
	isPurged := order.purge && order.rotate.Has(v.Name())
	if entry == nil || isPurged || d.Ownership == Adopting || d.outdated.Has(v.Name()) {
		return false
	}
	return isBetweenRoots(v, entry) || v.Stages != nil && rootOf(entry.Current) != nil
}

// changeInStages takes the place of the other cases of changeValue.
func (d *Draft) changeInStages(v *Generated, entry *ledger.Entry, changes *changeSet) error {
	d.catchUpWithShownStage(v, entry)
	former, rollsBack := changes.order.rollback[v.Name()]
	isRequested := changes.order.rotate.Has(v.Name())
	switch {
	case rollsBack:
		return d.beginStages(v, entry, func() error { return d.rollBack(v, former) })
	case isBetweenRoots(v, entry) && isRequested:
		entry.Current.Staging.Queued = true
		entry.Current.Staging.QueuedBy = originOfRequest(changes.order.request)
		d.Announce(event.Normal("RotationQueued", "Will rotate %s again once the staged rotation to revision %d is done", v.Name(), entry.Current.Revision))
		d.again = true
		return nil
	case isBetweenRoots(v, entry):
		d.endStageIfDue(v, entry, changes.lastIsUnpublished)
		return nil
	case isRequested:
		return d.beginStages(v, entry, func() error { return d.rotateOnRequest(v, false) })
	case entry.Current.Staging.Queued:
		return d.beginStages(v, entry, func() error { return d.rotateAsQueued(v, changes.lastIsUnpublished) })
	default:
		return d.beginStages(v, entry, func() error { return d.changeIfDue(v, entry, changes.lastIsUnpublished) })
	}
}

// rotateAsQueued holds up no other value if it fails.
func (d *Draft) rotateAsQueued(v *Generated, lastIsUnpublished bool) error {
	if lastIsUnpublished {
		d.again = true
		return nil
	}
	origin := cmp.Or(d.Ledger.Entries[v.Name()].Current.Staging.QueuedBy, ledger.Origin{Cause: ledger.ByRequest})
	err := d.rotateOnRequest(v, false)
	d.noteOrigin(v, origin)
	if err == nil || errors.Is(err, ErrKeyPending) {
		return err
	}
	d.fail(problem.From(err))
	return nil
}

// beginStages has the version that change makes, if it makes one, brought in by stages.
func (d *Draft) beginStages(v *Generated, entry *ledger.Entry, change func() error) error {
	before, signer := entry.Current, rootOf(versionInUse(v, entry))
	trusted := d.bundleOf(v)
	if err := change(); err != nil || entry.Current.Revision == before.Revision {
		return err
	}
	root := rootOf(entry.Current)
	if root == nil {
		return nil
	}
	stage := firstStage(before.Staging, signer, root, d.Now)
	entry.Current.OverlapFrom = time.Time{}
	entry.Current.Staging = ledger.Staging{Stage: stage, Since: ledger.Stamp(d.Now)}
	if stage == ledger.Done {
		entry.Current.RolledOut = ledger.Stamp(d.Now)
		return nil
	}
	entry.Current.Staging.FormerRoots = append([][]byte{signer.Raw}, otherRoots(trusted, signer, root)...)
	d.again = true
	return nil
}

// firstStage is where the rotation from signer to root begins. last is the state of the rotation before it.
func firstStage(last ledger.Staging, signer, root *x509.Certificate, now time.Time) ledger.Stage {
	former := formerRootsOf(last)
	undoesReissue := last.Stage == ledger.Reissuing && !last.Recovered && len(former) > 0 && former[0].Equal(root)
	switch {
	case root.Equal(signer) && last.Stage != ledger.Reissuing:
		return ledger.Done // The root that is taken back has signed nothing.
	case root.Equal(signer), undoesReissue:
		return ledger.Reissuing // Every client still trusts that root.
	case !now.Before(signer.NotAfter):
		return ledger.Reissuing // No handshake works that could be saved.
	}
	return ledger.Publishing
}

// otherRoots returns the roots of a bundle in DER, except for some.
func otherRoots(bundle sensitive.Value, except ...*x509.Certificate) (others [][]byte) {
	for _, root := range value.RootsIn(bundle) {
		if !slices.ContainsFunc(except, root.Equal) {
			others = append(others, root.Raw)
		}
	}
	return others
}
