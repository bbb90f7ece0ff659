package kube

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheCacheOnlyMovesForward(t *testing.T) {
	ref := SecretRef("a", "b")
	watched := func(version string) any {
		return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "b", ResourceVersion: version}}
	}
	type step func(*kindCache)
	update := func(version string) step { return func(s *kindCache) { _ = s.Update(watched(version)) } }
	remove := func(version string) step { return func(s *kindCache) { _ = s.Delete(watched(version)) } }
	relist := func(version string) step {
		return func(s *kindCache) { _ = s.Replace([]any{watched(version)}, version) }
	}
	write := func(version string) step {
		return func(s *kindCache) { s.recordRead(&Digest{Meta: &Meta{Ref: ref, Version: version}}) }
	}
	miss := func(version string) step {
		return func(s *kindCache) { s.recordGone(&Meta{Ref: ref, Version: version}) }
	}

	for name, test := range map[string]struct {
		steps     []step
		version   string
		hasDigest bool
		notices   int
	}{
		"our write, then its event":             {[]step{write("11"), update("11")}, "11", true, 1},
		"its event, then our write's answer":    {[]step{update("11"), write("11")}, "11", true, 1},
		"an event from before our write":        {[]step{write("100"), update("99")}, "100", true, 1},
		"someone else's write":                  {[]step{write("11"), update("12")}, "12", false, 2},
		"an answer that a deletion overtook":    {[]step{update("11"), remove("12"), write("11")}, "", false, 2},
		"a deletion from before our create":     {[]step{write("13"), remove("12")}, "13", true, 1},
		"a miss that a creation overtook":       {[]step{update("11"), update("13"), miss("11")}, "13", false, 2},
		"a miss":                                {[]step{update("11"), miss("11")}, "", false, 2},
		"a relist with nothing new":             {[]step{write("11"), relist("11")}, "11", true, 1},
		"a relist after a restore of the store": {[]step{write("50"), relist("20")}, "20", false, 2},
	} {
		t.Run(name, func(t *testing.T) {
			notices := 0
			s := newKindCache(Secret, func(Ref) { notices++ })
			_ = s.Replace(nil, "10")
			for _, step := range test.steps {
				step(s)
			}
			got, version := s.get(ref), ""
			if got.meta != nil {
				version = got.meta.Version
			}
			if version != test.version || (got.digest != nil) != test.hasDigest || notices != test.notices {
				t.Errorf("version %q, digest %v, %d notices; want %q, %v, %d", version, got.digest != nil, notices, test.version, test.hasDigest, test.notices)
			}
		})
	}
}

func TestStrippingKeepsNoManifest(t *testing.T) {
	meta := metav1.ObjectMeta{
		Annotations:   map[string]string{"kubectl.kubernetes.io/last-applied-configuration": "values", Domain + "fill-from": "a/b"},
		ManagedFields: []metav1.ManagedFieldsEntry{{}},
	}
	annotationPrefixes{Domain}.strip(&meta)
	if len(meta.Annotations) != 1 || meta.Annotations[Domain+"fill-from"] != "a/b" || meta.ManagedFields != nil {
		t.Errorf("stripped to %+v", meta)
	}
}
