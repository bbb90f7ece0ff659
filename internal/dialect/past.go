package dialect

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
)

// The annotations that an owner of generated values has besides the user's.
const (
	// AnnotationPublished names the values that it has published, as
	// "namespace/name: a, b". Status has them too, but is not restored from a backup.
	// The name is included so that the annotation does not count on a renamed copy of the object.
	AnnotationPublished = kube.Domain + "published"

	// AnnotationRequest is the command line's request. It is not the one that
	// users set, so that neither it nor Git overwrites the other.
	AnnotationRequest = kube.Domain + "request"

	// AnnotationAnswered is a JSON list of the answers to its present requests.
	AnnotationAnswered = kube.Domain + "answered"
)

// kapp shows any annotation that it did not apply as drift, on every deploy.
const kappIdentity = "kapp.k14s.io/identity"

// Requests returns what object's annotations ask for.
func Requests(object metav1.Object) (requests []rotation.Request) {
	for _, name := range []string{v1alpha1.AnnotationRotate, AnnotationRequest} {
		if request := rotation.ParseRequest(object.GetAnnotations()[name]); request.Token != "" {
			request.FromManifest = name == v1alpha1.AnnotationRotate
			requests = append(requests, request)
		}
	}
	return requests
}

// Answers returns the answers that object's annotation shows.
func Answers(object metav1.Object) (answers []ledger.Answer) {
	_ = json.Unmarshal([]byte(object.GetAnnotations()[AnnotationAnswered]), &answers) // A damaged annotation counts as absent.
	return answers
}

// Past returns what object's annotations remember.
func Past(object metav1.Object) (past produce.Past) {
	if names, ok := strings.CutPrefix(object.GetAnnotations()[AnnotationPublished], publishedPrefix(object)); ok {
		past.Published = strings.Split(names, ", ")
		past.KnowsAnswers = true
	}
	for _, answer := range Answers(object) {
		past.Answered = append(past.Answered, answer.Token)
		if answer.Refusal == "" {
			past.Honoured = append(past.Honoured, answer.Token)
		}
	}
	return past
}

func publishedPrefix(object metav1.Object) string {
	return object.GetNamespace() + "/" + object.GetName() + ": "
}

// ReportValues is UpdateStatus for an owner of generated values, and also keeps its
// annotations up to date. A new object must never have them without a status. So after
// a write of status, they are left to the next report, which that write causes.
func ReportValues[T any, P Pointer[T]](ctx context.Context, h *Host, outcome produce.Outcome, set func(P)) (changed bool, err error) {
	changed, err = UpdateStatus(ctx, h, outcome.Recipe.Instance, set)
	if changed || err != nil {
		return changed, err
	}
	return false, notePast[T, P](ctx, h, outcome)
}

func notePast[T any, P Pointer[T]](ctx context.Context, h *Host, outcome produce.Outcome) error {
	object, err := kube.Find[T, P](ctx, h.Views.Cached, outcome.Recipe.Namespace, outcome.Recipe.Name)
	if object == nil || object.GetUID() != outcome.Recipe.UID || outcome.Secret == "" {
		return err
	}
	have := object.GetAnnotations()
	if have[kappIdentity] != "" && have[AnnotationRequest] == "" {
		return nil
	}
	changes, err := pastAnnotations(object, outcome)
	maps.DeleteFunc(changes, func(name string, text *string) bool {
		current, set := have[name]
		return set == (text != nil) && (!set || current == *text)
	})
	if err != nil || len(changes) == 0 {
		return err
	}
	return h.StatusPaces.writeOver(object, func() error { return Annotate(ctx, h.Client, object, changes) })
}

// onlyNotesFirstPublication reports whether an object has gained AnnotationPublished, and is otherwise the same but for
// its status. That annotation only repeats the last outcome, so deciding again for it would cost two reads and find nothing.
func onlyNotesFirstPublication(before, after client.Object) bool {
	if before.GetAnnotations()[AnnotationPublished] != "" || after.GetAnnotations()[AnnotationPublished] == "" {
		return false
	}
	without := after.DeepCopyObject().(client.Object)
	delete(without.GetAnnotations(), AnnotationPublished)
	return onlyStatusDiffers(before, without)
}

func pastAnnotations(object metav1.Object, outcome produce.Outcome) (map[string]*string, error) {
	annotations := map[string]*string{AnnotationPublished: nil, AnnotationAnswered: nil}
	var names []string
	for _, state := range outcome.Values {
		names = append(names, state.Name)
	}
	if len(names) > 0 {
		annotations[AnnotationPublished] = new(publishedPrefix(object) + strings.Join(names, ", "))
	}
	answers, err := json.Marshal(outcome.Answers)
	if len(outcome.Answers) > 0 {
		annotations[AnnotationAnswered] = new(string(answers))
	}
	return annotations, err
}
