package secretgen

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// passwordScene is a Password with its Secret and its ledger. Each decision is that of a process that has just started.
type passwordScene struct {
	*testing.T
	password       *generator.Password
	secret, ledger *kube.Object
	writes         int
}

// reconcile applies one Decision, and reports whether that wrote anything.
func (s *passwordScene) reconcile() (wrote bool) {
	s.Helper()
	before := s.writes
	decision := plan.Decide(&plan.Snapshot{
		Recipe: passwords.recipeOf(s.password), Now: time.Date(2030, time.March, 1, 0, 0, 0, 0, time.UTC),
		Secret: s.secret, Ledger: plan.DecodeLedger(s.ledger), Answers: plan.NewAnswers(),
	})
	if decision.Action != plan.Publish || decision.Err != nil {
		s.Fatalf("nothing is published: %v", decision.Err)
	}
	if decision.Ledger != nil {
		s.writeLedger(decision.Ledger)
	}
	if decision.Ledger != nil && decision.Ledger.SealAfterwards {
		s.writeLedger(decision.Ledger)
	}
	if decision.Secret != nil {
		s.secret = s.applied(decision.Secret.Plan, s.secret)
	}
	return s.writes > before
}

func (s *passwordScene) writeLedger(write *plan.LedgerWrite) {
	_, change, err := write.Plan(s.ledger.Digest())
	if err != nil {
		s.Fatal(err)
	}
	s.ledger = s.applied(change, s.ledger)
}

func (s *passwordScene) applied(change owned.Plan, object *kube.Object) *kube.Object {
	if change.Action == owned.None {
		return object
	}
	s.writes++
	if object == nil {
		object = &kube.Object{Meta: kube.Meta{Ref: change.Ref, UID: types.UID(fmt.Sprint(s.writes))}, Type: change.Type}
	}
	return change.Edit.Applied(*object)
}

func TestAPasswordKeepsWhatPeopleSetByHand(t *testing.T) {
	type step = func(*passwordScene)
	set := func(content string) step {
		return func(s *passwordScene) { s.secret.Data["password"] = sensitive.FromString(content) }
	}
	deleteSecret := func(s *passwordScene) { s.secret = nil }
	deleteLedger := func(s *passwordScene) { s.ledger = nil }
	orphan := func(s *passwordScene) { s.secret.Owners = nil }
	replace := func(s *passwordScene) {
		s.secret = &kube.Object{
			Meta: kube.Meta{Ref: s.secret.Ref, UID: "theirs"}, Type: corev1.SecretTypeBasicAuth,
			Data: sensitive.Data{"password": sensitive.FromString("theirs")},
		}
	}
	editTemplate := func(s *passwordScene) {
		s.password.Spec.SecretTemplate = &generator.SecretTemplate{StringData: map[string]string{"password": "db:$(value)"}}
	}
	rotate := func(s *passwordScene) { s.password.Annotations = map[string]string{v1alpha1.AnnotationRotate: "now"} }

	for name, test := range map[string]struct {
		steps []step
		// want has FIRST for the generated value.
		want     string
		orphaned bool
	}{
		"an edit":                        {steps: []step{set("mine")}, want: "mine"},
		"two edits":                      {steps: []step{set("mine"), set("again")}, want: "again"},
		"an emptied key":                 {steps: []step{set("")}, want: "FIRST"},
		"a deleted Secret":               {steps: []step{deleteSecret}, want: "FIRST"},
		"an edit, and a deleted Secret":  {steps: []step{set("mine"), deleteSecret}, want: "mine"},
		"a deleted ledger, and Secret":   {steps: []step{deleteLedger, deleteSecret}, want: "FIRST"},
		"a new template":                 {steps: []step{editTemplate}, want: "db:FIRST"},
		"an edit, and a new template":    {steps: []step{set("mine"), editTemplate}, want: "db:mine"},
		"a rotation, and an edit":        {steps: []step{rotate, set("mine")}, want: "mine"},
		"an orphaned Secret":             {steps: []step{orphan}, want: "FIRST", orphaned: true},
		"a foreign Secret":               {steps: []step{replace, editTemplate, rotate}, want: "theirs", orphaned: true},
		"a foreign Secret that has gone": {steps: []step{replace, deleteSecret}, want: "theirs", orphaned: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := &passwordScene{T: t, password: &generator.Password{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "owner"}}}
			s.reconcile()
			first := string(s.secret.Data["password"].Reveal())
			for i, step := range test.steps {
				step(s)
				s.reconcile()
				if s.reconcile() {
					t.Errorf("after step %d, a second decision writes again", i+1)
				}
			}
			if got := strings.ReplaceAll(string(s.secret.Data["password"].Reveal()), first, "FIRST"); got != test.want {
				t.Errorf("the password is %q, want %q", got, test.want)
			}
			if orphaned := s.secret.Controller() == nil; orphaned != test.orphaned {
				t.Errorf("the Secret's owners are %v", s.secret.Owners)
			}
		})
	}
}
