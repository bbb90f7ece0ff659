package gcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"
	"google.golang.org/genproto/googleapis/rpc/code"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// The statuses that we act on.
const (
	aborted            = "ABORTED"
	alreadyExists      = "ALREADY_EXISTS"
	failedPrecondition = "FAILED_PRECONDITION"
	invalidArgument    = "INVALID_ARGUMENT"
	notFound           = "NOT_FOUND"
	permissionDenied   = "PERMISSION_DENIED"
)

// refusal is an HTTP error. Of its body it keeps only words that we know.
type refusal struct {
	error
	code           int
	status, reason string
}

func (r refusal) Unwrap() error { return r.error }

// answer returns the refusal in err, or the zero one.
func answer(err error) refusal {
	r, _ := errors.AsType[refusal](err)
	return r
}

// describe turns an error of the SDK into one that is safe to show.
func describe(what string, err error) error {
	if err == nil || errors.Is(err, ErrUnforeseeable) {
		return err
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return egress.Unanswered(what, err)
	}
	// The SDK derives its status from the HTTP code, by which FAILED_PRECONDITION
	// is INVALID_ARGUMENT and any proxy's 404 is NOT_FOUND. The body tells them apart.
	var body struct {
		Error struct {
			Status  string
			Details []struct{ Reason string }
		}
	}
	_ = json.Unmarshal([]byte(reply.Body), &body)
	r, said := refusal{code: reply.Code}, fmt.Sprintf("%s: Google answered HTTP %d", what, reply.Code)
	if _, known := code.Code_value[body.Error.Status]; known {
		r.status = body.Error.Status
		said += " " + r.status
	}
	for _, detail := range body.Error.Details {
		if slices.Contains(unusable, detail.Reason) {
			r.reason = detail.Reason
		}
	}

	switch {
	case r.status == notFound:
		r.error = fmt.Errorf("%s: %w", what, store.ErrNotFound)
	case r.reason != "":
		r.error = problem.Retry(problem.StoreDenied, "%s (%s); check that this identity can use the Secret Manager API in the project", said, r.reason)
	case r.code == http.StatusUnauthorized:
		r.error = problem.Retry(problem.StoreDenied, "%s; check the credential", said)
	case r.code == http.StatusForbidden:
		r.error = problem.Retry(problem.StoreDenied, "%s; grant the identity a role that allows it", said)
	case r.code == http.StatusTooManyRequests:
		r.error = problem.Retry(problem.StoreError, "%s; a quota is used up", said)
	case r.status == failedPrecondition:
		r.error = problem.Retry(problem.StoreError, "%s; check the secret's KMS keys and topics, and the organization's policies", said)
	default:
		r.error = problem.Retry(problem.StoreError, "%s", said)
	}
	return r
}

// classify says how an HTTP 400 or 404 is counted.
func classify(response *http.Response, body []byte) egress.Result {
	var refused struct{ Error struct{ Status string } }
	_ = json.Unmarshal(body, &refused) // A body that is not Google's has no status.
	switch {
	case strings.HasSuffix(response.Request.URL.Path, "/token"):
		return egress.Denied
	case refused.Error.Status == notFound, refused.Error.Status == failedPrecondition:
		// The second is the normal answer for a disabled version, or for a race on an etag.
		return egress.OK
	}
	return egress.Failed
}

func garbled(what string) error {
	return problem.Retry(problem.StoreError, "%s: Google's answer is incomplete, or is for another version", what)
}
