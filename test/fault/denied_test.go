package fault

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keyward.dev/keyward/test/harness"
)

// denial is a settled cluster, and the lists whose being taken for empty would undo it.
type denial struct {
	vendor  vendor
	arrange func(*stage)
	// server is a position in Proxies.
	server    int
	resources []string
}

var denials = []denial{
	{arrange: (*stage).furnish, resources: []string{"secretexports", "secrets", "namespaces", "secretdeliveries", "secretimports", "managedsecrets", "passwords"}},
	{arrange: flowCalled("revoke a minted token").arrange, server: 1, resources: []string{"secrets", "serviceaccounts", "namespaces"}},
	{arrange: flowCalled("revoke a minted token").arrange, resources: []string{"memberclusters", "serviceaccounts"}},
	{arrange: (*stage).propagate, resources: []string{"clusters", "propagationpolicies"}},
	{arrange: flowCalled("unpublish").arrange, vendor: google, resources: []string{"stores"}},
}

func TestADeniedListDeletesNothing(t *testing.T) {
	t.Parallel()
	for i, d := range denials {
		for j, resource := range d.resources {
			for _, when := range []string{"at the start", "later"} {
				if thorough || i < 2 && j == 0 && when == "later" {
					t.Run(fmt.Sprint(resource, " ", []string{"on the hub ", "on a member "}[d.server], when), func(t *testing.T) {
						t.Parallel()
						d.run(newStage(t, startManager(t, d.vendor), ""), resource, when == "later")
					})
				}
			}
		}
	}
}

func (d denial) run(s *stage, resource string, later bool) {
	d.arrange(s)
	s.Settle()
	before, since, proxy := s.outcome(), time.Now(), s.Proxies()[d.server]
	lists := func(call harness.Call) bool { return call.Method == http.MethodGet && path.Base(call.Path) == resource }
	if proxy.Refuse(http.StatusForbidden, lists); later {
		proxy.Sever()
	} else {
		s.Stop()
		s.Launch()
	}
	// By the second plain list, the controller has acted on the first refusal.
	s.Eventually(func() error {
		if len(proxy.Since(since, func(call harness.Call) bool { return lists(call) && !call.IsWatch() })) < 2 {
			return errors.New("it was not asked for twice")
		}
		return nil
	})
	// With no namespaces the engines do not start, and their work stays queued.
	if later || resource != "namespaces" || d.server > 0 {
		s.Settle()
	}

	s.stopIntercepting()
	s.Eventually(func() error {
		s.Settle()
		if diff := cmp.Diff(before, s.outcome()); diff != "" {
			return errors.New(diff)
		}
		return errors.Join(s.Probe("/readyz"), s.membersAreWhole())
	})
	s.sameHistories(before)
}

// membersAreWhole fails while a member's status still tells of a right that it lacked.
func (s *stage) membersAreWhole() error {
	for _, member := range append(s.List("membercluster"), s.List("clusters.cluster.karmada.io")...) {
		if status := fmt.Sprint(member.Object["status"]); !strings.Contains(status, "accepts the credential") {
			return fmt.Errorf("%s has the status %s", member.GetName(), status)
		}
	}
	return nil
}
