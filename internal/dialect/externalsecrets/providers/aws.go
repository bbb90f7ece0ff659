package providers

import (
	"context"
	"net/http"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/pool"
)

func awsProvider(spec api.Provider) *Provider {
	account := spec.AWS
	if account == nil {
		return nil
	}
	provider := &Provider{
		Name: "AWS/SecretsManager", Reader: secretsManagerReader{awsReader{account.Prefix}}, NameCall: nameAWSCall, UsesRetrySettings: true,
		Configure: func(env *Environment) store.NewClient { return newAWSClient(env, account) },
	}
	if account.Service == api.AWSParameterStore {
		provider.Name = "AWS/ParameterStore"
		provider.Reader = parameterReader{awsReader{account.Prefix}}
		provider.CanonicalKey = func(key string) string { return strings.TrimPrefix(key, "/") }
	}
	return provider
}

func newAWSClient(env *Environment, spec *api.AWSProvider) store.NewClient {
	// The spec chooses no address: the region is one of AWS's, and the endpoints are the administrator's.
	config := aws.Config{Region: spec.Region, STSEndpoint: env.AWSEndpoint("STS"), Network: env.AdministratorsNetwork}
	switch spec.Service {
	case api.AWSSecretsManager:
		config.Endpoint = env.AWSEndpoint("SECRETSMANAGER")
	case api.AWSParameterStore:
		config.Service, config.Endpoint = aws.ParameterStore, env.AWSEndpoint("SSM")
		config.FollowsReferences, config.DescribesParameters = true, true
	default:
		env.Refuse(problem.Stall(problem.Unsupported, "Keyward does not support the AWS service %.40q; it has SecretsManager and ParameterStore", spec.Service))
	}
	env.Refuse(checkAWSDeletion(spec.SecretsManager))
	config.Identity = env.AWSIdentity(spec.Auth, env.awsRoles(spec)...)
	return func(ctx context.Context) (store.Client, error) { return aws.New(ctx, config) }
}

func checkAWSDeletion(deletion *api.AWSDeletion) *problem.Problem {
	switch {
	case deletion == nil || deletion.RecoveryWindowInDays == 0:
		return nil
	case deletion.ForceDeleteWithoutRecovery:
		return invalidStore("secretsManager cannot have both forceDeleteWithoutRecovery and recoveryWindowInDays; keep one")
	case deletion.RecoveryWindowInDays < 7 || deletion.RecoveryWindowInDays > 30:
		return invalidStore("secretsManager.recoveryWindowInDays must be from 7 to 30")
	}
	return nil
}

// nameAWSCall takes the name from the header in which the SDK puts it. Only STS has none.
func nameAWSCall(request *http.Request) string {
	if _, operation, hasTarget := strings.Cut(request.Header.Get("X-Amz-Target"), "."); hasTarget {
		return operation
	}
	return "AssumeRole"
}

// awsReader is what the Readers of both services do alike.
type awsReader struct{ prefix string }

func (awsReader) Value(ref api.RemoteRef, version store.Version) (sensitive.Value, error) {
	if about := version.Description; about != nil {
		return property(marshal(store.Without(about.Tags)), ref.Property)
	}
	return property(version.Payload.Bytes, ref.Property)
}

func (r awsReader) Members(ref api.RemoteRef, version store.Version) (sensitive.Data, error) {
	object, err := r.Value(ref, version)
	if err != nil {
		return nil, err
	}
	return members(object)
}

func (awsReader) Found(_ api.Find, matches []pool.Match) (sensitive.Data, error) {
	return payloads(matches), nil
}

type secretsManagerReader struct{ awsReader }

func (r secretsManagerReader) Locate(ref api.RemoteRef) (Location, error) {
	location := Location{Key: r.prefix + ref.Key}
	id, isID := strings.CutPrefix(ref.Version, "uuid/")
	switch {
	case ref.MetadataPolicy == api.FetchMetadata:
		location.Metadata = true
	case isID && id == "":
		return location, invalidEntry("version needs an ID after uuid/")
	case isID:
		location.Version = id
	default:
		location.Version = aws.Stage(ref.Version)
	}
	return location, nil
}

func (secretsManagerReader) Search(find api.Find) (Search, error) {
	search, err := searchByNameOrTags(find, find.Path)
	// Here a secret must have both.
	search.Tags = find.Tags
	return search, err
}

type parameterReader struct{ awsReader }

func (r parameterReader) Locate(ref api.RemoteRef) (Location, error) {
	location := Location{Key: r.prefix + ref.Key, Version: ref.Version}
	// The operator joins the two with a colon, so a manifest may have done that itself.
	if name, version, hasVersion := strings.Cut(location.Key, ":"); hasVersion && name != "arn" && ref.Version == "" {
		location = Location{Key: name, Version: version}
	}
	if ref.MetadataPolicy == api.FetchMetadata {
		return Location{Key: location.Key, Metadata: true}, nil
	}
	return location, nil
}

func (parameterReader) Search(find api.Find) (Search, error) {
	// With no prefix, each name stays as AWS has it, with or without a slash before it.
	folder := withoutEmptySegments(find.Path)
	if folder != "" {
		folder = "/" + folder + "/"
	}
	return searchByNameOrTags(find, folder)
}

// searchByNameOrTags needs one of the two, and the name wins. Each match is named by its whole key.
func searchByNameOrTags(find api.Find, prefix string) (search Search, err error) {
	if find.Name == nil && len(find.Tags) == 0 {
		return search, invalidEntry("with this provider, find needs name or tags")
	}
	search.Key, search.Prefix = prefix, prefix
	if find.Name == nil {
		search.Tags = find.Tags
	}
	search.Pattern, err = namePattern(find)
	return search, err
}
