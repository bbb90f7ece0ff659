package inspect

import (
	"cmp"
	"fmt"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Why says, for each route in a tree, what it has for a namespace of this cluster.
func (v *Inventory) Why(root *Node, namespace string) (reasons []string) {
	root.Walk(func(n *Node) {
		if !n.HasContent() || n.Member != "" {
			return
		}
		for _, route := range v.Host.Deliver.RoutesFrom(n.Ref) {
			reason := "does not choose namespace " + namespace
			hidden := v.hiddenByRights(kube.Ref{Kind: n.Kind, Namespace: namespace})
			switch {
			case route.Invalid != nil && route.Invalid.Reason == problem.NotWatched && v.hiddenByRights(route.Source) != nil:
				reason = "cannot be followed: " + v.hiddenByRights(route.Source).Message
			case route.Invalid != nil:
				reason = "delivers nothing: " + route.Invalid.Message
			case len(route.Destinations) == 0:
				continue
			case hidden != nil && choosesByPattern(route):
				reason = "may choose namespace " + namespace + ": " + hidden.Message
			}
			for _, c := range n.Children {
				if c.Relation == Copy && *c.By == route.Owner && c.Member == "" && c.Namespace == namespace {
					reason = strings.TrimSuffix(fmt.Sprintf("has %s as %s: %s", c.Ref, c.State, c.Note), ": ")
				}
			}
			reasons = append(reasons, problem.Printable(route.String()+" "+reason))
		}
	})
	hidden := cmp.Or(v.hiddenByRights(root.Ref), v.hiddenByRights(kube.Ref{Kind: root.Kind, Namespace: namespace}))
	switch {
	case len(reasons) > 0:
	case hidden != nil:
		return []string{hidden.Message}
	default:
		return []string{fmt.Sprintf("nothing delivers %s to namespaces, and nothing in %s asks for it", root.Ref, namespace)}
	}
	return reasons
}
