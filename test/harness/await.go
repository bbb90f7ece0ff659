package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Data is the keys and values of a Secret, as text.
type Data = map[string]string

// DataOf returns a Secret's data. A nil Secret gives nil.
func DataOf(secret *corev1.Secret) Data {
	if secret == nil {
		return nil
	}
	data := Data{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

// AwaitSecret returns a Secret once it exists and passes check, which may be nil.
func (h *Harness) AwaitSecret(path string, check func(*corev1.Secret) bool) (secret *corev1.Secret) {
	h.T.Helper()
	h.Eventually(func() error {
		secret = h.Secret(path)
		if secret == nil {
			return fmt.Errorf("there is no Secret %s", path)
		}
		if check != nil && !check(secret) {
			return fmt.Errorf("not as wanted: Secret %s has type %s, data %.300q, labels %v and annotations %v", path, secret.Type, DataOf(secret), secret.Labels, secret.Annotations)
		}
		return nil
	})
	return secret
}

// AwaitData returns a Secret once its data is exactly want.
func (h *Harness) AwaitData(path string, want Data) *corev1.Secret {
	h.T.Helper()
	return h.AwaitSecret(path, func(secret *corev1.Secret) bool { return maps.Equal(DataOf(secret), want) })
}

// AwaitGone returns once an object does not exist.
func (h *Harness) AwaitGone(kind, path string) {
	h.T.Helper()
	h.Eventually(func() error {
		if Get[metav1.PartialObjectMetadata](h, kind, path) != nil {
			return fmt.Errorf("%s %s still exists", kind, path)
		}
		return nil
	})
}

// Untouched lets the controller settle, and fails if any of secrets has been written to since it was read.
func (h *Harness) Untouched(secrets ...*corev1.Secret) {
	h.T.Helper()
	h.Settle()
	for _, before := range secrets {
		if now := h.Secret(before.Namespace + "/" + before.Name); now == nil || now.ResourceVersion != before.ResourceVersion {
			h.T.Fatalf("Secret %s/%s was changed, to %v", before.Namespace, before.Name, now)
		}
	}
}

// Absent lets the controller settle, and fails if any of these Secrets exists.
func (h *Harness) Absent(paths ...string) {
	h.T.Helper()
	h.Settle()
	for _, path := range paths {
		if h.Secret(path) != nil {
			h.T.Fatalf("Secret %s should not exist", path)
		}
	}
}

// reporter is any object that has conditions.
type reporter struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// awaitCondition waits for a condition of the present generation. An empty reason is any.
func (h *Harness) awaitCondition(kind, path, conditionType string, status metav1.ConditionStatus, reason string, mentions []string) {
	h.T.Helper()
	h.Eventually(func() error {
		object := Get[reporter](h, kind, path)
		if object == nil {
			return fmt.Errorf("there is no %s %s", kind, path)
		}
		if object.Status.ObservedGeneration == object.Generation && slices.ContainsFunc(object.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == conditionType && c.Status == status && (reason == "" || c.Reason == reason) && h.mentions(c.Message, mentions)
		}) {
			return nil
		}
		return fmt.Errorf("%s %s, generation %d: want %s=%s %s %q, have %+v", kind, path, object.Generation, conditionType, status, reason, mentions, object.Status)
	})
}

func (h *Harness) mentions(message string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, h.Name(part)) })
}

// AwaitReady waits for Ready to be true, with a message that has each of mentions.
func (h *Harness) AwaitReady(kind, path string, mentions ...string) {
	h.T.Helper()
	h.awaitCondition(kind, path, "Ready", metav1.ConditionTrue, "", mentions)
}

// AwaitNotReady waits for Ready to be false for that reason.
func (h *Harness) AwaitNotReady(kind, path, reason string, mentions ...string) {
	h.T.Helper()
	h.awaitCondition(kind, path, "Ready", metav1.ConditionFalse, reason, mentions)
}

// AwaitTrue waits for a condition to be true.
func (h *Harness) AwaitTrue(kind, path, conditionType string, mentions ...string) {
	h.T.Helper()
	h.awaitCondition(kind, path, conditionType, metav1.ConditionTrue, "", mentions)
}

// Events returns the Events with that reason about the objects of that name.
func (h *Harness) Events(path, reason string) []corev1.Event {
	h.T.Helper()
	var list corev1.EventList
	must(h.T, h.Client().List(context.Background(), &list, client.InNamespace(h.key(path).Namespace),
		client.MatchingFields{"involvedObject.name": h.key(path).Name, "reason": reason}))
	return list.Items
}

// AwaitEvent waits for an Event whose message has each of mentions.
func (h *Harness) AwaitEvent(path, reason string, mentions ...string) {
	h.T.Helper()
	h.Eventually(func() error {
		var messages []string
		for _, event := range h.Events(path, reason) {
			messages = append(messages, event.Message)
			if h.mentions(event.Message, mentions) {
				return nil
			}
		}
		return fmt.Errorf("%s: want an Event %s with %q, have %q", path, reason, mentions, messages)
	})
}
