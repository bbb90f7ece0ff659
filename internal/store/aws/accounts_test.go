package aws_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/storetest"
)

func managedSecrets(t *testing.T, url string) {
	name := "rds!db-" + storetest.NewKey()
	out, err := outsider(url).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: new("theirs")})
	want(t, err, "")
	proxy := storetest.NewProxy(t, url)
	client := connect(t, static(proxy.URL))
	for _, key := range []string{name, *out.ARN} {
		wantValue(t, client, key, "", "theirs")
		_, err := store.Publish(t.Context(), client, store.Publication{Key: key, Owner: "us", Adopt: true, Payload: storetest.Raw("ours")})
		want(t, err, problem.InvalidSpec)
		want(t, client.Delete(t.Context(), key, store.State{}), problem.InvalidSpec)
	}
	if keys, err := store.List(t.Context(), client, store.Query{Prefix: "rds!"}); err != nil || len(keys) != 1 || keys[0] != name {
		t.Errorf("got %v, %v", keys, err)
	}
	if writes := proxy.Count(storetest.Write); writes > 0 {
		t.Errorf("got %d writes", writes)
	}
}

// moto keeps each account's secrets apart, and takes a session's account from its role.
func roleOfAnotherAccount(t *testing.T, url string) {
	c, key := static(url), storetest.NewKey()
	publish(t, connect(t, c), key, "in the first account")
	first := connect(t, c)
	c.STSEndpoint = url
	c.Roles = []amazon.Role{{ARN: "arn:aws:iam::111111111111:role/hop"}, {ARN: "arn:aws:iam::222222222222:role/app", ExternalID: "shop"}}
	publish(t, connect(t, c), key, "in the last account")
	wantValue(t, first, key, "", "in the first account")
	wantValue(t, connect(t, c), key, "", "in the last account")
}

func TestWhichARNsAreRead(t *testing.T) {
	const secret, parameter = "arn:aws:secretsmanager:eu-west-1:999999999999:secret:db-AbCdEf", "arn:aws:ssm:eu-west-1:999999999999:parameter/db"
	for service, arns := range map[aws.Service][2]string{aws.SecretsManager: {secret, parameter}, aws.ParameterStore: {parameter, secret}} {
		own, ofTheOtherService := arns[0], arns[1]
		c := static("http://127.0.0.1:1")
		c.Service = service
		client := connect(t, c)
		want(t, client.Accepts(own, nil), "")
		want(t, client.Accepts(own, new(storetest.Raw("A"))), problem.InvalidSpec)
		for _, key := range []string{ofTheOtherService, own + ":3", strings.Replace(own, region, "us-east-1", 1), strings.ToUpper(own), "/" + own} {
			want(t, client.Accepts(key, nil), problem.InvalidSpec)
		}
		c.HasKeyPrefix = true
		want(t, connect(t, c).Accepts(own, nil), problem.InvalidSpec)
	}
}

var signer = regexp.MustCompile(`Credential=([^/]+)/`)

// trustingSTS gives sessions of an hour, whose key is named after the role. The role last wants an external ID.
type trustingSTS struct {
	clock *clocktesting.FakePassiveClock
	mu    sync.Mutex
	steps []string
}

func (s *trustingSTS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller := "token"
	if match := signer.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		caller = match[1]
	}
	_, role, isLogin := strings.Cut(r.FormValue("RoleArn"), "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, caller+">"+role)
	switch {
	case !isLogin:
	case role == "last" && r.FormValue("ExternalId") != "shop":
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprintf(w, `<ErrorResponse><Error><Code>AccessDenied</Code><Message>%s</Message></Error></ErrorResponse>`, storetest.Canary)
	default:
		answer := strings.ReplaceAll(assumed, "AssumeRoleWithWebIdentity", r.FormValue("Action"))
		_, _ = fmt.Fprintf(w, answer, role, s.clock.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}
}

// take returns who has assumed what since it was last called. A call to the store itself assumes nothing.
func (s *trustingSTS) take() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps := strings.Join(s.steps, " ")
	s.steps = nil
	return steps
}

func TestRoleChains(t *testing.T) {
	sts := &trustingSTS{clock: clocktesting.NewFakePassiveClock(time.Now())}
	url := serve(t, sts.ServeHTTP)
	for start, c := range map[string]aws.Config{"TENANT>hop": static(url), "token>app app>hop": withRole(url)} {
		c.Clock = sts.clock
		c.STSEndpoint = url
		c.Roles = []amazon.Role{{ARN: "arn:aws:iam::111111111111:role/hop"}, {ARN: "arn:aws:iam::222222222222:role/last", ExternalID: "shop"}}
		client := connect(t, c)
		for _, step := range []struct {
			wait  time.Duration
			calls string
		}{{0, start + " hop>last last>"}, {50 * time.Minute, "last>"}, {6 * time.Minute, start + " hop>last last>"}} {
			sts.clock.SetTime(sts.clock.Now().Add(step.wait))
			want(t, client.Check(t.Context()), "")
			if got := sts.take(); got != step.calls {
				t.Errorf("got %q, want %q", got, step.calls)
			}
		}

		c.Roles[1].ExternalID = "other"
		err := connect(t, c).Check(t.Context())
		want(t, err, problem.StoreDenied)
		if text := err.Error(); !strings.Contains(text, "role/last") || !strings.Contains(text, "external ID") || strings.Contains(text, storetest.Canary) {
			t.Errorf("got %v", err)
		}
		if got := sts.take(); got != start+" hop>last" {
			t.Errorf("after a refusal, got %q", got)
		}
	}
}

func TestBadRoles(t *testing.T) {
	good := amazon.Role{ARN: "arn:aws:iam::111111111111:role/app"}
	for _, roles := range [][]amazon.Role{{{ARN: "app"}}, {{ARN: good.ARN, ExternalID: "a b"}}, {good, good, good, good, good, good}} {
		c := static("http://127.0.0.1:1")
		c.Roles = roles
		_, err := aws.New(t.Context(), c)
		want(t, err, problem.InvalidStore)
	}
}
