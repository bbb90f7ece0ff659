package dialect

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/rotation"
)

// AnnotationRefreshRequest is the command line's request for a refresh. It is not
// the one that users set, so that neither it nor Git overwrites the other.
const AnnotationRefreshRequest = kube.Domain + "refresh-request"

// Refreshes returns the tokens of the refreshes that object's annotations ask for.
func Refreshes(object metav1.Object) (tokens []string) {
	for _, name := range []string{v1alpha1.AnnotationRefresh, AnnotationRefreshRequest} {
		if token := RefreshToken(object.GetAnnotations()[name]); token != "" {
			tokens = append(tokens, token)
		}
	}
	return slices.Compact(tokens)
}

// RefreshToken is an annotation's text as status shows it. A long one is replaced by its hash, so that each change to it still counts.
func RefreshToken(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > rotation.MaxToken {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
	}
	return text
}
