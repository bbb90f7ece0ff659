package v1alpha1

// Account is a login whose password Keyward also changes where it is checked. Its parts are username and password.
//
// +kubebuilder:validation:XValidation:rule="[has(self.postgres), has(self.mysql), has(self.redis), has(self.job)].exists_one(set, set)",message="set exactly one of postgres, mysql, redis and job"
type Account struct {
	// Postgres is a role of PostgreSQL.
	// +optional
	Postgres *PostgresAccount `json:"postgres,omitempty"`

	// MySQL is a user of MySQL or MariaDB.
	// +optional
	MySQL *MySQLAccount `json:"mysql,omitempty"`

	// Redis is a user of Redis or Valkey.
	// +optional
	Redis *RedisAccount `json:"redis,omitempty"`

	// Job is a login at any other service, which your own Jobs change.
	// +optional
	Job *JobAccount `json:"job,omitempty"`

	// Password describes the passwords. The default is 32 letters and digits.
	// +optional
	Password *Password `json:"password,omitempty"`

	// Existing is a login that an application has already. It keeps working beside Keyward's
	// first login, and is retired when this field is removed. Rotations wait until then.
	// +optional
	Existing *ExistingLogin `json:"existing,omitempty"`

	// OnTimeout says what becomes of a former login that is still in use at
	// rotate.keepPrevious.max. The default is Keep, which retires it once its users have gone.
	// +optional
	OnTimeout TimeoutPolicy `json:"onTimeout,omitempty"`

	// CheckInterval is how often the published login is tried. It is at least 5s. The default is 1m, and never for a job.
	// +optional
	CheckInterval Duration `json:"checkInterval,omitempty"`

	// DeletionPolicy set to Delete removes the account when the ManagedSecret is deleted.
	// That needs spec.deletionPolicy: Delete too. The default is Retain.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// TimeoutPolicy says whether a former login is retired while it is still in use.
// +kubebuilder:validation:Enum=Keep;Retire
type TimeoutPolicy string

// The timeout policies.
const (
	TimeoutPolicyKeep   TimeoutPolicy = "Keep"
	TimeoutPolicyRetire TimeoutPolicy = "Retire"
)

// ExistingLogin names a login whose password Keyward is not told.
type ExistingLogin struct {
	// Username is the name with which the application logs in.
	Username DatabaseName `json:"username"`
}

// DatabaseName is the name of a database, role or user, without quotes.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
type DatabaseName string

// DatabaseAddress is HOST:PORT, or HOST for the usual port.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=260
type DatabaseAddress string

// DatabaseConnection says where a database is, and how Keyward logs in to make changes.
type DatabaseConnection struct {
	// Address is where changes are made, as HOST:PORT or HOST. A Service needs its namespace, as in db.shop.svc.
	Address DatabaseAddress `json:"address"`

	// Replicas are the other addresses at which applications log in. A password is published once it works at each.
	// +kubebuilder:validation:MaxItems=63
	// +listType=atomic
	// +optional
	Replicas []DatabaseAddress `json:"replicas,omitempty"`

	// Admin is the login that makes the changes.
	Admin AdminSecret `json:"admin"`

	// TLS says how connections are protected. By default the server's certificate and name are verified.
	// +optional
	TLS DatabaseTLS `json:"tls,omitzero"`
}

// AdminSecret is a Secret in this namespace that has a login.
type AdminSecret struct {
	Name ObjectName `json:"name"`

	// UsernameKey is the key of the username. The default is username.
	// +optional
	UsernameKey Key `json:"usernameKey,omitempty"`

	// PasswordKey is the key of the password. The default is password.
	// +optional
	PasswordKey Key `json:"passwordKey,omitempty"`
}

// DatabaseTLS says how the connections to a database are protected.
type DatabaseTLS struct {
	// Mode is VerifyFull by default. Require encrypts and accepts any certificate, and Disable does not encrypt.
	// +kubebuilder:validation:Enum=VerifyFull;Require;Disable
	// +optional
	Mode string `json:"mode,omitempty"`

	// CA is a PEM bundle that replaces the system's authorities.
	// +kubebuilder:validation:MaxLength=262144
	// +optional
	CA string `json:"ca,omitempty"`

	// CASecretRef is such a bundle in a Secret of this namespace, in place of ca.
	// +optional
	CASecretRef *KeyRef `json:"caSecretRef,omitempty"`

	// ServerName is the name that the certificate must have. The default is the address's host.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

// PostgresAccount is a role that owns an application's data, and two login roles that take turns as its members.
type PostgresAccount struct {
	DatabaseConnection `json:",inline"`

	// Database is the one that the application uses.
	Database DatabaseName `json:"database"`

	// Role owns the data, and must exist. Keyward creates the logins ROLE_a and ROLE_b.
	Role DatabaseName `json:"role"`
}

// MySQLAccount is a user of MySQL or MariaDB, which has two passwords during an overlap.
type MySQLAccount struct {
	DatabaseConnection `json:",inline"`

	// User must exist, at each of the hosts.
	User DatabaseName `json:"user"`

	// Hosts are the host parts of the user's accounts, which all get the same passwords. The default is %.
	// +kubebuilder:validation:MaxItems=8
	// +listType=set
	// +optional
	Hosts []DatabaseName `json:"hosts,omitempty"`

	// Database is one that a login must be able to use before it is published.
	// +optional
	Database DatabaseName `json:"database,omitempty"`
}

// RedisAccount is a user of Redis or Valkey, which has a list of passwords on each node.
type RedisAccount struct {
	DatabaseConnection `json:",inline"`

	// User must exist on every node.
	User DatabaseName `json:"user"`

	// AllowUnsaved accepts a node that has no file to save its users in, and so forgets the password when it restarts.
	// +optional
	AllowUnsaved bool `json:"allowUnsaved,omitempty"`
}

// AccountPhase is the step that an account is at.
// +kubebuilder:validation:Enum=Settled;Setting;Overlap;TimedOut;Retiring;Repairing
type AccountPhase string

// The phases of an account.
const (
	AccountSettled   AccountPhase = "Settled"
	AccountSetting   AccountPhase = "Setting"
	AccountOverlap   AccountPhase = "Overlap"
	AccountTimedOut  AccountPhase = "TimedOut"
	AccountRetiring  AccountPhase = "Retiring"
	AccountRepairing AccountPhase = "Repairing"
)

// AccountStatus says which logins of an account work.
type AccountStatus struct {
	// Phase is Settled when only the published login works. In Setting a new one is stored and not published yet.
	// In Overlap the former one works too, and in TimedOut it does so past keepPrevious.max. In Retiring it has
	// yet to be seen refused. In Repairing the published one has to be set again.
	Phase AccountPhase `json:"phase"`

	// Message says what the account waits for, where someone can help.
	// +optional
	Message string `json:"message,omitempty"`
}
