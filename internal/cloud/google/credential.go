package google

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
	oauthgoogle "golang.org/x/oauth2/google"
	"golang.org/x/oauth2/google/externalaccount"
	"golang.org/x/oauth2/jwt"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// A tenant's credential goes to these addresses and no others.
const (
	oauthURL         = "https://oauth2.googleapis.com/token"
	exchangeURL      = "https://sts.googleapis.com/v1/token"
	impersonationURL = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"
)

// Hosts returns the egress.Service.Hosts of an API, and of the logins for it. api is a
// regular expression for what comes before .googleapis.com.
func Hosts(api string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + api + `|oauth2|sts|iamcredentials)\.googleapis\.com:443$`)
}

const (
	scope = "https://www.googleapis.com/auth/cloud-platform"
	// oldOAuthURL is in keys from before 2018.
	oldOAuthURL = "https://accounts.google.com/o/oauth2/token"
	iamPrefix   = "//iam.googleapis.com/"
	jwtType     = "urn:ietf:params:oauth:token-type:jwt"
	awsType     = "urn:ietf:params:aws:token-type:aws4_request"
)

var (
	emailPattern       = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*@[a-z0-9.-]+\.gserviceaccount\.com$`)
	providerPattern    = regexp.MustCompile(`^projects/\d+/locations/[a-z0-9-]+/workloadIdentityPools/[a-z0-9.-]+/providers/[a-z0-9-]+$`)
	gkeNamePattern     = lazy.Regexp(`^[a-z][a-z0-9-]{0,62}$`)
	gkeProviderPattern = regexp.MustCompile(`^identitynamespace:([a-z0-9.-]+):https://\S+$`)
)

// credential returns a source for one login. Google's sources keep the context
// that they were made with, so none is used twice.
type credential func(context.Context) (oauth2.TokenSource, error)

func (i Identity) credential() (credential, error) {
	switch {
	case i.count() == 0:
		return nil, invalidStore("the Google credential is missing or empty")
	case i.count() > 1:
		return nil, invalidStore("more than one Google credential is given; keep one")
	case i.Ambient:
		return ambientCredential, nil
	case i.Federation != nil:
		return i.Federation.credential()
	case i.GKE != nil:
		return i.GKE.credential()
	}
	return keyCredential(i.ServiceAccountKey)
}

func invalidStore(format string, args ...any) error {
	return problem.Stall(problem.InvalidStore, format, args...)
}

// keyCredential never shows the JSON to Google's library, which would follow
// what it says about files to read, commands to run and addresses to post to.
func keyCredential(text sensitive.Value) (credential, error) {
	config, err := parseKey(text)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (oauth2.TokenSource, error) { return config.TokenSource(ctx), nil }, nil
}

func parseKey(text sensitive.Value) (*jwt.Config, error) {
	var key struct {
		Type           string `json:"type"`
		Email          string `json:"client_email"`
		PrivateKeyID   string `json:"private_key_id"`
		PrivateKey     string `json:"private_key"`
		TokenURI       string `json:"token_uri"`
		UniverseDomain string `json:"universe_domain"`
	}
	switch err := json.Unmarshal(text.Reveal(), &key); {
	case err != nil:
		return nil, invalidStore("the Google credential is not the JSON of a service account key")
	case key.Type != "service_account":
		return nil, invalidStore("the Google credential's type must be service_account; for federation, name a ServiceAccount instead")
	case key.TokenURI != "" && key.TokenURI != oauthURL && key.TokenURI != oldOAuthURL:
		return nil, invalidStore("the Google credential's token_uri must be %s", oauthURL)
	case key.UniverseDomain != "" && key.UniverseDomain != "googleapis.com":
		return nil, invalidStore("the Google credential's universe_domain must be googleapis.com")
	case !emailPattern.MatchString(key.Email):
		return nil, invalidStore("the Google credential's client_email is not the address of a service account")
	case !isRSAKey(key.PrivateKey):
		return nil, invalidStore("the Google credential's private_key is not an RSA key in PEM")
	}
	return &jwt.Config{Email: key.Email, PrivateKeyID: key.PrivateKeyID, PrivateKey: []byte(key.PrivateKey), TokenURL: oauthURL, Scopes: []string{scope}}, nil
}

func isRSAKey(text string) bool {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return false
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	_, ok := key.(*rsa.PrivateKey)
	return ok && err == nil
}

func (f Federation) credential() (credential, error) {
	config := externalaccount.Config{SubjectTokenType: cmp.Or(f.TokenType, jwtType), TokenURL: exchangeURL, Scopes: []string{scope}}
	if provider := strings.TrimPrefix(f.Audience, iamPrefix); providerPattern.MatchString(provider) {
		config.Audience = iamPrefix + provider
		f.TokenAudience = cmp.Or(f.TokenAudience, "https:"+config.Audience)
	} else if m := gkeProviderPattern.FindStringSubmatch(f.Audience); m != nil {
		config.Audience = f.Audience
		f.TokenAudience = cmp.Or(f.TokenAudience, m[1])
	} else {
		return nil, invalidStore("%q is not a workload identity provider: projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER", f.Audience)
	}
	if f.ServiceAccountEmail != "" {
		if !emailPattern.MatchString(f.ServiceAccountEmail) {
			return nil, invalidStore("%q is not the address of a Google service account", f.ServiceAccountEmail)
		}
		config.ServiceAccountImpersonationURL = impersonationURL + f.ServiceAccountEmail + ":generateAccessToken"
	}
	if f.AWS != nil {
		config.SubjectTokenType, config.AwsSecurityCredentialsSupplier = awsType, f.AWS
		return func(ctx context.Context) (oauth2.TokenSource, error) {
			return externalaccount.NewTokenSource(ctx, config)
		}, nil
	}
	if f.Tokens == nil {
		return nil, invalidStore("federation with Google needs a ServiceAccount")
	}
	return func(ctx context.Context) (oauth2.TokenSource, error) {
		token, err := f.Tokens(ctx, f.TokenAudience)
		if err != nil {
			return nil, problem.From(err)
		}
		if token.Len() == 0 {
			return nil, problem.Retry(problem.StoreError, "the ServiceAccount's token is empty")
		}
		once := config
		once.SubjectTokenSupplier = subjectToken{token}
		return externalaccount.NewTokenSource(ctx, once)
	}, nil
}

func (g GKE) credential() (credential, error) {
	if g.Metadata != nil && (g.Project == "" || g.Location == "" || g.Cluster == "") {
		return g.completedCredential, nil
	}
	for _, name := range []string{g.Project, g.Location, g.Cluster} {
		if !gkeNamePattern().MatchString(name) {
			return nil, invalidStore("%q cannot be a GKE cluster's project ID, location or name, which begin with a letter and have only lower-case letters, digits and hyphens", name)
		}
	}
	audience := fmt.Sprintf("identitynamespace:%[1]s.svc.id.goog:https://container.googleapis.com/v1/projects/%[1]s/locations/%[2]s/clusters/%[3]s", g.Project, g.Location, g.Cluster)
	return Federation{Audience: audience, ServiceAccountEmail: g.ServiceAccountEmail, Tokens: g.Tokens}.credential()
}

type subjectToken struct{ sensitive.Value }

func (t subjectToken) SubjectToken(context.Context, externalaccount.SupplierOptions) (string, error) {
	return string(t.Reveal()), nil
}

// ambientCredential may ask the metadata server, which Google's library does
// with a client of its own: the guarded one would refuse that address.
func ambientCredential(ctx context.Context) (oauth2.TokenSource, error) {
	found, err := oauthgoogle.FindDefaultCredentials(ctx, scope)
	if err != nil {
		return nil, problem.Retry(problem.InvalidStore, "Keyward has no usable Google identity; give it Workload Identity or GOOGLE_APPLICATION_CREDENTIALS")
	}
	return found.TokenSource, nil
}
