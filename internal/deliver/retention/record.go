package retention

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	namePrefix = "keyward-deletion-policy-"
	annotation = kube.Domain + "deletion-policy"
	format     = 1
)

// record is the last deletion policy of an owner whose copies on members may be marked
// with another. It is the annotation of a ConfigMap in the system namespace, so it outlives the owner.
type record struct {
	Format int         `json:"format"`
	Owner  owned.Owner `json:"owner"`
	// Since is when the owner was created. The copies of a later namesake are not concerned.
	Since   time.Time `json:"since,omitzero"`
	Retain  bool      `json:"retain"`
	Members []string  `json:"members"`
}

func refOf(systemNamespace string, owner owned.Owner) kube.Ref {
	sum := sha256.Sum256([]byte(owner.Dialect + " " + owner.String()))
	return kube.Ref{Kind: kube.ConfigMap, Namespace: systemNamespace, Name: fmt.Sprintf("%s%x", namePrefix, sum[:10])}
}

func isRecordRef(systemNamespace string, ref kube.Ref) bool {
	isInSystemNamespace := ref.Member == "" && ref.Namespace == systemNamespace
	return isInSystemNamespace && ref.Kind == kube.ConfigMap && strings.HasPrefix(ref.Name, namePrefix)
}

// recordIn returns the record that meta holds, or nil if it is absent or holds none that this release reads.
func recordIn(meta *kube.Meta) *record {
	if meta == nil {
		return nil
	}
	var stored record
	err := json.Unmarshal([]byte(meta.Annotations[annotation]), &stored)
	if err != nil || stored.Format != format || refOf(meta.Namespace, stored.Owner) != meta.Ref {
		return nil
	}
	return &stored
}

func (r record) encode() (string, error) {
	r.Format = format
	r.Since = r.Since.UTC()
	text, err := json.Marshal(r)
	return string(text), err
}
