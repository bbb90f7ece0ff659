package providers

import (
	"cmp"
	"context"
	"maps"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/amazon"
)

// The annotations by which EKS gives a ServiceAccount a role.
const (
	awsRoleAnnotation     = "eks.amazonaws.com/role-arn"
	awsAudienceAnnotation = "eks.amazonaws.com/audience"
)

// AWSEndpoint returns what the controller's variable AWS_<service>_ENDPOINT says, as for STS. Reach it through AdministratorsNetwork.
func (e *Environment) AWSEndpoint(service string) string {
	return e.connector.Getenv("AWS_" + service + "_ENDPOINT")
}

// AWSIdentity translates an auth block. The roles are assumed in turn, except for one with no ARN.
func (e *Environment) AWSIdentity(auth api.AWSAuth, roles ...amazon.Role) amazon.Identity {
	e.RefuseMethods(auth.Unsupported)
	identity := amazon.Identity{TrustsSTSEndpoint: true}
	for _, role := range roles {
		if role.ARN != "" {
			identity.Roles = append(identity.Roles, role)
		}
	}
	switch {
	case auth.JWT != nil && auth.JWT.ServiceAccountRef == nil:
		e.Refuse(invalidStore("auth.jwt needs serviceAccountRef"))
	case auth.JWT != nil:
		identity.WebIdentity = e.awsWebIdentity(*auth.JWT.ServiceAccountRef)
	case auth.SecretRef != nil:
		identity.AccessKeyID = e.Key(&auth.SecretRef.AccessKeyID)
		identity.SecretAccessKey = e.Key(&auth.SecretRef.SecretAccessKey)
		identity.SessionToken = e.Key(auth.SecretRef.SessionToken)
	case len(auth.Unsupported) == 0:
		identity.Ambient = e.ControllerIdentity()
	}
	return identity
}

func (e *Environment) awsWebIdentity(account api.ServiceAccountRef) *amazon.WebIdentity {
	annotations := e.Annotations(account)
	if e.HasRead() && annotations[awsRoleAnnotation] == "" {
		e.Refuse(problem.Wait(problem.CredentialMissing, "its ServiceAccount %s names no role; give it the annotation %s", account.Name, awsRoleAnnotation))
	}
	audience := annotations[awsAudienceAnnotation]
	return &amazon.WebIdentity{
		RoleARN: annotations[awsRoleAnnotation],
		Tokens:  e.Tokens(TokenRequest{Account: account, Audiences: []string{cmp.Or(audience, amazon.DefaultAudience)}, IsChosenByAccount: audience != ""}),
	}
}

// awsRoles returns a store's chain. Only its last role has an external ID and tags.
func (e *Environment) awsRoles(spec *api.AWSProvider) (roles []amazon.Role) {
	for _, arn := range spec.AdditionalRoles {
		roles = append(roles, amazon.Role{ARN: arn})
	}
	if spec.Role == "" {
		return roles
	}
	last := amazon.Role{ARN: spec.Role, ExternalID: spec.ExternalID, Tags: e.awsSessionTags(spec)}
	if len(last.Tags) > 0 {
		last.TransitiveTags = spec.TransitiveTagKeys
	}
	return append(roles, last)
}

func (e *Environment) awsSessionTags(spec *api.AWSProvider) map[string]string {
	tags := map[string]string{}
	switch spec.SessionTagsPolicy {
	case "", "None":
		for _, tag := range spec.SessionTags {
			tags[tag.Key] = tag.Value
		}
		return tags
	case "Custom":
		maps.Copy(tags, spec.CustomSessionTags)
	case "Simple":
	default:
		e.Refuse(invalidStore("sessionTagsPolicy must be None, Simple or Custom"))
	}
	// These come last, because policies rely on them to tell who is asking.
	tags["esoNamespace"] = e.UserNamespace()
	tags["esoStoreName"] = e.StoreName
	tags["esoStoreKind"] = api.SecretStoreKind
	if e.Origin == InClusterSecretStore {
		tags["esoStoreKind"] = api.ClusterSecretStoreKind
	}
	return tags
}

// awsCredentials returns a function that logs in afresh, for a login elsewhere that needs an AWS identity.
func (e *Environment) awsCredentials(identity amazon.Identity, region string) func(context.Context) (awssdk.Credentials, error) {
	network := e.AdministratorsNetwork.For(egress.Service{Name: "aws", Hosts: stsHosts})
	login := amazon.Login{Identity: identity, Region: region, STSEndpoint: e.AWSEndpoint("STS"), Network: network}
	e.Refuse(problem.From(amazon.CheckRegion(region)))
	return func(ctx context.Context) (none awssdk.Credentials, err error) {
		login := login
		login.HTTPClient, err = network.HTTPClient(nil)
		if err != nil {
			return none, err
		}
		defer login.HTTPClient.CloseIdleConnections()
		provider, err := login.Provider(ctx)
		if err != nil {
			return none, err
		}
		return provider.Retrieve(ctx)
	}
}

var stsHosts = amazon.Hosts("sts")
