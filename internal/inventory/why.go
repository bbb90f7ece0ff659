package inventory

import (
	"fmt"
	"strings"

	"keyward.dev/keyward/internal/problem"
)

// Why says, for each route in a tree, what it has for a namespace of this cluster.
func (v *Inventory) Why(root *Node, namespace string) (reasons []string) {
	root.Walk(func(n *Node) {
		if !n.holdsIt() || n.Member != "" {
			return
		}
		for _, route := range v.Host.Deliver.RoutesFrom(n.Ref) {
			reason := "does not choose namespace " + namespace
			if route.Invalid != nil {
				reason = "delivers nothing: " + route.Invalid.Message
			} else if len(route.Destinations) == 0 {
				continue
			}
			for _, c := range n.Children {
				if c.Relation == Copy && *c.By == route.Owner && c.Member == "" && c.Namespace == namespace {
					reason = strings.TrimSuffix(fmt.Sprintf("has %s as %s: %s", c.Ref, c.State, c.Note), ": ")
				}
			}
			reasons = append(reasons, problem.Printable(route.String()+" "+reason))
		}
	})
	if len(reasons) == 0 {
		return []string{fmt.Sprintf("nothing delivers %s to namespaces, and nothing in %s asks for it", root.Ref, namespace)}
	}
	return reasons
}
