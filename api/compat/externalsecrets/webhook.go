package externalsecrets

// WebhookProvider is any HTTP service. Its url, headers, body and result.jsonPath are templates.
// +kubebuilder:pruning:PreserveUnknownFields
type WebhookProvider struct {
	URL string `json:"url"`
	// Method is GET for a read, and POST for a push, by default.
	// +optional
	Method string `json:"method,omitempty"`
	// +optional
	Headers map[string]string `json:"headers,omitempty"`
	// +optional
	Body string `json:"body,omitempty"`
	// Timeout is 20s by default, and 50s at most.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// +optional
	Result WebhookResult `json:"result,omitzero"`
	// +optional
	Secrets []WebhookSecret `json:"secrets,omitempty"`
	// +optional
	Auth *WebhookAuth `json:"auth,omitempty"`
	// +optional
	CABundle []byte `json:"caBundle,omitempty"`
	// +optional
	CAProvider *CAProvider `json:"caProvider,omitempty"`
}

// WebhookResult says which part of an answer is the value.
type WebhookResult struct {
	// +optional
	JSONPath string `json:"jsonPath,omitempty"`
}

// WebhookSecret gives the templates all keys of a Secret, which needs the label external-secrets.io/type: webhook.
type WebhookSecret struct {
	// Name is what the templates call it.
	Name      string       `json:"name"`
	SecretRef SecretKeyRef `json:"secretRef"`
}

// WebhookAuth is exactly one way to log in that headers cannot express.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
// +kubebuilder:pruning:PreserveUnknownFields
type WebhookAuth struct {
	// +optional
	NTLM *WebhookNTLM `json:"ntlm,omitempty"`

	// Unsupported names the methods in the manifest that have no field here.
	Unsupported []string `json:"-"`
}

// UnmarshalJSON fills Unsupported too.
func (a *WebhookAuth) UnmarshalJSON(text []byte) (err error) {
	type fields WebhookAuth
	a.Unsupported, err = decodeKnown(text, (*fields)(a))
	return err
}

// WebhookNTLM names a user and a password. Their Secrets need the label external-secrets.io/type: webhook.
type WebhookNTLM struct {
	UsernameSecret SecretKeyRef `json:"usernameSecret"`
	PasswordSecret SecretKeyRef `json:"passwordSecret"`
}
