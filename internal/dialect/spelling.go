package dialect

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/rollout/workload"
)

// AnnotationSet is all the annotations of one tool. It finds those that are
// misspelt or misplaced, which would otherwise do nothing in silence.
type AnnotationSet struct {
	// Prefix ends in a slash.
	Prefix string
	// Read maps each annotation that users set to the kinds on which it counts. Nil is any kind.
	Read map[string][]kube.Kind
	// Written is the annotations and labels that a controller sets.
	Written []string
}

// NamespaceKind is the kind of a Namespace.
const NamespaceKind kube.Kind = "Namespace"

// KeywardAnnotations is our own. A test fails if the code has one that is not listed.
var KeywardAnnotations = AnnotationSet{
	Prefix: kube.Domain,
	Read: map[string][]kube.Kind{
		v1alpha1.AnnotationAllowMovesTo:       {NamespaceKind},
		v1alpha1.AnnotationAcceptFrom:         {NamespaceKind},
		v1alpha1.AnnotationFillFrom:           {kube.Secret, kube.ConfigMap, kube.ServiceAccount, kube.Role, kube.RoleBinding},
		v1alpha1.AnnotationRotate:             {"ManagedSecret", "Password", "Certificate", "RSAKey", "SSHKey", "ExternalSecret"},
		v1alpha1.AnnotationRefresh:            {"ManagedSecret", "ExternalSecret"},
		v1alpha1.AnnotationRestart:            workload.Kinds,
		v1alpha1.AnnotationRestartWindow:      workload.Kinds,
		v1alpha1.AnnotationRestartAfter:       workload.Kinds,
		v1alpha1.AnnotationRunOnChange:        {workload.CronJob},
		v1alpha1.AnnotationRunFor:             {workload.CronJob},
		v1alpha1.AnnotationUsernames:          {workload.CronJob},
		v1alpha1.AnnotationRereadsFiles:       {workload.Pod},
		kube.AllowTokens:                      {kube.ServiceAccount},
		kube.Domain + "backup-conflict":       {kube.Secret},
		kube.Domain + "watch-namespaces":      {"Cluster"},
		kube.Domain + "allow-references-from": {"KMSCryptoKey", "PubSubTopic"},
	},
	Written: []string{
		AnnotationPublished, AnnotationRequest, AnnotationAnswered, kube.ReplacementAnnotation,
		kube.Domain + "produced", kube.Domain + "delivered", kube.Domain + "sent", kube.Domain + "attached", kube.Domain + "ledger",
		kube.Domain + "consumed", kube.Domain + "restarted-at", kube.Domain + "joined", kube.Domain + "remote-secrets",
		AnnotationRefreshRequest, kube.Domain + "moved-to",
		kube.Domain + "borrowed-version", kube.Domain + "deletion-policy", kube.Domain + "pushes-of",
		kube.Domain + "account-job", kube.Domain + "account-job-secret",
		kube.Domain + "record-owner", kube.Domain + "record-versions", kube.Domain + "record-format", kube.Domain + "pushed",
	},
}

// CheckOwnerAnnotations checks our annotations on an object of a dialect's own kinds.
func CheckOwnerAnnotations(kind kube.Kind, object metav1.Object) []*problem.Problem {
	warnings := KeywardAnnotations.Check(kind, object.GetLabels(), object.GetAnnotations())
	request := object.GetAnnotations()[v1alpha1.AnnotationRotate]
	if strings.TrimSpace(request) != "" && rotation.ParseRequest(request).Token == "" {
		warnings = append(warnings, Doubts(v1alpha1.AnnotationRotate, errors.New("it asks for nothing; put a token of your choosing, such as a date, before the semicolon"))...)
	}
	return warnings
}

// Stem is how the tool's annotations begin, also when the rest of the domain is
// misspelt. A dialect has the cache keep all that begin so.
func (s AnnotationSet) Stem() string {
	tool, _, _ := strings.Cut(s.Prefix, ".")
	return tool + "."
}

func (s AnnotationSet) isWritten(name string) bool {
	return slices.Contains(s.Written, name) || owned.IsMergedSlot(name)
}

// Concerns reports whether a user has addressed any annotation or label of the object to the tool.
func (s AnnotationSet) Concerns(meta *kube.Meta) bool {
	stem := s.Stem()
	for _, entries := range []map[string]string{meta.Annotations, meta.Labels} {
		for name := range entries {
			if strings.HasPrefix(name, stem) && !s.isWritten(name) {
				return true
			}
		}
	}
	return false
}

// Check warns of the tool's annotations that are unknown, are on a kind that does not read them, or were set as labels.
func (s AnnotationSet) Check(kind kube.Kind, labels, annotations map[string]string) (warnings []*problem.Problem) {
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if len(warnings) < maxDoubts {
			warnings = append(warnings, Doubts(name, s.checkAnnotation(kind, name))...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Read)) {
		_, isLabel := labels[name]
		_, isAnnotation := annotations[name]
		if isLabel && !isAnnotation {
			warnings = append(warnings, problem.Stall(problem.Doubtful, "%s: it is set as a label, and counts only as an annotation", name))
		}
	}
	return warnings
}

func (s AnnotationSet) checkAnnotation(kind kube.Kind, name string) error {
	kinds, known := s.Read[name]
	switch {
	case !strings.HasPrefix(name, s.Stem()) || s.isWritten(name):
		return nil
	case known && (kinds == nil || slices.Contains(kinds, kind)):
		return nil
	case known:
		return fmt.Errorf("it has no effect on a %s; it is read on the kinds %v", kind, kinds)
	}
	_, word, _ := strings.Cut(name, "/")
	meant := s.closestTo(word)
	switch {
	case meant != "":
		return fmt.Errorf("no such annotation is known, so it has no effect; did you mean %s?", meant)
	case strings.HasPrefix(name, s.Prefix):
		return fmt.Errorf("no such annotation is known under %s, so it has no effect; correct or remove it", s.Prefix)
	}
	return nil // it may be another tool's, whose domain begins alike
}

// closestTo returns the annotation of which word, the part after the slash, may be a misspelling.
func (s AnnotationSet) closestTo(word string) (closest string) {
	const maxTypos = 2
	word, fewest := strings.ReplaceAll(strings.ToLower(word), "_", "-"), maxTypos+1
	for _, name := range slices.Sorted(maps.Keys(s.Read)) {
		if typos := editDistance(word, strings.TrimPrefix(name, s.Prefix)); typos < fewest {
			closest, fewest = name, typos
		}
	}
	return closest
}

// Nearest returns the first of known that is fewest typos away from name, or nothing if each is more than maxTypos away.
func Nearest(name string, known []string, maxTypos int) (nearest string) {
	fewest := maxTypos + 1
	for _, candidate := range known {
		if typos := editDistance(name, candidate); typos < fewest {
			nearest, fewest = candidate, typos
		}
	}
	return nearest
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal = row[j+1]
			row[j+1] = min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
