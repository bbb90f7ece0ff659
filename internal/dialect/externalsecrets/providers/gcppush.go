package providers

import (
	"cmp"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/store/gcp"
)

// gcpPusher pushes to Google Secret Manager.
type gcpPusher struct{ PushStore }

func gcpPusherOf(s PushStore) Pusher {
	if s.Spec.GCPSM == nil {
		return nil
	}
	return gcpPusher{s}
}

type gcpMetadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Topics      []string          `json:"topics"`
	MergePolicy string            `json:"mergePolicy"`
	CMEKKeyName string            `json:"cmekKeyName"`
	// ReplicationLocation counts only if there are no ReplicationLocations.
	ReplicationLocation  string   `json:"replicationLocation"`
	ReplicationLocations []string `json:"replicationLocations"`
}

func (p gcpPusher) Target(entry push.Data) (Target, error) {
	metadata, err := metadataSpec[gcpMetadata](entry.Metadata)
	policy := cmp.Or(metadata.MergePolicy, "Replace")
	switch {
	case err != nil:
		return Target{}, err
	case entry.Metadata != nil && entry.Match.RemoteRef.Property != "":
		return Target{}, invalidPush("an entry for Google cannot have both metadata and a property; remove one")
	case policy != "Replace" && policy != "Merge":
		return Target{}, invalidPush("metadata.spec.mergePolicy is Replace or Merge, and not %q", policy)
	}
	settings := gcp.Settings{
		Mark: operatorsMark, Labels: metadata.Labels, Annotations: metadata.Annotations, RemovesOthers: entry.Metadata != nil && policy == "Replace",
		Topics: metadata.Topics, Locations: metadata.ReplicationLocations, KMSKey: metadata.CMEKKeyName,
	}
	if len(settings.Locations) == 0 && metadata.ReplicationLocation != "" {
		settings.Locations = []string{metadata.ReplicationLocation}
	}
	target, err := p.pathTarget(entry, settings)
	return target, cmp.Or(err, settings.Check())
}

func (gcpPusher) Content(entry push.Data, source Source) (Content, error) {
	content := pushedBytes(entry, source)
	if entry.Match.RemoteRef.Property != "" {
		return content.asText(entry), nil
	}
	return content, nil
}
