package configconnector

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/store/gcp"
)

var googleAnnotation = regexp.MustCompile(`^[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$`)

// translation keeps the first fault in a spec.
type translation struct{ err error }

func (t *translation) fail(err error) { t.err = cmp.Or(t.err, err) }

func specOf(o *secret) (gcp.SecretSpec, error) {
	var t translation
	spec := gcp.SecretSpec{
		Replication:    t.replication(o.Spec.Replication),
		ExpireTime:     t.time("expireTime", o.Spec.ExpireTime),
		TTL:            t.duration("ttl", o.Spec.TTL),
		VersionAliases: o.Spec.VersionAliases,
		Labels:         labelsOf(o),
		Annotations:    annotationsOf(o),
	}
	for _, topic := range o.Spec.Topics {
		spec.Topics = append(spec.Topics, t.external("topicRef", "PubSubTopic", "projects/P/topics/T", topic.TopicRef))
	}
	if r := o.Spec.Rotation; r != nil && *r != (api.Rotation{}) {
		spec.Rotation = &gcp.Rotation{NextTime: t.time("nextRotationTime", r.NextRotationTime), Period: t.duration("rotationPeriod", r.RotationPeriod)}
	}
	return spec, t.err
}

func labelsOf(o *secret) map[string]string {
	labels := map[string]string{}
	if maps.Copy(labels, o.Spec.Labels); o.Spec.Labels == nil {
		maps.Copy(labels, o.Labels)
		maps.DeleteFunc(labels, func(key, _ string) bool { return strings.Contains(key, "/") })
	}
	labels["managed-by-cnrm"] = "true"
	return labels
}

// annotationsOf adds the object's own where Config Connector's direct engine would.
func annotationsOf(o *secret) map[string]string {
	annotations := map[string]string{}
	if o.Annotations[engineAnnotation] == "direct" || o.Spec.Labels != nil {
		maps.Copy(annotations, o.Annotations)
		maps.DeleteFunc(annotations, func(key, _ string) bool { return !googleAnnotation.MatchString(key) })
	}
	maps.Copy(annotations, o.Spec.Annotations)
	return annotations
}

func (t *translation) replication(r *api.Replication) *gcp.Replication {
	if r == nil {
		return nil
	}
	switch automatic := r.Auto != nil || ptr.Deref(r.Automatic, false); {
	case automatic == (r.UserManaged != nil):
		t.fail(invalid("replication needs exactly one of automatic: true, auto and userManaged"))
		return nil
	case automatic:
		return &gcp.Replication{KMSKey: t.key(ptr.Deref(r.Auto, api.AutoReplication{}).CustomerManagedEncryption)}
	case len(r.UserManaged.Replicas) == 0:
		t.fail(invalid("replication.userManaged needs at least one replica"))
	}
	var listed gcp.Replication
	for _, replica := range r.UserManaged.Replicas {
		listed.Replicas = append(listed.Replicas, gcp.Replica{Location: replica.Location, KMSKey: t.key(replica.CustomerManagedEncryption)})
	}
	return &listed
}

func (t *translation) key(e *api.Encryption) string {
	if e == nil {
		return ""
	}
	return t.external("kmsKeyRef", "KMSCryptoKey", "projects/P/locations/L/keyRings/R/cryptoKeys/K", e.KMSKeyRef)
}

func (t *translation) external(field, kind, form string, ref api.Ref) string {
	switch {
	case (ref.Name == "") == (ref.External == ""):
		t.fail(invalid("%s needs external: %s, and no name", field, form))
	case ref.Name != "":
		t.fail(problem.Stall(dependencyInvalid, "%s names the %s %q, and Keyward does not serve that kind; use external: %s", field, kind, ref.Name, form))
	}
	return ref.External
}

func (t *translation) time(field, text string) time.Time {
	parsed, err := time.Parse(time.RFC3339, text)
	if text != "" && err != nil {
		t.fail(invalid("%s must be a time such as 2030-01-02T15:04:05Z", field))
	}
	return parsed
}

func (t *translation) duration(field, text string) time.Duration {
	parsed, err := time.ParseDuration(text)
	if text != "" && (err != nil || parsed <= 0) {
		t.fail(invalid("%s must be a positive duration such as 7200s", field))
	}
	return parsed
}
