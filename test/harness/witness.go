package harness

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// minSecret is the length from which a value cannot turn up by chance. Tests
// use longer ones for secrets, and may use shorter ones for things like user names.
const minSecret = 10

// witness sees every version of every Secret, so it knows what must not leak.
type witness struct {
	stop func()
	// shownOnPurpose names the annotations of Secrets into which the test's own manifests put a value.
	shownOnPurpose []string

	mu       sync.Mutex
	versions []watch.Event
}

func startWitness(c client.WithWatch) (*witness, error) {
	ctx, cancel := context.WithCancel(context.Background())
	var now corev1.SecretList
	if err := c.List(ctx, &now, client.Limit(1)); err != nil {
		cancel()
		return nil, err
	}
	events, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, &corev1.SecretList{}, &client.ListOptions{Raw: &options})
		},
	})
	if err != nil {
		cancel()
		return nil, err
	}
	w := &witness{stop: cancel}
	go func() {
		for event := range events.ResultChan() {
			if _, ok := event.Object.(*corev1.Secret); ok {
				w.mu.Lock()
				w.versions = append(w.versions, event)
				w.mu.Unlock()
			}
		}
	}()
	return w, nil
}

func (w *witness) seen() []watch.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.versions)
}

// leaks looks for each value that any Secret has held, in places and in the
// metadata of Secrets. It knows a value plain, in base64, and by its unkeyed digest.
func (w *witness) leaks(places map[string]string) (found []string) {
	origins, metadata := map[string]string{}, map[string]bool{}
	for _, event := range w.seen() {
		secret := event.Object.(*corev1.Secret)
		for key, value := range secret.Data {
			// A token Secret's namespace is in every message about it.
			if len(value) >= minSecret && key != corev1.ServiceAccountNamespaceKey {
				origins[string(value)] = fmt.Sprintf("key %s of %s/%s", key, secret.Namespace, secret.Name)
			}
		}
		for _, entries := range []map[string]string{secret.Labels, secret.Annotations} {
			for name, text := range entries {
				if slices.Contains(w.shownOnPurpose, name) {
					continue
				}
				// What kubectl stores on the object that it applied is not our doing.
				if !kube.HoldsManifest(name) || !strings.Contains(text, `"namespace":"`+secret.Namespace+`"`) {
					metadata[text] = true
				}
			}
		}
	}
	places = maps.Clone(places)
	places["a Secret's metadata"] = strings.Join(slices.Collect(maps.Keys(metadata)), "\n")

	for value, origin := range origins {
		sum := sha256.Sum256([]byte(value))
		forms := []string{value, base64.StdEncoding.EncodeToString([]byte(value)), hex.EncodeToString(sum[:8])}
		// Text of many lines is escaped in JSON, and would be missed as a whole.
		if lines := strings.Split(value, "\n"); len(lines) > 3 && len(lines[2]) >= 4*minSecret {
			forms = append(forms, lines[2])
		}
		for place, text := range places {
			if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) }) {
				found = append(found, fmt.Sprintf("the value of %s leaked into %s", origin, place))
			}
		}
	}
	return found
}

// AllowValueIn exempts one annotation of Secrets from the check for leaks, because a template of the test asks for a value there.
func (h *Harness) AllowValueIn(annotation string) {
	h.secrets.shownOnPurpose = append(h.secrets.shownOnPurpose, annotation)
}

// Changes returns every change to any Secret since the test began, in order.
func (h *Harness) Changes() []watch.Event { return h.secrets.seen() }

// History returns each version of a Secret since the test began, with nil for a deletion.
func (h *Harness) History(path string) []*corev1.Secret {
	var history []*corev1.Secret
	for _, event := range h.secrets.seen() {
		if secret := event.Object.(*corev1.Secret); client.ObjectKeyFromObject(secret) == h.key(path) {
			if event.Type == watch.Deleted {
				secret = nil
			}
			history = append(history, secret)
		}
	}
	return history
}
