package pushsecret

import (
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
)

// SavedRecord is a PushSecret's record as a backup and a restore see it.
type SavedRecord struct {
	// Namespace and Name are the PushSecret's.
	Namespace, Name string
	content         *record
}

// RecordOwner names the PushSecret whose record a Secret is. It returns false for any other Secret.
func RecordOwner(secret *corev1.Secret) (namespace, name string, isRecord bool) {
	namespace, name, _ = strings.Cut(secret.Annotations[ownerAnnotation], "/")
	return namespace, name, RecordRef(secret.Namespace, namespace, name).Name == secret.Name
}

// RecordRef names the Secret that has a PushSecret's record.
func RecordRef(systemNamespace, namespace, name string) kube.Ref {
	return records{namespace: systemNamespace}.refOf(operator.PushSecret.Owner(namespace, name))
}

// DecodeRecord reads the data of a record's Secret. Its errors quote none of it.
func DecodeRecord(namespace, name string, data sensitive.Data) (*SavedRecord, error) {
	content, refusal := decodeRecord(&kube.Object{Type: kube.LedgerType, Data: data})
	switch {
	case refusal != nil && refusal.Reason == problem.LaterFormat:
		return nil, errors.New("a later release wrote it")
	case refusal != nil || len(content.entries()) == 0:
		return nil, errors.New("it is damaged")
	}
	return &SavedRecord{Namespace: namespace, Name: name, content: content}, nil
}

// Secret returns the record as it is stored.
func (s *SavedRecord) Secret(systemNamespace string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: systemNamespace, Name: RecordRef(systemNamespace, s.Namespace, s.Name).Name,
			Annotations: map[string]string{ownerAnnotation: s.Namespace + "/" + s.Name},
		},
		Type: kube.LedgerType, Data: s.content.encode().Reveal(),
	}
}

// Detached returns a copy that waits for a PushSecret of its name, and that deletes and takes over nothing.
// As it was saved, the record of a PushSecret that has yet to be applied would look like that of a deleted one.
func (s *SavedRecord) Detached() *SavedRecord {
	content, _ := decodeRecord(&kube.Object{Type: kube.LedgerType, Data: s.content.encode()}) // It has been decoded before.
	content.UID = "restored"
	content.Created = time.Time{}
	content.Deletes = false
	content.Pushed = ""
	for _, e := range content.entries() {
		e.IsInherited = false
	}
	return &SavedRecord{Namespace: s.Namespace, Name: s.Name, content: content}
}

// LacksRandomResultsOf reports whether the template's random functions have given other results than saved has.
func (s *SavedRecord) LacksRandomResultsOf(saved *SavedRecord) bool {
	return len(saved.content.salted) > 0 && !s.content.key.Equal(saved.content.key)
}

// TakeRandomResultsOf has the template's random functions give what they gave before.
func (s *SavedRecord) TakeRandomResultsOf(saved *SavedRecord) {
	s.content.key = saved.content.key
	s.content.salted = saved.content.salted
	s.content.Pushed = ""
}

// InheritFrom lets the PushSecret take over the remote secrets that it had written when saved was made, although
// their own records name another cluster. It reports whether that has changed anything.
func (s *SavedRecord) InheritFrom(saved *SavedRecord) (changed bool) {
	// An entry is recorded before its first push, so only Pushed shows that no store has refused it.
	if saved.content.Pushed == "" || s.content.Pushed != "" {
		return false
	}
	for name, recorded := range s.content.Stores {
		former := saved.content.Stores[name]
		for _, e := range recorded.Entries {
			if former != nil && former.has(e.Match.RemoteRef) && !e.IsInherited {
				e.IsInherited = true
				changed = true
			}
		}
	}
	return changed
}
