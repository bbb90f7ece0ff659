// Package token is the source of values that are expiring ServiceAccount tokens.
package token

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

// Spec says what token to ask for.
type Spec struct {
	// Account must be in the owner's namespace.
	Account kube.Ref
	// Audiences, if empty, is the API server's own.
	Audiences []string
	Lifetime  time.Duration
}

// New returns a value that is a token, and is renewed before it expires.
func New(name string, spec Spec) plan.Value {
	g := generator{Spec: spec, valueName: name}
	return &tokenValue{Generated: plan.Generated{Named: plan.Named(name), Generator: g}, unresolved: g}
}

type tokenValue struct {
	plan.Generated
	unresolved generator
}

// Resolve reads the account, which must have agreed to tokens being requested for it.
func (v *tokenValue) Resolve(inputs *plan.Inputs) (plan.Resolved, error) {
	g := v.unresolved
	g.inputs = inputs
	unavailable := g.readAccount()
	return plan.Resolved{Generator: g, Unavailable: unavailable}, nil
}

func (g *generator) readAccount() error {
	account, err := g.inputs.Object(g.Account)
	if err != nil {
		return err
	}
	if account == nil {
		return kube.CheckAllowsTokens(g.Account, nil)
	}
	g.accountUID = account.UID
	return kube.CheckAllowsTokens(g.Account, &account.Meta)
}

// generator is a value.Perishable, and the plan.Call that requests its token.
type generator struct {
	Spec
	valueName string
	// Resolve sets these. The UID stays empty if the account cannot be read.
	inputs     *plan.Inputs
	accountUID types.UID
}

func (generator) Parts() []string { return []string{value.Whole} }

func (g generator) Parameters() string {
	return fmt.Sprintf("%s%q %v", plan.TokenPrefix, g.Audiences, g.Lifetime)
}

func (g generator) Generate(value.Env) (sensitive.Data, error) {
	token, err := g.inputs.Call(g)
	if err != nil {
		return nil, err
	}
	return value.Of(token.(sensitive.Value)), nil
}

func (g generator) Key() string { return "token for " + g.valueName }

func (g generator) Do(ctx context.Context, cluster *kube.Cluster) (any, error) {
	return cluster.RequestToken(ctx, g.Account, g.Audiences, g.Lifetime)
}

// Life goes by the token's claims, since the API server may grant less time than was asked for.
func (g generator) Life(parts sensitive.Data, env value.Env) value.Life {
	claims, ok := claimsOf(parts[value.Whole])
	if !ok {
		return value.Life{Unfit: "it is not an expiring token"}
	}
	lifetime := claims.Expires - claims.IssuedAt
	life := value.Life{NotAfter: time.Unix(claims.Expires, 0), RenewAt: time.Unix(claims.Expires-lifetime/3, 0)}
	// A token from a clock that ran far ahead would otherwise be kept until that time
	// comes. A small difference between two clocks must not renew it over and over.
	if claims.IssuedAt > env.Now.Unix()+lifetime {
		life.RenewAt = env.Now
	}
	switch {
	case g.accountUID == "":
	case claims.Kubernetes.Account.UID != g.accountUID:
		life.Unfit = "its account has changed"
	case len(g.Audiences) > 0 && !slices.Equal(claims.Audiences, g.Audiences):
		life.Unfit = "its audiences have changed"
	}
	return life
}

type claims struct {
	Audiences  []string `json:"aud"`
	IssuedAt   int64    `json:"iat"`
	Expires    int64    `json:"exp"`
	Kubernetes struct {
		Account struct {
			UID types.UID `json:"uid"`
		} `json:"serviceaccount"`
	} `json:"kubernetes.io"`
}

// claimsOf reads a JWT that expires. It does not check the signature, as the token comes from our own ledger.
func claimsOf(token sensitive.Value) (found claims, ok bool) {
	_, rest, _ := strings.Cut(string(token.Reveal()), ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &found) != nil {
		return claims{}, false
	}
	return found, found.Expires != 0
}
