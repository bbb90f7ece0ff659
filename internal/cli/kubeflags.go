package cli

import (
	"errors"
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
	f.bindImpersonation(cmd, "")
	flags.StringVarP(&f.overrides.Context.Namespace, "namespace", "n", "", "the namespace; by default the context's")
	// These fail only for a flag that is not there.
	_ = cmd.RegisterFlagCompletionFunc("context", f.completeContexts)
	_ = cmd.RegisterFlagCompletionFunc("namespace", f.completeNamespaces)
}

// bindImpersonation adds --as and its companions. where ends their help, if the command uses two clusters.
func (f *kubeFlags) bindImpersonation(cmd *cobra.Command, where string) {
	flags, user := cmd.Flags(), &f.overrides.AuthInfo
	flags.StringVar(&user.Impersonate, "as", "", "the user to impersonate"+where)
	flags.StringArrayVar(&user.ImpersonateGroups, "as-group", nil, "a group to impersonate"+where+", with --as; it can be repeated")
	flags.StringVar(&user.ImpersonateUID, "as-uid", "", "the UID to impersonate"+where+", with --as")
}

func (f *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// load returns the caller's own config, and the namespace that they mean.
func (f *kubeFlags) load() (config *rest.Config, namespace string, err error) {
	if f.overrides.AuthInfo.Impersonate == "" && f.impersonatesGroupOrUID() {
		return nil, "", errors.New("--as-group and --as-uid need a user; name one with --as")
	}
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

func (f *kubeFlags) impersonatesGroupOrUID() bool {
	return len(f.overrides.AuthInfo.ImpersonateGroups) > 0 || f.overrides.AuthInfo.ImpersonateUID != ""
}
