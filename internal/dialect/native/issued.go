package native

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/account/job"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/source/github"
	"keyward.dev/keyward/internal/produce/source/registry"
	"keyward.dev/keyward/internal/produce/source/vaultlease"
)

// issuers is what the values that another service issues need from the host.
type issuers struct {
	connect.Connector
	systemNamespace string
	// jobs is nil unless Jobs may be run for accounts.
	jobs *job.Cluster
}

func installIssuers(h *dialect.Host) issuers {
	i := issuers{connect.Connector{Settings: h.Stores, Cluster: h.Cluster}, h.SystemNamespace, jobClusterOf(h)}
	h.Produce.RegisterLeases(vaultlease.Kind, vaultlease.Leases{Network: i.TenantNetwork})
	h.ReserveCredentials(func(ctx context.Context, ref kube.Ref) bool { return i.isCredential(ctx, h.Views.Cached, ref) })
	return i
}

// isCredential reports whether a value of a ManagedSecret logs in with the Secret ref.
func (i issuers) isCredential(ctx context.Context, view kube.View, ref kube.Ref) bool {
	var list v1alpha1.ManagedSecretList
	// A kind that cannot be listed has no object that could be served.
	_ = view.List(ctx, &list, client.InNamespace(ref.Namespace), client.UnsafeDisableDeepCopy)
	for _, managed := range list.Items {
		for _, v := range managed.Spec.Values {
			if v.RegistryLogin == nil && v.GitHubToken == nil && v.VaultLease == nil && v.Account == nil {
				continue
			}
			source, _ := sourceOf(valueSpec{Value: v, namespace: ref.Namespace, issuers: i})
			user, isValid := source.(interface{ Inputs() []credential.Input })
			if isValid && slices.ContainsFunc(user.Inputs(), func(input credential.Input) bool { return input.Object == ref }) {
				return true
			}
		}
	}
	return false
}

// issuerOf translates a spec with the credentials that it names.
type issuerOf func(cloud.Credentials) credential.Issuer

// issued completes a source. asked is the part of the spec whose change calls for a new credential.
func (s valueSpec) issued(kind string, asked any, source credential.Source, translate issuerOf) (plan.Value, error) {
	login := connect.Inline{
		Namespace: s.namespace, AllowsAmbient: s.namespace == s.issuers.systemNamespace,
		Translate: func(credentials cloud.Credentials) { translate(credentials) },
	}
	if err := login.Check(); err != nil {
		return nil, err
	}
	text, err := json.Marshal(asked)
	if err != nil {
		return nil, err
	}
	source.Parameters = fmt.Sprintf("%s %x", kind, sha256.Sum256(text))
	source.Inputs = login.Inputs()
	source.Check = func() error { return credential.CheckSpec(translate(connect.StandIns{})) }
	source.Connect = func(ctx context.Context) (credential.Issuer, error) {
		credentials, err := s.issuers.Read(ctx, login)
		if err != nil {
			return nil, err
		}
		return translate(credentials), nil
	}
	return plan.NewIssued(s.name, source), nil
}

// registryLogin uses the administrator's network where the spec chooses no address, as stores do.
func (s valueSpec) registryLogin() (plan.Value, error) {
	settings := s.issuers.Settings
	source := credential.Source{Parts: registry.Parts(), FollowsInputs: true}
	switch spec := s.RegistryLogin; {
	case spec.ECR != nil:
		ecr := spec.ECR
		source.Server = cmp.Or(ecr.Endpoint, "ecr "+ecr.Region)
		return s.issued("ecr", ecr, source, func(credentials cloud.Credentials) credential.Issuer {
			return registry.ECR{
				Region: ecr.Region, Endpoint: ecr.Endpoint, STSEndpoint: ecr.STSEndpoint,
				Network: settings.TenantNetwork, Identity: amazon.IdentityOf(ecr.Auth, credentials),
			}
		})
	case spec.Google != nil:
		source.Server = "google"
		return s.issued("google", spec.Google, source, func(credentials cloud.Credentials) credential.Issuer {
			return registry.Google{Registry: spec.Google.Registry, Network: settings.Network, Identity: google.IdentityOf(spec.Google.Auth, credentials)}
		})
	case spec.ACR != nil:
		source.Server = spec.ACR.Registry
		return s.issued("acr", spec.ACR, source, func(credentials cloud.Credentials) credential.Issuer {
			return registry.ACR{
				Registry: spec.ACR.Registry, Endpoint: settings.AzureEndpoint,
				Network: settings.Network, Identity: azure.IdentityOf(spec.ACR.Auth, credentials),
			}
		})
	}
	return nil, errors.New("it names no registry that this release knows")
}

func (s valueSpec) githubToken() (plan.Value, error) {
	spec := s.GitHubToken
	permissions := plainStrings(spec.Permissions)
	source := credential.Source{Parts: github.Parts(), Server: cmp.Or(spec.URL, "github"), FollowsInputs: true}
	return s.issued("github", spec, source, func(credentials cloud.Credentials) credential.Issuer {
		return github.Installation{
			URL: spec.URL, CA: []byte(spec.CA), Network: s.issuers.TenantNetwork,
			App: strconv.FormatInt(spec.AppID, 10), ID: spec.InstallationID, PrivateKey: credentials.Key(&spec.PrivateKey),
			Repositories: spec.Repositories, Permissions: permissions,
		}
	})
}

func (s valueSpec) vaultLease() (plan.Value, error) {
	spec := s.VaultLease
	interval, err := durationOf("refreshInterval", cmp.Or(spec.RefreshInterval, defaultRefresh))
	if err != nil {
		return nil, err
	}
	asked := *spec
	asked.RefreshInterval = ""
	// A lease ends with a token that is given. It outlives what a login was made with, so a new secret ID restarts nothing.
	source := credential.Source{Server: spec.Address, CheckInterval: interval, FollowsInputs: spec.Auth.Token != nil}
	parameters := plainStrings(spec.Parameters)
	return s.issued("vault", asked, source, func(credentials cloud.Credentials) credential.Issuer {
		return vaultlease.Secret{
			Server: hashicorp.ServerOf(spec.VaultConnection, s.issuers.TenantNetwork), Identity: hashicorp.IdentityOf(spec.Auth, credentials),
			Path: spec.Path, Parameters: parameters,
		}
	})
}

func plainStrings[Text ~string](texts map[string]Text) map[string]string {
	plain := make(map[string]string, len(texts))
	for name, text := range texts {
		plain[name] = string(text)
	}
	return plain
}
