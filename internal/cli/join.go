package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/join"
)

// memberFlags choose the two clusters of join and unjoin.
type memberFlags struct {
	hub, member                      kubeFlags
	systemNamespace, memberNamespace string
	hubOnly                          bool
}

func (f *memberFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.hub.kubeconfig, "kubeconfig", "", "the kubeconfig file; by default $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&f.hub.overrides.CurrentContext, "context", "", "the hub's context; by default the current one")
	flags.StringVar(&f.member.overrides.CurrentContext, "member-context", "", "the member's context")
	flags.StringVar(&f.member.kubeconfig, "member-kubeconfig", "", "the file that has it; by default the same")
	flags.StringVar(&f.systemNamespace, "system-namespace", defaultSystemNamespace, "the hub's namespace for credentials")
	flags.StringVar(&f.memberNamespace, "member-namespace", defaultSystemNamespace, "the member's namespace for the account")
	// These fail only for a flag that is not there.
	_ = cmd.RegisterFlagCompletionFunc("context", f.hub.completeContexts)
	_ = cmd.RegisterFlagCompletionFunc("member-context", f.hub.completeContexts)
}

// connect returns no config for the member if it is to be left out.
func (f *memberFlags) connect(name string) (c join.Clusters, member *rest.Config, err error) {
	switch chosen := f.member.kubeconfig+f.member.overrides.CurrentContext != ""; {
	case !dialect.IsNamespaceName(name):
		return c, nil, fmt.Errorf("%q cannot name a member; use at most 63 lower-case letters, digits and dashes", name)
	case !dialect.IsNamespaceName(f.systemNamespace) || !dialect.IsNamespaceName(f.memberNamespace):
		return c, nil, errors.New("--system-namespace and --member-namespace must be namespaces' names")
	case chosen && f.hubOnly:
		return c, nil, errors.New("--hub-only takes no member to connect to")
	case !chosen && !f.hubOnly:
		return c, nil, errors.New("say which cluster the member is, with --member-context or --member-kubeconfig")
	}
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
		return c, nil, err
	}
	open := func(flags kubeFlags) (client.Client, *rest.Config, error) {
		config, _, err := flags.load()
		if err != nil {
			return nil, nil, err
		}
		config.Timeout, config.WarningHandler = 30*time.Second, rest.NoWarnings{}
		c, err := client.New(config, client.Options{Scheme: kinds, FieldOwner: cliManager})
		return c, config, err
	}
	c.SystemNamespace, f.member.kubeconfig = f.systemNamespace, cmp.Or(f.member.kubeconfig, f.hub.kubeconfig)
	if c.Hub, _, err = open(f.hub); err != nil || f.hubOnly {
		return c, nil, err
	}
	c.Member, member, err = open(f.member)
	return c, member, err
}

func joinCommand() *cobra.Command {
	var f memberFlags
	var request join.Request
	var terms termsFlags
	var await bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "join NAME --member-context CONTEXT",
		Short: "Register another cluster as a member",
		Long: "Create an account on the member with just the rights that delivery needs, and register it here as a MemberCluster.\n" +
			"It uses your own rights on both. Run it again to change a member: what no flag names stays as it is.",
		Example: `  keyward join eu-1 --member-context eu-1 --allowed-namespaces databases --label env=prod --wait
  keyward join edge --member-context edge --allowed-namespaces databases --watch-namespaces databases`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			clusters, config, err := f.connect(args[0])
			if err != nil {
				return err
			}
			request.Name, request.Namespace, request.Config = args[0], f.memberNamespace, config
			request.Amend = func(spec *v1alpha1.MemberClusterSpec) { terms.amend(spec, cmd.Flags().Changed) }
			cluster, err := clusters.Join(cmd.Context(), request)
			if err == nil && await {
				err = awaitMember(cmd.Context(), clusters.Hub, cluster, timeout)
			}
			if err != nil {
				return err
			}
			note := ""
			if cluster.Spec.AllowedNamespaces == nil {
				note = "; no namespace may deliver to it until you set --allowed-namespaces"
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "membercluster/%s joined%s\n", cluster.Name, note)
			return err
		},
	}
	f.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&request.Server, "server", "", "the member's URL as the hub reaches it; by default the context's")
	flags.StringToStringVar(&request.Labels, "label", nil, "labels for selectors to choose it by, as key=value")
	flags.StringSliceVar(&terms.allowed, "allowed-namespaces", nil, "namespaces of the hub (names or globs) that may deliver to it; by default none")
	flags.StringSliceVar(&terms.targets, "target-namespaces", nil, "where they may deliver to (names or globs); by default {namespace}, their own name")
	flags.StringSliceVar(&terms.watched, "watch-namespaces", nil, "grant rights only in these namespaces of the member, which must exist")
	flags.BoolVar(&terms.createNamespaces, "create-namespaces", false, "create a missing namespace when a delivery names it")
	flags.BoolVar(&terms.tokens.ExistingAccounts, "existing-accounts", false, "also mint tokens for accounts that Keyward did not create")
	flags.BoolVar(&terms.tokens.Collect, "collect-tokens", false, "let deliveries bring minted tokens back to the hub")
	flags.BoolVar(&await, "wait", false, "wait until the controller has reached it")
	flags.DurationVar(&timeout, "timeout", time.Minute, "how long to wait")
	return cmd
}

// termsFlags are the fields of a MemberCluster that join can set.
type termsFlags struct {
	allowed, targets, watched []string
	createNamespaces          bool
	tokens                    v1alpha1.TokenPermissions
}

func (f *termsFlags) amend(spec *v1alpha1.MemberClusterSpec, given func(flag string) bool) {
	if given("allowed-namespaces") {
		if spec.AllowedNamespaces = (&v1alpha1.NamespaceSelection{Names: typed[v1alpha1.NamespacePattern](f.allowed)}); len(listOf(f.allowed)) == 0 {
			spec.AllowedNamespaces = nil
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

func unjoinCommand() *cobra.Command {
	var f memberFlags
	var removeCopies bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "unjoin NAME --member-context CONTEXT",
		Short: "Undo a join",
		Long:  "Remove a member's registration and credential here, and the account there. Its copies stay, unless you say otherwise.",
		Example: `  keyward unjoin eu-1 --member-context eu-1 --remove-copies
  keyward unjoin eu-1 --hub-only`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			patience, copies := time.Duration(0), "stay"
			if removeCopies {
				patience, copies = max(timeout, time.Second), "are gone"
			}
			clusters, _, err := f.connect(args[0])
			if err == nil {
				err = clusters.Unjoin(cmd.Context(), args[0], f.memberNamespace, patience)
			}
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "membercluster/%s unjoined; its copies %s\n", args[0], copies)
			}
			return err
		},
	}
	f.bind(cmd)
	cmd.Flags().BoolVar(&f.hubOnly, "hub-only", false, "leave the member alone, as when it no longer exists")
	cmd.Flags().BoolVar(&removeCopies, "remove-copies", false, "first have the controller remove its copies there, and wait for that")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait")
	cmd.MarkFlagsMutuallyExclusive("hub-only", "remove-copies")
	return cmd
}
