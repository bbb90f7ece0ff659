package aws

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"keyward.dev/keyward/internal/base/problem"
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

const (
	hintCredential = "; check the credential and its policy"
	hintKMS        = "; check the secret's KMS key and the right to use it"
	hintReplicated = "; the secret has replicas in other regions, which Keyward did not make; " +
		"remove them with `aws secretsmanager remove-regions-from-replication`, and it can be deleted"
)

// meaning is how an error code is counted, and what we add to it in a message.
type meaning struct {
	result store.Result
	hint   string
}

// codes has every code that may be shown. Any other is the server's own text,
// which could be a value that we sent.
var codes = map[string]meaning{
	codeNotFound: {store.OK, ""},
	codeExists:   {store.OK, ""},

	codeDenied:                            {store.Denied, hintCredential},
	codeExpired:                           {store.Denied, hintCredential},
	"AccessDenied":                        {store.Denied, hintCredential},
	"ExpiredToken":                        {store.Denied, hintCredential},
	"IDPRejectedClaim":                    {store.Denied, hintCredential},
	"IncompleteSignature":                 {store.Denied, hintCredential},
	"IncompleteSignatureException":        {store.Denied, hintCredential},
	"InvalidClientTokenId":                {store.Denied, hintCredential},
	"MissingAuthenticationTokenException": {store.Denied, hintCredential},
	"NotAuthorized":                       {store.Denied, hintCredential},
	"UnrecognizedClientException":         {store.Denied, hintCredential},
	"InvalidSignatureException":           {store.Denied, "; check the secret access key, and the controller's clock"},
	"InvalidIdentityToken":                {store.Denied, "; check that IAM has this cluster as an identity provider, and that it accepts the token's audience"},
	"RegionDisabledException":             {store.Denied, "; activate STS in the region"},
	"DecryptionFailure":                   {store.Denied, hintKMS},
	"EncryptionFailure":                   {store.Denied, hintKMS},

	"Throttling":               {store.Throttled, ""},
	"ThrottlingException":      {store.Throttled, ""},
	"TooManyRequestsException": {store.Throttled, ""},
	"RequestLimitExceeded":     {store.Throttled, ""},
	"LimitExceededException":   {store.Throttled, "; a secret takes about one new value in 10 minutes"},

	codeInvalidParameter:          {store.Failed, ""},
	codeInvalidRequest:            {store.Failed, "; the secret may await deletion, or be managed by another AWS service"},
	"IDPCommunicationError":       {store.Failed, "; AWS could not fetch the keys of this cluster's identity provider"},
	"InternalFailure":             {store.Failed, ""},
	"InternalServiceError":        {store.Failed, ""},
	"PreconditionNotMetException": {store.Failed, ""},
	"RequestExpired":              {store.Failed, "; check the controller's clock"},
	"ServiceUnavailable":          {store.Failed, ""},
	"ValidationError":             {store.Failed, ""},
	"ValidationException":         {store.Failed, ""},
}

// phrases tells apart the causes that AWS gives one code.
var phrases = []struct{ says, hint string }{
	{"still has replica regions", hintReplicated},
	{"on a replica secret", "; the secret is a replica, so use a store in its primary region"},
}

// code is the service's name for err, if it is one that we know.
func code(err error) string {
	e, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return ""
	}
	if _, known := codes[e.ErrorCode()]; !known {
		return ""
	}
	return e.ErrorCode()
}

func isInvalid(err error) bool {
	return code(err) == codeInvalidParameter || code(err) == codeInvalidRequest
}

func hintFor(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok && isInvalid(err) {
		for _, phrase := range phrases {
			if strings.Contains(e.ErrorMessage(), phrase.says) {
				return phrase.hint
			}
		}
	}
	return codes[code(err)].hint
}

// describe never quotes err, which holds the service's text and a request ID.
func describe(what string, err error) error {
	status := 0
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil {
		status = e.HTTPStatusCode()
	}
	name := cmp.Or(code(err), fmt.Sprintf("HTTP %d", status))
	switch {
	case status < http.StatusMultipleChoices:
		return store.Unanswered(what, err)
	case name == codeNotFound:
		return fmt.Errorf("%s: %w", what, store.ErrNotFound)
	case codes[name].result == store.Denied, status == http.StatusForbidden, status == http.StatusUnauthorized:
		return problem.Retry(problem.StoreDenied, "%s: denied (%s)%s", what, name, cmp.Or(hintFor(err), hintCredential))
	}
	return problem.Retry(problem.StoreError, "%s: AWS answered %s%s", what, name, hintFor(err))
}

// classify says how an HTTP 400 or 404 is counted. Secrets Manager names the code in a
// header or in a JSON body, and STS in an XML body.
func classify(response *http.Response, body []byte) store.Result {
	var named struct {
		Type string `json:"__type" xml:"-"`
		Code string `json:"code" xml:"Error>Code"`
	}
	if json.Unmarshal(body, &named) != nil {
		_ = xml.Unmarshal(body, &named) // A body that is neither names no code.
	}
	// The code can be written as namespace#Code:URL.
	name, _, _ := strings.Cut(cmp.Or(response.Header.Get("X-Amzn-Errortype"), named.Code, named.Type), ":")
	name = name[strings.LastIndex(name, "#")+1:]
	return cmp.Or(codes[name].result, store.Failed)
}

func malformed(what string) error {
	return problem.Retry(problem.StoreError, "%s: the answer is not that of AWS; check the endpoint", what)
}
