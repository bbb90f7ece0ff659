package deliver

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
	policyRecordPrefix     = "keyward-deletion-policy-"
	policyRecordAnnotation = kube.Domain + "deletion-policy"
	policyRecordFormat     = 1
)

// policyRecord is the last deletion policy of an owner whose copies on members may be marked
// with another. It is the annotation of a ConfigMap in the system namespace, so it outlives the owner.
type policyRecord struct {
	Format int         `json:"format"`
	Owner  owned.Owner `json:"owner"`
	// Since is when the owner was created. The copies of a later namesake are not concerned.
	Since   time.Time `json:"since,omitzero"`
	Retain  bool      `json:"retain"`
	Members []string  `json:"members"`
}

func policyRecordRef(systemNamespace string, owner owned.Owner) kube.Ref {
	sum := sha256.Sum256([]byte(owner.Dialect + " " + owner.String()))
	return kube.Ref{Kind: kube.ConfigMap, Namespace: systemNamespace, Name: fmt.Sprintf("%s%x", policyRecordPrefix, sum[:10])}
}

func isPolicyRecordRef(systemNamespace string, ref kube.Ref) bool {
	return ref.Kind == kube.ConfigMap && ref.Member == "" && ref.Namespace == systemNamespace && strings.HasPrefix(ref.Name, policyRecordPrefix)
}

// policyRecordIn returns the record that meta holds, or nil if it is absent or holds none that this release reads.
func policyRecordIn(meta *kube.Meta) *policyRecord {
	if meta == nil {
		return nil
	}
	var record policyRecord
	err := json.Unmarshal([]byte(meta.Annotations[policyRecordAnnotation]), &record)
	if err != nil || record.Format != policyRecordFormat || policyRecordRef(meta.Namespace, record.Owner) != meta.Ref {
		return nil
	}
	return &record
}

func (r policyRecord) encode() (string, error) {
	r.Format, r.Since = policyRecordFormat, r.Since.UTC()
	text, err := json.Marshal(r)
	return string(text), err
}
