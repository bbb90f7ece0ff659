package dialect

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// KindTraits is what the command line needs to know about one of a dialect's own kinds.
// A kind that only has the condition Ready needs none.
type KindTraits struct {
	schema.GroupVersionKind

	// Rotates says that `keyward rotate` can ask such an object for new values.
	Rotates bool
	// Renders says that its Secret can hold the content of other Secrets.
	Renders bool
	// WantsOneCopy says that it asks for exactly one copy, which its status does not count.
	WantsOneCopy bool
	// IssuesCertificate says that its Secret has a certificate, whose expiry its status does not show.
	IssuesCertificate bool
	// SuccessCondition and FailureCondition are the types of the conditions that it has in place of Ready.
	SuccessCondition, FailureCondition string
	// IsObserved, unless nil, takes the place of observedGeneration: it reports whether status is about the object as it is now.
	IsObserved func(client.Object) bool
	// SecretName and Values, unless nil, name its Secret and its generated values. The object may be unstructured.
	SecretName func(client.Object) string
	Values     func(client.Object) []string
	// IsRefreshed, unless nil, lets `keyward refresh` ask such an object. It reports whether the last refresh came after the last change to its annotations.
	IsRefreshed func(client.Object) bool
	// Publishes, unless nil, says which Secret an object writes to which remote secret by a job
	// of the dialect's own. The source is zero if it publishes no Secret.
	Publishes func(client.Object) (source, remote kube.Ref)
}

// Traits is the KindTraits of several kinds.
type Traits []KindTraits

// TraitsOf joins the traits of dialects.
func TraitsOf(dialects ...Dialect) (all Traits) {
	for _, d := range dialects {
		all = append(all, d.Traits...)
	}
	return all
}

// Of returns the traits of the kind with that name. They are zero if it has none.
func (t Traits) Of(kind string) KindTraits {
	if i := slices.IndexFunc(t, func(traits KindTraits) bool { return traits.Kind == kind }); i >= 0 {
		return t[i]
	}
	return KindTraits{}
}
