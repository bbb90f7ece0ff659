package externalsecrets

// Provider is the settings for exactly one secret manager.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
// +kubebuilder:pruning:PreserveUnknownFields
type Provider struct {
	// +optional
	Vault *VaultProvider `json:"vault,omitempty"`
	// +optional
	OpenBao *OpenBaoProvider `json:"openBao,omitempty"`
	// +optional
	AWS *AWSProvider `json:"aws,omitempty"`
	// +optional
	GCPSM *GCPSMProvider `json:"gcpsm,omitempty"`
	// +optional
	AzureKV *AzureKVProvider `json:"azurekv,omitempty"`
	// +optional
	Kubernetes *KubernetesProvider `json:"kubernetes,omitempty"`
	// +optional
	Webhook *WebhookProvider `json:"webhook,omitempty"`
	// +optional
	Fake *FakeProvider `json:"fake,omitempty"`

	// Unsupported names the providers in the manifest that have no field here.
	Unsupported []string `json:"-"`
	// Ignored names the settings of a known provider that have no field here, such as vault.cache.
	Ignored []string `json:"-"`
}

// UnmarshalJSON fills Unsupported and Ignored too.
func (p *Provider) UnmarshalJSON(text []byte) (err error) {
	type fields Provider
	p.Unsupported, err = decodeKnown(text, (*fields)(p))
	p.Ignored = unknownSettings[fields](text)
	return err
}
