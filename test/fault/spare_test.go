package fault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/test/harness"
)

// spareWrite returns the write that makes a spare.
func (r *reference) spareWrite() write {
	return r.writes[slices.IndexFunc(r.writes, func(w write) bool { return strings.Contains(w.object, "keyward-spare-") })]
}

func TestATakenSpareIsReported(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a copy"))
	at, s := r.spareWrite(), r.arranged(t, "")
	harmed := r.usurp(s, at)
	namespace, spare, _ := at.secretOf()
	s.AwaitNotReady(delivery, db, "Conflict", spare)
	must(t, harmed())
	s.Delete("secret", namespace+"/"+spare)
	r.await(s)
}

// The first process dies with its delete on the way, which arrives just after the next one's first write.
func TestALateDeleteOfAReplacedSecretLosesNoKey(t *testing.T) {
	t.Parallel()
	for flow, object := range map[string]string{"replace a copy": "~shop/secrets/db", "replace a generated Secret": "~data/secrets/db"} {
		t.Run(flow, func(t *testing.T) {
			r := record(t, flowCalled(flow))
			s := r.arranged(t, "")
			late := r.befall(s, crashBefore, r.lastWrite(t, http.MethodDelete, object))
			s.deliverAfterNextWrite(late)
			s.Start()
			r.check(s)
		})
	}
}

func (s *stage) deliverAfterNextWrite(late interception) {
	var once sync.Once
	s.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if !call.IsWrite() {
			next(w)
			return
		}
		answer := httptest.NewRecorder()
		next(answer)
		once.Do(func() { s.Proxy.Deliver(late.call, httptest.NewRecorder()) })
		relay(answer, w)
	})
}

func TestASpareThatIsUsedAgainGetsItsGraceAgain(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a copy"))
	s, deletion := r.arranged(t, ""), r.lastWrite(t, http.MethodDelete, "~shop/secrets/db")
	r.befall(s, crashBefore, deletion)
	r.act = func(s *stage) {
		s.Advance(kube.ReplacementGrace / 2)
		s.Launch()
	}
	s.deliverAfterNextWrite(r.befall(s, crashBefore, deletion))
	s.Advance(kube.ReplacementGrace / 2)
	s.Start()
	r.await(s)
}

// The test is the other process here, between its delete and its create.
func TestASecretIsNotRestoredWhileAnotherProcessReplacesIt(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a generated Secret"))
	s := r.arranged(t, "")
	former, d := s.Secret(db), s.dam()
	d.close(only("secrets"))
	successor, err := json.Marshal(map[string]any{"name": former.Name, "replaces": former.UID, "labels": former.Labels, "annotations": former.Annotations})
	must(t, err)
	_, spare, _ := r.spareWrite().secretOf()
	must(t, s.Client().Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: former.Namespace, Name: spare, Annotations: map[string]string{kube.ReplacementAnnotation: string(successor)}},
		Data:       former.Data,
	}))
	s.Delete("secret", db)

	s.Patch(managed, db, "{metadata: {labels: {touched: yes-it-was}}}")
	s.Settle()
	d.open()
	s.AwaitData(db, harness.DataOf(former))
}

func isRealDelete(call harness.Call) bool {
	return call.Method == http.MethodDelete && !bytes.Contains(call.Body, []byte(metav1.DryRunAll))
}

func TestARefusedReplacementIsReported(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a copy"))
	s := r.arranged(t, "")
	s.Proxy.Refuse(http.StatusForbidden, isRealDelete)
	r.act(s)
	s.AwaitNotReady(delivery, db, "APIError", "deleting")
	s.Settle()
	s.stopIntercepting()
	r.check(s)
}

// Reflector's stamp differs at each attempt.
func TestARefusedReplacementOfAStampedCopyBacksOff(t *testing.T) {
	t.Parallel()
	s := record(t, flowCalled("replace a copy")).arranged(t, "")
	const reflection = "reflector.v1.k8s.emberstack.com/reflection-"
	const mirrored = reflection + `allowed: "true", ` + reflection + `auto-enabled: "true", ` + reflection + "auto-namespaces: ~mirrors"
	s.Namespace("~mirrors")
	s.source(first, mirrored)
	s.AwaitData("~mirrors/db", first)
	s.Patch("secret", "~mirrors/db", "{immutable: true}")
	s.Settle()
	s.Proxy.Refuse(http.StatusForbidden, isRealDelete)
	s.source(second, mirrored)
	s.AwaitEvent(db, "APIError", "deleting")
	s.Settle()
	s.stopIntercepting()
	s.AwaitData("~mirrors/db", second)
}

// The first process dies with its delete of the spare on the way, which arrives once the next has deleted the copy.
// The test sends that delete.
func TestALateDeleteOfASpareMissesOneThatIsUsedAgain(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a copy"))
	s, deletion := r.arranged(t, ""), r.lastWrite(t, http.MethodDelete, "~shop/secrets/db")
	r.befall(s, crashBefore, deletion)
	_, name, _ := r.spareWrite().secretOf()
	spare := s.Secret("~shop/" + name)
	r.act = func(s *stage) { s.Launch() }
	r.befall(s, crashAfter, deletion)
	if err := s.Client().Delete(t.Context(), spare, client.Preconditions{ResourceVersion: &spare.ResourceVersion}); !apierrors.IsConflict(err) {
		t.Fatalf("the late delete got %v, want a conflict", err)
	}
	s.Start()
	r.await(s)
}

func TestASpareThatIsNoLongerNeededGoes(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a copy"))
	s := r.arranged(t, "")
	before := s.outcome()
	r.befall(s, crashBefore, r.lastWrite(t, http.MethodDelete, "~shop/secrets/db"))
	s.Object(delivery, db, to("~shop"))
	s.Start()
	s.Skip(kube.ReplacementGrace)
	_, spare, _ := r.spareWrite().secretOf()
	s.AwaitGone("secret", "~shop/"+spare)
	s.sameHistories(before)
}

func TestASpareDoesNotBringBackWhatWasDeleted(t *testing.T) {
	t.Parallel()
	const spec = oneValue + "  deletionPolicy: Delete\n"
	f := flowCalled("replace a generated Secret")
	f.arrange = func(s *stage) { s.generate(spec) }
	f.act = func(s *stage) { s.Object(managed, db, spec+"  template: {type: example.test/typed}") }
	f.await = func(s *stage) { s.AwaitReady(managed, db) }
	r := record(t, f)
	for _, m := range []mishap{crashBefore, crashAfter} {
		t.Run(m.name, func(t *testing.T) {
			s := r.arranged(t, "")
			r.befall(s, m, r.lastWrite(t, http.MethodDelete, "~data/secrets/db"))
			s.Delete(managed, db)

			// The spare cannot be used at first, so that the clean-up comes before it.
			s.Proxy.Refuse(http.StatusInternalServerError, func(call harness.Call) bool { return call.Method == http.MethodPost && call.IsWrite() })
			s.Start()
			s.Settle()
			s.stopIntercepting()
			s.AwaitGone("secret", db+".managedsecret.ledger")
			s.Eventually(func() error {
				if left := s.List("secret"); len(left) > 0 {
					return fmt.Errorf("%d Secrets are left, the first being %s", len(left), left[0].GetName())
				}
				return nil
			})
		})
	}
}

func TestASpareThatIsUsedAgainHoldsTheNewValue(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a copy"))
	s, deletion := r.arranged(t, ""), r.lastWrite(t, http.MethodDelete, "~shop/secrets/db")
	r.befall(s, crashBefore, deletion)
	s.Patch("secret", "~data/typed", "{stringData: {password: "+second["password"]+"}}")

	// The next process dies too, and leaves nothing but the spare.
	r.act = func(s *stage) { s.Launch() }
	r.strike(s, crashAfter, deletion)
	s.AwaitData("~shop/db", harness.Data{"own": "another-writers-value", "password": second["password"]})
	for _, version := range s.History("~shop/db") {
		if version != nil && version.Type == "example.test/typed" && harness.DataOf(version)["password"] != second["password"] {
			t.Error("the successor began with a value that the source no longer had")
		}
	}
}
