package configconnector

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

const (
	// allowReferencesAnnotation, on a key or a topic, lists the other namespaces whose objects may name it.
	allowReferencesAnnotation = "keyward.dev/allow-references-from"
	// maxConsentLength bounds the matching that its globs take.
	maxConsentLength = 4096
	// maxReferences bounds the reads of one job. Google allows ten topics, and a key in each of its regions.
	maxReferences = 64
)

// referencedKind is a kind of Config Connector's that we read and do not serve.
type referencedKind struct {
	schema.GroupVersionKind
	plural string
	// field is the one that refers to it, and form is how Google names it.
	field, form string
	pattern     *regexp.Regexp
}

var (
	keyKind = referencedKind{
		GroupVersionKind: schema.GroupVersionKind{Group: "kms.cnrm.cloud.google.com", Version: "v1beta1", Kind: "KMSCryptoKey"},
		plural:           "kmscryptokeys", field: "kmsKeyRef", form: "projects/P/locations/L/keyRings/R/cryptoKeys/K",
		pattern: regexp.MustCompile(`^projects/[-.:\w]+/locations/[-\w]+/keyRings/[-\w]+/cryptoKeys/[-\w]+$`),
	}
	topicKind = referencedKind{
		GroupVersionKind: schema.GroupVersionKind{Group: "pubsub.cnrm.cloud.google.com", Version: "v1beta1", Kind: "PubSubTopic"},
		plural:           "pubsubtopics", field: "topicRef", form: "projects/P/topics/T",
		pattern: regexp.MustCompile(`^projects/[-.:\w]+/topics/[-.~+%\w]+$`),
	}
)

func (k referencedKind) rule() rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{k.Group}, Resources: []string{k.plural}, Verbs: []string{"get"}}
}

// referenced is what we read of a key or a topic.
type referenced struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		ResourceID string `json:"resourceID"`
	} `json:"spec"`
	Status struct {
		api.Status `json:",inline"`
		// The direct engine writes externalRef. The legacy one writes selfLink for a key, and neither for a topic.
		ExternalRef string `json:"externalRef"`
		SelfLink    string `json:"selfLink"`
	} `json:"status"`
}

func (r *referenced) isReady() bool {
	outdated := r.Status.ObservedGeneration != 0 && r.Status.ObservedGeneration < r.Metadata.Generation
	return !outdated && r.Metadata.DeletionTimestamp == nil &&
		slices.ContainsFunc(r.Status.Conditions, func(c api.Condition) bool { return c.Type == "Ready" && c.Status == metav1.ConditionTrue })
}

func (r *referenced) allows(namespace string) bool {
	allowed := r.Metadata.Annotations[allowReferencesAnnotation]
	return len(allowed) <= maxConsentLength && glob.Parse(allowed).Match(namespace)
}

func referencedKey(kind referencedKind, namespace string, ref api.Ref) (client.ObjectKey, error) {
	key := client.ObjectKey{Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
	if !dialect.IsObjectName(key.Name) || !dialect.IsNamespaceName(key.Namespace) {
		return key, invalid("%s needs the name of a %s, and of its namespace if that is another", kind.field, kind.Kind)
	}
	return key, nil
}

// resolve returns Google's name for the object that ref names from namespace.
//
// These kinds are read live and not watched, so their CRDs and our right to read them
// may come and go at any time. That is why every failure here is tried again.
func (c *connector) resolve(ctx context.Context, kind referencedKind, namespace string, ref api.Ref) (string, error) {
	key, err := referencedKey(kind, namespace, ref)
	if err != nil {
		return "", err
	}
	if !c.host.Cluster.Watches(key.Namespace) {
		return "", problem.Stall(dependencyInvalid, "%s %s is out of reach; add its namespace to --watch-namespaces, or use external", kind.Kind, key)
	}
	object, err := c.readReferenced(ctx, kind, key)
	if err != nil {
		return "", err
	}
	needsConsent := key.Namespace != namespace && !c.host.Trusted.Match(namespace)
	switch {
	case needsConsent && (object == nil || !object.allows(namespace)):
		// Both cases have one message, which would otherwise reveal what another namespace holds.
		return "", problem.Retry(dependencyInvalid, "%s %s does not exist, or does not allow references from %s; annotate it with %s: %s, or use external",
			kind.Kind, key, namespace, allowReferencesAnnotation, namespace)
	case object == nil:
		return "", problem.Retry(dependencyNotFound, "%s %s does not exist; create it, or use external", kind.Kind, key)
	case !object.isReady():
		return "", problem.Retry(dependencyNotReady, "%s %s is not ready; see its status", kind.Kind, key)
	}

	name := cmp.Or(object.Status.ExternalRef, object.Status.SelfLink)
	if name == "" && kind == topicKind {
		project, err := c.projectOf(ctx, &object.Metadata)
		if err != nil {
			return "", err
		}
		name = "projects/" + project + "/topics/" + cmp.Or(object.Spec.ResourceID, key.Name)
	}
	if !kind.pattern.MatchString(name) {
		return "", problem.Retry(dependencyNotReady, "%s %s does not show a name of the form %s; see its status, or use external", kind.Kind, key, kind.form)
	}
	return name, nil
}

// readReferenced returns nil if there is no such object.
func (c *connector) readReferenced(ctx context.Context, kind referencedKind, key client.ObjectKey) (*referenced, error) {
	var object unstructured.Unstructured
	object.SetGroupVersionKind(kind.GroupVersionKind)
	err := c.host.Views.Live.Get(ctx, key, &object)
	switch {
	case kube.IsGone(err):
		return nil, nil
	case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
		return nil, problem.Retry(dependencyInvalid, "%s names the %s %s, and that kind is not installed; install Config Connector's CRD for it, or use external: %s",
			kind.field, kind.Kind, key, kind.form)
	case apierrors.IsForbidden(err):
		return nil, explained{cause: err, problem: problem.Retry(dependencyInvalid,
			"Keyward may not read %s %s; apply `keyward manifests` or the chart again to grant get on %s.%s, or use external: %s", kind.Kind, key, kind.plural, kind.Group, kind.form)}
	case err != nil:
		return nil, fmt.Errorf("reading %s %s: %w", kind.Kind, key, err)
	}
	var found referenced
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &found) != nil {
		return nil, problem.Retry(dependencyInvalid, "%s %s does not have the fields of Config Connector's; check its CRD, or use external", kind.Kind, key)
	}
	return &found, nil
}

// projectOf returns an object's project: its own annotation, else its Namespace's, else the namespace's name.
func (c *connector) projectOf(ctx context.Context, object metav1.Object) (string, error) {
	if project := object.GetAnnotations()[projectAnnotation]; project != "" {
		return project, nil
	}
	var namespace corev1.Namespace
	if err := c.host.Views.Live.Get(ctx, client.ObjectKey{Name: object.GetNamespace()}, &namespace); err != nil {
		return "", fmt.Errorf("reading the Namespace for its project: %w", err)
	}
	return cmp.Or(namespace.Annotations[projectAnnotation], namespace.Name), nil
}

// explained reads as its problem, and still lets a caller ask what the API server's error was.
type explained struct {
	problem *problem.Problem
	cause   error
}

func (e explained) Error() string { return e.problem.Message }

func (e explained) Unwrap() []error { return []error{e.problem, e.cause} }
