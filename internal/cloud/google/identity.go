// Package google logs in to Google Cloud.
package google

import (
	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// Identity is who to be at Google. It has exactly one of its fields.
type Identity struct {
	// ServiceAccountKey is the JSON of a key file.
	ServiceAccountKey sensitive.Value
	Federation        *Federation
	GKE               *GKE
	// Ambient uses the controller's Application Default Credentials.
	Ambient bool
}

// Federation exchanges a ServiceAccount's token for one of Google's.
type Federation struct {
	// Audience is the resource name of the workload identity provider, with or
	// without //iam.googleapis.com/, or GKE's identitynamespace:POOL:CLUSTER.
	Audience string
	// TokenAudience is what the token is requested for. If it is empty, it is
	// what the provider accepts by default.
	TokenAudience string
	// ServiceAccountEmail, if it is set, is impersonated after the exchange.
	ServiceAccountEmail string
	Tokens              cloud.TokenSource
	// TokenType is that of Tokens, if they are not JWTs.
	TokenType string
	// AWS, in place of Tokens, proves an identity at AWS.
	AWS *AWS
}

// GKE is federation with the pool that GKE keeps for a project's clusters.
type GKE struct {
	Project, Location, Cluster string
	// Metadata, unless nil, is asked at each login for those of the three that are empty.
	Metadata Metadata
	// ServiceAccountEmail, if it is set, is impersonated after the exchange.
	ServiceAccountEmail string
	Tokens              cloud.TokenSource
}

// IdentityOf translates the auth block of a spec.
func IdentityOf(auth v1alpha1.GCPAuth, credentials cloud.Credentials) Identity {
	identity := Identity{ServiceAccountKey: credentials.Key(auth.ServiceAccountKey), Ambient: credentials.Ambient(auth.Ambient)}
	if f := auth.Federation; f != nil {
		identity.Federation = &Federation{
			Audience: f.Provider, TokenAudience: f.Audience, ServiceAccountEmail: f.Impersonate,
			Tokens: credentials.Tokens(f.ServiceAccountName),
		}
	}
	if g := auth.GKE; g != nil {
		identity.GKE = &GKE{
			Project: g.ClusterProject, Location: g.ClusterLocation, Cluster: g.ClusterName, ServiceAccountEmail: g.Impersonate,
			Tokens: credentials.Tokens(g.ServiceAccountName),
		}
	}
	return identity
}

// count is how many ways to log in are set.
func (i Identity) count() (n int) {
	for _, isSet := range []bool{i.ServiceAccountKey.Len() > 0, i.Federation != nil, i.GKE != nil, i.Ambient} {
		if isSet {
			n++
		}
	}
	return n
}
