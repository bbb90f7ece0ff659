package plan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// A Secret that has been made from the CA's present content may still have a certificate of the old root, as while its key is being
// generated, or may lack the new root in its bundle. So each decision says what its certificates are, and a stage goes by that too.

// behindInStage names all that a stage waits for.
func (d *Draft) behindInStage(v *Generated, current ledger.Version) []string {
	behind := slices.Clone(d.progress.WaitingFor)
	if v.stages().UntilUnused {
		behind = slices.Concat(behind, d.progress.Holders, d.progress.Unchecked)
	}
	if !d.publishesBundleOf(v) {
		behind = slices.Insert(behind, 0, fmt.Sprintf("%s does not publish the bundle, so add {{ .%s.bundle }} to its template", d.Recipe.Ref(), v.Name()))
	}
	return append(behind, certificatesBehind(current, slices.Concat(d.certificatesUnder(v), d.progress.Certificates))...)
}

// certificatesBehind names the certificates of the former roots that have not followed a stage.
func certificatesBehind(current ledger.Version, certificates []spread.Certificate) []string {
	newRoot, former := value.CAID(rootOf(current)), sets.New[string]()
	for _, root := range formerRootsOf(current.Staging) {
		former.Insert(value.CAID(root))
	}
	former.Delete(newRoot)
	behind := sets.New[string]()
	for _, c := range certificates {
		switch {
		case !former.HasAny(c.Issuers...):
		case current.Staging.Stage == ledger.Reissuing:
			behind.Insert(c.Secret + " still has a certificate from the old root")
		case !slices.Contains(c.Roots, newRoot):
			behind.Insert(c.Secret + " has a certificate whose bundle lacks the new root")
		}
	}
	return sets.List(behind)
}

// areAllRequesters reports whether only the other namespaces that have asked for certificates are behind.
func (d *Draft) areAllRequesters(current ledger.Version, behind []string) bool {
	requested := slices.DeleteFunc(slices.Clone(d.progress.Certificates), func(c spread.Certificate) bool { return !c.IsRequesters })
	return sets.New(d.progress.Requesters...).Insert(certificatesBehind(current, requested)...).HasAll(behind...)
}

// publishesBundleOf is false if no client could get a root's bundle from the Secret. A trust store hides
// the roots that it has, so the word in a template counts too.
func (d *Draft) publishesBundleOf(v *Generated) bool {
	for _, text := range d.template() {
		if strings.Contains(text.String(), value.PartBundle) {
			return true
		}
	}
	bundle, published := d.bundleOf(v).Reveal(), d.Data
	if published == nil && d.Secret != nil {
		published = d.Secret.Data
	}
	for _, content := range published {
		if bytes.Contains(content.Reveal(), bundle) {
			return true
		}
	}
	return false
}

// topOf returns the highest CA above a certificate in the same recipe, or the certificate itself.
func (d *Draft) topOf(v *Generated) *Generated {
	if ca := d.issuerValueOf(v); ca != nil {
		return d.topOf(ca)
	}
	return v
}

// certificatesUnder describes the certificates of the same recipe that chain to a root.
func (d *Draft) certificatesUnder(root *Generated) (certificates []spread.Certificate) {
	for _, v := range d.Recipe.Generated() {
		if entry := d.Ledger.Entries[v.Name()]; entry != nil && v != root && d.topOf(v) == root {
			certificates = append(certificates, d.describeCertificate(v, entry))
		}
	}
	return certificates
}

// certificatesByIssuer describes the certificates that chain to a CA in another Secret, by that Secret.
func (d *Draft) certificatesByIssuer() (byIssuer map[kube.Ref][]spread.Certificate) {
	for _, v := range d.Recipe.Generated() {
		entry, issuer := d.Ledger.Entries[v.Name()], d.topOf(v).IssuerSecret
		if entry == nil || issuer == nil {
			continue
		}
		if byIssuer == nil {
			byIssuer = map[kube.Ref][]spread.Certificate{}
		}
		byIssuer[*issuer] = append(byIssuer[*issuer], d.describeCertificate(v, entry))
	}
	return byIssuer
}

func (d *Draft) describeCertificate(v *Generated, entry *ledger.Entry) spread.Certificate {
	return spread.Certificate{Secret: d.Recipe.Ref().String(), Issuers: value.IssuerIDs(entry.Current.Parts[value.PartCertificate]), Roots: value.CAIDs(d.bundleOf(v))}
}

// describeStages adds to the state of a root how far its staged rotation has come.
func (d *Draft) describeStages(v *Generated, entry *ledger.Entry, state *ValueState) {
	current := entry.Current
	isUnderWay := isBetweenRoots(v, entry)
	isDone := v.Stages != nil && current.Staging.Stage == ledger.Done
	if !isUnderWay && !isDone {
		return
	}
	rollout := &Rollout{
		Stage: current.Staging.Stage, Queued: current.Staging.Queued, Waiting: isUnderWay,
		Report: spread.Report{Known: d.progress.Known, Holders: d.progress.Holders, Unchecked: d.progress.Unchecked},
	}
	state.Rollout = rollout
	d.awaitsRollout = true
	if isDone {
		rollout.Finished = current.RolledOut
		if current.RolledOut.IsZero() {
			rollout.Holders = slices.Concat(d.progress.WaitingFor, d.progress.Holders)
		}
		return
	}

	if d.progress.Known {
		rollout.WaitingFor = d.behindInStage(v, current)
	}
	if v.stages().UntilUnused {
		rollout.Holders = nil
	}
	rollout.StageUntil = d.stageUntil(v, current)
	d.WakeAt(rollout.StageUntil)
	// Nothing else changes the root until the rotation is done, and it is the root in use whose expiry matters.
	state.NextRotation = time.Time{}
	state.NotAfter = rootOf(versionInUse(v, entry)).NotAfter
}

// stageUntil is when a stage will end as things are now. It warns of one that has outlasted its maximum.
func (d *Draft) stageUntil(v *Generated, current ledger.Version) time.Time {
	stages := v.stages()
	end, _ := expiryLimit(current)
	timeout := current.Staging.Since.Add(stages.Max)
	d.WakeAt(timeout)
	switch {
	case !stages.OutlastsMax && timeout.Before(end):
		end = timeout
	case d.hasPassed(timeout) && current.RolledOut.IsZero():
		d.Warn(problem.RolloutStuck, "the stage %s of %s has passed its maximum, and goes on waiting as onTimeout asks; bring up to date what status.values[].rollout names, or set onTimeout to Proceed",
			current.Staging.Stage, v.Name())
	}
	if graceEnd := current.RolledOut.Add(stages.Grace); !current.RolledOut.IsZero() && graceEnd.Before(end) {
		return graceEnd
	}
	return end
}
