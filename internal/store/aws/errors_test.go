package aws_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/storetest"
)

func withRole(sts string) aws.Config {
	c := anonymous(sts)
	c.STSEndpoint, c.WebIdentity = sts, &amazon.WebIdentity{
		RoleARN: "arn:aws:iam::123456789012:role/app",
		Tokens:  func(context.Context, string) (sensitive.Value, error) { return sensitive.FromString("token"), nil },
	}
	return c
}

func refusingSTS(t *testing.T, code string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>`, code, storetest.Canary)
	})
}

func TestAnErrorIsCountedByTheTypeInItsBody(t *testing.T) {
	wantCounted := func(c aws.Config, code, result string) {
		t.Helper()
		got := storetest.CountedAs("aws", func() { _, _ = connect(t, c).Read(t.Context(), "key", "") })
		if !maps.Equal(got, map[string]int{result: 1}) {
			t.Errorf("%s: got %v, want %s", code, got, result)
		}
	}
	for code, result := range map[string]string{
		"ThrottlingException": "throttled", "AccessDeniedException": "denied", "com.amazon.coral.service#UnrecognizedClientException": "denied",
		"DecryptionFailure": "denied", "InvalidParameterException": "error", "SomethingNew": "error", "ResourceNotFoundException": "ok",
	} {
		wantCounted(static(refusing(t, code)), code, result)
	}
	for code, result := range map[string]string{"Throttling": "throttled", "InvalidIdentityToken": "denied", "IDPCommunicationError": "error"} {
		wantCounted(withRole(refusingSTS(t, code)), code, result)
	}
}

func TestAnUnknownCodeIsNotShown(t *testing.T) {
	const password = "CorrectHorseBattery"
	for _, c := range []aws.Config{static(refusing(t, password)), withRole(refusingSTS(t, password))} {
		_, err := connect(t, c).Read(t.Context(), "key", "")
		if want(t, err, problem.StoreError); strings.Contains(err.Error(), password) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnswersThatAWSWouldNotGive(t *testing.T) {
	const id = "00000000-0000-0000-0000-000000000000"
	for name, test := range map[string]struct {
		version, value string
		reason         problem.Reason
	}{
		"the largest value":         {id, strings.Repeat(`\u0001`, 65536), ""},
		"a value of 1 MB":           {id, strings.Repeat("a", 1<<20), problem.TooLarge},
		"a sentence as the version": {"the password is " + id, "a", problem.StoreError},
	} {
		v, err := connect(t, static(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"VersionId":"%s","SecretString":"%s","CreatedDate":4102444800}`, test.version, test.value)
		}))).Read(t.Context(), "key", "")
		t.Run(name, func(t *testing.T) {
			want(t, err, test.reason)
			if !v.Created.IsZero() {
				t.Errorf("a time in the future was believed: %v", v.Created)
			}
		})
	}
}
