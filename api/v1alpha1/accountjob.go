package v1alpha1

// These annotations are a CronJob's consent to being run for an account. Each lists names between commas.
const (
	// AnnotationRunFor lists the ManagedSecrets of its namespace that may have Jobs made from it.
	AnnotationRunFor = "keyward.dev/run-for"

	// AnnotationUsernames lists the users that those Jobs may be asked to change and check.
	AnnotationUsernames = "keyward.dev/usernames"
)

// JobAccount is a login at any service, which your own Jobs set, check and retire.
type JobAccount struct {
	// CronJob is the template of the Jobs. It is in this namespace and is suspended. Its annotation
	// keyward.dev/run-for must name this object, and keyward.dev/usernames each username.
	CronJob ObjectName `json:"cronJob"`

	// Username is the name of the login at the service.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Username string `json:"username"`

	// AlternateUsername takes turns with username, for a service at which a user has only one password.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	AlternateUsername string `json:"alternateUsername,omitempty"`

	// Timeout is how long one Job may take. It is at most 30m. The default is 5m.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}
