package plan

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// These limits are far above any real credential. They bound what a tenant's server can make us keep.
const (
	maxIssuedParts = 64
	maxIssuedBytes = 64 << 10
)

// partName fits in the keys of a ledger, whose fields are separated by dots, beside the longest name of a value.
var partName = regexp.MustCompile(`^[-_a-zA-Z0-9]{1,40}$`)

// IssuedCredential is the Value of a call that has issued one.
type IssuedCredential struct {
	parts sensitive.Data
	term  ledger.Term
	// LeaseID is empty if the credential has no lease.
	LeaseID string
	Lease   ledger.Lease
}

// replaceIfDue is changeIfDue for an issued value. While no new version can be had, the present one stays.
func (d *Draft) replaceIfDue(v *Generated, entry *ledger.Entry, lastIsUnpublished bool) {
	d.updateOverlap(v, entry, lastIsUnpublished)
	d.forgetFormerCredential(v, entry)
	if unreadable := d.resolved[v.Name()].Unavailable; unreadable != nil {
		d.inputs.missedCall = true
		d.fail(problem.From(unreadable))
		return
	}
	reason := d.whyReplace(v, entry)
	if reason == "" {
		return
	}
	if lastIsUnpublished {
		// With another change now, the credential that is in use would get no overlap.
		d.inputs.missedCall = true
		d.again = true
		return
	}
	specHasChanged := entry.Current.Parameters != v.Parameters()
	isRenewal := !specHasChanged && !d.hasPassed(nextScheduled(v, entry))
	origin := d.originOfReplacement(v, entry, reason)
	err := d.issue(v, isRenewal, event.Normal("Renewed", "Renewed %s, to revision %d, as %s", v.Name(), d.revision, reason))
	d.noteOrigin(v, origin)
	if err != nil && (specHasChanged || !errors.Is(err, ErrIssuerPending)) {
		d.fail(problem.From(err))
	}
}

// replaceDueCredentials is for a draft whose other changes cannot be made. Credentials that expire cannot wait for those.
func (d *Draft) replaceDueCredentials() {
	if d.held.generated || d.Ownership == Adopting || d.Ownership == Foreign {
		return
	}
	d.revision = d.nextRevision()
	lastIsUnpublished := d.SecretIsBehind()
	for _, v := range d.Recipe.Generated() {
		if entry := d.Ledger.Entries[v.Name()]; entry != nil && v.isIssued() {
			d.replaceIfDue(v, entry, lastIsUnpublished)
		}
	}
}

// forgetSpentCredentials has a value that returns to the spec wait for a new credential, unless its last is still good.
// That one may have been revoked, or be about to be.
func (d *Draft) forgetSpentCredentials() error {
	for _, v := range d.Recipe.Generated() {
		entry := d.Ledger.Entries[v.Name()]
		if entry == nil || entry.Retired.IsZero() || !isIssued(entry.Current.Parameters) {
			continue
		}
		if life := d.issuedLife(entry.Current); life.Unfit != "" || d.hasPassed(life.NotAfter) {
			d.Ledger.Forget(v.Name(), ledger.Discarded)
		}
	}
	return nil
}

// whyReplace has every reason for which an issued value is replaced without a request. It is empty if there is none.
func (d *Draft) whyReplace(v *Generated, entry *ledger.Entry) string {
	current := entry.Current
	life := d.issuedLife(current)
	switch {
	case current.Parameters != v.Parameters():
		return "its spec has changed"
	case life.Unfit != "":
		return life.Unfit
	case d.hasPassed(life.RenewAt):
		return "it was nearing its end"
	case d.hasPassed(nextScheduled(v, entry)):
		return "its schedule says"
	case d.loginHasChanged(v, current):
		return "what it is issued with has changed"
	}
	return ""
}

// loginHasChanged waits for the least interval, in case a credential is among its own inputs.
func (d *Draft) loginHasChanged(v *Generated, current ledger.Version) bool {
	digest := d.loginDigest(v)
	if digest == "" || digest == current.Login {
		return false
	}
	earliest := current.Term.From.Add(leastTerm)
	d.WakeAt(earliest)
	return d.hasPassed(earliest)
}

// issuedLife goes by the ledger's record. Its RenewAt is when to replace the version, which renewing a lease puts off.
func (d *Draft) issuedLife(version ledger.Version) value.Life {
	switch term := version.Term; {
	case term.From.IsZero():
		return value.Life{Unfit: "its expiry is not known"}
	case version.Lease != "":
		return d.leasedLife(version)
	case d.isDue(term) && !d.hasPassed(term.RenewAt):
		return value.Life{Unfit: "a wrong clock has dated it in the future"}
	default:
		return value.Life{NotAfter: term.NotAfter, RenewAt: term.RenewAt}
	}
}

// forgetFormerCredential keeps a former credential only while it is published, and publishes none whose lease has ended.
func (d *Draft) forgetFormerCredential(v *Generated, entry *ledger.Entry) {
	if d.isInOverlap(v, entry) && entry.History[0].Lease != "" {
		lease, kept := d.Ledger.Leases[entry.History[0].Lease]
		if !kept || d.hasPassed(lease.NotAfter) {
			entry.Current.OverlapFrom = time.Time{}
		}
	}
	if !d.isInOverlap(v, entry) {
		d.Ledger.DiscardFormer(v.Name(), func(former ledger.Version) bool { return isToken(former.Parameters) })
	}
}

// issue gives a value the version that its issuer has returned, or asks for one. isRenewal says that
// nobody has asked for a change. If the issuer then returns the present credential again, only its term changes.
func (d *Draft) issue(v *Generated, isRenewal bool, notices ...event.Notice) error {
	if unreadable := d.resolved[v.Name()].Unavailable; unreadable != nil {
		return unreadable
	}
	var current ledger.Version
	entry := d.Ledger.Entries[v.Name()]
	if entry != nil {
		current = entry.Current
	}
	var outlast time.Time
	if life := d.issuedLife(current); isRenewal && d.hasPassed(life.RenewAt) {
		outlast = life.NotAfter
	}
	result, finished := d.inputs.callInBackground(issueCall(v, current, d.resolved[v.Name()].login, outlast))
	switch {
	case finished && result.Err != nil:
		return d.issuerFailure(v, entry, result.Err)
	case !finished || d.hasPassed(result.Again):
		return ErrIssuerPending
	}

	issued := result.Value.(IssuedCredential)
	isSame := issued.LeaseID == "" && current.Parts.Equal(issued.parts)
	if !isRenewal || !isSame {
		d.putVersion(v, issued.parts, v.Parameters())
		d.notices = append(d.notices, notices...)
	}
	version := &d.Ledger.Entries[v.Name()].Current
	version.Term = issued.term
	version.Login = d.loginDigest(v)
	version.Lease = issued.LeaseID
	if issued.LeaseID != "" {
		issued.Lease.Revision = version.Revision
		d.Ledger.PutLease(issued.LeaseID, issued.Lease)
		d.WakeAt(issued.Lease.RenewAt)
		d.WakeAt(issued.Lease.From.Add(v.source().CheckInterval))
	}
	return nil
}

// issueCall names the version that it replaces. So its result is wanted until it has been stored, and is never used twice.
func issueCall(v *Generated, current ledger.Version, login loginInputs, outlast time.Time) BackgroundCall {
	name, source := v.Name(), v.source()
	variant := fmt.Sprintf("%q %s %d %d", v.Parameters(), login.state, current.Revision, current.Term.From.Unix())
	return BackgroundCall{CallID: CallID{"issue " + name, variant}, Server: source.Server, Run: func(ctx context.Context, env CallEnv) CallResult {
		issuer, err := source.Connect(ctx)
		if err != nil {
			return CallResult{Err: err}
		}
		request := credential.Request{Outlast: max(outlast.Sub(env.Now), 0)}
		issued, err := issuer.Issue(ctx, request)
		if err != nil {
			return CallResult{Err: err}
		}
		result := IssuedCredential{parts: issued.Parts, term: firstTerm(issued, env.Now)}
		if lease := issued.Lease; lease != nil {
			result.LeaseID = rand.Text()[:10]
			result.Lease = ledger.Lease{
				Value: name, Server: source.Server, Kind: lease.Kind, Handle: lease.Handle,
				Term: result.term, Seconds: int64(issued.Lifetime.Seconds()),
			}
		}
		err = checkIssued(source, issued)
		if err == nil && cameExpired(result.term) && request.Outlast > 0 {
			err = problem.Retry(problem.StoreError, "the issuer gave a credential that has expired already; check its clock")
		}
		if err != nil {
			result.parts = nil // The lease stays in the result, so that the engine revokes it.
		}
		// A credential that has waited this long to be stored is of no use any more.
		return CallResult{Value: result, Err: err, Again: later(result.term.NotAfter, result.term.RenewAt)}
	}}
}

// checkIssued quotes no name of a part, because that is the issuer's text.
func checkIssued(source *credential.Source, issued credential.Credential) error {
	if len(issued.Parts) > maxIssuedParts || issued.Parts.Size() > maxIssuedBytes {
		return problem.Retry(problem.TooLarge, "the issuer gave more than %d parts or %d KiB, which no credential has; check what is asked for", maxIssuedParts, maxIssuedBytes>>10)
	}
	if source.HasAnyParts {
		return checkLengthOfNames(issued.Parts)
	}
	if len(issued.Parts) == 0 || !hasParts(issued.Parts, source.Parts) {
		return problem.Retry(problem.StoreError, "the issuer's answer lacks the credential; check what is asked for")
	}
	for name := range issued.Parts {
		if !partName.MatchString(name) {
			return problem.Retry(problem.InvalidSource, "the issuer gave a part whose name is not 1 to 40 letters, digits, '-' and '_'; check what is asked for")
		}
	}
	return nil
}

func checkLengthOfNames(parts sensitive.Data) error {
	for name := range parts {
		if len(name) > validation.DNS1123SubdomainMaxLength {
			return problem.Retry(problem.InvalidSource, "the issuer gave a part whose name is longer than any key of a Secret; check what is asked for")
		}
	}
	return nil
}

// issuerFailure says until when the present version lasts. The problem is never transient, because the engine repeats the call itself.
func (d *Draft) issuerFailure(v *Generated, entry *ledger.Entry, err error) *problem.Problem {
	cause := problem.From(err)
	var term ledger.Term
	if entry != nil {
		term = d.termOf(entry.Current)
	}
	var failure *problem.Problem
	switch {
	case term.NotAfter.IsZero():
		failure = problem.Wait(cause.Reason, "value %s cannot be issued: %v", v.Name(), cause)
	case d.hasPassed(term.NotAfter):
		failure = problem.Wait(problem.Expired, "value %s expired at %s, and cannot be renewed: %v", v.Name(), timeText(term.NotAfter), cause)
	default:
		failure = problem.Wait(problem.Stale, "value %s cannot be renewed, and is kept until it expires at %s: %v", v.Name(), timeText(term.NotAfter), cause)
	}
	if cause.Class == problem.Stalled {
		failure.Class = problem.Stalled
	}
	return failure
}

// termOf is a version's term, as far as renewals have extended it.
func (d *Draft) termOf(version ledger.Version) ledger.Term {
	if lease, kept := d.Ledger.Leases[version.Lease]; kept {
		return lease.Term
	}
	return version.Term
}

// reportIssued is reportLife for an issued value.
func (d *Draft) reportIssued(v *Generated, entry *ledger.Entry) {
	if entry.Current.Lease != "" {
		d.reportLease(v, entry)
	} else if term := entry.Current.Term; cameExpired(term) {
		d.Warn(problem.Doubtful, "value %s: its issuer says that it expired at %s, before it was issued; check both clocks. It is renewed every %d minutes",
			v.Name(), timeText(term.NotAfter), int(expiredTerm.Minutes()))
		return
	}
	if notAfter := d.termOf(entry.Current).NotAfter; d.hasPassed(notAfter) {
		d.reportExpired(fmt.Sprintf("value %s expired at %s", v.Name(), timeText(notAfter)))
	}
}

// withFirstExpiry adds to the failure of a recipe that cannot be served, that one of its credentials is running out for that.
func (d *Draft) withFirstExpiry(cause error) error {
	var name string
	var end time.Time
	for _, candidate := range slices.Sorted(maps.Keys(d.Ledger.Entries)) {
		entry := d.Ledger.Entries[candidate]
		if !isIssued(entry.Current.Parameters) || !entry.Retired.IsZero() {
			continue
		}
		life := d.issuedLife(entry.Current)
		d.WakeAt(life.RenewAt)
		d.WakeAt(life.NotAfter)
		if d.hasPassed(life.RenewAt) && (name == "" || life.NotAfter.Before(end)) {
			name, end = candidate, life.NotAfter
		}
	}
	failure := problem.From(cause)
	endsByItself := failure.Reason == problem.Progressing || failure.Reason == problem.APIError
	switch {
	case name == "" || endsByItself:
		return cause
	case d.hasPassed(end):
		failure.Reason = problem.Expired
		failure.Message = problem.Printable(fmt.Sprintf("value %s expired at %s; %s", name, timeText(end), failure.Message))
		return failure
	}
	return fmt.Errorf("%w. Until then value %s cannot be renewed, and expires at %s", cause, name, timeText(end))
}

// reportExpired is never hidden by another failure. That one keeps its class, which says whether the job is retried.
func (d *Draft) reportExpired(message string) {
	switch other := d.failure; {
	case other == nil || other.Reason == problem.Progressing:
		d.failure = problem.Wait(problem.Expired, "%s, and its issuer has yet to answer", message)
	case other.Reason != problem.Expired:
		d.failure = &problem.Problem{Class: other.Class, Reason: problem.Expired, Message: problem.Printable(message + "; " + other.Message)}
	}
}
