package secretgen

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

const maxDescription = 80

// statusOf returns the status for a reconcile that ended with p, which may be nil.
func statusOf(generation int64, p *problem.Problem) api.Status {
	condition := api.Condition{Type: api.ReconcileSucceeded, Status: corev1.ConditionTrue}
	description := succeeded
	if p != nil {
		condition.Type, condition.Message = api.ReconcileFailed, p.Message
		line, _, more := strings.Cut("Reconcile failed: "+p.Message, "\n")
		description = strings.ToValidUTF8(line[:min(len(line), maxDescription)], "")
		if more || len(line) > maxDescription {
			description += "..."
		}
	}
	return api.Status{ObservedGeneration: generation, Conditions: []api.Condition{condition}, FriendlyDescription: description}
}

// statusWith is statusOf, and shows a caveat as the message of a success.
func statusWith(generation int64, p, caveat *problem.Problem) api.Status {
	status := statusOf(generation, p)
	if p == nil && caveat != nil {
		status.Conditions[0].Message = caveat.Message
	}
	return status
}

// invalid frames validation faults as secretgen-controller does, or returns nil.
func invalid(faults ...string) *problem.Problem {
	if len(faults) == 0 {
		return nil
	}
	return problem.Stall(problem.InvalidSpec, "Validation errors:\n- %s", strings.Join(faults, "\n- "))
}

// inherited returns what a Secret takes over of its object's own labels or
// annotations, with overlay on top. It leaves out stored manifests, which
// describe another object, and what is addressed to Keyward.
func inherited(own, overlay map[string]string) map[string]string {
	entries := map[string]string{}
	for name, text := range own {
		if !kube.HoldsManifest(name) && !strings.HasPrefix(name, kube.Domain) {
			entries[name] = text
		}
	}
	maps.Copy(entries, overlay)
	return entries
}
