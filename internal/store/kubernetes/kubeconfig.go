package kubernetes

import (
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// FromKubeconfig returns the server and the credential of a kubeconfig's current context. It refuses one that
// asks for more, because client-go would run commands and open files as the controller. No error quotes the file.
func FromKubeconfig(text sensitive.Value) (Access, error) {
	config, err := clientcmd.Load(text.Reveal())
	if err != nil {
		return Access{}, problem.Stall(problem.InvalidStore, "the kubeconfig cannot be parsed; name the key that holds one")
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil {
		return Access{}, problem.Stall(problem.InvalidStore, "the kubeconfig has no current context; set current-context to one that it has")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if cluster == nil || user == nil {
		return Access{}, problem.Stall(problem.InvalidStore, "the kubeconfig lacks the cluster or the user that its current context names; add it")
	}
	if err := refuseUnsafeFields(cluster, user); err != nil {
		return Access{}, err
	}
	return Access{
		Server: cluster.Server, ServerName: cluster.TLSServerName, CA: cluster.CertificateAuthorityData,
		Token:       sensitive.FromString(user.Token),
		Certificate: sensitive.New(user.ClientCertificateData), PrivateKey: sensitive.New(user.ClientKeyData),
	}, nil
}

func refuseUnsafeFields(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	const useCredential = "use token, or client-certificate-data and client-key-data"
	impersonates := user.Impersonate+user.ImpersonateUID != "" || len(user.ImpersonateGroups)+len(user.ImpersonateUserExtra) > 0
	for _, field := range []struct {
		name   string
		isSet  bool
		remedy string
	}{
		{"exec", user.Exec != nil, useCredential},
		{"auth-provider", user.AuthProvider != nil, useCredential},
		{"username", user.Username+user.Password != "", useCredential},
		{"tokenFile", user.TokenFile != "", "use token"},
		{"client-certificate", user.ClientCertificate != "", "use client-certificate-data"},
		{"client-key", user.ClientKey != "", "use client-key-data"},
		{"certificate-authority", cluster.CertificateAuthority != "", "use certificate-authority-data"},
		{"insecure-skip-tls-verify", cluster.InsecureSkipTLSVerify, "use certificate-authority-data"},
		{"proxy-url", cluster.ProxyURL != "", "remove it, and have an administrator list the server for Keyward's own proxy"},
		// To ignore these would act with more rights than were meant.
		{"as", impersonates, "use that user's own credential"},
	} {
		if field.isSet {
			return problem.Stall(problem.InvalidStore, "the kubeconfig sets %s, which is not accepted; %s", field.name, field.remedy)
		}
	}
	return nil
}
