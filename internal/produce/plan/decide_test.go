package plan_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	settled        = "Publish => Ready"
	firstWrites    = "Publish: create ledger, create Secret (Generated) => Ready"
	rotated        = "Publish: patch ledger, patch Secret (Rotated) => Ready"
	restored       = "Publish: create Secret (Restored) => Ready"
	refusedRequest = "Publish: patch ledger, patch Secret => Ready but RequestRefused"
	theirContent   = "set by someone else"
)

type decisionTest struct {
	spec    []option
	arrange func(*scene)
	want    string
}

func spec(options ...option) []option { return options }

func setSpec(options ...option) func(*scene) { return func(s *scene) { s.setSpec(options...) } }

func removing(refs ...kube.Ref) func(*scene) { return func(s *scene) { s.remove(refs...) } }

func requesting(texts ...string) func(*scene) { return func(s *scene) { s.request(texts...) } }

func adjusting(adjust func(*plan.Snapshot)) func(*scene) { return func(s *scene) { s.adjust = adjust } }

func inTurn(steps ...func(*scene)) func(*scene) {
	return func(s *scene) {
		for _, step := range steps {
			step(s)
		}
	}
}

func restart(s *scene)     { s.restart() }
func settle(s *scene)      { s.settle() }
func theirSecret(s *scene) { s.setKey(secretRef, "password", theirContent) }

// markAsCopy makes an object look like a delivery's copy.
func markAsCopy(ref kube.Ref, mark owned.Mark) func(*scene) {
	return func(s *scene) {
		s.remove(ref)
		s.setKey(ref, "copied", theirContent)
		s.adjust = func(snapshot *plan.Snapshot) { snapshot.Copies = map[kube.Ref]*owned.Mark{ref: &mark} }
	}
}

func TestTheFirstDecisionForAnOwner(t *testing.T) {
	text := sensitive.Data{"text": sensitive.FromString(theirContent)}
	for name, test := range map[string]decisionTest{
		"a password":      {spec(password), nil, firstWrites},
		"a CA and a leaf": {spec(ca, leaf, bundle), nil, firstWrites},
		"an input":        {spec(input), func(s *scene) { s.setKey(inputRef, "user", "ann") }, "Publish: create Secret => Ready"},
		"a missing input": {spec(password, input), nil, "Preserve => InputMissing"},
		"a ledger as input": {spec(input), func(s *scene) {
			s.edit(inputRef, func(object *kube.Object) { object.Type = kube.LedgerType })
		}, "Preserve => " + string(problem.From(kube.NotAnInput(inputRef)).Reason)},
		"too large an input": {spec(input), func(s *scene) { s.setKey(inputRef, "user", strings.Repeat("x", 8<<20+1)) }, "Preserve => TooLarge"},
		"an input that cannot be read": {spec(password, input), adjusting(func(snapshot *plan.Snapshot) {
			snapshot.Answers.Objects[inputRef] = plan.Answer[*kube.Object]{Err: errors.New("timeout")}
		}), "Preserve => APIError"},
		"a cycle": {spec(input), inTurn(func(s *scene) { s.setKey(inputRef, "user", "ann") }, adjusting(func(snapshot *plan.Snapshot) {
			snapshot.Answers.Cycle = &plan.Answer[struct{}]{Err: problem.Retry(problem.Cycle, "it feeds itself")}
		})), "Preserve => Cycle"},
		"a missing issuer":       {spec(leafOfInput), nil, "Preserve => InputMissing"},
		"an issuer that is none": {spec(leafOfInput), func(s *scene) { s.setKey(inputRef, "user", "ann") }, "Preserve => InvalidIssuer"},

		"an invalid spec":        {spec(password, invalid), nil, "Preserve => InvalidSpec"},
		"a broken template":      {spec(password, brokenKey), nil, "Preserve => TemplateError"},
		"an invalid key":         {spec(withKey("a/b", "x")), nil, "Preserve => InvalidSpec"},
		"a type without its key": {spec(password, withType(corev1.SecretTypeTLS)), nil, "Preserve => InvalidSpec"},
		"the type of ledgers":    {spec(password, withType(kube.LedgerType)), nil, "Preserve => ForbiddenType"},
		"a type that grants":     {spec(password, withType(corev1.SecretTypeServiceAccountToken)), nil, "Preserve => ForbiddenType"},
		"an invalid label":       {spec(func(r *plan.Recipe) { r.Labels = map[string]string{"a": "b c"} }), nil, "Preserve => InvalidSpec"},
		"a forged mark":          {spec(func(r *plan.Recipe) { r.Annotations = map[string]string{string(owned.Produced): "{}"} }), nil, "Preserve => InvalidSpec"},
		"the name of a ledger":   {spec(password), adjusting(func(snapshot *plan.Snapshot) { snapshot.NameIsReserved = true }), "Preserve => Conflict"},

		"a foreign Secret":               {spec(password), theirSecret, "Preserve => Conflict"},
		"a foreign Secret as the ledger": {spec(password), func(s *scene) { s.setKey(ledgerRef, "a", theirContent) }, "Stop => Conflict"},
		"a copy that was first":          {spec(password), markAsCopy(secretRef, owned.Mark{Whole: true}), "Preserve => Conflict"},
		"a copy as the ledger":           {spec(password), markAsCopy(ledgerRef, owned.Mark{Whole: true}), "Evict: delete db.app.ledger"},
		"an adoption":                    {spec(password, adopting), theirSecret, "Publish: create ledger, patch Secret (Adopted) => Ready"},
		"an adoption of another type":    {spec(password, adopting, withType(corev1.SecretTypeBasicAuth)), theirSecret, "Preserve => AdoptionFailed"},
		"an adoption that changes a key": {spec(adopting, withKey("password", "ours")), theirSecret, "Preserve => AdoptionFailed"},
		"an adoption that cannot read":   {spec(password, adopting, withKey("password", "db://{{ .password }}")), theirSecret, "Preserve => AdoptionFailed"},
		"an adoption from another owner": {spec(password, adopting), inTurn(theirSecret, adjusting(func(snapshot *plan.Snapshot) {
			snapshot.OtherOwner = &owned.Owner{API: owned.API{Kind: "Other"}}
		})), "Preserve => Conflict"},

		"a composition":        {spec(composed(plan.Composition{Type: corev1.SecretTypeOpaque, Data: text}, nil)), nil, "Publish: create Secret => Ready"},
		"a failed composition": {spec(composed(plan.Composition{}, problem.Wait(problem.InputMissing, "it is gone"))), nil, "Preserve => InputMissing"},
		"a composed ledger":    {spec(composed(plan.Composition{Type: kube.LedgerType}, nil)), nil, "Preserve => ForbiddenType"},

		"a store that is yet to answer": {spec(password, pulled), nil, "Preserve => Progressing"},
		"a store that fails":            {spec(pulled), storeFails, "Preserve => StoreError"},
		"a property":                    {spec(pulledProperty), storeHas(`{"user":"ann"}`), "Publish: create ledger, create Secret => Ready"},
		"a missing property":            {spec(pulledProperty), storeHas(`{"name":"ann"}`), "Preserve => InputMissing"},
		"a property of plain text":      {spec(pulledProperty), storeHas(theirContent), "Preserve => InvalidSource"},
		"properties as keys":            {spec(password, pulledAsKeys), storeHas(`{"user":"ann"}`), firstWrites},
		"a property with a taken key":   {spec(password, pulledAsKeys), storeHas(`{"password":"x"}`), "Preserve => KeyConflict"},
		"a property that is no key":     {spec(pulledAsKeys), storeHas(`{"a/b":"x"}`), "Preserve => InvalidSource"},
		"a shared value that is new":    {spec(sharedPassword), storeIsEmpty, "Preserve: offer => Progressing"},
		"a shared value that exists":    {spec(sharedPassword), storeHas(theirContent), "Publish: create ledger, create Secret (Followed) => Ready"},
		"a shared value of other parts": {spec(sharedPassword), storeHas(`{"user":"ann"}`), "Preserve => InvalidSource"},
		"a shared value in an outage":   {spec(sharedPassword), storeFails, "Preserve => StoreError"},

		"a request that came with the manifest": {spec(password), func(s *scene) {
			s.request("old; rollback")
			s.requests[0].FromManifest = true
		}, firstWrites},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.spec...)
			if test.arrange != nil {
				test.arrange(s)
			}
			s.expect(test.want)
		})
	}
}

func storeHas(content string) func(*scene) {
	return func(s *scene) { s.putInStore(app.Key, s.readings[app.Key].Version.Number+1, content) }
}

func storeFails(s *scene) {
	s.readings[app.Key] = pool.Reading{Problem: problem.Retry(problem.StoreError, "it is sealed")}
}

func storeIsEmpty(s *scene) {
	s.readings[app.Key] = pool.Reading{Absent: true, Problem: problem.Wait(problem.InputMissing, "it is empty")}
}

func storeIsSilent(s *scene) { delete(s.readings, app.Key) }

// ledgerIsSetBack makes a change, and then restores the ledger from before it.
func ledgerIsSetBack(change func(*scene)) func(*scene) {
	return func(s *scene) {
		older := s.objects[ledgerRef]
		change(s)
		s.settle()
		s.put(older)
	}
}

func ledgerIsRefused(s *scene) {
	s.adjust = func(snapshot *plan.Snapshot) {
		snapshot.LedgerFailure = &plan.LedgerFailure{Cause: problem.Retry(problem.APIError, "a policy refuses it"), LastGood: s.memory.Ledger}
	}
}

func ownerIsCreatedAgain(s *scene) {
	s.instance.UID = "second"
	s.past = plan.Past{}
	s.restart()
}

func waiting(d time.Duration) func(*scene) { return func(s *scene) { s.wait(d) } }

func TestTheDecisionAfterASettledSecretIsDisturbed(t *testing.T) {
	rotate := requesting("now")
	terminating := func(ref kube.Ref) func(*scene) {
		return func(s *scene) { s.edit(ref, func(object *kube.Object) { object.Terminating = true }) }
	}
	for name, test := range map[string]decisionTest{
		"a restart":            {spec(password), restart, settled},
		"a year":               {spec(password), waiting(365 * day), settled},
		"an edit":              {spec(password), theirSecret, "Publish: patch Secret => Ready"},
		"another writer's key": {spec(password), func(s *scene) { s.setKey(secretRef, "url", theirContent) }, settled},
		"a key that another writer has": {spec(password), inTurn(func(s *scene) { s.setKey(secretRef, "url", theirContent) }, setSpec(password, url)),
			"Publish: patch Secret => KeyConflict"},
		"a wiped mark": {spec(password), func(s *scene) {
			s.edit(secretRef, func(object *kube.Object) { object.Annotations = nil })
		}, "Publish: patch Secret => Ready"},
		"a later release's mark": {spec(password), func(s *scene) {
			s.edit(secretRef, func(object *kube.Object) { object.Annotations[string(owned.Produced)] = `{"format":99}` })
		}, "Stop => LaterFormat"},
		"a terminating Secret":      {spec(password), terminating(secretRef), "Preserve => Terminating"},
		"a terminating ledger":      {spec(password), terminating(ledgerRef), "Stop => Terminating"},
		"a copy in its place":       {spec(password), markAsCopy(secretRef, owned.Mark{Whole: true}), "Evict: delete db"},
		"a copy with another key":   {spec(password), markAsCopy(secretRef, owned.Mark{}), "Preserve => Conflict"},
		"a Secret that was invited": {spec(password), markAsCopy(secretRef, owned.Mark{Whole: true, Invitation: "pull"}), "Preserve => Conflict"},

		"another template":       {spec(password), setSpec(password, url), "Publish: patch Secret => Ready"},
		"another type":           {spec(password), setSpec(password, withType(corev1.SecretTypeBasicAuth)), "Publish: replace Secret => Ready"},
		"other parameters":       {spec(password), setSpec(otherPassword), "Publish => Ready but ChangePending"},
		"another kind":           {spec(password), setSpec(generated("password", caCertificate)), "Preserve => ChangePending"},
		"one more value":         {spec(password), setSpec(password, pin), "Publish: patch ledger, patch Secret (Generated) => Ready"},
		"an invalid spec":        {spec(password), setSpec(password, invalid), "Preserve => InvalidSpec"},
		"invalid, and to retain": {spec(password), setSpec(password, invalid, retained), "Preserve: patch ledger, set retain, patch Secret => InvalidSpec"},
		"invalid, and no Secret": {spec(password), inTurn(setSpec(password, invalid), removing(secretRef)), "Preserve: create Secret (Restored) => InvalidSpec"},
		"invalid, and no ledger": {spec(password), inTurn(setSpec(password, invalid), removing(ledgerRef)), "Preserve: create ledger (LedgerRebuilt) => InvalidSpec"},
		"a withdrawn input":      {spec(password, input), removing(inputRef, secretRef), "Preserve => InputMissing"},

		"no Secret":                      {spec(password), removing(secretRef), restored},
		"no ledger":                      {spec(password), removing(ledgerRef), "Publish: create ledger (LedgerRebuilt) => Ready"},
		"no ledger after a restart":      {spec(password), inTurn(removing(ledgerRef), restart), "Publish: create ledger (LedgerRebuilt) => Ready"},
		"no ledger for certificates":     {spec(ca, leaf, bundle), inTurn(removing(ledgerRef), restart), "Publish: create ledger (LedgerRebuilt) => Ready"},
		"no ledger and another template": {spec(password), inTurn(removing(ledgerRef), restart, setSpec(password, url)), "Preserve => ValueLost"},
		"no ledger and only a hash":      {spec(password, withKey("password", "{{ bcrypt .password }}")), inTurn(removing(ledgerRef), restart), "Preserve => ValueLost"},
		"neither":                        {spec(password), removing(secretRef, ledgerRef), "Publish: create ledger, create Secret (LedgerRebuilt, Restored) => Ready"},
		"neither after a restart":        {spec(password), inTurn(removing(secretRef, ledgerRef), restart), "Preserve => ValueLost"},
		"neither, to regenerate":         {spec(password, regenerating), removing(secretRef, ledgerRef), "Publish: create ledger, create Secret (Regenerated) => Ready"},
		"a damaged ledger":               {spec(password), func(s *scene) { s.setKey(ledgerRef, "key", theirContent) }, "Stop => LedgerDamaged"},
		"a backup that is arriving":      {spec(password), inTurn(removing(secretRef), restart, func(s *scene) { s.past.Restored = true }), "Stop => quiet"},
		"a backup that has no Secret":    {spec(password), inTurn(removing(secretRef), restart, waiting(time.Minute), func(s *scene) { s.past.Restored = true }), restored},

		"an older ledger":                  {spec(password), ledgerIsSetBack(rotate), "Publish: patch ledger (LedgerRebuilt) => Ready"},
		"an older ledger after a restart":  {spec(password), inTurn(ledgerIsSetBack(rotate), restart), "Publish: patch ledger (LedgerRebuilt) => Ready"},
		"an older ledger and no Secret":    {spec(password), inTurn(ledgerIsSetBack(rotate), restart, removing(secretRef)), "Preserve => ValueLost"},
		"the same, with no revisions":      {spec(password), inTurn(ledgerIsSetBack(rotate), restart, removing(secretRef), func(s *scene) { s.past.Revisions = nil }), "Preserve => ValueLost"},
		"the same, rolled back":            {spec(password), inTurn(ledgerIsSetBack(rotate), restart, removing(secretRef), requesting("undo; rollback")), "Publish: patch ledger, create Secret (RolledBack) => Ready"},
		"a refused ledger":                 {spec(password), inTurn(rotate, removing(secretRef), ledgerIsRefused), "Publish: create Secret (Restored) => APIError"},
		"a refused ledger for a new value": {spec(password), inTurn(setSpec(password, pin), ledgerIsRefused), "Preserve => APIError"},

		"a new owner":                      {spec(password), ownerIsCreatedAgain, "RemovePredecessor"},
		"a new owner of retained values":   {spec(password, retained), ownerIsCreatedAgain, "Publish: patch ledger => Ready"},
		"a new owner of a restored ledger": {spec(password), inTurn(ownerIsCreatedAgain, func(s *scene) { s.objects[ledgerRef].UID = "restored" }), "Publish: patch ledger => Ready"},
		"a new owner that cannot be confirmed": {spec(password), inTurn(ownerIsCreatedAgain, adjusting(func(snapshot *plan.Snapshot) {
			snapshot.Answers.PredecessorDeleted = &plan.Answer[bool]{Err: errors.New("timeout")}
		})), "Stop => APIError"},

		"a rotation":                   {spec(password), rotate, rotated},
		"a rotation of an unknown":     {spec(password), requesting("now; values=other"), refusedRequest},
		"a malformed request":          {spec(password), requesting("now; soon"), refusedRequest},
		"a rollback with no history":   {spec(password), requesting("undo; rollback"), refusedRequest},
		"a rollback":                   {spec(password), inTurn(rotate, settle, requesting("undo; rollback")), "Publish: patch ledger, patch Secret (RolledBack) => Ready"},
		"a rollback to the future":     {spec(password), inTurn(rotate, settle, requesting("undo; rollback=7")), refusedRequest},
		"a rollback past a purge":      {spec(password), inTurn(requesting("leak; purge"), settle, requesting("undo; rollback")), refusedRequest},
		"a rollback to an expired one": {spec(ca, leaf), inTurn(waiting(100*day), settle, requesting("undo; rollback")), refusedRequest},
		"a request with no ledger":     {spec(password), inTurn(rotate, settle, removing(ledgerRef), restart), "Publish: create ledger (LedgerRebuilt) => Ready"},
		"a schedule that is not due":   {spec(daily), waiting(day - time.Second), settled},
		"a schedule that is due":       {spec(daily), waiting(day), rotated},
		"a renewal":                    {spec(ca, leaf), waiting(61 * day), "Publish: patch ledger, patch Secret (Renewed) => Ready"},
		"a new CA":                     {spec(ca, leaf), requesting("now; values=ca"), "Publish: patch ledger, patch Secret (Rotated, Renewed) => Ready"},
		"a clock that was ahead":       {spec(daily), waiting(-day), "Publish: patch ledger (ClockAhead) => Ready"},
		"a clock that is behind":       {spec(daily), inTurn(waiting(-day), func(s *scene) { s.serverTime = epoch }), "Publish => Ready but ClockAhead"},

		"new content in a store":      {spec(pulled), storeHas("the second content"), "Publish: patch ledger, patch Secret => Ready"},
		"an outage":                   {spec(pulled), inTurn(storeFails, removing(secretRef)), "Publish: create Secret (Restored) => Stale"},
		"a restart before the answer": {spec(pulled), inTurn(storeIsSilent, restart), "Publish => quiet"},
		"the same, with no Secret":    {spec(pulled), inTurn(storeIsSilent, restart, removing(secretRef)), "Preserve => quiet"},
		"content that is too large":   {spec(pulled), storeHas(strings.Repeat("x", 1<<20+1)), "Publish => TooLarge"},
		"a shared value that is lost": {spec(sharedPassword), inTurn(storeIsEmpty, removing(secretRef, ledgerRef), restart), "Preserve => ValueLost"},
		"a shared value in an outage": {spec(sharedPassword), storeFails, "Publish => Stale"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.spec...)
			s.setKey(inputRef, "user", "ann")
			s.putInStore(app.Key, 1, "the first content")
			s.want("at first", s.settle(), settled)
			test.arrange(s)
			s.expect(test.want)
		})
	}
}
