package plan

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func TestJudge(t *testing.T) {
	type scene struct {
		mark    owned.Mark
		route   *spec.Route
		request spec.Request
	}
	refuse := func(spec.Request) (spec.Grant, *problem.Problem) {
		return spec.Grant{}, problem.Wait(problem.NoConsent, "no")
	}
	asAccount := func(s *scene, tokenOf string) {
		s.route.Destinations[0].Mint, s.request.Target.Ref = true, s.request.Target.Beside(kube.ServiceAccount, "robot")
		s.request.Source = &kube.Meta{Ref: s.route.Source, Annotations: map[string]string{corev1.ServiceAccountNameKey: tokenOf}}
	}
	for name, test := range map[string]struct {
		change func(*scene)
		want   ownership
	}{
		"all is well":               {func(*scene) {}, held},
		"owner gone":                {func(s *scene) { s.route = nil }, orphaned},
		"owner gone, retained":      {func(s *scene) { s.route, s.mark.Retain = nil, true }, kept},
		"no longer selected":        {func(s *scene) { s.route.Destinations = nil }, revoked},
		"unselected, but retained":  {func(s *scene) { s.route.Destinations, s.mark.Retain = nil, true }, revoked},
		"unselected, but suspended": {func(s *scene) { s.route.Destinations, s.route.Suspended = nil, true }, held},
		"unselected, as invalid":    {func(s *scene) { s.route.Destinations, s.route.Invalid = nil, &problem.Problem{} }, held},
		"refused, kept":             {func(s *scene) { s.route.Consent = refuse }, kept},
		"refused while suspended": {func(s *scene) {
			s.route.Consent, s.route.Policy.OnRefusal, s.route.Suspended = refuse, spec.Remove, true
		}, revoked},
		"no telling": {func(s *scene) {
			s.route.Policy.OnRefusal, s.route.Destinations = spec.Remove, nil
			s.route.Consent = func(spec.Request) (spec.Grant, *problem.Problem) {
				return spec.Grant{}, problem.Retry(problem.MemberMissing, "gone")
			}
		}, held},
		"unselected, but preserved": {func(s *scene) { s.route.Destinations, s.route.Policy.OnUnselected = nil, spec.Keep }, kept},
		"an account in use":         {func(s *scene) { asAccount(s, "robot") }, held},
		"an account of no token":    {func(s *scene) { asAccount(s, "another") }, revoked},
		"an account, with no source": {func(s *scene) {
			asAccount(s, "another")
			s.request.Source = nil
		}, held},
		"source missing":          {func(s *scene) { s.request.Source = nil }, held},
		"source missing, removed": {func(s *scene) { s.request.Source, s.route.Policy.OnSourceMissing = nil, spec.Remove }, sourceless},
		"another source, missing": {func(s *scene) {
			s.request.Source, s.route.Policy.OnSourceMissing, s.mark.Sources = nil, spec.Remove, nil
		}, held},
		"taken back":           {func(s *scene) { s.mark.Returned, s.route.Destinations = true, nil }, kept},
		"invitation taken off": {func(s *scene) { s.mark.Invitation, s.route = "fill", nil }, returned},
		"invitation is for another": {func(s *scene) {
			s.mark.Invitation, s.request.Target.Annotations = "fill", map[string]string{"fill": "x"}
		}, revoked},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene{
				mark: owned.Mark{Sources: []kube.Ref{kube.SecretRef("data", "db")}},
				route: &spec.Route{
					Source:       kube.SecretRef("data", "db"),
					Policy:       spec.Policy{OnUnselected: spec.Remove},
					Destinations: []spec.Destination{{Name: "db", Named: []string{"shop"}}},
					Consent:      func(spec.Request) (spec.Grant, *problem.Problem) { return spec.Grant{}, nil },
				},
				request: spec.Request{
					Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}},
					Source:    &kube.Meta{}, Target: &kube.Meta{Ref: kube.SecretRef("shop", "db")},
				},
			}
			test.change(&s)
			if got := judge(&s.mark, s.route, s.request); got != test.want {
				t.Errorf("got %d, want %d", got, test.want)
			}
		})
	}
}
