package join

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/test/released"
)

// Under another name, `keyward unjoin` would leave the account and its rights on the member.
func TestAReleasedMembersAccountIsFound(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		stored := release.Stored(t)
		for _, member := range stored.Hub.OfKind(t, "MemberCluster") {
			name := accountName(types.UID(stored.ClusterID(t)), member.GetName())
			if stored.Member.Find("ServiceAccount", "keyward-system", name) == nil {
				t.Errorf("%s has no account %s", member.GetName(), name)
			}
		}
	})
}
