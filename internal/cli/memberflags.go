package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/member/join"
)

// memberFlags choose the two clusters of join and unjoin.
type memberFlags struct {
	hub, member                      kubeFlags
	systemNamespace, memberNamespace string
	hubOnly                          bool
	output                           string
}

var memberClusterKind = v1alpha1.GroupVersion.WithKind("MemberCluster")

// memberReport is what join and unjoin print.
type memberReport struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Result is Joined or Unjoined.
	Result  string `json:"result"`
	Message string `json:"message,omitempty"`
}

// memberName reads NAME or membercluster/NAME. connect checks the name, since it must also fit a label.
func memberName(argument string) (string, error) {
	if !strings.Contains(argument, "/") {
		return argument, nil
	}
	_, name, err := parseKindName(argument, []schema.GroupVersionKind{memberClusterKind})
	return name, err
}

func (f *memberFlags) print(out io.Writer, name, result, message string) error {
	if isStructured(f.output) {
		return printStructured(out, f.output, memberReport{Kind: memberClusterKind.Kind, Name: name, Result: result, Message: message})
	}
	line := "membercluster/" + name + " " + strings.ToLower(result)
	if message != "" {
		line += "; " + message
	}
	_, err := fmt.Fprintln(out, line)
	return err
}

func (f *memberFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.hub.kubeconfig, "kubeconfig", "", "the kubeconfig file; by default $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&f.hub.overrides.CurrentContext, "context", "", "the hub's context; by default the current one")
	flags.StringVar(&f.member.overrides.CurrentContext, "member-context", "", "the member's context")
	flags.StringVar(&f.member.kubeconfig, "member-kubeconfig", "", "the file that has it; by default the same")
	flags.StringVar(&f.systemNamespace, "system-namespace", defaultSystemNamespace, "the hub's namespace for credentials")
	flags.StringVar(&f.memberNamespace, "member-namespace", defaultSystemNamespace, "the member's namespace for the account")
	f.hub.bindImpersonation(cmd, " on the hub")
	bindOutput(cmd, &f.output)
	cmd.ValidArgsFunction = f.hub.completeNames(memberClusterKind)
	// These fail only for a flag that is not there.
	_ = cmd.RegisterFlagCompletionFunc("context", f.hub.completeContexts)
	_ = cmd.RegisterFlagCompletionFunc("member-context", f.hub.completeContexts)
}

// connect makes the clients. With --hub-only, the member has neither a client nor a config.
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
		config.Timeout = 30 * time.Second
		config.WarningHandler = rest.NoWarnings{}
		c, err := client.New(config, client.Options{Scheme: kinds, FieldOwner: cliManager})
		return c, config, err
	}
	c.SystemNamespace = f.systemNamespace
	f.member.kubeconfig = cmp.Or(f.member.kubeconfig, f.hub.kubeconfig)
	c.Hub, _, err = open(f.hub)
	if err != nil || f.hubOnly {
		return c, nil, err
	}
	c.Member, member, err = open(f.member)
	return c, member, err
}
