package plan_test

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

var usualStages = plan.Stages{UntilUnused: true, Grace: time.Minute, Max: 7 * day}

// withCA adds a CA, under the keys in which other certificates look for one.
func withCA(v plan.Generated) option {
	v.Named = "ca"
	keys := []option{withKey("ca.crt", "{{ .ca.certificate }}"), withKey("ca.key", "{{ .ca.privateKey }}"), withKey("ca.bundle.crt", "{{ .ca.bundle }}")}
	return func(recipe *plan.Recipe) {
		recipe.Values = append(recipe.Values, &v)
		for _, key := range keys {
			key(recipe)
		}
	}
}

func rootWith(stages plan.Stages, life time.Duration) option {
	certificate := caCertificate
	certificate.Duration = life
	return withCA(plan.Generated{Generator: certificate, Stages: &stages})
}

var stagedRoot = rootWith(usualStages, 3650*day)

func certificatesIn(text string) []*x509.Certificate {
	certificates, _ := value.ParseCertificates([]byte(text))
	return certificates
}

// rootScene is a root and a leaf in one object. It calls the roots A, B and so on, as they appear.
type rootScene struct {
	*scene
	roots []*x509.Certificate
	// downstream is the progress of every decision.
	downstream plan.Progress
	shown      ledger.Stage
	rollout    *plan.Rollout
	events     []string
	recovering bool
}

func newRootScene(t *testing.T, options ...option) *rootScene {
	s := &rootScene{scene: newScene(t, append(options, leaf)...), downstream: plan.Progress{Known: true}}
	s.adjust = func(snapshot *plan.Snapshot) {
		snapshot.Progress, snapshot.Recovering = s.downstream, s.recovering
		snapshot.Recipe.Past.Stages = map[string]ledger.Stage{"ca": s.shown}
	}
	s.is("A signs, A trusted, leaf of A")
	return s
}

func (s *rootScene) letterOf(root *x509.Certificate) string {
	if !slices.ContainsFunc(s.roots, root.Equal) {
		s.roots = append(s.roots, root)
	}
	return string(rune('A' + slices.IndexFunc(s.roots, root.Equal)))
}

// run makes decisions until one has nothing to do, and returns the status of that one.
func (s *rootScene) run() string {
	s.Helper()
	for range 12 {
		writes, decision := s.writes, s.decide()
		s.apply(decision)
		for _, notice := range decision.Notices {
			s.events = append(s.events, notice.Reason+": "+notice.Message)
		}
		s.rollout, s.shown = nil, ""
		if values := decision.Outcome.Values; len(values) > 0 && values[0].Rollout != nil {
			s.rollout, s.shown = values[0].Rollout, values[0].Rollout.Stage
		}
		if s.writes == writes && !asksForAnother(decision) {
			return statusOf(decision)
		}
	}
	s.Fatal("the decisions do not come to an end")
	return ""
}

// is settles, and checks the Secret and the stage.
func (s *rootScene) is(want string) {
	s.Helper()
	s.run()
	got := s.letterOf(certificatesIn(s.key("ca.crt"))[0]) + " signs, "
	var trusted []string
	for _, root := range certificatesIn(s.key("ca.bundle.crt")) {
		trusted = append(trusted, s.letterOf(root))
	}
	slices.Sort(trusted)
	issued := certificatesIn(s.key("leaf.certificate"))[0]
	issuer := s.roots[slices.IndexFunc(s.roots, func(root *x509.Certificate) bool { return issued.CheckSignatureFrom(root) == nil })]
	got += strings.Join(trusted, "") + " trusted, leaf of " + s.letterOf(issuer)
	if s.rollout != nil {
		got += ": " + string(s.rollout.Stage)
	}
	if got != want {
		s.Fatalf("\n got: %s\nwant: %s\nafter: %s", got, want, strings.Join(s.events, "\n"))
	}
}

func (s *rootScene) saw(text string) {
	s.Helper()
	if !strings.Contains(strings.Join(s.events, "\n"), text) {
		s.Fatalf("no Event has %q: %q", text, s.events)
	}
}

func (s *rootScene) ask(request string) { s.request(fmt.Sprint(s.writes, request)) }

func (s *rootScene) hold() {
	s.downstream = plan.Progress{Known: true, Holders: []string{"Pod shop/old"}}
}

// letGo has everything catch up, and the grace pass.
func (s *rootScene) letGo() {
	s.downstream = plan.Progress{Known: true}
	s.run()
	s.wait(time.Minute)
}

const (
	whilePublishing = "A signs, AB trusted, leaf of A: Publishing"
	whileReissuing  = "B signs, AB trusted, leaf of B: Reissuing"
	whenDone        = "B signs, B trusted, leaf of B: Done"
)

func (s *rootScene) toPublishing() {
	s.Helper()
	s.hold()
	s.ask("; values=ca")
	s.is(whilePublishing)
}

func (s *rootScene) toReissuing() {
	s.Helper()
	s.toPublishing()
	s.letGo()
	s.is(whileReissuing)
}

func (s *rootScene) toDone() {
	s.Helper()
	s.toReissuing()
	s.letGo()
	s.is(whenDone)
}

func TestWhatAStageWaitsFor(t *testing.T) {
	known := func(p plan.Progress) plan.Progress {
		p.Known = true
		return p
	}
	rolledOut := plan.Stages{Grace: time.Minute, Max: 7 * day}
	for name, test := range map[string]struct {
		stages   plan.Stages
		progress plan.Progress
		want     string
	}{
		"nothing":                   {usualStages, known(plan.Progress{}), whileReissuing},
		"the start of Keyward":      {usualStages, plan.Progress{}, whilePublishing},
		"a copy":                    {usualStages, known(plan.Progress{WaitingFor: []string{"x"}}), whilePublishing},
		"a pod":                     {usualStages, known(plan.Progress{Holders: []string{"x"}}), whilePublishing},
		"what cannot be seen":       {usualStages, known(plan.Progress{Unchecked: []string{"x"}}), whilePublishing},
		"a copy, until rolled out":  {rolledOut, known(plan.Progress{WaitingFor: []string{"x"}}), whilePublishing},
		"no pod, until rolled out":  {rolledOut, known(plan.Progress{Holders: []string{"x"}, Unchecked: []string{"y"}}), whileReissuing},
		"no certificate of another": {usualStages, known(plan.Progress{Certificates: []spread.Certificate{{Secret: "x", Issuers: []string{"other"}}}}), whileReissuing},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRootScene(t, rootWith(test.stages, 3650*day))
			s.downstream = test.progress
			s.ask("; values=ca")
			s.is(whilePublishing)
			s.wait(59 * time.Second)
			s.is(whilePublishing)
			s.wait(time.Second)
			s.is(test.want)
		})
	}
}

func TestTheCourseOfAStagedRotation(t *testing.T) {
	patient := usualStages
	patient.OutlastsMax, patient.Max = true, time.Hour
	for name, test := range map[string]struct {
		root   option
		script func(*rootScene)
	}{
		"a change of signer leaves the bundle as it is": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			before := s.key("ca.bundle.crt")
			s.want("who is waited for", fmt.Sprint(s.rollout.WaitingFor), "[Pod shop/old]")
			s.letGo()
			s.is(whileReissuing)
			s.want("the bundle", s.key("ca.bundle.crt"), before)
		}},
		"a certificate without the new root, and then one of the old root, is waited for": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			a, b := value.CAID(s.roots[0]), value.CAID(s.roots[1])
			having := func(issuer string, roots ...string) {
				s.downstream = plan.Progress{Known: true, Certificates: []spread.Certificate{{Secret: "Secret web", Issuers: []string{issuer}, Roots: roots}}}
				s.run()
				s.wait(time.Minute)
			}
			having(a, a)
			s.is(whilePublishing)
			s.want("who is waited for", fmt.Sprint(s.rollout.WaitingFor), "[Secret web has a certificate whose bundle lacks the new root]")
			having(a, a, b)
			s.is(whileReissuing)
			s.wait(time.Hour)
			s.is(whileReissuing)
			s.want("who is waited for", fmt.Sprint(s.rollout.WaitingFor), "[Secret web still has a certificate from the old root]")
			having(b, a, b)
			s.is(whenDone)
		}},
		"an edited Secret is no progress": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.setKey(secretRef, "ca.bundle.crt", s.key("ca.crt"))
			s.downstream = plan.Progress{Known: true}
			s.step()
			s.wait(time.Minute)
			s.is(whilePublishing)
		}},
		"by schedule": {withCA(plan.Generated{Generator: caCertificate, Stages: &usualStages, Rotation: plan.Rotation{Schedule: rotation.Every(day)}}), func(s *rootScene) {
			s.hold()
			s.wait(day)
			s.is(whilePublishing)
			s.wait(2 * day)
			s.is(whilePublishing)
		}},
		"by renewal, and on as the old root is about to expire": {rootWith(patient, 30*day), func(s *rootScene) {
			s.hold()
			s.wait(20 * day)
			s.is(whilePublishing)
			s.wait(5*day - time.Second)
			s.is(whilePublishing)
			s.wait(time.Second)
			s.is(whileReissuing)
			s.saw("RolloutTimedOut: Ended the stage Publishing of ca before everything had caught up, as a root is at the end of its life. Pod shop/old")
			s.wait(5 * day)
			s.is(whenDone)
		}},
		"an old root that has expired is not waited for": {rootWith(usualStages, 30*day), func(s *rootScene) {
			s.hold()
			s.wait(31 * day)
			s.is(whenDone)
		}},
		"a new root that would expire first is given up": {rootWith(patient, 3650*day), func(s *rootScene) {
			s.setSpec(rootWith(patient, 2*day), leaf)
			s.toPublishing()
			s.wait(day)
			s.is("A signs, A trusted, leaf of A: Done")
			s.saw("Gave up the rotation of ca to revision 2")
		}},
		"each stage times out": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.wait(7 * day)
			s.is(whileReissuing)
			s.saw("RolloutTimedOut: Ended the stage Publishing of ca at its maximum")
			s.wait(7 * day)
			s.is(whenDone)
			s.want("finished, and who is named", fmt.Sprint(!s.rollout.Finished.IsZero(), s.rollout.Holders), "false [Pod shop/old]")
		}},
		"a new process looks before it times out": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.wait(7 * day)
			s.restart()
			s.downstream = plan.Progress{}
			s.is(whilePublishing)
			s.wait(10 * time.Minute)
			s.is(whileReissuing)
		}},
		"a stage that was not published in time starts again": {stagedRoot, func(s *rootScene) {
			s.hold()
			s.ask("; values=ca")
			s.writeLedger(s.decide().Ledger)
			s.wait(8 * day)
			s.is(whilePublishing)
		}},
		"the owner may wait on, but not for requesters": {rootWith(patient, 3650*day), func(s *rootScene) {
			s.toPublishing()
			s.wait(30 * day)
			s.is(whilePublishing)
			s.want("the status", s.run(), "Ready but RolloutStuck")
			s.downstream.Requesters = s.downstream.Holders
			s.downstream.Certificates = []spread.Certificate{{Secret: "x", Issuers: []string{value.CAID(s.roots[0])}, IsRequesters: true}}
			s.is(whileReissuing)
		}},
		"no stage ends while Keyward is recovering": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.recovering = true
			s.letGo()
			s.is(whilePublishing)
			s.want("the status", s.run(), "Recovering")
		}},
		"a second request follows the first": {stagedRoot, func(s *rootScene) {
			s.toReissuing()
			s.ask("; values=ca")
			s.is(whileReissuing)
			s.want("queued", fmt.Sprint(s.rollout.Queued), "true")
			s.letGo()
			s.is("B signs, BC trusted, leaf of B: Publishing")
			s.want("queued", fmt.Sprint(s.rollout.Queued), "false")
		}},
		"a purge is at once": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.ask("; purge")
			s.is("C signs, C trusted, leaf of C")
		}},
		"a rollback while publishing is at once": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.ask("; rollback")
			s.is("A signs, A trusted, leaf of A: Done")
			s.ask("; rollback")
			s.is(whilePublishing)
		}},
		"a rollback while reissuing reissues": {stagedRoot, func(s *rootScene) {
			s.toReissuing()
			s.ask("; rollback")
			s.is("A signs, AB trusted, leaf of A: Reissuing")
			s.letGo()
			s.is("A signs, A trusted, leaf of A: Done")
		}},
		"a rollback afterwards has all stages": {stagedRoot, func(s *rootScene) {
			s.toDone()
			s.ask("; rollback=1")
			s.step()
			s.shown = ledger.Publishing
			s.want("the leaf's check against B", fmt.Sprint(certificatesIn(s.key("leaf.certificate"))[0].CheckSignatureFrom(s.roots[1])), "<nil>")
			s.is("B signs, AB trusted, leaf of B: Publishing")
		}},
		"a rollback to a third root is refused": {stagedRoot, func(s *rootScene) {
			s.toDone()
			s.ask("; values=ca")
			s.is("B signs, BC trusted, leaf of B: Publishing")
			s.ask("; rollback=1")
			s.want("the status", s.run(), "Ready but RequestRefused")
			s.is("B signs, BC trusted, leaf of B: Publishing")
		}},
		"a rotation outlasts its opt-in": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.setSpec(withCA(plan.Generated{Generator: caCertificate}), leaf)
			s.is(whilePublishing)
			s.letGo()
			s.is(whileReissuing)
			s.letGo()
			s.is("B signs, B trusted, leaf of B")
		}},
		"a rotation survives a new name": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.setSpec(withValue(&plan.Generated{Named: "a-root", RenamedFrom: "ca", Generator: caCertificate, Stages: &usualStages}),
				withValue(&plan.Generated{Named: "leaf", Generator: leafCertificate, IssuerValue: "a-root"}),
				withKey("ca.crt", `{{ (index . "a-root").certificate }}`), withKey("ca.bundle.crt", "{{ .leaf.bundle }}"))
			s.is(whilePublishing)
			s.letGo()
			s.is(whileReissuing)
		}},
		"a ledger that is lost while publishing keeps the old root": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			s.remove(ledgerRef)
			s.restart()
			s.is("A signs, AB trusted, leaf of A: Reissuing")
			s.saw("The ledger had lost the stage of ca")
		}},
		"a ledger that is lost while reissuing keeps both roots": {stagedRoot, func(s *rootScene) {
			s.toReissuing()
			s.remove(ledgerRef)
			s.restart()
			s.is(whileReissuing)
			s.letGo()
			s.is(whenDone)
		}},
		"a ledger that is set back does not bring the old root back": {stagedRoot, func(s *rootScene) {
			s.toPublishing()
			older := s.objects[ledgerRef]
			s.letGo()
			s.is(whileReissuing)
			s.letGo()
			s.is(whenDone)
			s.objects[ledgerRef] = older
			s.restart()
			s.is(whenDone)
		}},
	} {
		t.Run(name, func(t *testing.T) { test.script(newRootScene(t, test.root)) })
	}
}

func TestARootWhoseTemplateHasNoBundleSaysSo(t *testing.T) {
	s := newScene(t, withValue(&plan.Generated{Named: "ca", Generator: caCertificate, Stages: &usualStages}))
	s.settle()
	s.request("now")
	s.settle()
	finishRollout(s)
	s.want("who is waited for", fmt.Sprint(s.decide().Outcome.Values[0].Rollout.WaitingFor), "[Secret shop/db does not publish the bundle, so add {{ .ca.bundle }} to its template]")
}

func TestStatusTellsAStageThatARestoreHasUndone(t *testing.T) {
	s := newScene(t, rootWith(plan.Stages{Max: day}, 3650*day))
	s.settle()
	s.request("now")
	s.settle()
	old := s.key("ca.crt")
	s.adjust = func(snapshot *plan.Snapshot) {
		snapshot.Recipe.Past.Stages = map[string]ledger.Stage{"ca": ledger.Done}
	}
	s.step()
	if s.key("ca.crt") == old || s.key("ca.bundle.crt") != s.key("ca.crt") {
		t.Error("the old root is still in use")
	}
}

func TestARebuiltClusterCarriesOnInTheSameStage(t *testing.T) {
	s := newBackedUpScene(t, rootWith(plan.Stages{Max: day}, 3650*day), leaf)
	s.settle()
	s.request("now; values=ca")
	for _, stage := range []ledger.Stage{ledger.Publishing, ledger.Reissuing, ledger.Done} {
		s.settle()
		rebuilt := s.rebuilt()
		rebuilt.progress = plan.Progress{}
		rebuilt.settle()
		s.want("the stage", string(rebuilt.decide().Outcome.Values[0].Rollout.Stage), string(stage))
		if !rebuilt.objects[secretRef].Data.Equal(s.objects[secretRef].Data) {
			t.Errorf("in %s, the rebuilt cluster has another Secret", stage)
		}
		finishRollout(s.scene)
	}
}

func TestANewBundleIsNoConflictWithTheBackup(t *testing.T) {
	root := newRootScene(t, stagedRoot)
	s := newBackedUpScene(t, leafOfInput, bundle)
	follow := func() { s.edit(inputRef, func(object *kube.Object) { object.Data = root.objects[secretRef].Data }) }
	follow()
	s.settle()
	root.toPublishing()
	follow()
	s.scene.step() // The process ends before the backup is written.
	s.restart()
	s.want("the status", s.settle(), "Publish => Ready")
}

func TestACertificateFromAnotherNamespace(t *testing.T) {
	theirs := kube.SecretRef("pki", "root")
	asking := func(consent plan.IssuerConsent) option {
		return withValue(&plan.Generated{Named: "leaf", Generator: leafCertificate, IssuerSecret: &theirs, IssuerConsent: consent})
	}
	root, s := newRootScene(t, stagedRoot), newScene(t, asking(plan.IssuerConsent{}), bundle)
	follow := func() { s.edit(theirs, func(object *kube.Object) { object.Data = root.objects[secretRef].Data }) }
	follow()
	s.want("with no consent", s.settle(), "Preserve => NoConsent")

	s.setSpec(asking(plan.IssuerConsent{MayFollow: true}), bundle)
	s.want("with consent", s.settle(), "Publish => Ready")
	certificate := s.key("leaf.certificate")
	for _, data := range []sensitive.Data{s.objects[secretRef].Data, s.objects[ledgerRef].Data} {
		for key, content := range data {
			if strings.Contains(string(content.Reveal()), strings.Split(root.key("ca.key"), "\n")[2]) {
				t.Errorf("%s has the CA's key", key)
			}
		}
	}

	s.setSpec(asking(plan.IssuerConsent{MayFollow: true, Refusal: problem.Wait(problem.NoConsent, "not that name")}), bundle)
	s.request("now") // It cannot be honoured, which must not keep the new bundle out of the ledger.
	root.toReissuing()
	follow()
	s.want("with its names refused", s.settle(), "Publish => NoConsent")
	both := root.key("ca.bundle.crt")
	s.want("the certificate and the bundle", s.key("leaf.certificate")+s.key("bundle"), certificate+both)

	s.setSpec(asking(plan.IssuerConsent{}), bundle)
	for _, mishap := range []func(*scene){waiting(80 * day), removing(secretRef), inTurn(removing(ledgerRef), restart)} {
		mishap(s)
		s.want("with consent withdrawn", s.settle(), "Publish => NoConsent")
		s.want("the certificate and the bundle", s.key("leaf.certificate")+s.key("bundle"), certificate+both)
		s.want("what it reads", fmt.Sprint(s.decide().Sources), "[]")
	}
}
