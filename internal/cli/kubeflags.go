package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeFlags are kubectl's flags for choosing a cluster.
type kubeFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (f *kubeFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig file; by default $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "the kubeconfig context to use")
	flags.StringVar(&f.overrides.AuthInfo.Impersonate, "as", "", "the user to impersonate")
	flags.StringVarP(&f.overrides.Context.Namespace, "namespace", "n", "", "the namespace; by default the context's")
	// These fail only for a flag that is not there.
	_ = cmd.RegisterFlagCompletionFunc("context", f.completeContexts)
	_ = cmd.RegisterFlagCompletionFunc("namespace", f.completeNamespaces)
}

func (f *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// load returns the caller's own config, and the namespace that they mean.
func (f *kubeFlags) load() (config *rest.Config, namespace string, err error) {
	loader := f.loader()
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("no cluster to talk to; set --kubeconfig or %s", clientcmd.RecommendedConfigPathEnvVar)
	}
	if err != nil {
		return nil, "", err
	}
	config.QPS = -1
	namespace, _, err = loader.Namespace()
	return config, namespace, err
}
