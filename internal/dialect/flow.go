package dialect

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
)

// A route is translated from annotations, and used a moment later. Pull and Push
// keep it from being used if the annotations have changed meanwhile.

// Pull completes the route of an object that names its source in an annotation.
// consent is asked only while the object still names that source.
func Pull(route *deliver.Route, target *kube.Meta, annotation string, consent deliver.Consent) {
	route.Destinations = []deliver.Destination{{Name: target.Name, Named: []string{target.Namespace}}}
	route.Consent = func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		switch now := request.Target; {
		case now != nil && now.Ref != target.Ref:
			return deliver.Grant{}, nil // This is a copy from when the object was a source. It is no longer selected.
		case now == nil || now.Annotations[annotation] != target.Annotations[annotation]:
			return deliver.Grant{}, Withdrawn
		}
		return consent(request)
	}
}

// Push sets the consent of a route whose source chooses the destinations by its own
// annotations. consent is asked only while their summary is the same, since one edit
// can both remove a destination and change the value.
func Push(route *deliver.Route, source *kube.Meta, summary func(*kube.Meta) string, consent deliver.Consent) {
	asked := summary(source)
	route.Consent = func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		if request.Source != nil && summary(request.Source) != asked {
			return deliver.Grant{}, Withdrawn
		}
		return consent(request)
	}
}
