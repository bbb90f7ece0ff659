package publish

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/store"
)

// signer is who a remote secret's record names as its owner. Two clusters with the same
// manifests, or two stores that are one service, would otherwise overwrite each other for ever.
type signer struct{ cluster, owner, store string }

func signerOf(clusterID string, route *spec.Route, publication spec.Publication) signer {
	sum := sha256.Sum256([]byte(publication.Remote.Store.String()))
	return signer{clusterID, store.OwnerName(route.Namespace + "/" + route.Name), hex.EncodeToString(sum[:4])}
}

func (s signer) String() string { return s.cluster + ":" + s.owner + ":" + s.store }

// succeeds reports whether a publication takes over from the signer in a record: the
// same owner, through a store that it has left or from a cluster that this one replaces.
func succeeds(clusterID string, route *spec.Route, publication spec.Publication, recorded string) bool {
	fields := strings.Split(recorded, ":")
	if len(fields) != 3 || fields[1] != signerOf(clusterID, route, publication).owner {
		return false
	}
	if fields[0] != clusterID {
		// This happens only once, or two live clusters would take turns.
		return publication.Adopt && publication.Last == ""
	}
	return !slices.ContainsFunc(route.Publications, func(other spec.Publication) bool {
		return keepsSameKey(other, publication) && signerOf(clusterID, route, other).String() == recorded
	})
}

// keepsSameKey reports whether other is kept current, and has the key of publication.
func keepsSameKey(other, publication spec.Publication) bool {
	return !other.Withdraw && other.Remote.Key == publication.Remote.Key
}
