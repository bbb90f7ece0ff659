package owned

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Names knows the names that a copy may not take, even while no object has them.
// Without it, whoever can push a copy could stand in for a Secret that was deleted.
type Names struct {
	checks []NameCheck
}

// NameRequest asks whether a new copy may have a name.
type NameRequest struct {
	Target kube.Ref
	// Cluster and Namespace are where the copy would be.
	Cluster   *kube.Cluster
	Namespace *corev1.Namespace
	// From is the namespace of the object that asks for the copy.
	From string
	// Accepted says that the target's namespace has asked for the copy, or agreed to it.
	Accepted bool
}

// NameCheck returns the refusal of a name, or nil. It calls no server.
type NameCheck func(context.Context, NameRequest) *problem.Problem

// Register adds a check, before anything runs.
func (n *Names) Register(check NameCheck) { n.checks = append(n.checks, check) }

// Reserve keeps the names that match for Keyward's own objects.
func (n *Names) Reserve(matches func(kube.Ref) bool) {
	n.Register(func(_ context.Context, request NameRequest) *problem.Problem {
		if !matches(request.Target) {
			return nil
		}
		return problem.Stall(problem.Conflict, "Keyward needs the name of %s for itself; choose another name", request.Target)
	})
}

// Check returns the first refusal, or nil if the name is free.
func (n *Names) Check(ctx context.Context, request NameRequest) *problem.Problem {
	for _, check := range n.checks {
		if refusal := check(ctx, request); refusal != nil {
			return refusal
		}
	}
	return nil
}
