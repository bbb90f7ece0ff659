package dialect

import (
	"context"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/consent"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// ReserveCredentials keeps the Secrets that isCredential names from copies that their
// namespace has not agreed to. Whoever supplies a credential chooses where our values go.
func (h *Host) ReserveCredentials(isCredential func(context.Context, kube.Ref) bool) {
	h.Names.Register(func(ctx context.Context, request owned.NameRequest) *problem.Problem {
		if request.Target.Kind != kube.Secret || request.Target.Member != "" || !isCredential(ctx, request.Target) {
			return nil
		}
		if _, refusal := consent.For(request.From, h.Trusted)(deliver.Request{Namespace: request.Namespace}); refusal == nil {
			return nil
		}
		// This is retried, because deleting the object that names the credential causes no event for the Secret.
		return problem.Retry(problem.Conflict, "the name of %s is kept for a credential that Keyward uses; choose another name, or have %s added to that namespace's annotation %s",
			request.Target, request.From, v1alpha1.AnnotationAcceptFrom)
	})
}
