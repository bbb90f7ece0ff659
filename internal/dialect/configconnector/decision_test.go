package configconnector

import (
	"testing"
	"time"

	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp"
)

func TestDecideContent(t *testing.T) {
	found := func(number string) store.Tracked { return store.Tracked{Version: number} }
	for name, test := range map[string]struct {
		snapshot contentSnapshot
		action   contentAction
		number   string
	}{
		"no version has the value":   {contentSnapshot{enabled: true, recorded: "1"}, addVersion, ""},
		"the same, while disabled":   {contentSnapshot{unrecorded: true, recorded: "1"}, leaveContent, ""},
		"the recorded one has it":    {contentSnapshot{enabled: true, recorded: "1", tracked: found("1")}, useOwnVersion, "1"},
		"an unrecorded one has it":   {contentSnapshot{unrecorded: true, recorded: "1", tracked: found("2")}, useOwnVersion, "2"},
		"someone else has added one": {contentSnapshot{enabled: true, tracked: found("2")}, borrowVersion, "2"},
	} {
		if got := decideContent(test.snapshot); got.action != test.action || got.number != test.number {
			t.Errorf("%s: got the action %d for %q", name, got.action, got.number)
		}
	}
}

func TestAVersionIsDestroyedOnlyAfterEveryCheck(t *testing.T) {
	yes, no := new(true), new(false)
	created := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	at := address{"shop", "db", "1"}
	for name, test := range map[string]struct {
		edit func(*deletionSnapshot, *version)
		want deletionDecision
	}{
		"every check has passed": {func(*deletionSnapshot, *version) {}, deletionDecision{action: gcp.Destroy, at: at}},
		"the policy is DISABLE":  {func(_ *deletionSnapshot, o *version) { o.Spec.DeletionPolicy = "DISABLE" }, deletionDecision{action: gcp.Disable, at: at}},
		"the policy is ABANDON":  {func(_ *deletionSnapshot, o *version) { o.Spec.DeletionPolicy = "ABANDON" }, deletionDecision{}},
		"it has no finalizer":    {func(_ *deletionSnapshot, o *version) { o.Finalizers = nil }, deletionDecision{}},
		"it has no record":       {func(_ *deletionSnapshot, o *version) { o.Status.ExternalRef = "" }, deletionDecision{}},
		"the CRD is unread":      {func(s *deletionSnapshot, _ *version) { s.crdRemains = nil }, deletionDecision{need: readCRD}},
		"the CRD is going":       {func(s *deletionSnapshot, _ *version) { s.crdRemains = no }, deletionDecision{abandon: errCRDRemoved}},
		"the parent is unread":   {func(s *deletionSnapshot, _ *version) { s.parentRemains = nil }, deletionDecision{need: readParent}},
		"the parent is going":    {func(s *deletionSnapshot, _ *version) { s.parentRemains = no }, deletionDecision{}},
		"the holders are unread": {func(s *deletionSnapshot, _ *version) { s.heldByAnother = nil }, deletionDecision{need: readHolders, at: at}},
		"another holds it": {
			func(s *deletionSnapshot, _ *version) { s.heldByAnother = yes }, deletionDecision{abandon: "another SecretManagerSecretVersion manages " + first},
		},
		"Google is unread":         {func(s *deletionSnapshot, _ *version) { s.versionInfo = nil }, deletionDecision{need: readGoogle, at: at}},
		"the number is used again": {func(s *deletionSnapshot, _ *version) { s.versionInfo.CreateTime = created.Add(time.Hour) }, deletionDecision{}},
	} {
		o := object{isVersion: true, name: "v", spec: "secretRef: {name: db}", recorded: first, deleted: true}.build(t).(*version)
		o.Status.CreateTime = timeText(created)
		s := deletionSnapshot{object: o, served: true, crdRemains: yes, parentRemains: yes, heldByAnother: no, versionInfo: &gcp.VersionInfo{CreateTime: created}}
		test.edit(&s, o)
		if got := decideDeletion(s); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
