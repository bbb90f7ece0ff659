package externalsecrets

// KubernetesProvider is the Secrets of one namespace, in this cluster or another.
// +kubebuilder:pruning:PreserveUnknownFields
type KubernetesProvider struct {
	// +kubebuilder:default=default
	// +optional
	RemoteNamespace string `json:"remoteNamespace,omitempty"`
	// +optional
	Server KubernetesServer `json:"server,omitzero"`
	// +optional
	Auth *KubernetesAuth `json:"auth,omitempty"`
	// AuthRef names a kubeconfig, which is used in place of server and auth.
	// +optional
	AuthRef *SecretKeyRef `json:"authRef,omitempty"`
}

// KubernetesServer is an API server.
type KubernetesServer struct {
	// +kubebuilder:default=kubernetes.default
	// +optional
	URL string `json:"url,omitempty"`
	// +optional
	CABundle []byte `json:"caBundle,omitempty"`
	// +optional
	CAProvider *CAProvider `json:"caProvider,omitempty"`
}

// KubernetesAuth is exactly one way to log in to an API server.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
// +kubebuilder:pruning:PreserveUnknownFields
type KubernetesAuth struct {
	// +optional
	Token *KubernetesTokenAuth `json:"token,omitempty"`
	// +optional
	ServiceAccount *ServiceAccountRef `json:"serviceAccount,omitempty"`
	// +optional
	Cert *KubernetesCertAuth `json:"cert,omitempty"`

	// Unsupported names the methods in the manifest that have no field here.
	Unsupported []string `json:"-"`
}

// UnmarshalJSON fills Unsupported too.
func (a *KubernetesAuth) UnmarshalJSON(text []byte) (err error) {
	type fields KubernetesAuth
	a.Unsupported, err = decodeKnown(text, (*fields)(a))
	return err
}

// KubernetesTokenAuth logs in with a token from a Secret.
type KubernetesTokenAuth struct {
	// +optional
	BearerToken SecretKeyRef `json:"bearerToken,omitzero"`
}

// KubernetesCertAuth logs in with a client certificate.
type KubernetesCertAuth struct {
	// +optional
	ClientCert SecretKeyRef `json:"clientCert,omitzero"`
	// +optional
	ClientKey SecretKeyRef `json:"clientKey,omitzero"`
}
