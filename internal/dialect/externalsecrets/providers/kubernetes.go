package providers

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/kubernetes"
)

// ownAPIServer is the name of the cluster's own API server in any Pod. It is reached like every other address, and
// never through the controller's own connection, which may lead through a proxy that adds the controller's identity.
const ownAPIServer = "kubernetes.default"

func kubernetesProvider(spec api.Provider) *Provider {
	cluster := spec.Kubernetes
	if cluster == nil {
		return nil
	}
	return &Provider{
		Name: "Kubernetes", Reader: kubernetesReader{}, NameCall: nameKubernetesCall,
		Configure: func(env *Environment) store.NewClient {
			config := kubernetes.Config{Namespace: remoteNamespaceOf(cluster), Network: env.Network}
			if cluster.AuthRef != nil {
				config.Access = env.kubeconfig(cluster.AuthRef)
				config.Network = env.NetworkFrom(cluster.AuthRef.Namespace)
			} else {
				config.Access = env.kubernetesAccess(cluster.Server, cluster.Auth)
			}
			return func(context.Context) (store.Client, error) { return asClient(kubernetes.New(config)) }
		},
	}
}

// asClient keeps a nil pointer from becoming a Client that is not nil.
func asClient[C store.Client](client C, err error) (store.Client, error) {
	if err != nil {
		return nil, err
	}
	return client, nil
}

func remoteNamespaceOf(spec *api.KubernetesProvider) string {
	return cmp.Or(spec.RemoteNamespace, "default")
}

func (e *Environment) kubeconfig(from *api.SecretKeyRef) kubernetes.Access {
	text := e.RawKey(from)
	if text.Len() == 0 {
		return kubernetes.Access{}
	}
	access, err := kubernetes.FromKubeconfig(text)
	e.Refuse(problem.From(err))
	return access
}

func (e *Environment) kubernetesAccess(server api.KubernetesServer, auth *api.KubernetesAuth) kubernetes.Access {
	access := kubernetes.Access{Server: cmp.Or(server.URL, ownAPIServer), CA: e.CA(server.CABundle, server.CAProvider)}
	if auth == nil {
		auth = &api.KubernetesAuth{}
	}
	e.RefuseMethods(auth.Unsupported)
	switch {
	case auth.Token != nil:
		access.Token = e.Key(&auth.Token.BearerToken)
	case auth.ServiceAccount != nil:
		tokens := e.Tokens(TokenRequest{Account: *auth.ServiceAccount})
		access.NewToken = func(ctx context.Context) (sensitive.Value, error) { return tokens(ctx, "") }
	case auth.Cert != nil:
		access.Certificate = e.RawKey(&auth.Cert.ClientCert)
		access.PrivateKey = e.RawKey(&auth.Cert.ClientKey)
	default:
		e.Refuse(invalidStore("it has no login; give it auth.serviceAccount, auth.token, auth.cert or authRef"))
	}
	return access
}

func nameKubernetesCall(request *http.Request) string {
	switch {
	case request.Method == http.MethodPost:
		return "CreateSecret"
	case request.Method == http.MethodPut:
		return "UpdateSecret"
	case request.Method == http.MethodDelete:
		return "DeleteSecret"
	case strings.Contains(request.URL.RawQuery, "limit="):
		return "ListSecrets"
	}
	return "GetSecret"
}
