package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/dialect"
)

func traceCommand(env Environment) *cobra.Command {
	var f inspectFlags
	var why string
	cmd := &cobra.Command{
		Use:   "trace [KIND/]NAME",
		Short: "Show where a Secret comes from, every copy, and what uses them",
		Long: "Show where a Secret comes from, every copy of it, whether each is current, and what uses them.\n" +
			"Start from the source or from any copy. It only reads, with your own rights, and shows key names but no values.\n" +
			"A bare NAME is a Secret's. KIND can also be configmap, secretdelivery, or a kind that makes a Secret, such as managedsecret.\n" +
			"With -o wide, it names each pod that may have a former value.",
		Example: `  keyward trace db -n databases
  keyward trace db -n databases --why shop
  keyward trace msec/db -n databases -o wide
  keyward trace configmap/settings -o json`,
		Args:              oneName,
		ValidArgsFunction: f.completeTraced,
		RunE: func(cmd *cobra.Command, args []string) error {
			kinds, name, err := parseKindName(args[0], tracedKinds())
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
			start, err := traceStart(ctx, s.Host.Client, kinds[0], client.ObjectKey{Namespace: s.namespace, Name: name})
			if err != nil {
				return err
			}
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
				drawTree(&text, root, "", "", treeStyle{colour: env.Colour, wide: f.output == outputWide})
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

type treeStyle struct{ colour, wide bool }

func drawTree(text *strings.Builder, n *inspect.Node, branch, indent string, style treeStyle) {
	parts := []string{map[inspect.Relation]string{inspect.Input: "from ", inspect.User: "used by "}[n.Relation] + oneLine(n.Title())}
	if n.Asked && branch != "" {
		parts[0] += " (this one)"
	}
	if style.colour && n.State != "" {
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
	if style.wide {
		for _, holder := range n.Pods {
			parts = append(parts, oneLine("pod/"+holder.Pod))
		}
	}
	text.WriteString(branch + strings.Join(parts, "  ") + "\n")
	for i, child := range n.Children {
		if i < len(n.Children)-1 {
			drawTree(text, child, indent+"├─ ", indent+"│  ", style)
		} else {
			drawTree(text, child, indent+"└─ ", indent+"   ", style)
		}
	}
}
