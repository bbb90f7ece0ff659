package karmada

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// annotationChecker looks at the one annotation that users set on a template.
var annotationChecker = dialect.Checker{
	Dialect: name, Kinds: kinds,
	Concerns: func(meta *kube.Meta) bool {
		return !slices.Contains([]string{"", "abort", "overwrite"}, meta.Annotations[conflictAnnotation])
	},
	Check: func(context.Context, *kube.Meta) ([]*problem.Problem, error) {
		return dialect.Doubts(conflictAnnotation, errors.New(`it is neither "abort" nor "overwrite", in lower case, so the policy decides`)), nil
	},
}

// doubt is a warning about some names. It is nil if there are none.
func doubt(format string, names sets.Set[string]) []*problem.Problem {
	if len(names) == 0 {
		return nil
	}
	return []*problem.Problem{problem.Stall(problem.Doubtful, format, listed(names))}
}

// idleSelectors warns of the resource selectors that select nothing, or not what they say.
func (k *karmada) idleSelectors(p *policy) []*problem.Problem {
	labelled, missing, skipped := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, s := range p.ResourceSelectors {
		ref := kube.Ref{Kind: kube.Kind(s.Kind), Namespace: p.Namespace, Name: s.Name}
		if ref.Namespace == "" {
			ref.Namespace = s.Namespace
		}
		if s.APIVersion != "v1" || !slices.Contains(kinds, ref.Kind) || s.Namespace != "" && s.Namespace != ref.Namespace {
			continue // these have warnings of their own
		}
		if s.Name != "" && s.LabelSelector != nil {
			labelled.Insert(s.Name)
		}
		template, unknown := k.host.Cluster.Known(ref)
		switch {
		case ref.Namespace == "":
		case k.skipsNamespace(ref.Namespace):
			skipped.Insert("anything in namespace " + ref.Namespace)
		case s.Name == "" || unknown != nil:
		case template == nil:
			missing.Insert(ref.String())
		case !k.isTemplate(template):
			skipped.Insert(ref.String())
		}
	}
	return slices.Concat(
		doubt("the labelSelector beside the name %s has no effect; remove one of the two", labelled),
		doubt("it selects %s, which does not exist; a name is exact, so correct it unless that is still to come", missing),
		doubt("it selects in vain, as Keyward never propagates %s", skipped),
	)
}

// idlePlacement warns of the parts of a placement that name or choose no Cluster.
func (p *policy) idlePlacement(clusters []cluster.Cluster) []*problem.Problem {
	excluded, suspended, named := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, group := range groupsOf(p.Placement) {
		excluded.Insert(group.Exclude...)
		named.Insert(group.ClusterNames...)
	}
	if some := p.Suspension.DispatchingOnClusters; some != nil {
		suspended.Insert(some.ClusterNames...)
	}
	for _, c := range clusters {
		excluded.Delete(c.Name)
		suspended.Delete(c.Name)
		named.Delete(c.Name)
	}
	warnings := slices.Concat(
		doubt("exclude has %s, which is no Cluster, so that keeps nothing back; correct it, unless that Cluster is still to come", excluded),
		doubt("suspension has %s, which is no Cluster, so that holds nothing back; correct it, unless that Cluster is still to come", suspended),
	)
	// A named Cluster that is missing has a warning that says more.
	if p.refusal() != nil || len(named) > 0 {
		return warnings
	}
	if open, _ := selectClusters(p.Placement, clusters); len(open) == 0 {
		warnings = append(warnings, problem.Stall(problem.Doubtful, "its placement chooses no Cluster that takes new copies; check its selectors and tolerations"))
	}
	return warnings
}
