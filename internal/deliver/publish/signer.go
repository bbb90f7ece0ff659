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

func (s signer) String() string { return s.cluster + ":" + s.owner + ":" + s.store }

// signing names the publications of one route.
type signing struct {
	clusterID string
	route     *spec.Route
	// isAbbreviated is for single properties, where one record must hold many signers.
	isAbbreviated bool
}

func (s signing) signerOf(publication spec.Publication) signer {
	path, storeName := s.route.Namespace+"/"+s.route.Name, publication.Remote.Store.String()
	if s.route.Preparation != nil {
		// A SecretDelivery can have the same name, and its records have had no kind since the first release.
		path = s.route.Kind + "/" + path
	}
	if s.isAbbreviated {
		// The owner's part is long enough that no tenant can find a name that passes for another's.
		return signer{store.Abbreviate(s.clusterID, 4), store.Abbreviate(path, 13), store.Abbreviate(storeName, 4)}
	}
	sum := sha256.Sum256([]byte(storeName))
	return signer{s.clusterID, store.OwnerName(path), hex.EncodeToString(sum[:4])}
}

// succeeds reports whether a publication takes over from the signer in a record: the
// same owner, through a store that it has left or from a cluster that this one replaces.
func (s signing) succeeds(publication spec.Publication, recorded string) bool {
	ours := s.signerOf(publication)
	fields := strings.Split(recorded, ":")
	if len(fields) != 3 || fields[1] != ours.owner {
		return false
	}
	if fields[0] != ours.cluster {
		// This happens only once, or two live clusters would take turns.
		return publication.Adopt && publication.Last == ""
	}
	return !slices.ContainsFunc(s.route.Publications, func(other spec.Publication) bool {
		return keepsSameKey(other, publication) && s.signerOf(other).String() == recorded
	})
}

// keepsSameKey reports whether other is kept current, and has the key of publication.
func keepsSameKey(other, publication spec.Publication) bool {
	return !other.Withdraw && other.Ref().Name == publication.Ref().Name
}
