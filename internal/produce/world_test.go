package produce_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/storetest"
)

var api = owned.API{Dialect: "test", Kind: "App"}

// The owner that most tests have, which is also the path of its Secret, and the path of its ledger.
const (
	db       = "shop/db"
	dbLedger = "shop/db.app.ledger"
)

// world is an engine on an API server and a store in memory, with a dialect whose recipes the test sets.
type world struct {
	*testing.T
	*kubetest.Server
	vault  *storetest.InMemory
	issuer *issuer
	engine *produce.Engine
	reader *pool.Reader
	// stop ends the engine and its caches.
	stop func()
	life context.Context

	mu         sync.Mutex
	owners     map[owned.Owner]*object
	waitingFor []string
}

// object is an owner as the API server would hold it.
type object struct {
	instance  owned.Instance
	options   []option
	requests  []rotation.Request
	refreshes []string
	past      produce.Past
	outcomes  []produce.Outcome
	// synced is the time of its last sync.
	synced time.Time
}

// inWorld runs a test in which time passes only while the engine has nothing to do.
func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Server: kubetest.NewServer(t), vault: &storetest.InMemory{}, issuer: &issuer{}, owners: map[owned.Owner]*object{}}
		w.start()
		test(w)
	})
}

// load replaces the engine by one that has seen everything, and is not running.
func (w *world) load() {
	if w.stop != nil {
		w.stop()
		synctest.Wait()
	}
	w.life, w.stop = context.WithCancel(w.Context())
	cluster := must(kube.New(w.Config(), kube.Options{}))
	w.reader = pool.NewReader(clock.RealClock{}, logr.Discard())
	w.engine = produce.New(produce.Config{
		Cluster: cluster, Views: w.Views(cluster), Lineage: &owned.Lineage{Meta: cluster.Meta}, Names: &owned.Names{},
		Events: w.Recorder(), Reader: w.reader, Downstream: w, Clock: clock.RealClock{},
	})
	w.engine.Register(api, w)
	w.engine.RegisterLeases("test", w.issuer)
	w.inBackground(cluster.Run)
	must(cluster.WaitForSync(w.life))
	synctest.Wait()
	w.engine.Open(api)
	for owner := range w.owners {
		w.engine.Refresh(owner)
	}
}

// start replaces the engine by one that is running, and lets it settle.
func (w *world) start() {
	w.load()
	w.inBackground(w.reader.Run)
	w.inBackground(w.engine.Run)
	w.settle()
}

func (w *world) inBackground(run func(context.Context)) {
	var running sync.WaitGroup
	ctx := w.life
	running.Go(func() { run(ctx) })
	w.Cleanup(running.Wait)
}

// whileDown makes changes that no engine sees, and then starts a new one.
func (w *world) whileDown(change func()) {
	w.stop()
	synctest.Wait()
	change()
	w.start()
}

func (w *world) settle() { w.wait(5 * time.Second) }

func (w *world) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func refOf(path string) kube.Ref {
	namespace, name, _ := strings.Cut(path, "/")
	return kube.SecretRef(namespace, name)
}

func ownerOf(path string) owned.Owner { return api.Owner(refOf(path).Namespace, refOf(path).Name) }

func (w *world) secret(path string) *corev1.Secret {
	return w.Secret(refOf(path).Namespace, refOf(path).Name)
}

func (w *world) edit(path string, edit func(*corev1.Secret)) {
	secret := w.secret(path)
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: refOf(path).Namespace, Name: refOf(path).Name}}
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	edit(secret)
	w.Put(secret)
	synctest.Wait()
}

// setKey sets one key of a Secret, which it creates if need be.
func (w *world) setKey(path, key, content string) {
	w.edit(path, func(secret *corev1.Secret) { secret.Data[key] = []byte(content) })
}

func (w *world) remove(path string) {
	w.Delete(refOf(path))
	synctest.Wait()
}

// key returns one key of a Secret, or "absent".
func (w *world) key(path, key string) string {
	if secret := w.secret(path); secret != nil && secret.Data[key] != nil {
		return string(secret.Data[key])
	}
	return "absent"
}

func (w *world) keys(path string) string {
	if secret := w.secret(path); secret != nil {
		return strings.Join(slices.Sorted(maps.Keys(secret.Data)), " ")
	}
	return "absent"
}

// apply creates the owner at path, or changes its spec.
func (w *world) apply(path string, options ...option) {
	w.change(path, func(o *object) {
		o.options = options
		o.instance.Generation++
		o.past.Observed = false
		o.past.Ready = false
	})
}

// request sets the owner's one request, as its annotation would.
func (w *world) request(path, text string) {
	w.change(path, func(o *object) { o.requests = []rotation.Request{rotation.ParseRequest(text)} })
}

func (w *world) change(path string, change func(*object)) {
	owner := ownerOf(path)
	w.mu.Lock()
	if w.owners[owner] == nil {
		w.owners[owner] = &object{instance: owned.Instance{Owner: owner, UID: uuid.NewUUID(), Created: time.Now().Truncate(time.Second)}}
	}
	change(w.owners[owner])
	w.mu.Unlock()
	w.engine.Refresh(owner)
	synctest.Wait()
}

func (w *world) deleteOwner(path string, keep bool) {
	w.mu.Lock()
	delete(w.owners, ownerOf(path))
	w.mu.Unlock()
	w.engine.Gone(ownerOf(path), keep)
	synctest.Wait()
}

func (w *world) Translate(_ context.Context, _ kube.View, owner owned.Owner) (*produce.Recipe, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	o := w.owners[owner]
	if o == nil {
		return nil, nil
	}
	recipe := &produce.Recipe{Instance: o.instance, Type: corev1.SecretTypeOpaque, Past: o.past, Requests: o.requests, Refreshes: o.refreshes}
	for _, change := range o.options {
		change(recipe)
	}
	return recipe, nil
}

func (w *world) Deleted(context.Context, time.Time, string) (bool, error) { return true, nil }

// Report remembers what a ManagedSecret's status and annotations would.
func (w *world) Report(_ context.Context, outcome produce.Outcome) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	o := w.owners[outcome.Recipe.Owner]
	if o == nil {
		return false, nil
	}
	changed := len(o.outcomes) == 0 || describe(o.outcomes[len(o.outcomes)-1]) != describe(outcome)
	o.outcomes = append(o.outcomes, outcome)
	if outcome.Sync.Completed && !outcome.Sync.At.IsZero() {
		o.synced = outcome.Sync.At
		w.engine.RefreshStatus(outcome.Recipe.Owner)
	}
	o.past.Observed = true
	o.past.Ready = outcome.Problem == nil
	if outcome.Refreshed {
		o.past.Refreshed = outcome.Recipe.Refreshes
	}
	if outcome.Secret == "" {
		return changed, nil
	}
	o.past = produce.Past{Secret: outcome.Secret, Observed: true, Ready: o.past.Ready, Refreshed: o.past.Refreshed, KnowsAnswers: true, Revisions: map[string]int64{}}
	for _, state := range outcome.Values {
		o.past.Published = append(o.past.Published, state.Name)
		o.past.Revisions[state.Name] = state.Revision
	}
	for _, answer := range outcome.Answers {
		o.past.Answered = append(o.past.Answered, answer.Token)
	}
	return changed, nil
}

func (w *world) SpreadOf(kube.Ref) spread.Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	return spread.Report{WaitingFor: w.waitingFor, Known: true}
}

func (w *world) setWaitingFor(names ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waitingFor = names
}

func (w *world) OverlapChanged(kube.Ref) {}

// describe sums up an outcome, such as "Ready password@2".
func describe(outcome produce.Outcome) string {
	words := []string{"Ready"}
	if outcome.Problem != nil {
		words = []string{string(outcome.Problem.Reason)}
	}
	for _, state := range outcome.Values {
		words = append(words, fmt.Sprintf("%s@%d", state.Name, state.Revision))
	}
	if outcome.Caveat != nil {
		words = append(words, "but "+string(outcome.Caveat.Reason))
	}
	return strings.Join(words, " ")
}

func (w *world) outcomes(path string) []produce.Outcome {
	w.mu.Lock()
	defer w.mu.Unlock()
	if o := w.owners[ownerOf(path)]; o != nil {
		return slices.Clone(o.outcomes)
	}
	return nil
}

func (w *world) status(path string) string {
	outcomes := w.outcomes(path)
	if len(outcomes) == 0 {
		return "unreported"
	}
	return describe(outcomes[len(outcomes)-1])
}

func (w *world) want(what, got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("%s:\n got: %s\nwant: %s", what, got, want)
	}
}

// calls returns the calls since the last check, such as "GET db, POST ledger". The namespace shop is left out.
func (w *world) calls() string {
	var texts []string
	for _, call := range w.TakeCalls() {
		texts = append(texts, call.String())
	}
	return strings.NewReplacer("Secret "+dbLedger, "ledger", "Secret shop/", "").Replace(strings.Join(texts, ", "))
}

// expect lets the engine settle, and checks its calls since the last check and the status of db.
func (w *world) expect(step, calls, status string) {
	w.Helper()
	w.settle()
	w.want("the calls for "+step, w.calls(), calls)
	w.want("the status after "+step, w.status(db), status)
}

// begin lets the engine settle, and forgets its calls so far.
func (w *world) begin() {
	w.settle()
	w.TakeCalls()
}

func (w *world) eventReasons() string {
	var reasons []string
	for _, text := range w.Events() {
		reason, _, _ := strings.Cut(text, ":")
		reasons = append(reasons, reason)
	}
	return strings.Join(slices.Compact(reasons), " ")
}

var errRefused = &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Message: "a policy refuses it"}}

// refuseWrites fails every write to the Secret at path.
func (w *world) refuseWrites(path string) {
	w.Intercept(func(_ context.Context, call kubetest.Call) error {
		if call.IsWrite() && call.Ref == refOf(path) {
			return errRefused
		}
		return nil
	})
}
