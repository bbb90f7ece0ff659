package kube

import (
	"keyward.dev/keyward/internal/base/intern"
	"keyward.dev/keyward/internal/base/sensitive"
)

// All copies of a source have the same labels and the same digests. The cache keeps one map of each
// for them all, so that a copy takes no more memory for having many keys.

var (
	sharedLabels  intern.Table[string]
	sharedDigests intern.Table[sensitive.Digest]
)

func (m *Meta) shareLabels() {
	if len(m.Labels) > 0 {
		m.sharedLabels = sharedLabels.Share(m.Labels)
		m.Labels = m.sharedLabels.Entries
	}
}

func (o *Digest) shareDigests() {
	o.sharedData = sharedDigests.Share(o.Data)
	o.Data = o.sharedData.Entries
	if len(o.otherAnnotations) > 0 {
		o.sharedAnnotations = sharedDigests.Share(o.otherAnnotations)
		o.otherAnnotations = o.sharedAnnotations.Entries
	}
}
