package member

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// Access is all that it takes to reach a member. It names no file.
type Access struct {
	Server, ServerName string
	// CA, unless empty, replaces the system's authorities.
	CA       sensitive.Value
	Insecure bool

	Token, Certificate, Key sensitive.Value
	// Helper, unless nil, is a command that prints a token.
	Helper *Helper

	ProxyURL    string
	ProxyHeader map[string]string

	// Namespaces limits the watches. Empty means the whole cluster.
	Namespaces []string
	// Restarts says that the member lets us restart its workloads, and watch its pods.
	Restarts bool
}

func (a Access) equal(b Access) bool {
	sameServer := a.Server == b.Server && a.ServerName == b.ServerName && a.CA.Equal(b.CA) && a.Insecure == b.Insecure
	sameCredential := a.Token.Equal(b.Token) && a.Certificate.Equal(b.Certificate) && a.Key.Equal(b.Key) && a.Helper.equal(b.Helper)
	sameProxy := a.ProxyURL == b.ProxyURL && maps.Equal(a.ProxyHeader, b.ProxyHeader)
	sameReach := slices.Equal(a.Namespaces, b.Namespaces) && a.Restarts == b.Restarts
	return sameServer && sameCredential && sameProxy && sameReach
}

func invalid(format string, args ...any) *problem.Problem {
	return problem.Stall(problem.InvalidMember, format, args...)
}

func parseServer(server string) (*url.URL, error) {
	u, err := url.Parse(server)
	if err != nil || !isPlainHTTPS(u) {
		return nil, invalid("the server must be an https URL, with no user, query or fragment")
	}
	return u, nil
}

func isPlainHTTPS(u *url.URL) bool {
	hasExtras := u.User != nil || u.RawQuery != "" || u.Fragment != ""
	return u.Scheme == "https" && u.Hostname() != "" && !hasExtras
}

// Required returns the value of the first of keys that a credential's Secret has.
func Required(secret *kube.Object, keys ...string) (sensitive.Value, error) {
	for _, key := range keys {
		if content := secret.Data[key]; content.Len() > 0 {
			return content, nil
		}
	}
	return sensitive.Value{}, problem.Wait(problem.CredentialMissing, "%s has no key %s; add it", secret.Ref, strings.Join(keys, " or "))
}

// FromKubeconfig takes from a kubeconfig only what is safe to use, and refuses
// one that asks for more. client-go's own loader would open files and run
// commands before there was anything to check. No error quotes the file.
func FromKubeconfig(text sensitive.Value, contextName string) (Access, error) {
	config, err := clientcmd.Load(text.Reveal())
	if err != nil {
		return Access{}, invalid("the kubeconfig cannot be parsed")
	}
	contextName = cmp.Or(contextName, config.CurrentContext)
	if contextName == "" && len(config.Contexts) == 1 {
		contextName = slices.Collect(maps.Keys(config.Contexts))[0]
	}
	context := config.Contexts[contextName]
	if context == nil {
		return Access{}, invalid("the kubeconfig lacks the context to use; name one that it has")
	}
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if cluster == nil || user == nil {
		return Access{}, invalid("the kubeconfig lacks the cluster or the user that its context names")
	}
	if err := refuseUnsafeFields(cluster, user); err != nil {
		return Access{}, err
	}
	access := Access{
		Server:      cluster.Server,
		ServerName:  cluster.TLSServerName,
		CA:          sensitive.New(cluster.CertificateAuthorityData),
		Token:       sensitive.FromString(user.Token),
		Certificate: sensitive.New(user.ClientCertificateData),
		Key:         sensitive.New(user.ClientKeyData),
	}
	if user.Exec != nil {
		access.Helper, err = helperOf(user.Exec, cluster)
	}
	return access, err
}

func refuseUnsafeFields(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	for _, field := range []struct {
		name   string
		set    bool
		remedy string
	}{
		{"tokenFile", user.TokenFile != "", "use token"},
		{"client-certificate", user.ClientCertificate != "", "use client-certificate-data"},
		{"client-key", user.ClientKey != "", "use client-key-data"},
		{"certificate-authority", cluster.CertificateAuthority != "", "use certificate-authority-data"},
		{"auth-provider", user.AuthProvider != nil, "use a token, a certificate or exec"},
		{"username", user.Username+user.Password != "", "use a token or a certificate"},
		{"insecure-skip-tls-verify", cluster.InsecureSkipTLSVerify, "use certificate-authority-data"},
		{"proxy-url", cluster.ProxyURL != "", "give the controller HTTPS_PROXY"},
		// Ignoring these would act with more rights than were meant.
		{"as", user.Impersonate+user.ImpersonateUID != "" || len(user.ImpersonateGroups)+len(user.ImpersonateUserExtra) > 0, "use that user's own credential"},
	} {
		if field.set {
			return invalid("the kubeconfig sets %s, which is not accepted; %s", field.name, field.remedy)
		}
	}
	if user.Token == "" && len(user.ClientCertificateData) == 0 && user.Exec == nil {
		return invalid("the kubeconfig has no credential; give its user a token or a certificate")
	}
	return nil
}

// kubeconfig returns a file for the same server, with token in place of our own credential.
func (a Access) kubeconfig(name, namespace string, token sensitive.Value) (sensitive.Value, error) {
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: a.Server, TLSServerName: a.ServerName, CertificateAuthorityData: pemtext.Separate(a.CA.Reveal())}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: string(token.Reveal())}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
	return sensitive.New(text), err
}
