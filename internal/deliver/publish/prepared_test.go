package publish

import (
	"fmt"
	"testing"
	"time"

	"keyward.dev/keyward/internal/deliver/spec"
)

func TestWhenAPreparedPublicationNeedsACall(t *testing.T) {
	now := time.Unix(1e9, 0)
	checked := preparedReceipt{revision: "1", checkedAt: now.Add(-time.Hour)}
	const none, check, change = "nothing behind:false", "write behind:false", "write behind:true"
	calls := map[call]string{0: "nothing", preparedCall: "write", withdrawCall: "withdraw"}
	for name, test := range map[string]struct {
		publication spec.Publication
		wanted      spec.Prepared
		last        preparedReceipt
		want        string
	}{
		"it is new":                           {wanted: spec.Prepared{Revision: "1"}, want: change},
		"its owner has yet to record it":      {publication: spec.Publication{Unrecorded: true}, wanted: spec.Prepared{Revision: "1"}, want: none},
		"an earlier process has written it":   {wanted: spec.Prepared{Revision: "1", IsSettled: true}, want: none},
		"this one has written it":             {wanted: spec.Prepared{Revision: "1"}, last: checked, want: none},
		"this one has written another since":  {wanted: spec.Prepared{Revision: "0", IsSettled: true}, last: checked, want: change},
		"this one may have written another":   {wanted: spec.Prepared{Revision: "1", IsSettled: true}, last: preparedReceipt{checkedAt: now}, want: change},
		"a check is due":                      {wanted: spec.Prepared{Revision: "1", DueAt: now}, last: checked, want: check},
		"the check that is due has been made": {wanted: spec.Prepared{Revision: "1", DueAt: checked.checkedAt}, last: checked, want: none},
		"it is withdrawn":                     {publication: spec.Publication{Withdraw: true}, last: checked, want: "withdraw behind:true"},
		"it is withdrawn just after a write":  {publication: spec.Publication{Withdraw: true}, last: preparedReceipt{addedAt: now}, want: "withdraw behind:true, and must be found"},
	} {
		test.publication.Prepared = &test.wanted
		d := decide(snapshot{now: now, route: &spec.Route{}, publication: test.publication, last: receipt{prepared: test.last}})
		got := fmt.Sprintf("%s behind:%t", calls[d.call], d.isBehind)
		if d.expectsToFind {
			got += ", and must be found"
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAPreparedRouteDoesNotSignAsADeliveryOfItsName(t *testing.T) {
	delivery, prepared := &spec.Route{}, &spec.Route{Preparation: &spec.Preparation{}}
	prepared.Kind = "PushSecret"
	for _, isAbbreviated := range []bool{false, true} {
		recorded := signing{"hub", prepared, isAbbreviated}.signerOf(spec.Publication{})
		if (signing{"hub", delivery, isAbbreviated}).succeeds(spec.Publication{}, recorded.String()) {
			t.Errorf("a delivery takes over from %s", recorded)
		}
	}
}
