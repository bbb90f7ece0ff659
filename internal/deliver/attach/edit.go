package attach

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// attachedAnnotation, on a ServiceAccount, lists the pull secrets that we added
// to it. Only those are ever taken off again.
const attachedAnnotation = kube.Domain + "attached"

// attachedFormat is the format of that list, which is names between commas. A later
// format must be a JSON object that has its number in the field "format".
const attachedFormat = 1

// attachedTo returns the names of the pull secrets that we added to an account.
func attachedTo(account *kube.Meta) ([]string, error) {
	text := account.Annotations[attachedAnnotation]
	format := kube.StoredFormat(text)
	if format > attachedFormat {
		return nil, problem.Stall(problem.LaterFormat, "the pull secrets of %s are left as they are, because its annotation %s has format %d and this release reads format %d; run the later release again, or remove the annotation",
			account.Ref, attachedAnnotation, format, attachedFormat)
	}
	return glob.Parse(text), nil
}

// editOf returns the edit that adds a pull secret to an account, or takes it off if we added it.
func editOf(account *kube.Object, secretName string, isWanted bool) (kube.Edit, error) {
	entries, err := Parse(account.Data[kube.PullSecretsKey])
	if err != nil {
		return kube.Edit{}, err
	}
	attached, err := attachedTo(&account.Meta)
	if err != nil {
		return kube.Edit{}, err
	}
	entry := corev1.LocalObjectReference{Name: secretName}
	ours := sets.New(attached...)
	switch {
	case isWanted && !slices.Contains(entries, entry):
		entries = append(entries, entry)
		ours.Insert(secretName)
	case !isWanted && ours.Has(secretName):
		entries = slices.DeleteFunc(entries, func(e corev1.LocalObjectReference) bool { return e == entry })
		ours.Delete(secretName)
	default:
		return kube.Edit{}, nil
	}
	edit := kube.Edit{Set: sensitive.Data{kube.PullSecretsKey: entries.Value()}, Annotations: map[string]*string{attachedAnnotation: nil}}
	if len(ours) > 0 {
		edit.Annotations[attachedAnnotation] = new(strings.Join(sets.List(ours), ","))
	}
	return edit, nil
}

// PullSecrets is the imagePullSecrets of a ServiceAccount.
type PullSecrets []corev1.LocalObjectReference

// Parse reads what a ServiceAccount holds under kube.PullSecretsKey, which may be empty.
func Parse(value sensitive.Value) (entries PullSecrets, err error) {
	if value.Len() == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(value.Reveal(), &entries); err != nil {
		return nil, fmt.Errorf("reading an account's pull secrets: %w", err)
	}
	return entries, nil
}

// Value is the reverse of Parse.
func (p PullSecrets) Value() sensitive.Value {
	text, _ := json.Marshal(p) // It holds only strings, so this cannot fail.
	return sensitive.New(text)
}
