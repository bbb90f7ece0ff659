package configconnector

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/store/gcp"
)

var googleAnnotation = lazy.Regexp(`^[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$`)

// reference is a field that names another object.
type reference struct {
	kind referencedKind
	ref  api.Ref
}

// translation keeps the first fault in a spec.
type translation struct {
	err error
	// named is the references so far, in order, and resolved has Google's names for them once they are read.
	named    []reference
	resolved map[reference]string
}

func (t *translation) fail(err error) { t.err = cmp.Or(t.err, err) }

// specOf translates twice: first to find the faults and the references, so that
// nothing is read for a spec that cannot work, and then with the references resolved.
func specOf(o *secret, resolve func(referencedKind, api.Ref) (string, error)) (gcp.SecretSpec, error) {
	t := translation{resolved: map[reference]string{}}
	t.spec(o)
	if t.err != nil {
		return gcp.SecretSpec{}, t.err
	}
	for _, named := range t.named {
		name, err := resolve(named.kind, named.ref)
		if err != nil {
			return gcp.SecretSpec{}, err
		}
		t.resolved[named] = name
	}
	return t.spec(o), nil
}

func (t *translation) spec(o *secret) gcp.SecretSpec {
	spec := gcp.SecretSpec{
		Replication:    t.replication(o.Spec.Replication),
		ExpireTime:     t.time("expireTime", o.Spec.ExpireTime),
		TTL:            t.duration("ttl", o.Spec.TTL),
		VersionAliases: o.Spec.VersionAliases,
		Labels:         labelsOf(o),
		Annotations:    annotationsOf(o),
	}
	for _, topic := range o.Spec.Topics {
		spec.Topics = append(spec.Topics, t.googleName(topicKind, topic.TopicRef))
	}
	if r := o.Spec.Rotation; r != nil && *r != (api.Rotation{}) {
		spec.Rotation = &gcp.Rotation{NextTime: t.time("nextRotationTime", r.NextRotationTime), Period: t.duration("rotationPeriod", r.RotationPeriod)}
	}
	return spec
}

func labelsOf(o *secret) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, o.Spec.Labels)
	if o.Spec.Labels == nil {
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
		maps.DeleteFunc(annotations, func(key, _ string) bool { return !googleAnnotation().MatchString(key) })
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
	return t.googleName(keyKind, e.KMSKeyRef)
}

func (t *translation) googleName(kind referencedKind, ref api.Ref) string {
	named := reference{kind, ref}
	switch {
	case (ref.Name == "") == (ref.External == ""):
		t.fail(invalid("%s needs either the name of a %s, or external: %s", kind.field, kind.Kind, kind.form))
	case ref.External != "":
		return ref.External
	case slices.Contains(t.named, named):
	case len(t.named) == maxReferences:
		t.fail(invalid("the spec names more than %d keys and topics; use external for some", maxReferences))
	default:
		t.named = append(t.named, named)
	}
	return t.resolved[named]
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
