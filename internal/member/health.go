package member

import (
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
)

// Health is the result of the latest check of a member.
type Health struct {
	// Version is the member's Kubernetes version. It is empty if the member did not answer.
	Version string
	// Hub is the hub's name in the marks on that member.
	Hub string
	// Problem is nil if the member can be used.
	Problem *problem.Problem
	// Caveat says what cannot be done on a member that can be used, if anything.
	Caveat string
}

// Summary is the message for a member that has no problem.
func (h Health) Summary() string {
	if h.Caveat != "" {
		return "it answers, but " + h.Caveat
	}
	return "it answers, and accepts the credential"
}

func (h Health) equal(other Health) bool {
	return h.Version == other.Version && h.Caveat == other.Caveat && ptr.Equal(h.Problem, other.Problem)
}

func (h Health) isUnreachable() bool {
	return h.Version == "" && h.Problem != nil && h.Problem.Reason == problem.MemberUnreachable
}
