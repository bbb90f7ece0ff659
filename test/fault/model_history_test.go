package fault

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
)

// modelHistory sees every version of the Secrets, or of the ConfigMaps, of one cluster.
type modelHistory struct {
	h *harness.Harness
	// bookmark is an object of that kind, in a namespace that is no part of the model.
	bookmark model.Path
	// last has each object's data at the last version that was taken.
	last map[model.Path]model.Data

	mu     sync.Mutex
	events []watch.Event
}

// modelWatch starts a history of the site and kind that like has.
func modelWatch(h *harness.Harness, like model.Path) *modelHistory {
	h.T.Helper()
	history := &modelHistory{h: h, bookmark: like, last: map[model.Path]model.Data{}}
	history.bookmark.Namespace, history.bookmark.Name = "bookmarks", "bookmark"
	h.Object("namespace", "~"+history.bookmark.Namespace, "")
	var list client.ObjectList = &corev1.SecretList{}
	if like.IsConfigMap {
		list = &corev1.ConfigMapList{}
	}
	must(h.T, h.Client().List(h.T.Context(), list, client.Limit(1)))
	watcher, err := watchtools.NewRetryWatcherWithContext(h.T.Context(), list.GetResourceVersion(), &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return h.Client().Watch(ctx, list, &client.ListOptions{Raw: &options})
		},
	})
	must(h.T, err)
	go func() {
		for event := range watcher.ResultChan() {
			history.mu.Lock()
			history.events = append(history.events, event)
			history.mu.Unlock()
		}
	}()
	return history
}

// take returns the events since the last call, up to a write of the bookmark. A watch is in order, so none from before that is missing.
func (history *modelHistory) take(bookmark client.Object) (taken []watch.Event) {
	h := history.h
	h.T.Helper()
	must(h.T, h.Client().Create(h.T.Context(), bookmark))
	must(h.T, h.Client().Delete(h.T.Context(), bookmark))
	h.Eventually(func() error {
		history.mu.Lock()
		defer history.mu.Unlock()
		end := slices.IndexFunc(history.events, func(event watch.Event) bool {
			object, ok := event.Object.(client.Object)
			return ok && event.Type == watch.Deleted && object.GetUID() == bookmark.GetUID()
		})
		if end < 0 {
			return fmt.Errorf("the watch has not reached %s", history.bookmark)
		}
		taken, history.events = history.events[:end], history.events[end+1:]
		return nil
	})
	return taken
}

// newWrites returns what Keyward has written to both clusters and to the store since the last call.
func (c *modelCluster) newWrites(world *model.World) (writes []model.Write) {
	c.T.Helper()
	for _, history := range c.histories {
		for _, event := range history.take(c.objectAt(history.bookmark, model.Secret{})) {
			content, isOwn := modelContentOf(c.Harness, history.bookmark.Site, event.Object.(client.Object))
			if !isOwn || content.path == history.bookmark {
				continue
			}
			if event.Type == watch.Deleted {
				delete(history.last, content.path)
				continue
			}
			write := model.Write{Path: content.path, Before: history.last[content.path], Data: c.named(content, world)}
			history.last[content.path] = write.Data
			if !c.written[content.modelVersion] {
				writes = append(writes, write)
			}
		}
	}
	for _, content := range c.store.newWrites() {
		writes = append(writes, model.Write{Path: content.path, Data: c.named(content, world)})
	}
	return writes
}
