package token

import (
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

var (
	now  = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)
	spec = Spec{Account: kube.Ref{Kind: kube.ServiceAccount, Namespace: "shop", Name: "robot"}, Audiences: []string{"vault"}, Lifetime: time.Hour}
)

// jwt returns a token that lasts for half an hour, which is less than spec asks for.
func jwt(issued time.Time, audience, accountUID string) sensitive.Value {
	payload := fmt.Appendf(nil, `{"aud":[%q],"iat":%d,"exp":%d,"kubernetes.io":{"serviceaccount":{"uid":%q}}}`,
		audience, issued.Unix(), issued.Add(30*time.Minute).Unix(), accountUID)
	return sensitive.FromString("header." + base64.RawURLEncoding.EncodeToString(payload) + ".signature")
}

// Ledgers store the parameters, so another text would show every token as changed after an upgrade.
func TestTheParametersStayAsReleased(t *testing.T) {
	if got, want := plan.AsGenerated(New("token", spec)).Parameters(), `token ["vault"] 1h0m0s`; got != want {
		t.Errorf("the parameters are %s, want %s", got, want)
	}
}

func TestATokensLifeComesFromItsClaims(t *testing.T) {
	for name, test := range map[string]struct {
		token   sensitive.Value
		renewIn time.Duration
		unfit   string
	}{
		"a new token":                 {token: jwt(now, "vault", "uid"), renewIn: 20 * time.Minute},
		"a clock that is a bit ahead": {token: jwt(now.Add(time.Minute), "vault", "uid"), renewIn: 21 * time.Minute},
		"a clock that is far ahead":   {token: jwt(now.Add(time.Hour), "vault", "uid")},
		"another account":             {token: jwt(now, "vault", "former"), unfit: "its account has changed"},
		"another audience":            {token: jwt(now, "other", "uid"), unfit: "its audiences have changed"},
		"no JWT":                      {token: sensitive.FromString("a.b.c"), unfit: "it is not an expiring token"},
	} {
		life := generator{Spec: spec, accountUID: "uid"}.Life(value.Of(test.token), value.Env{Now: now})
		if life.Unfit != test.unfit {
			t.Errorf("%s: it is unfit because %q, want %q", name, life.Unfit, test.unfit)
		}
		if renewIn := life.RenewAt.Sub(now); test.unfit == "" && renewIn != test.renewIn {
			t.Errorf("%s: it is renewed in %v, want %v", name, renewIn, test.renewIn)
		}
	}
}

func TestATokenIsRequestedOnlyForAnAccountThatAgrees(t *testing.T) {
	account := func(allows string) plan.Answer[*kube.Object] {
		return plan.Answer[*kube.Object]{Value: &kube.Object{Meta: kube.Meta{UID: "uid", Annotations: map[string]string{kube.AllowTokens: allows}}}}
	}
	for name, test := range map[string]struct {
		read plan.Answer[*kube.Object]
		// refusal is empty if a token is requested.
		refusal problem.Reason
	}{
		"it agrees":         {read: account("true")},
		"it does not agree": {read: account("false"), refusal: problem.NoConsent},
		"it does not exist": {refusal: problem.InputMissing},
		"it cannot be read": {read: plan.Answer[*kube.Object]{Err: errors.New("timeout")}, refusal: problem.APIError},
	} {
		t.Run(name, func(t *testing.T) {
			recipe := &plan.Recipe{Type: corev1.SecretTypeOpaque, Values: []plan.Value{New("token", spec)}, Template: render.Template{"out": render.Part("token", value.Whole)}}
			snapshot := &plan.Snapshot{Recipe: recipe, Now: now, Answers: plan.NewAnswers()}
			snapshot.Answers.Objects[spec.Account] = test.read
			decision := plan.Decide(snapshot)
			if test.refusal != "" {
				if failure := problem.From(decision.Err); failure == nil || failure.Reason != test.refusal {
					t.Fatalf("the problem is %v, want %s", failure, test.refusal)
				}
				return
			}
			if len(decision.Requests) != 1 {
				t.Fatalf("the requests are %v", decision.Requests)
			}
			token := jwt(now, "vault", "uid")
			snapshot.Answers.Calls[decision.Requests[0].(plan.Perform).Call.Key()] = plan.Answer[any]{Value: token}
			decision = plan.Decide(snapshot)
			if !decision.Secret.Goal.Content.Data["out"].Equal(token) || !decision.Wake.Equal(now.Add(20*time.Minute)) {
				t.Errorf("the token is not published, or is renewed at %v", decision.Wake)
			}
		})
	}
}
