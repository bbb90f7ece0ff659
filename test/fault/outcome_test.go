package fault

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/test/harness"
)

// outcome is what a run has come to, in words that are the same from run to
// run. Each value is a number, so that it shows which are equal and which are new.
type outcome struct {
	// Objects has the metadata and status of each, by kind and path.
	Objects map[string]string
	// Histories has each content that a Secret has had, and each of its deletions.
	Histories map[string][]string
	// Versions is the remote secret's.
	Versions []string
	// Server is what the flow's own inspection of its server has found.
	Server []string
	// Rollouts counts the changes to each workload's template.
	Rollouts []int64
	// Unstored is the generated values that were published before they were in a ledger.
	Unstored []string
}

var (
	memberKinds = []string{"secret", "serviceaccount"}
	hubKinds    = append([]string{managed, delivery, "password", "secretexport", "secretimport", "secretmanagersecretversion"}, memberKinds...)

	// incidental is times, those of a mark's keys too, UIDs, resource versions, the ledger's random ID and check,
	// the ports of proxies, and External Secrets Operator's digests of names and data.
	incidental = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{56}\b|127\.0\.0\.1:\d+|` +
		`(ResourceVersion|-version|"ledger|"shape)\\?":\\?"[^"\\]*|,\\?"changed\\?":\{[^}]*\}`)
)

func (s *stage) outcome() outcome {
	s.T.Helper()
	return s.outcomeOf(flow{})
}

// outcomeOf is outcome with what only that flow looks at.
func (s *stage) outcomeOf(f flow) outcome {
	s.T.Helper()
	o, values := outcome{Objects: map[string]string{}, Histories: map[string][]string{}}, numbering{}
	o.observe(s.Harness, "", slices.Concat(hubKinds, f.kinds), values)
	for _, object := range s.List(workload) {
		o.Rollouts = append(o.Rollouts, object.GetGeneration()-1)
	}
	if s.member != nil {
		o.observe(s.member.Harness, " on the member", memberKinds, values)
		for _, object := range s.member.List(workload) {
			o.Rollouts = append(o.Rollouts, object.GetGeneration()-1)
		}
	}
	if f.inspect != nil {
		var err error
		if o.Server, err = f.inspect(s, values); err != nil {
			o.Server = []string{"it cannot be inspected: " + err.Error()}
		}
	}
	if s.manager != nil && s.manager.versions != nil {
		contents, err := s.manager.versions(s.Name("~db"))
		if err != nil {
			o.Versions = []string{err.Error()} // as when the controller deletes it meanwhile
		}
		for _, content := range contents {
			o.Versions = append(o.Versions, values.of(content))
		}
	}
	return o
}

var versionNumber = regexp.MustCompile(`(versions/|"version":")\d+`)

// withoutRepeats is the outcome if a version that repeats the one before does not count.
func (o outcome) withoutRepeats() outcome {
	o.Versions, o.Objects = slices.Compact(slices.Clone(o.Versions)), maps.Clone(o.Objects)
	for path, text := range o.Objects {
		o.Objects[path] = versionNumber.ReplaceAllString(text, "$1")
	}
	return o
}

func (o *outcome) observe(h *harness.Harness, where string, kinds []string, values numbering) {
	h.T.Helper()
	neutral := func(text string) string {
		return incidental.ReplaceAllString(strings.ReplaceAll(text, h.Name("~"), "~"), "$3")
	}
	for i, objects := range h.ListEach(kinds...) {
		for _, object := range objects {
			o.Objects[neutral(kinds[i]+" "+object.GetNamespace()+"/"+object.GetName()+where)] = neutral(describe(h, object))
		}
	}

	changes := map[string][]watch.Event{}
	for _, change := range h.Changes() {
		secret := change.Object.(*corev1.Secret)
		// How many spares it takes is free. That none is left shows among the objects.
		if strings.HasPrefix(secret.Namespace, h.Name("~")) && secret.Annotations[kube.ReplacementAnnotation] == "" {
			path := neutral(secret.Namespace + "/" + secret.Name + where)
			changes[path] = append(changes[path], change)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		for _, change := range changes[path] {
			o.Histories[path] = append(o.Histories[path], contentOf(change, values))
		}
		o.Histories[path] = slices.Compact(o.Histories[path])
	}
	for _, value := range unstored(h.Changes()) {
		o.Unstored = append(o.Unstored, values.of(value))
	}
}

func describe(h *harness.Harness, object unstructured.Unstructured) string {
	// Where two parts of the controller each write a condition, their order depends on timing.
	found, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	conditions, _ := found.([]any)
	slices.SortFunc(conditions, func(a, b any) int { return strings.Compare(typeOf(a), typeOf(b)) })
	text, err := json.Marshal([]any{
		object.GetLabels(), object.GetAnnotations(), object.GetOwnerReferences(), object.GetFinalizers(), object.GetDeletionTimestamp(), object.Object["status"],
		object.Object["imagePullSecrets"],
	})
	must(h.T, err)
	return string(text)
}

func typeOf(condition any) string {
	fields, _ := condition.(map[string]any)
	return fmt.Sprint(fields["type"])
}

func contentOf(change watch.Event, values numbering) string {
	if change.Type == watch.Deleted {
		return "deleted"
	}
	secret := change.Object.(*corev1.Secret)
	return values.inData(secret.Type, secret.Data)
}

// inData describes the content of a Secret of that type.
func (n numbering) inData(secretType corev1.SecretType, data map[string][]byte) string {
	words := []string{string(secretType)}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if secretType != kube.LedgerType || holdsValue.MatchString(key) {
			words = append(words, key+"="+n.of(string(data[key])))
		}
	}
	return strings.Join(words, " ")
}

// holdsValue matches the keys of a ledger that are not its bookkeeping.
var holdsValue = regexp.MustCompile(`^(r\d+|synced|account\.(current|next|former|retiring\d+))\.`)

// holdsBundle matches the key under which a certificate's ledger has its issuer's bundle. That is read, and not generated.
var holdsBundle = regexp.MustCompile(`^r\d+\.` + value.PartBundle + `\.`)

// unstored returns the values that were in another Secret before they were in a ledger.
func unstored(changes []watch.Event) (values []string) {
	firstInLedger := map[string]bool{}
	for _, change := range changes {
		secret := change.Object.(*corev1.Secret)
		for key, value := range secret.Data {
			inLedger := secret.Type == kube.LedgerType
			if inLedger && holdsBundle.MatchString(key) {
				continue
			}
			if stored, seen := firstInLedger[string(value)]; !seen || inLedger && !stored && holdsValue.MatchString(key) {
				if firstInLedger[string(value)] = inLedger; seen {
					values = append(values, string(value))
				}
			}
		}
	}
	return values
}

// numbering names values in the order in which it meets them.
type numbering map[string]int

func (n numbering) of(value string) string {
	if value == retired || value == hollow {
		return value
	}
	if n[value] == 0 {
		n[value] = len(n) + 1
	}
	return fmt.Sprint("#", n[value])
}
