package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/member/join"
	"keyward.dev/keyward/internal/rollout/workload"
)

func joinCommand() *cobra.Command {
	var f memberFlags
	var request join.Request
	var specFlags memberSpecFlags
	var caFile string
	var await bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "join [membercluster/]NAME --member-context CONTEXT",
		Short: "Register another cluster as a member",
		Long: "Create an account on the member with just the rights that delivery needs, and register it here as a MemberCluster.\n" +
			"It uses your own rights on both. Run it again to change a member: what no flag names stays as it is.",
		Example: `  keyward join eu-1 --member-context eu-1 --allowed-namespaces databases --label env=prod --wait
  keyward join edge --member-context edge --allowed-namespaces databases --watch-namespaces databases`,
		Args: oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := memberName(args[0])
			if err != nil {
				return err
			}
			clusters, config, err := f.connect(name)
			if err != nil {
				return err
			}
			request.CA, err = readCA(caFile)
			if err != nil {
				return err
			}
			request.Name = name
			request.Namespace = f.memberNamespace
			request.Config = config
			request.RestartRules = workload.Rules()
			request.Amend = func(spec *v1alpha1.MemberClusterSpec) { specFlags.amend(spec, cmd.Flags().Changed) }
			cluster, err := clusters.Join(cmd.Context(), request)
			if err == nil && await {
				err = awaitMember(cmd.Context(), clusters.Hub, cluster, timeout)
			}
			if err != nil {
				return err
			}
			note := ""
			if cluster.Spec.AllowedNamespaces == nil {
				note = "no namespace may deliver to it until you set --allowed-namespaces"
			}
			return f.print(cmd.OutOrStdout(), name, "Joined", note)
		},
	}
	f.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&request.Server, "server", "", "the member's URL as the hub reaches it; by default the context's")
	flags.StringVar(&caFile, "certificate-authority", "", "a PEM file with the CA that verifies that URL; by default the context's or the member's own")
	flags.StringVar(&request.TLSServerName, "tls-server-name", "", "the name in that server's certificate, if it is not the URL's host")
	flags.StringToStringVar(&request.Labels, "label", nil, "labels for selectors to choose it by, as key=value")
	flags.StringSliceVar(&specFlags.allowed, "allowed-namespaces", nil, "namespaces of the hub (names or globs) that may deliver to it; by default none")
	flags.StringSliceVar(&specFlags.targets, "target-namespaces", nil, "where they may deliver to (names or globs); by default {namespace}, their own name")
	flags.StringSliceVar(&specFlags.watched, "watch-namespaces", nil, "grant rights only in these namespaces of the member, which must exist")
	flags.BoolVar(&specFlags.createNamespaces, "create-namespaces", false, "create a missing namespace when a delivery names it")
	flags.BoolVar(&specFlags.tokens.ExistingAccounts, "existing-accounts", false, "also mint tokens for accounts that Keyward did not create")
	flags.BoolVar(&specFlags.tokens.Collect, "collect-tokens", false, "let deliveries bring minted tokens back to the hub")
	flags.BoolVar(&specFlags.restarts, "restarts", false, "let the hub restart the workloads there that have opted in, and watch its pods")
	flags.BoolVar(&await, "wait", false, "wait until the controller has reached it")
	flags.DurationVar(&timeout, "timeout", time.Minute, "how long to wait")
	return cmd
}

// readCA returns nil if no file is named.
func readCA(file string) ([]byte, error) {
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err == nil {
		err = join.CheckCA(text)
	}
	if err != nil {
		return nil, fmt.Errorf("--certificate-authority: %w", err)
	}
	return text, nil
}

// memberSpecFlags are the fields of a MemberCluster that join can set.
type memberSpecFlags struct {
	allowed, targets, watched  []string
	createNamespaces, restarts bool
	tokens                     v1alpha1.TokenPermissions
}

func (f *memberSpecFlags) amend(spec *v1alpha1.MemberClusterSpec, given func(flag string) bool) {
	if given("allowed-namespaces") {
		spec.AllowedNamespaces = nil
		if names := typed[v1alpha1.NamespacePattern](f.allowed); len(names) > 0 {
			spec.AllowedNamespaces = &v1alpha1.NamespaceSelection{Names: names}
		}
	}
	if given("target-namespaces") {
		spec.TargetNamespaces = typed[v1alpha1.TargetNamespace](f.targets)
	}
	if given("watch-namespaces") {
		spec.WatchNamespaces = typed[v1alpha1.NamespaceName](f.watched)
	}
	if given("create-namespaces") {
		spec.CreateNamespaces = f.createNamespaces
	}
	if given("restarts") {
		spec.Restarts = f.restarts
	}
	if given("existing-accounts") {
		spec.Tokens.ExistingAccounts = f.tokens.ExistingAccounts
	}
	if given("collect-tokens") {
		spec.Tokens.Collect = f.tokens.Collect
	}
}

func typed[S ~string](items []string) (list []S) {
	for _, item := range listOf(items) {
		list = append(list, S(item))
	}
	return list
}

func awaitMember(ctx context.Context, hub client.Reader, cluster *v1alpha1.MemberCluster, timeout time.Duration) error {
	why := "is the controller running?"
	err := wait.PollUntilContextTimeout(ctx, answerPoll, timeout, true, func(ctx context.Context) (bool, error) {
		if err := hub.Get(ctx, client.ObjectKeyFromObject(cluster), cluster); err != nil {
			return false, err
		}
		ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != cluster.Generation {
			return false, nil
		}
		why = ready.Message
		return ready.Status == metav1.ConditionTrue, nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("membercluster/%s is registered, but not ready: %s", cluster.Name, why)
	}
	return err
}
