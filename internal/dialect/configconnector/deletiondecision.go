package configconnector

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp"
)

// abandoned is the reason for which a deletion leaves Google as it is.
type abandoned string

func (a abandoned) Error() string { return string(a) }

const errCRDRemoved = abandoned("the CRD is being removed")

// deletionSnapshot is what is known of an object that is being deleted. The pointers are nil until
// a decision has asked for them, so that a deletion never waits for a read that it does not need.
type deletionSnapshot struct {
	object client.Object
	served bool

	crdRemains, parentRemains, heldByAnother *bool
	secretState                              *store.State
	versionInfo                              *gcp.VersionInfo
}

// deletionRead is a part of a deletionSnapshot.
type deletionRead int

const (
	readNothing deletionRead = iota
	readCRD
	readParent
	readHolders
	readGoogle
)

// deletionDecision says what to do at Google before the finalizers go. The zero value does nothing there.
type deletionDecision struct {
	// need is what to read before deciding again.
	need deletionRead
	// abandon, unless empty, is a reason for doing nothing that the user should hear of.
	abandon abandoned
	// action, unless empty, is gcp.Delete, gcp.Disable or gcp.Destroy.
	action gcp.Action
	// at is what to read about, or to act on.
	at address
}

// decideDeletion acts only on what the status records, because the spec may name something that was never ours.
func decideDeletion(s deletionSnapshot) deletionDecision {
	switch {
	case !controllerutil.ContainsFinalizer(s.object, finalizer), s.object.GetAnnotations()[deletionAnnotation] == "abandon":
		return deletionDecision{}
	case !s.served:
		return deletionDecision{abandon: "the namespace is not in --" + namespacesFlag}
	case s.crdRemains == nil:
		return deletionDecision{need: readCRD}
	case !*s.crdRemains:
		return deletionDecision{abandon: errCRDRemoved}
	}
	if o, isVersion := s.object.(*version); isVersion {
		return decideVersionDeletion(o, s)
	}
	return decideSecretDeletion(s.object.(*secret), s)
}

func decideSecretDeletion(o *secret, s deletionSnapshot) deletionDecision {
	records := secretRecords(o)
	if len(records) == 0 {
		return deletionDecision{}
	}
	switch at := records[0]; {
	case s.heldByAnother == nil:
		return deletionDecision{need: readHolders, at: at}
	case *s.heldByAnother:
		return deletionDecision{abandon: abandoned("another " + secretKind + " manages " + at.String())}
	case s.secretState == nil:
		return deletionDecision{need: readGoogle, at: at}
	default:
		return deletionDecision{action: gcp.Delete, at: at}
	}
}

// actionOfPolicy has the values of spec.deletionPolicy that act at Google.
var actionOfPolicy = map[string]gcp.Action{"": gcp.Destroy, "DELETE": gcp.Destroy, "DISABLE": gcp.Disable}

func decideVersionDeletion(o *version, s deletionSnapshot) deletionDecision {
	records := versionRecords(o)
	if len(records) == 0 || o.Spec.DeletionPolicy == "ABANDON" {
		return deletionDecision{}
	}
	action, isKnownPolicy := actionOfPolicy[o.Spec.DeletionPolicy]
	_, hasParent := parentKey(o)
	switch at := records[0]; {
	case !isKnownPolicy:
		return deletionDecision{abandon: "deletionPolicy is not DELETE, DISABLE or ABANDON"}
	case hasParent && s.parentRemains == nil:
		return deletionDecision{need: readParent}
	case hasParent && !*s.parentRemains:
		// The parent's own policy decides for all its versions.
		return deletionDecision{}
	case o.Annotations[borrowedAnnotation] == at.version:
		return deletionDecision{abandon: abandoned("this object found " + at.String() + " and did not add it")}
	case s.heldByAnother == nil:
		return deletionDecision{need: readHolders, at: at}
	case *s.heldByAnother:
		return deletionDecision{abandon: abandoned("another " + versionKind + " manages " + at.String())}
	case s.versionInfo == nil:
		return deletionDecision{need: readGoogle, at: at}
	case isAnotherVersion(o, *s.versionInfo):
		return deletionDecision{}
	default:
		return deletionDecision{action: action, at: at}
	}
}
