package configconnector

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

const (
	conflictAnnotation = prefix + "management-conflict-prevention-policy"
	mergeAnnotation    = prefix + "state-into-spec"

	maxWarnings = 5
)

// knownAnnotations is those that users set, and those that Config Connector and its blueprints write.
var knownAnnotations = dialect.AnnotationSet{
	Prefix: prefix,
	Read: map[string][]kube.Kind{
		projectAnnotation: nil, deletionAnnotation: nil, intervalAnnotation: nil, conflictAnnotation: nil, mergeAnnotation: nil,
	},
	Written: []string{prefix + "observed-secret-versions", prefix + "mutable-but-unreadable-fields", prefix + "last-changed-cookie", prefix + "blueprint"},
}

// warnings is what an object says that has no effect. None keeps it from being Ready.
type warnings []*problem.Problem

func (w *warnings) add(format string, args ...any) {
	if len(*w) < maxWarnings {
		*w = append(*w, problem.Stall(problem.Doubtful, format, args...))
	}
}

func (w *warnings) checkMetadata(kind kube.Kind, o metav1.Object) {
	annotations := o.GetAnnotations()
	// This comes first, as a misspelt "abandon" loses a secret.
	if !slices.Contains([]string{"", "abandon", "delete", "none"}, annotations[deletionAnnotation]) {
		w.add(`%s spares nothing unless it is exactly "abandon"; correct it before you delete this object`, deletionAnnotation)
	}
	for _, set := range []dialect.AnnotationSet{knownAnnotations, dialect.KeywardAnnotations} {
		for _, warning := range set.Check(kind, o.GetLabels(), annotations) {
			w.add("%s", warning.Message)
		}
	}
	if !slices.Contains([]string{"", "none"}, annotations[conflictAnnotation]) {
		w.add("%s has no effect, as no lease is taken or honoured; let only one controller manage the secret", conflictAnnotation)
	}
	if !slices.Contains([]string{"", "absent"}, annotations[mergeAnnotation]) {
		w.add("%s has no effect, as the spec is never written; read the status instead", mergeAnnotation)
	}
	if !slices.Contains([]string{"", "direct", "legacy", "tf", "terraform"}, annotations[engineAnnotation]) {
		w.add(`%s has no effect unless it is exactly "direct"; correct or remove it`, engineAnnotation)
	}
}

func (w *warnings) checkRef(field string, ref api.Ref) {
	if ref.External != "" && ref.Namespace != "" {
		w.add("%s.namespace has no effect beside external; remove it", field)
	}
}

func secretWarnings(o *secret) (w warnings) {
	w.checkMetadata(secretKind, o)
	for i, topic := range o.Spec.Topics {
		w.checkRef("topics["+strconv.Itoa(i)+"].topicRef", topic.TopicRef)
	}
	replication := ptr.Deref(o.Spec.Replication, api.Replication{})
	if auto := replication.Auto; auto != nil && auto.CustomerManagedEncryption != nil {
		w.checkRef("kmsKeyRef", auto.CustomerManagedEncryption.KMSKeyRef)
	}
	for i, replica := range ptr.Deref(replication.UserManaged, api.UserManagedReplication{}).Replicas {
		if replica.CustomerManagedEncryption != nil {
			w.checkRef("replicas["+strconv.Itoa(i)+"].kmsKeyRef", replica.CustomerManagedEncryption.KMSKeyRef)
		}
	}
	if replication.Auto != nil && !ptr.Deref(replication.Automatic, true) {
		w.add("replication.automatic: false has no effect beside auto; remove one")
	}
	return w
}

// versionWarnings also reads the status, because some fields lose their effect once the object has a version.
func versionWarnings(o *version) (w warnings) {
	w.checkMetadata(versionKind, o)
	w.checkRef("secretRef", ptr.Deref(o.Spec.SecretRef, api.Ref{}))
	if o.Annotations[deletionAnnotation] == "abandon" && slices.Contains([]string{"DELETE", "DISABLE"}, o.Spec.DeletionPolicy) {
		w.add("deletionPolicy has no effect while %s is abandon; remove one", deletionAnnotation)
	}
	if o.Spec.SecretData == nil && ptr.Deref(o.Spec.IsSecretDataBase64, false) {
		w.add("isSecretDataBase64 has no effect without secretData; remove it")
	}

	records := versionRecords(o)
	if len(records) == 0 {
		if o.Spec.SecretData != nil && !isEnabled(o) {
			w.add("secretData is not stored while enabled is false; enable it to add the first version")
		}
		return w
	}
	if namesAnotherProject(o.Annotations[projectAnnotation], records) {
		w.add("%s has no effect, as a version is in the project of its secret; correct or remove it", projectAnnotation)
	}
	// A lower resourceID is where the object started, which the legacy engine writes.
	if o.Spec.SecretData != nil && isLaterVersion(o.Spec.ResourceID, records[0].version) {
		w.add("resourceID has no effect beside secretData once the object has a version; remove secretData to pin that one")
	}
	return w
}

// namesAnotherProject compares an ID only with an ID, and a number with a number.
func namesAnotherProject(project string, records []address) bool {
	return project != "" && !address{project: project, secret: records[0].secret}.mayBe(records)
}

func isLaterVersion(number, than string) bool {
	a, errA := strconv.ParseUint(number, 10, 64)
	b, errB := strconv.ParseUint(than, 10, 64)
	return errA == nil && errB == nil && a > b
}
