package harness

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func TestLeaksAreFound(t *testing.T) {
	const value = "a-value-to-keep"
	for name, test := range map[string]struct {
		log, annotation string
		leaks           int
	}{
		"nothing":    {log: "wrote data/db", annotation: "plain"},
		"plain":      {log: "wrote " + value, leaks: 1},
		"base64":     {log: base64.StdEncoding.EncodeToString([]byte(value)), leaks: 1},
		"annotation": {annotation: value, leaks: 1},
		"digest":     {annotation: fmt.Sprintf("%x", sha256.Sum256([]byte(value))), leaks: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := &witness{versions: []watch.Event{{Object: &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"note": test.annotation}},
				Data:       map[string][]byte{"password": []byte(value)},
			}}}}
			if found := w.leaks(map[string]string{"the log": test.log}); len(found) != test.leaks {
				t.Errorf("found %q, want %d leaks", found, test.leaks)
			}
		})
	}
}

func TestAWriterThatNeverStopsIsFound(t *testing.T) {
	proxy := &Proxy{forward: http.NotFoundHandler()}
	if err := awaitSilence(proxies{proxy}, time.Millisecond, patience, func() bool { return true }); err != nil {
		t.Errorf("with no calls: %v", err)
	}
	// It writes whenever it is asked whether it has anything queued.
	restless := func() bool {
		proxy.serve(httptest.NewRecorder(), httptest.NewRequest(http.MethodPatch, "/api/v1/namespaces/a/secrets/b", nil))
		return true
	}
	if err := awaitSilence(proxies{proxy}, time.Millisecond, 5*poll, restless); err == nil {
		t.Error("a controller that keeps writing counted as settled")
	}
}
