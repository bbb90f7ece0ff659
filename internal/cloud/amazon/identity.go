// Package amazon logs in to AWS, and describes the errors that all its services share.
package amazon

import (
	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// Identity is who to be at AWS. It has exactly one of an access key, WebIdentity and Ambient.
type Identity struct {
	AccessKeyID, SecretAccessKey, SessionToken sensitive.Value
	WebIdentity                                *WebIdentity
	// Ambient is the controller's own identity, so only an administrator may set
	// it. Without it, no setting is taken from the environment.
	Ambient bool
	// Roles are assumed in turn, beginning with that credential.
	Roles []Role
	// TrustsSTSEndpoint says that the endpoint is from the controller's own settings, so that it goes with Ambient.
	TrustsSTSEndpoint bool
}

// Role is one role of a chain. All but its ARN may be empty.
type Role struct {
	ARN, ExternalID string
	// Tags are those of the session, and TransitiveTags names those that pass on to later roles.
	Tags           map[string]string
	TransitiveTags []string
}

// WebIdentity assumes a role with a ServiceAccount's token.
type WebIdentity struct {
	RoleARN string
	// Audience is the token's. It is DefaultAudience if it is empty.
	Audience string
	Tokens   cloud.TokenSource
}

// IdentityOf translates the auth block of a spec.
func IdentityOf(auth v1alpha1.AWSAuth, credentials cloud.Credentials) Identity {
	identity := Identity{Ambient: credentials.Ambient(auth.Ambient)}
	if key := auth.AccessKey; key != nil {
		identity.AccessKeyID = credentials.Key(&key.ID)
		identity.SecretAccessKey = credentials.Key(&key.Secret)
		identity.SessionToken = credentials.Key(key.SessionToken)
	}
	if web := auth.WebIdentity; web != nil {
		identity.WebIdentity = &WebIdentity{RoleARN: web.RoleARN, Audience: web.Audience, Tokens: credentials.Tokens(web.ServiceAccountName)}
	}
	for _, role := range auth.AssumeRoles {
		identity.Roles = append(identity.Roles, Role{ARN: role.RoleARN, ExternalID: role.ExternalID})
	}
	return identity
}

// count is how many ways to log in are set.
func (i Identity) count() (n int) {
	hasKey := i.AccessKeyID.Len()+i.SecretAccessKey.Len()+i.SessionToken.Len() > 0
	for _, isSet := range []bool{hasKey, i.WebIdentity != nil, i.Ambient} {
		if isSet {
			n++
		}
	}
	return n
}
