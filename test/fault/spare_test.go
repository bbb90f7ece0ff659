package fault

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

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
			s.Start()
			r.check(s)
		})
	}
}

func TestASpareThatIsNoLongerNeededGoes(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("replace a copy"))
	s := r.arranged(t, "")
	before := s.outcome()
	r.befall(s, crashBefore, r.lastWrite(t, http.MethodDelete, "~shop/secrets/db"))
	s.Object(delivery, db, to("~shop"))
	s.Start()
	s.Skip(kube.SpareGrace)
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
	s := r.arranged(t, "")
	r.befall(s, crashBefore, r.lastWrite(t, http.MethodDelete, "~data/secrets/db"))
	s.Delete(managed, db)
	s.Start()
	s.AwaitGone("secret", db+".managedsecret.ledger")
	s.Settle()
	if left := s.List("secret"); len(left) > 0 {
		t.Errorf("%d Secrets are left, the first being %s", len(left), left[0].GetName())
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
