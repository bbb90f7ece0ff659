// Package generators holds External Secrets Operator's generators.external-secrets.io/v1alpha1 kinds.
//
// +kubebuilder:object:generate=true
// +groupName=generators.external-secrets.io
// +versionName=v1alpha1
package generators

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "generators.external-secrets.io", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Password{}, &PasswordList{},
		&UUID{}, &UUIDList{},
		&SSHKey{}, &SSHKeyList{},
		&ECRAuthorizationToken{}, &ECRAuthorizationTokenList{},
		&STSSessionToken{}, &STSSessionTokenList{},
		&GCRAccessToken{}, &GCRAccessTokenList{},
		&ACRAccessToken{}, &ACRAccessTokenList{},
		&GithubAccessToken{}, &GithubAccessTokenList{},
		&VaultDynamicSecret{}, &VaultDynamicSecretList{},
		&ClusterGenerator{}, &ClusterGeneratorList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
