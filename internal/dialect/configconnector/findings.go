package configconnector

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp"
)

// outcome is how the dry run of one object went.
type outcome struct {
	owner    owned.Owner
	deleted  bool
	changes  []gcp.Change
	err      error
	warnings warnings
	// unread is the read at Google that failed, or nil.
	unread *gcp.UnreadError
	// remoteName is what the object manages at Google, if that is known.
	remoteName string
	// recordChanged says that the status would get another name for that.
	recordChanged bool
	// These are a Version's, and may be empty.
	formerVersion, sourceKey string
}

func (o *outcome) stoppedAtGoogle() bool { return o.unread != nil && errors.Is(o.err, o.unread) }

func (o *outcome) stoppedAtCluster() bool {
	return apierrors.IsForbidden(o.err) || problem.Is(o.err, problem.APIError)
}

// isUncertain reports whether the dry run stopped at something that need not stop the controller.
func (o *outcome) isUncertain() bool {
	return o.stoppedAtGoogle() || errors.Is(o.err, gcp.ErrUnforeseeable) || o.stoppedAtCluster()
}

func findingsOf(outcomes []*outcome) (findings []owned.Finding) {
	warned := map[kube.Ref]bool{}
	for _, o := range outcomes {
		findings = append(findings, o.findings()...)
		for _, warning := range o.warnings {
			findings = append(findings, o.finding(owned.WouldWarn, warning.Message))
		}
		unread := o.unread
		if unread == nil {
			continue
		}
		// The warning is repeated in each namespace that it affects, because the report may be narrowed to one.
		project := kube.Ref{Kind: "GoogleProject", Namespace: o.owner.Namespace, Name: path.Base(unread.Parent)}
		if !warned[project] {
			warned[project] = true
			findings = append(findings, owned.Finding{
				Verdict: owned.WouldWarn, Object: project, Owner: o.owner,
				Note: fmt.Sprintf("cannot read %s with your Google identity: %v", unread.Parent, unread),
			})
		}
	}
	return findings
}

func (o *outcome) finding(verdict owned.Verdict, note string, keys ...string) owned.Finding {
	return owned.Finding{Verdict: verdict, Object: o.owner.Self(), Owner: o.owner, Keys: keys, Note: note}
}

// findings returns two for a job that would change something and then stop.
func (o *outcome) findings() (findings []owned.Finding) {
	if o.deleted {
		return []owned.Finding{o.deletion()}
	}
	if write, writes := o.write(); writes {
		findings = append(findings, write)
	}
	switch {
	case o.stoppedAtGoogle():
		return append(findings, o.finding(owned.WouldWarn, "not compared with Google"))
	case o.stoppedAtCluster():
		return append(findings, o.finding(owned.WouldWarn, "cannot tell with your rights: "+o.err.Error()))
	case o.isUncertain():
		return append(findings, o.finding(owned.WouldWarn, o.err.Error()))
	case o.err != nil:
		failure := explain(o.err)
		return append(findings, o.finding(owned.WouldRefuse, string(failure.Reason)+": "+failure.Message))
	case len(findings) > 0:
		return findings
	case o.recordChanged || len(o.changes) > 0:
		return []owned.Finding{o.finding(owned.WouldAdopt, o.remoteName)}
	}
	return []owned.Finding{o.finding(owned.WouldKeep, o.remoteName)}
}

// write sums up the changes at Google, unless they are only our bookkeeping.
func (o *outcome) write() (owned.Finding, bool) {
	verdict := owned.WouldRepair
	var notes, keys []string
	for _, change := range o.changes {
		note := change.String()
		switch {
		case change.Action == gcp.Create:
			return o.finding(owned.WouldCreate, note), true
		case change.Action == gcp.Update && len(change.Fields) == 0:
			continue
		case change.Action == gcp.Add && o.formerVersion == "":
			verdict = owned.WouldCreate
		case change.Action == gcp.Add:
			note += ", as version " + o.formerVersion + " differs from the source or is gone"
		}
		if change.Action == gcp.Add && o.sourceKey != "" {
			keys = append(keys, o.sourceKey)
		}
		notes = append(notes, note)
		keys = append(keys, change.Fields...)
	}
	slices.Sort(keys)
	return o.finding(verdict, strings.Join(slices.Compact(notes), "; "), slices.Compact(keys)...), len(notes) > 0
}

func (o *outcome) deletion() owned.Finding {
	const untouched = "only the object; nothing changes at Google"
	switch why, isAbandoned := errors.AsType[abandoned](o.err); {
	case len(o.changes) > 0 && o.changes[0].Action == gcp.Delete:
		return o.finding(owned.WouldDelete, o.changes[0].String()+" and all its versions")
	case len(o.changes) > 0:
		return o.finding(owned.WouldDelete, o.changes[0].String())
	case o.err == nil, errors.Is(o.err, store.ErrNotFound):
		return o.finding(owned.WouldDelete, untouched)
	case isAbandoned:
		return o.finding(owned.WouldDelete, untouched+", as "+string(why))
	case o.stoppedAtGoogle():
		return o.finding(owned.WouldDelete, "its deletion policy applies to "+o.remoteName+", if Google has that")
	case o.isUncertain():
		return o.finding(owned.WouldDelete, fmt.Sprintf("its deletion policy may apply to %s; cannot tell with your rights: %v", o.remoteName, o.err))
	}
	return o.finding(owned.WouldRefuse, fmt.Sprintf("%s: %v", deleteFailed, o.err))
}
