// Package tokens knows about ServiceAccount tokens that are minted on members.
//
// A token of one cluster is of no use in another. So in place of a copy, a member gets an
// empty token Secret and a ServiceAccount, and fills the Secret itself. The hub may then
// collect that token, as a kubeconfig.
package tokens

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// AccountOf returns the ServiceAccount that a Secret names, if any. secret may be nil.
func AccountOf(secret *kube.Meta) string {
	if secret == nil || secret.Kind != kube.Secret {
		return ""
	}
	name := secret.Annotations[corev1.ServiceAccountNameKey]
	if name == "" || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return ""
	}
	return name
}

// IsFor reports whether secret is a token Secret for the ServiceAccount of that name. While
// the account is not in the cache, the name decides. If it has really gone, Kubernetes deletes the token.
func IsFor(secret *kube.Digest, name string, account *kube.Meta) bool {
	if secret == nil || name == "" {
		return false
	}
	if secret.Type != corev1.SecretTypeServiceAccountToken || AccountOf(secret.Meta) != name {
		return false
	}
	uid := secret.Annotations[corev1.ServiceAccountUIDKey]
	return account == nil || uid == "" || uid == string(account.UID)
}

// IsFilled reports whether Kubernetes has put a token of account in secret. Either may be nil.
func IsFilled(secret *kube.Digest, account *kube.Meta) bool {
	if secret == nil || account == nil {
		return false
	}
	return secret.Annotations[corev1.ServiceAccountUIDKey] == string(account.UID) && secret.Holds(corev1.ServiceAccountTokenKey)
}

// IsCollected reports whether an object holds a token that was collected from a member.
func IsCollected(meta *kube.Meta) bool {
	mark := owned.Delivered.Read(meta)
	return mark != nil && slices.ContainsFunc(mark.Sources, func(source kube.Ref) bool { return source.Member != "" })
}
