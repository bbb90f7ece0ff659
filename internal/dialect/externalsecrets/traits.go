package externalsecrets

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/externalsecret"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
)

// traitsFor describes the kinds to the command line. None of them has observedGeneration.
func traitsFor(version schema.GroupVersion) dialect.Traits {
	traits := dialect.Traits{externalsecret.Traits(version)}
	for _, kind := range []schema.GroupVersionKind{
		version.WithKind(operator.ClusterExternalSecret.Kind),
		version.WithKind(operator.SecretStore.Kind),
		version.WithKind(operator.ClusterSecretStore.Kind),
		push.GroupVersion.WithKind(operator.PushSecret.Kind),
		push.GroupVersion.WithKind(operator.ClusterPushSecret.Kind),
	} {
		traits = append(traits, dialect.KindTraits{GroupVersionKind: kind, IsObserved: func(client.Object) bool { return true }})
	}
	return traits
}
