package configconnector

import (
	"slices"

	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp"
)

// A Version's job decides twice. First it decides on the state of the version that the object
// has, so that disabling works without the source, and because Google gives the value only of
// an enabled version. Then it decides on the content: which version holds the source's value.

func isEnabled(o *version) bool { return ptr.Deref(o.Spec.Enabled, true) }

// isPinned reports whether an object names a version that exists, and has no value of its own.
func isPinned(o *version) bool { return o.Spec.SecretData == nil }

// numberOf returns the version that an object manages. Beside secretData, resourceID is only
// the first version that it had, because Config Connector's legacy engine writes that there.
func numberOf(o *version) string {
	specDecides := isPinned(o) && o.Spec.ResourceID != ""
	if records := versionRecords(o); len(records) > 0 && !specDecides {
		return records[0].version
	}
	return o.Spec.ResourceID
}

func validateVersion(o *version) error {
	switch number := numberOf(o); {
	case !slices.Contains([]string{"", "DELETE", "DISABLE", "ABANDON"}, o.Spec.DeletionPolicy):
		return invalid("deletionPolicy must be DELETE, DISABLE or ABANDON")
	case number == "" && o.Spec.SecretData == nil:
		return invalid("set secretData, or resourceID for a version that exists")
	case number != "" && !numberPattern.MatchString(number):
		return invalid("resourceID must be a version's number")
	}
	return nil
}

// stateSnapshot is what the first decision is made from.
type stateSnapshot struct {
	object     *version
	at         address
	unrecorded bool
	// found is nil if the object has no version, or Google has none of that number.
	found *gcp.VersionInfo
}

type stateDecision struct {
	// keep is the version that the object goes on with. If it is nil, the object has none.
	keep *gcp.VersionInfo
	// toggle enables or disables that version, as the spec says.
	toggle bool
	// checkContent says that the second decision follows.
	checkContent bool
	// problem is reported once the rest has been applied.
	problem error
}

func decideState(s stateSnapshot) stateDecision {
	if isPinned(s.object) {
		d := stateDecision{keep: s.found, toggle: needsToggle(s.object, *s.found)}
		if s.found.State == gcp.Destroyed && isEnabled(s.object) {
			d.problem = invalid("%s is destroyed; set secretData to add another, or pin another", s.at)
		}
		return d
	}
	// A disabled object still looks for an unrecorded version, which must be disabled too.
	d := stateDecision{checkContent: isEnabled(s.object) || s.unrecorded}
	if s.found != nil && !isAnotherVersion(s.object, *s.found) {
		d.keep = s.found
		d.toggle = needsToggle(s.object, *s.found)
	}
	return d
}

func needsToggle(o *version, info gcp.VersionInfo) bool {
	return info.State != gcp.Destroyed && isEnabled(o) != (info.State == gcp.Enabled)
}

// contentSnapshot is what the second decision is made from.
type contentSnapshot struct {
	enabled, unrecorded bool
	// recorded is the number of the object's version, or empty.
	recorded string
	payload  store.Payload
	tracked  store.Tracked
}

type contentAction int

const (
	// leaveContent changes nothing, and leaves open whether there is an unrecorded version.
	leaveContent contentAction = iota
	// useOwnVersion records a version that this object has had or added already.
	useOwnVersion
	// borrowVersion records a version that someone else added. Deleting the object leaves it alone.
	borrowVersion
	addVersion
)

type contentDecision struct {
	action contentAction
	// number is the version to use or to borrow.
	number string
	// payload is to be added to the secret as it was seen.
	payload store.Payload
	seen    store.State
}

func decideContent(s contentSnapshot) contentDecision {
	found := s.tracked.Version
	switch {
	case found == "" && !s.enabled:
		return contentDecision{action: leaveContent}
	case found == "":
		return contentDecision{action: addVersion, payload: s.payload, seen: s.tracked.Seen}
	case found == s.recorded || s.unrecorded:
		return contentDecision{action: useOwnVersion, number: found}
	}
	return contentDecision{action: borrowVersion, number: found}
}
