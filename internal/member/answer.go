package member

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// A member has our token and every value that was ever delivered to it, so any text
// in its answers may hold one. Errors end up in status, Events and the log.

const maxRefusal = 1 << 20

var (
	secretsPath = regexp.MustCompile(`/api/v1/namespaces/[^/]+/secrets(/[^/]+)?$`)
	// knownCause has the causes by which client-go and our engines decide what to do next.
	knownCause  = sets.New(corev1.NamespaceTerminatingCause, metav1.CauseTypeResourceVersionTooLarge)
	knownReason = sets.New(
		metav1.StatusReasonUnauthorized, metav1.StatusReasonForbidden, metav1.StatusReasonNotFound, metav1.StatusReasonAlreadyExists,
		metav1.StatusReasonConflict, metav1.StatusReasonGone, metav1.StatusReasonInvalid, metav1.StatusReasonServerTimeout,
		metav1.StatusReasonTimeout, metav1.StatusReasonTooManyRequests, metav1.StatusReasonBadRequest, metav1.StatusReasonMethodNotAllowed,
		metav1.StatusReasonNotAcceptable, metav1.StatusReasonRequestEntityTooLarge, metav1.StatusReasonUnsupportedMediaType,
		metav1.StatusReasonInternalError, metav1.StatusReasonExpired, metav1.StatusReasonServiceUnavailable,
	)
)

// rewordRefusal replaces the body of an error response with one in our own words.
// Only a refusal to write a Secret keeps the member's message, without the token.
// The caller of such a write knows the Secret's values, and takes those out itself.
func rewordRefusal(request *http.Request, response *http.Response, token string) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	_ = response.Body.Close() // it was only read
	if err != nil {
		return err
	}
	// A body that is not a Status must not become one, or a proxy's 404 would look like a missing object.
	contentType, reworded := "text/plain", []byte(describeRefusal(response.StatusCode, ""))
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if status, isStatus := decoded.(*metav1.Status); isStatus {
		safe := withoutText(status, response.StatusCode)
		if request.Method != http.MethodGet && secretsPath.MatchString(request.URL.Path) {
			safe.Message = sensitive.Data{"token": sensitive.FromString(token)}.Scrub(status.Message)
		}
		contentType = "application/json"
		reworded, err = json.Marshal(safe)
		if err != nil {
			return err
		}
	}
	response.Header.Set("Content-Type", contentType)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(reworded)), int64(len(reworded))
	return nil
}

func withoutText(status *metav1.Status, code int) metav1.Status {
	safe := metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure,
		Code: int32(code), Message: describeRefusal(code, status.Message),
	}
	if knownReason.Has(status.Reason) {
		safe.Reason = status.Reason
	}
	if status.Details == nil {
		return safe
	}
	safe.Details = &metav1.StatusDetails{RetryAfterSeconds: status.Details.RetryAfterSeconds}
	for _, cause := range status.Details.Causes {
		if knownCause.Has(cause.Type) {
			safe.Details.Causes = append(safe.Details.Causes, metav1.StatusCause{Type: cause.Type})
		}
	}
	return safe
}

// describeRefusal says what kind of refusal message is, and quotes none of it.
func describeRefusal(code int, message string) string {
	answer := fmt.Sprintf("the member answers %d %s", code, http.StatusText(code))
	switch {
	case strings.Contains(message, "webhook"), strings.Contains(message, "AdmissionPolicy"):
		return answer + ", from its admission control; try the same change there with kubectl to see why"
	case strings.Contains(message, "exceeded quota"):
		return answer + ", as a quota is used up; raise it"
	case strings.Contains(message, "is forbidden: User"):
		return answer + ", as the credential lacks that right; grant it"
	}
	return answer
}

// unquoted hides the text of a failure of HTTP itself, which quotes what could not be parsed.
func unquoted(err error) error {
	if isInLocalWords(err) {
		return err
	}
	return failedCall{err}
}

func isInLocalWords(err error) bool {
	wasCutShort := errors.Is(err, context.Canceled) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	return wasCutShort || is[net.Error](err) || is[*problem.Problem](err)
}

type failedCall struct{ cause error }

func (f failedCall) Error() string { return explain(f.cause).Message }

func (f failedCall) Unwrap() error { return f.cause }
