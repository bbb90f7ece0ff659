package providers

import (
	"context"
	"net/http"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp"
	"keyward.dev/keyward/internal/store/pool"
)

func gcpProvider(spec api.Provider) *Provider {
	project := spec.GCPSM
	if project == nil {
		return nil
	}
	return &Provider{
		Name: "GCP/SecretManager", Reader: gcpReader{fallsBack: project.SecretVersionSelectionPolicy == "LatestOrFetch"}, NameCall: nameGCPCall,
		Configure: func(env *Environment) store.NewClient { return newGCPClient(env, project) },
	}
}

func newGCPClient(env *Environment, spec *api.GCPSMProvider) store.NewClient {
	config := gcp.Config{
		Project: spec.ProjectID, Location: spec.Location, Endpoint: env.GCPEndpoint, Network: env.AdministratorsNetwork,
		Identity: env.GoogleIdentity(spec.Auth, spec.ProjectID),
	}
	if workload := spec.Auth.WorkloadIdentity; config.Project == "" && workload != nil {
		config.Project = workload.ClusterProjectID
	}
	metadata := env.connector.GoogleMetadata
	return func(ctx context.Context) (_ store.Client, err error) {
		config := config
		if config.Project == "" {
			if config.Project, err = metadata(ctx, google.ProjectPath); err != nil {
				return nil, err
			}
		}
		client, err := gcp.New(ctx, config)
		if err != nil {
			return nil, err
		}
		return client, nil
	}
}

func nameGCPCall(request *http.Request) string {
	switch path := request.URL.Path; {
	case !strings.Contains(path, "/secrets"):
		return "GenerateAccessToken"
	case strings.HasSuffix(path, ":access"):
		return "AccessSecretVersion"
	case strings.HasSuffix(path, ":addVersion"):
		return "AddSecretVersion"
	case request.Method == http.MethodPost:
		return "CreateSecret"
	case request.Method == http.MethodPatch:
		return "UpdateSecret"
	case request.Method == http.MethodDelete:
		return "DeleteSecret"
	case strings.HasSuffix(path, "/secrets"):
		return "ListSecrets"
	}
	return "GetSecret"
}

// gcpReader is the Reader of Secret Manager.
type gcpReader struct {
	// fallsBack takes an older version if the latest is disabled or destroyed.
	fallsBack bool
}

func (r gcpReader) Locate(ref api.RemoteRef) (Location, error) {
	switch {
	case ref.MetadataPolicy == api.FetchMetadata:
		return Location{Key: ref.Key, Metadata: true}, nil
	case ref.Version == "latest":
		return Location{Key: ref.Key}, nil
	case ref.Version == "" && r.fallsBack:
		return Location{Key: ref.Key, Version: gcp.NewestEnabled}, nil
	}
	return Location{Key: ref.Key, Version: ref.Version}, nil
}

func (gcpReader) Value(ref api.RemoteRef, version store.Version) (sensitive.Value, error) {
	if about := version.Description; about != nil {
		return gcpLabels(about, ref.Property)
	}
	return property(version.Payload.Bytes, ref.Property)
}

// gcpLabels takes all that follows "labels." or "annotations." for one name.
func gcpLabels(about *store.Description, path string) (sensitive.Value, error) {
	groups := map[string]map[string]string{"annotations": nil, "labels": nil}
	// The operator writes null for a group that is empty.
	if len(about.Annotations) > 0 {
		groups["annotations"] = about.Annotations
	}
	if len(about.Tags) > 0 {
		groups["labels"] = about.Tags
	}
	groupName, name, _ := strings.Cut(path, ".")
	group, isGroup := groups[groupName]
	value, isSet := group[name]
	switch {
	case path == "":
		return marshal(groups), nil
	case isGroup && path == groupName:
		return marshal(group), nil
	case isSet:
		return sensitive.FromString(value), nil
	}
	return sensitive.Value{}, &store.MissingProperty{Property: path, Detail: "with Fetch, name labels, annotations, or one that the secret has, such as labels.team"}
}

func (r gcpReader) Members(ref api.RemoteRef, version store.Version) (sensitive.Data, error) {
	object, err := r.Value(ref, version)
	if err != nil {
		return nil, err
	}
	return members(object)
}

func (r gcpReader) Search(find api.Find) (Search, error) {
	search, err := searchByNameOrTags(find, find.Path)
	if r.fallsBack {
		search.MatchVersion = gcp.NewestEnabled
	}
	return search, err
}

func (gcpReader) Found(_ api.Find, matches []pool.Match) (sensitive.Data, error) {
	return payloads(matches), nil
}
