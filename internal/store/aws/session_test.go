package aws_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store/storetest"
)

const assumed = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>%s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken><Expiration>%s</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`

func TestWebIdentityRenewal(t *testing.T) {
	clock := clocktesting.NewFakePassiveClock(time.Now())
	// A session lasts an hour, and its key is named after the token that it was given for.
	sts := storetest.NewProxy(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, assumed, r.FormValue("WebIdentityToken"), clock.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	var signedBy atomic.Value
	var ended atomic.Bool
	c := anonymous(serve(t, func(w http.ResponseWriter, r *http.Request) {
		var token int
		_, _ = fmt.Sscanf(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=token%d/", &token)
		signedBy.Store(token)
		if ended.Swap(false) {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprint(w, `{"__type":"ExpiredTokenException"}`)
		}
	}))
	var tokens atomic.Int64
	c.Clock, c.STSEndpoint, c.WebIdentity = clock, sts.URL, &amazon.WebIdentity{
		RoleARN: "arn:aws:iam::123456789012:role/app",
		Tokens: func(context.Context, string) (sensitive.Value, error) {
			return sensitive.FromString(fmt.Sprint("token", tokens.Add(1))), nil
		},
	}
	client := connect(t, c)
	after := func(wait time.Duration, reason problem.Reason, token int) {
		t.Helper()
		clock.SetTime(clock.Now().Add(wait))
		signedBy.Store(0)
		want(t, client.Check(t.Context()), reason)
		if got := signedBy.Load(); got != token {
			t.Fatalf("the call was signed by the session of token %d, want %d", got, token)
		}
	}
	after(0, "", 1)
	after(54*time.Minute, "", 1)
	after(2*time.Minute, "", 2)

	// AWS ends a session early.
	ended.Store(true)
	after(0, problem.StoreDenied, 2)
	after(0, "", 3)

	// A session serves to its end while STS fails.
	sts.Inject(storetest.Always(http.StatusServiceUnavailable))
	after(56*time.Minute, "", 3)
	after(5*time.Minute, problem.StoreError, 0)
	sts.Inject(nil)
	after(0, "", 6)
}
