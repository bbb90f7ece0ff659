package fault

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"keyward.dev/keyward/internal/produce/backup"
	"keyward.dev/keyward/test/harness"
)

// write names one write of a flow, alike in every run.
type write struct {
	// server is a position in Proxies.
	server int
	method string
	// object is the last parts of the path, and for AWS the action. For a database, method and object are a statement's first two words.
	object string
	// nth counts the writes that are otherwise the same, from 1.
	nth int
}

func (w write) String() string {
	return fmt.Sprintf("%s %s %d", w.method, strings.NewReplacer("/", ".", "~", "").Replace(w.object), w.nth)
}

// isReport is true of status and Events. How many a flow makes depends on timing.
func (w write) isReport() bool {
	return strings.HasSuffix(w.object, "/status") || strings.HasSuffix(w.object, "/events")
}

// interception is a write on its way.
type interception struct {
	write
	call  harness.Call
	proxy *harness.Proxy
}

// interceptWrites sends every call through others, but for the writes that take
// claims. take must then answer, or never return.
func (s *stage) interceptWrites(take func(interception, http.ResponseWriter) bool, others harness.Interceptor) {
	var mu sync.Mutex
	counts := map[write]int{}
	for server, proxy := range s.Proxies() {
		proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
			if call.IsWrite() {
				this := write{server: server, method: call.Method, object: s.objectOf(call)}
				mu.Lock()
				counts[this]++
				this.nth = counts[this]
				mu.Unlock()
				if take(interception{this, call, proxy}, w) {
					return
				}
			}
			others(call, w, next)
		})
	}
}

func pass(_ harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) { next(w) }

func (s *stage) stopIntercepting() {
	for _, proxy := range s.Proxies() {
		proxy.Intercept(nil)
	}
}

func (s *stage) objectOf(call harness.Call) string {
	object := call.Path + call.Header.Get("X-Amz-Target")
	if _, within, found := strings.Cut(object, "/namespaces/"); found {
		object = within
	}
	// An Event's name is a digest.
	if created, _, err := scheme.Codecs.UniversalDeserializer().Decode(call.Body, nil, nil); err == nil && call.Method == http.MethodPost && path.Base(object) != "events" {
		object += "/" + created.(metav1.Object).GetName()
	}
	object = strings.ReplaceAll(object, backup.ClusterRecordName(s.Name(clusterName)), "cluster-record")
	object = generatedName.ReplaceAllString(object, "$1$2")
	return strings.TrimPrefix(strings.ReplaceAll(object, s.Name("~"), "~"), "/")
}

// generatedName matches the names that differ from run to run: of a backup, a PushSecret's record and a lease.
var generatedName = regexp.MustCompile(`(keyward-backup|keyward-pushes)-\w+|(/creds/[^/]+)/.+`)

// recordWrites returns a function that lists the writes since, in the order in
// which they were sent. One that lost a race with a cache is left out, as the next run may win.
func (s *stage) recordWrites() func() []write {
	var mu sync.Mutex
	var writes []write
	lost := map[write]int{}
	s.interceptWrites(func(i interception, w http.ResponseWriter) bool {
		answer := httptest.NewRecorder()
		i.proxy.Deliver(i.call, answer)
		mu.Lock()
		alike := write{i.server, i.method, i.object, 0}
		if answer.Code == http.StatusConflict && !i.call.Query.Has("dryRun") {
			lost[alike]++
		} else {
			i.nth -= lost[alike]
			writes = append(writes, i.write)
		}
		mu.Unlock()
		relay(answer, w)
		return true
	}, pass)
	return func() []write {
		mu.Lock()
		defer mu.Unlock()
		return writes
	}
}

func relay(answer *httptest.ResponseRecorder, w http.ResponseWriter) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}
