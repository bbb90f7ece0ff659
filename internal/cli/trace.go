package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

func traceCommand(env Environment) *cobra.Command {
	var f inspectFlags
	var why string
	cmd := &cobra.Command{
		Use:   "trace [configmap/]NAME",
		Short: "Show where a Secret comes from, every copy, and what uses them",
		Long: "Show where a Secret comes from, every copy of it, whether each is current, and what uses them.\n" +
			"Start from the source or from any copy. It only reads, with your own rights, and shows key names but no values.",
		Example: `  keyward trace db -n databases
  keyward trace db -n databases --why shop
  keyward trace configmap/settings -o json`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: f.completeNames(corev1.SchemeGroupVersion.WithKind("Secret")),
		RunE: func(cmd *cobra.Command, args []string) error {
			start, err := parseObject(args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("why") && !dialect.IsNamespaceName(why) {
				return fmt.Errorf("--why: %q is not a namespace's name", why)
			}
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			s, err := f.inspect(ctx, env)
			if err != nil {
				return err
			}
			start.Namespace = s.namespace
			root, err := s.Trace(ctx, start)
			if err != nil {
				return err
			}
			var reasons []string
			if why != "" {
				reasons = s.Why(root, why)
				if unserved := s.CheckNamespace(ctx, why); unserved != nil {
					reasons = append([]string{unserved.Message}, reasons...)
				}
			}
			if isStructured(f.output) {
				return printStructured(env.Stdout, f.output, struct {
					Root    *inspect.Node `json:"root"`
					Why     []string      `json:"why,omitempty"`
					Unseen  []string      `json:"unseen,omitempty"`
					Stopped bool          `json:"controllerStopped,omitempty"`
				}{root, reasons, s.Unseen(), s.stopped})
			}
			var text strings.Builder
			for _, reason := range reasons {
				text.WriteString(oneLine(reason) + "\n")
			}
			if why == "" {
				drawTree(&text, root, "", "", env.Colour)
			}
			s.printCaveats(&text)
			_, err = fmt.Fprint(env.Stdout, text.String())
			return err
		},
	}
	f.bind(cmd)
	cmd.Flags().StringVar(&why, "why", "", "in place of the tree, say why this namespace has a copy, or has none")
	_ = cmd.RegisterFlagCompletionFunc("why", f.completeNamespaces) // it has just been added
	return cmd
}

func parseObject(argument string) (ref kube.Ref, err error) {
	kind, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		kind, name = "secret", argument
	}
	ref = kube.Ref{Name: name, Kind: map[string]kube.Kind{"secret": kube.Secret, "configmap": kube.ConfigMap, "cm": kube.ConfigMap}[strings.TrimSuffix(strings.ToLower(kind), "s")]}
	switch {
	case ref.Kind == "":
		return ref, fmt.Errorf("%q is not secret or configmap; give a namespace with -n", kind)
	case !dialect.IsObjectName(name):
		return ref, fmt.Errorf("%q is not an object's name", name)
	}
	return ref, nil
}

func drawTree(text *strings.Builder, n *inspect.Node, branch, indent string, colour bool) {
	parts := []string{map[inspect.Relation]string{inspect.Input: "from ", inspect.User: "used by "}[n.Relation] + oneLine(n.Title())}
	if n.Asked && branch != "" {
		parts[0] += " (this one)"
	}
	if colour && n.State != "" {
		parts = append(parts, paint(n.State))
	} else if n.State != "" {
		parts = append(parts, n.State)
	}
	if n.By != nil {
		parts = append(parts, oneLine("by "+n.By.String()))
	}
	if n.Note != "" {
		parts = append(parts, oneLine("("+n.Note+")"))
	}
	text.WriteString(branch + strings.Join(parts, "  ") + "\n")
	for i, child := range n.Children {
		if i < len(n.Children)-1 {
			drawTree(text, child, indent+"├─ ", indent+"│  ", colour)
		} else {
			drawTree(text, child, indent+"└─ ", indent+"   ", colour)
		}
	}
}
