package amazon

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
)

const (
	// CodeDenied means that AWS knows the caller, and that a policy refuses the call.
	CodeDenied  = "AccessDeniedException"
	codeExpired = "ExpiredTokenException"
	// STS has names of its own for the two.
	codeDeniedBySTS  = "AccessDenied"
	codeExpiredAtSTS = "ExpiredToken"

	hintCredential = "; check the credential and its policy"
)

// Meaning is how an error code is counted, and what we add to it in a message.
type Meaning struct {
	Result egress.Result
	Hint   string
	// Phrases tells apart the causes that AWS gives this one code.
	Phrases []Phrase
}

// Phrase has the hint for an error whose own message contains Says.
type Phrase struct{ Says, Hint string }

// Codes has every error code of a service that may be shown. Any other is the
// server's own text, which could be a value that we sent.
type Codes map[string]Meaning

// commonCodes has those of STS, and those that any service can give.
var commonCodes = Codes{
	CodeDenied:                            {Result: egress.Denied, Hint: hintCredential},
	codeExpired:                           {Result: egress.Denied, Hint: hintCredential},
	codeDeniedBySTS:                       {Result: egress.Denied, Hint: hintCredential},
	codeExpiredAtSTS:                      {Result: egress.Denied, Hint: hintCredential},
	"IDPRejectedClaim":                    {Result: egress.Denied, Hint: hintCredential},
	"IncompleteSignature":                 {Result: egress.Denied, Hint: hintCredential},
	"IncompleteSignatureException":        {Result: egress.Denied, Hint: hintCredential},
	"InvalidClientTokenId":                {Result: egress.Denied, Hint: hintCredential},
	"MissingAuthenticationTokenException": {Result: egress.Denied, Hint: hintCredential},
	"NotAuthorized":                       {Result: egress.Denied, Hint: hintCredential},
	"UnrecognizedClientException":         {Result: egress.Denied, Hint: hintCredential},
	"InvalidSignatureException":           {Result: egress.Denied, Hint: "; check the secret access key, and the controller's clock"},
	"InvalidIdentityToken":                {Result: egress.Denied, Hint: "; check that IAM has this cluster as an identity provider, and that it accepts the token's audience"},
	"RegionDisabledException":             {Result: egress.Denied, Hint: "; activate STS in the region"},

	"Throttling":               {Result: egress.Throttled},
	"ThrottlingException":      {Result: egress.Throttled},
	"TooManyRequestsException": {Result: egress.Throttled},
	"RequestLimitExceeded":     {Result: egress.Throttled},

	"IDPCommunicationError": {Result: egress.Failed, Hint: "; AWS could not fetch the keys of this cluster's identity provider"},
	"RequestExpired":        {Result: egress.Failed, Hint: "; check the controller's clock"},
	"InternalFailure":       {Result: egress.Failed},
	"InternalServiceError":  {Result: egress.Failed},
	"ServiceUnavailable":    {Result: egress.Failed},
	"ValidationError":       {Result: egress.Failed},
	"ValidationException":   {Result: egress.Failed},
}

// WithCommonCodes returns a service's own codes together with those that all services share.
func WithCommonCodes(own Codes) Codes {
	all := maps.Clone(commonCodes)
	maps.Copy(all, own)
	return all
}

// Of returns the code of err if it is one of these, and is otherwise empty.
func (c Codes) Of(err error) string {
	e, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return ""
	}
	if _, known := c[e.ErrorCode()]; !known {
		return ""
	}
	return e.ErrorCode()
}

func (c Codes) hintFor(err error) string {
	e, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return ""
	}
	meaning := c[e.ErrorCode()]
	for _, phrase := range meaning.Phrases {
		if strings.Contains(e.ErrorMessage(), phrase.Says) {
			return phrase.Hint
		}
	}
	return meaning.Hint
}

// Describe returns the problem of the call that what names. It never quotes
// err, which holds the service's text and a request ID.
func (c Codes) Describe(what string, err error) error {
	status := statusOf(err)
	name := cmp.Or(c.Of(err), fmt.Sprintf("HTTP %d", status))
	switch {
	case status < http.StatusMultipleChoices:
		return egress.Unanswered(what, err)
	case c[name].Result == egress.Denied, status == http.StatusForbidden, status == http.StatusUnauthorized:
		return problem.Retry(problem.StoreDenied, "%s: denied (%s)%s", what, name, cmp.Or(c.hintFor(err), hintCredential))
	}
	return problem.Retry(problem.StoreError, "%s: AWS answered %s%s", what, name, c.hintFor(err))
}

// statusOf returns 0 if there was no response.
func statusOf(err error) int {
	e, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || e.Response == nil || e.Response.Response == nil {
		return 0
	}
	return e.HTTPStatusCode()
}

// Classify says how an HTTP 400 or 404 is counted. Most services name the code in a
// header or in a JSON body, and STS names it in an XML body.
func (c Codes) Classify(response *http.Response, body []byte) egress.Result {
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
	return cmp.Or(c[name].Result, egress.Failed)
}

// Malformed is the problem of an answer that lacks what AWS always gives.
func Malformed(what string) error {
	return problem.Retry(problem.StoreError, "%s: the answer is not that of AWS; check the endpoint", what)
}
