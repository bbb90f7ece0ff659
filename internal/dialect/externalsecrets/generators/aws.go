package generators

import (
	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/awssession"
	"keyward.dev/keyward/internal/produce/source/registry"
)

const (
	keyExpiresAt     = "expires_at"
	keyProxyEndpoint = "proxy_endpoint"

	keyAccessKeyID     = "access_key_id"
	keySecretAccessKey = "secret_access_key"
	keySessionToken    = "session_token"
	keyExpiration      = "expiration"
)

func defineECRLogin(spec api.ECRAuthorizationTokenSpec) (definition, error) {
	if err := amazon.CheckRegion(spec.Region); err != nil {
		return definition{}, err
	}
	isPublic := spec.Scope == "public"
	keys := []string{keyUsername, keyPassword, keyExpiresAt}
	if !isPublic {
		keys = append(keys, keyProxyEndpoint)
	}
	keysOf := func(issued credential.Credential) sensitive.Data {
		keys := loginKeys(issued)
		keys[keyExpiresAt] = unixSeconds(issued.NotAfter)
		if !isPublic {
			keys[keyProxyEndpoint] = sensitive.FromString("https://" + string(issued.Parts[registry.PartRegistry].Reveal()))
		}
		return keys
	}
	return definition{isUnguessable: true, issuer: &issuer{
		name: "ecr", asked: spec, keys: keys, server: "ecr " + spec.Region,
		translate: func(env *providers.Environment) credential.Issuer {
			ecr := registry.ECR{
				Region: spec.Region, Endpoint: env.AWSEndpoint("ECR"), STSEndpoint: env.AWSEndpoint("STS"),
				Network: env.AdministratorsNetwork, Identity: env.AWSIdentity(spec.Auth, amazon.Role{ARN: spec.Role}),
			}
			if isPublic {
				ecr.Endpoint = env.AWSEndpoint("ECR_PUBLIC")
				return withKeys{registry.PublicECR(ecr), keysOf}
			}
			return withKeys{ecr, keysOf}
		},
	}}, nil
}

// AWS gives a session for between 15 minutes and 36 hours.
const shortestSession, longestSession = 900, 129_600

func defineAWSSession(spec api.STSSessionTokenSpec) (definition, error) {
	parameters := spec.RequestParameters
	switch seconds := parameters.SessionDuration; {
	case spec.Auth.JWT != nil:
		return definition{}, invalid("AWS gives no session token to a ServiceAccount's role; use auth.secretRef in place of auth.jwt")
	case seconds != 0 && (seconds < shortestSession || seconds > longestSession):
		return definition{}, invalid("sessionDuration is %d; AWS takes from %d to %d seconds", seconds, shortestSession, longestSession)
	}
	if err := amazon.CheckRegion(spec.Region); err != nil {
		return definition{}, err
	}
	return definition{isUnguessable: true, issuer: &issuer{
		name: "sts", asked: spec, keys: []string{keyAccessKeyID, keySecretAccessKey, keySessionToken, keyExpiration}, server: "sts " + spec.Region,
		translate: func(env *providers.Environment) credential.Issuer {
			return withKeys{awssession.Session{
				Region: spec.Region, Endpoint: env.AWSEndpoint("STS"),
				Network: env.AdministratorsNetwork, Identity: env.AWSIdentity(spec.Auth, amazon.Role{ARN: spec.Role}),
				Seconds: int32(parameters.SessionDuration), Device: parameters.SerialNumber, Code: parameters.TokenCode,
			}, sessionKeys}
		},
	}}, nil
}

func sessionKeys(issued credential.Credential) sensitive.Data {
	return sensitive.Data{
		keyAccessKeyID:     issued.Parts[awssession.PartAccessKeyID],
		keySecretAccessKey: issued.Parts[awssession.PartSecretAccessKey],
		keySessionToken:    issued.Parts[awssession.PartSessionToken],
		keyExpiration:      unixSeconds(issued.NotAfter),
	}
}
