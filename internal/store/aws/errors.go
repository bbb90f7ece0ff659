package aws

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/store"
)

// The error codes that we act on.
const (
	codeDenied           = "AccessDeniedException"
	codeExists           = "ResourceExistsException"
	codeExpired          = "ExpiredTokenException"
	codeInvalidParameter = "InvalidParameterException"
	codeInvalidRequest   = "InvalidRequestException"
	codeNotFound         = "ResourceNotFoundException"
)

var codeName = regexp.MustCompile(`^[A-Z][A-Za-z]{1,63}$`)

// code is the service's name for err, if it has one that is safe to show.
func code(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok && codeName.MatchString(e.ErrorCode()) && e.ErrorCode() != "UnknownError" {
		return e.ErrorCode()
	}
	return ""
}

// describe never quotes err, which holds the service's text and a request ID.
func describe(what string, err error) error {
	status := 0
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil {
		status = e.HTTPStatusCode()
	}
	if status < http.StatusMultipleChoices {
		return store.Unanswered(what, err)
	}
	name, hint := code(err), ""
	denied := status == http.StatusForbidden || status == http.StatusUnauthorized
	switch name {
	case "":
		name = fmt.Sprintf("HTTP %d", status)
	case codeNotFound:
		return fmt.Errorf("%s: %w", what, store.ErrNotFound)
	case codeDenied, codeExpired, "AccessDenied", "IDPRejectedClaim", "IncompleteSignature", "InvalidClientTokenId",
		"InvalidIdentityToken", "InvalidSignatureException", "UnrecognizedClientException":
		denied = true
	case "DecryptionFailure", "EncryptionFailure":
		return problem.Retry(problem.StoreDenied, "%s: %s; check the secret's KMS key and the right to use it", what, name)
	case "LimitExceededException":
		hint = "; a secret takes about one new value in 10 minutes"
	case codeInvalidRequest:
		hint = "; the secret may await deletion, or be managed by another AWS service"
	}
	if denied {
		return problem.Retry(problem.StoreDenied, "%s: denied (%s); check the credential and its policy", what, name)
	}
	return problem.Retry(problem.StoreError, "%s: AWS answered %s%s", what, name, hint)
}

func malformed(what string) error {
	return problem.Retry(problem.StoreError, "%s: the answer is not that of AWS; check the endpoint", what)
}
