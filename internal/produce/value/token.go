package value

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Account is a ServiceAccount that tokens can be had for.
type Account struct {
	UID  string
	Mint func(audiences []string, lifetime time.Duration) (sensitive.Value, error)
}

// Token generates expiring ServiceAccount tokens.
type Token struct {
	// Audiences, if empty, is the API server's own.
	Audiences []string
	Lifetime  time.Duration
}

func (Token) Parts() []string { return []string{Whole} }

func (t Token) Parameters() string { return fmt.Sprintf("token %q %v", t.Audiences, t.Lifetime) }

// IsToken reports whether these are the Parameters of a Token.
func IsToken(parameters string) bool { return strings.HasPrefix(parameters, "token ") }

func (t Token) Generate(env Env) (sensitive.Data, error) {
	token, err := env.Account.Mint(t.Audiences, t.Lifetime)
	return Of(token), err
}

// Life implements Perishable. It goes by the token's claims, since the API
// server may grant less time than was asked for.
func (t Token) Life(parts sensitive.Data, env Env) Life {
	var claims struct {
		Audiences  []string `json:"aud"`
		IssuedAt   int64    `json:"iat"`
		Expires    int64    `json:"exp"`
		Kubernetes struct {
			Account struct {
				UID string `json:"uid"`
			} `json:"serviceaccount"`
		} `json:"kubernetes.io"`
	}
	_, rest, _ := strings.Cut(string(parts[Whole].Reveal()), ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expires == 0 {
		return Life{Unfit: "it is not an expiring token"}
	}
	life := Life{NotAfter: time.Unix(claims.Expires, 0), RenewAt: time.Unix(claims.Expires-(claims.Expires-claims.IssuedAt)/3, 0)}
	// A token from a clock that ran ahead would otherwise be kept until that time
	// comes. A small difference between two clocks must not renew it over and over.
	if lifetime := claims.Expires - claims.IssuedAt; claims.IssuedAt > env.Now.Unix()+lifetime {
		life.RenewAt = env.Now
	}
	switch {
	case env.Account == nil:
	case claims.Kubernetes.Account.UID != env.Account.UID:
		life.Unfit = "its account has changed"
	case len(t.Audiences) > 0 && !slices.Equal(claims.Audiences, t.Audiences):
		life.Unfit = "its audiences have changed"
	}
	return life
}
