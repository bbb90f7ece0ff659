package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

// checkAfterEachWrite lets one write through at a time, to whichever server, and checks before the next.
// Only writes change anything, so what passes has held at every moment.
func (s *stage) checkAfterEachWrite(holds func(*stage) error) {
	s.T.Helper()
	must(s.T, holds(s))
	isOver := false
	s.T.Cleanup(func() {
		s.writing.Lock()
		defer s.writing.Unlock()
		isOver = true
	})
	for _, proxy := range s.Proxies() {
		proxy.AroundWrites(func(write func()) {
			s.writing.Lock()
			defer s.writing.Unlock()
			write()
			if isOver {
				return
			}
			if err := holds(s); err != nil {
				s.T.Errorf("after a write: %v", err)
			}
		})
	}
}

// awaitLastCalls returns once the servers have answered all that a dead process had sent.
func (s *stage) awaitLastCalls() {
	s.T.Helper()
	s.Eventually(func() error {
		if slices.ContainsFunc(s.Proxies(), (*harness.Proxy).Busy) {
			return errors.New("a call is still in progress")
		}
		return nil
	})
}

// read returns the data of a Secret, which is empty if there is none. Any goroutine may call it.
func (s *stage) read(path string) (harness.Data, error) {
	namespace, name, _ := strings.Cut(s.Name(path), "/")
	secret := &corev1.Secret{}
	err := s.Client().Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, secret)
	return harness.DataOf(secret), client.IgnoreNotFound(err)
}

// inUse returns the content of those Secrets, and what the running pods were started with, by where it is.
func (s *stage) inUse(paths ...string) (map[string]harness.Data, error) {
	all := maps.Clone(s.pods)
	for _, path := range paths {
		data, err := s.read(path)
		if err != nil {
			return nil, err
		}
		if len(data) > 0 {
			all["the Secret "+path] = data
		}
	}
	return all, nil
}

// startPod makes a pod that reads one key of a Secret, and that started before any change of it.
// No kubelet runs, so the test writes its status.
func (s *stage) startPod(path, secret, key string) {
	s.T.Helper()
	manifest := s.Manifest("pods", path, fmt.Sprintf("spec: {containers: [{name: c, image: i, env: [{name: V, valueFrom: {secretKeyRef: {name: %s, key: %s}}}]}]}", secret, key))
	// A pod is refused until its namespace has a ServiceAccount.
	s.Eventually(func() error { return s.TryApply(manifest) })
	s.PatchStatus("pods", path, fmt.Sprintf("{status: {phase: Running, containerStatuses: [{name: c, image: i, imageID: i, ready: true, restartCount: 0, state: {running: {startedAt: %q}}}]}}",
		time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)))
}

// endAwaitedPods ends each pod that the status of db names as holding its rotation up.
func (s *stage) endAwaitedPods() {
	s.T.Helper()
	if len(s.pods) == 0 {
		return
	}
	status, err := json.Marshal(s.status().Values)
	must(s.T, err)
	s.writing.Lock()
	defer s.writing.Unlock()
	for path := range s.pods {
		if _, name, _ := strings.Cut(path, "/"); strings.Contains(string(status), name) {
			delete(s.pods, path)
			s.Delete("pods", path)
		}
	}
}

func (s *stage) status() v1alpha1.ManagedSecretStatus {
	s.T.Helper()
	return harness.Get[v1alpha1.ManagedSecret](s.Harness, managed, db).Status
}

// awaitValue ends the pods that are waited for, until none runs and the status of db's value passes isDone.
func (s *stage) awaitValue(isDone func(v1alpha1.ValueStatus) bool) {
	s.T.Helper()
	s.Eventually(func() error {
		s.endAwaitedPods()
		if status := s.status(); len(s.pods) > 0 || !slices.ContainsFunc(status.Values, isDone) {
			text, err := json.Marshal(status)
			return errors.Join(err, fmt.Errorf("%d pods run, and the status is %s", len(s.pods), text))
		}
		return nil
	})
	s.AwaitReady(managed, db)
}
