package plan

import (
	"testing"

	"keyward.dev/keyward/internal/kube"
)

func TestAnUnmarkedCopyLosesTheMarkOfItsFormerOwner(t *testing.T) {
	s := newScene()
	s.settle()
	former, heir := s.routes[0], s.addRoute("blog")
	heir.Policy.Unmarked = true
	heir.Projection.Annotations = map[string]string{"example.test/mirrors": "blog/db"}
	heir.Recognize = func(target *kube.Meta) ([]string, bool) {
		return []string{"password"}, target.Annotations["example.test/mirrors"] != ""
	}

	consent := former.Consent
	former.Consent = refusing
	s.settle()
	if got, mark := s.data(), s.cluster.OwnMark(s.meta(s.target)); got != "password=rival" || mark != nil {
		t.Errorf("the inherited copy has %s and the mark %+v", got, mark)
	}

	former.Consent = consent
	s.settle()
	if got := s.data(); got != "password=rival" {
		t.Errorf("the former owner has taken the copy back, which has %s", got)
	}
}
