package generators

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/value"
)

const clusterKind = "ClusterGenerator"

// kind is one that Keyward serves.
type kind struct {
	name   string
	object client.Object
	// list is nil for a kind that never logs in, since only logins are looked for.
	list client.ObjectList
}

var kinds = []kind{
	{"Password", &api.Password{}, nil},
	{"UUID", &api.UUID{}, nil},
	{"SSHKey", &api.SSHKey{}, nil},
	{"ECRAuthorizationToken", &api.ECRAuthorizationToken{}, &api.ECRAuthorizationTokenList{}},
	{"STSSessionToken", &api.STSSessionToken{}, &api.STSSessionTokenList{}},
	{"GCRAccessToken", &api.GCRAccessToken{}, &api.GCRAccessTokenList{}},
	{"ACRAccessToken", &api.ACRAccessToken{}, &api.ACRAccessTokenList{}},
	{"GithubAccessToken", &api.GithubAccessToken{}, &api.GithubAccessTokenList{}},
	{"VaultDynamicSecret", &api.VaultDynamicSecret{}, &api.VaultDynamicSecretList{}},
	{clusterKind, &api.ClusterGenerator{}, &api.ClusterGeneratorList{}},
}

func (k kind) newObject() client.Object { return k.object.DeepCopyObject().(client.Object) }

func (k kind) newList() client.ObjectList { return k.list.DeepCopyObject().(client.ObjectList) }

// definition is what a generator's spec says, whoever uses it. It has a generator or an issuer.
type definition struct {
	generator     value.Generator
	issuer        *issuer
	isUnguessable bool
	// class is the spec's controller.
	class string
}

// define does no I/O. The error is a problem.
func (g *Generators) define(object client.Object) (definition, error) {
	switch object := object.(type) {
	case *api.Password:
		return definePassword(object.Spec)
	case *api.UUID:
		return definition{generator: uuidGenerator{}, isUnguessable: true}, nil
	case *api.SSHKey:
		return defineSSHKey(object.Spec)
	case *api.ECRAuthorizationToken:
		return defineECRLogin(object.Spec)
	case *api.STSSessionToken:
		return defineAWSSession(object.Spec)
	case *api.GCRAccessToken:
		return g.defineGoogleLogin(object.Spec), nil
	case *api.ACRAccessToken:
		return defineACRLogin(object.Spec)
	case *api.GithubAccessToken:
		return defineGitHubToken(object.Spec)
	case *api.VaultDynamicSecret:
		return defineVaultCall(object.Spec)
	case *api.ClusterGenerator:
		inner, err := innerOf(object.Spec)
		if err != nil {
			return definition{}, err
		}
		return g.define(inner)
	}
	return definition{}, unsupported(object.GetObjectKind().GroupVersionKind().Kind)
}

// innerOf returns an object of the kind that a ClusterGenerator names.
func innerOf(spec api.ClusterGeneratorSpec) (client.Object, error) {
	switch specs := spec.Generator; spec.Kind {
	case "Password":
		return &api.Password{Spec: valueOf(specs.Password)}, needs(specs.Password, "passwordSpec")
	case "UUID":
		return &api.UUID{Spec: valueOf(specs.UUID)}, needs(specs.UUID, "uuidSpec")
	case "SSHKey":
		return &api.SSHKey{Spec: valueOf(specs.SSHKey)}, needs(specs.SSHKey, "sshKeySpec")
	case "ECRAuthorizationToken":
		return &api.ECRAuthorizationToken{Spec: valueOf(specs.ECRAuthorizationToken)}, needs(specs.ECRAuthorizationToken, "ecrAuthorizationTokenSpec")
	case "STSSessionToken":
		return &api.STSSessionToken{Spec: valueOf(specs.STSSessionToken)}, needs(specs.STSSessionToken, "stsSessionTokenSpec")
	case "GCRAccessToken":
		return &api.GCRAccessToken{Spec: valueOf(specs.GCRAccessToken)}, needs(specs.GCRAccessToken, "gcrAccessTokenSpec")
	case "ACRAccessToken":
		return &api.ACRAccessToken{Spec: valueOf(specs.ACRAccessToken)}, needs(specs.ACRAccessToken, "acrAccessTokenSpec")
	case "GithubAccessToken":
		return &api.GithubAccessToken{Spec: valueOf(specs.GithubAccessToken)}, needs(specs.GithubAccessToken, "githubAccessTokenSpec")
	case "VaultDynamicSecret":
		return &api.VaultDynamicSecret{Spec: valueOf(specs.VaultDynamicSecret)}, needs(specs.VaultDynamicSecret, "vaultDynamicSecretSpec")
	}
	return nil, unsupported(spec.Kind)
}

func valueOf[Spec any](spec *Spec) (given Spec) {
	if spec != nil {
		given = *spec
	}
	return given
}

func needs[Spec any](spec *Spec, field string) error {
	if spec == nil {
		return invalid("its kind needs generator.%s; add that, or change the kind", field)
	}
	return nil
}

func invalid(format string, args ...any) *problem.Problem {
	return problem.Stall(problem.InvalidSpec, format, args...)
}
