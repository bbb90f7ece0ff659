package v1alpha1

// Value is one named value of a ManagedSecret.
//
// +kubebuilder:validation:XValidation:rule="[has(self.password), has(self.bytes), has(self.uuid), has(self.key), has(self.sshKey), has(self.certificate), has(self.serviceAccountToken), has(self.secretKeyRef), has(self.configMapKeyRef), has(self.store), has(self.registryLogin), has(self.githubToken), has(self.vaultLease), has(self.account)].exists_one(set, set)",message="set exactly one of password, bytes, uuid, key, sshKey, certificate, serviceAccountToken, secretKeyRef, configMapKeyRef, store, registryLogin, githubToken, vaultLease and account"
// +kubebuilder:validation:XValidation:rule="!has(self.rotate) || !(has(self.secretKeyRef) || has(self.configMapKeyRef) || has(self.serviceAccountToken) || has(self.store))",message="only a value that Keyward generates can have rotate"
// +kubebuilder:validation:XValidation:rule="!has(self.home) || has(self.password) || has(self.bytes) || has(self.uuid) || has(self.key) || has(self.sshKey)",message="only a password, bytes, uuid, key or sshKey can have a home"
// +kubebuilder:validation:XValidation:rule="!has(self.protected) || !self.protected || has(self.password) || has(self.bytes) || has(self.uuid) || has(self.key) || has(self.sshKey) || has(self.account)",message="only a password, bytes, uuid, key, sshKey or account can be protected; other values expire, or follow their source"
// +kubebuilder:validation:XValidation:rule="!has(self.protected) || !self.protected || !has(self.rotate) || !(has(self.rotate.every) || has(self.rotate.schedule))",message="a protected value changes only on request; remove protected, or rotate's every or schedule"
type Value struct {
	// Password generates a random password.
	// +optional
	Password *Password `json:"password,omitempty"`

	// Bytes generates random bytes.
	// +optional
	Bytes *Bytes `json:"bytes,omitempty"`

	// UUID generates a random UUID.
	// +optional
	UUID *UUID `json:"uuid,omitempty"`

	// Key generates the parts privateKey (PKCS#8) and publicKey (PKIX), in PEM.
	// +optional
	Key *PrivateKey `json:"key,omitempty"`

	// SSHKey generates the parts privateKey and publicKey, in OpenSSH's formats.
	// +optional
	SSHKey *SSHKey `json:"sshKey,omitempty"`

	// Certificate generates and renews the parts certificate, privateKey and bundle.
	// +optional
	Certificate *Certificate `json:"certificate,omitempty"`

	// ServiceAccountToken requests an expiring token, and refreshes it in time.
	// +optional
	ServiceAccountToken *ServiceAccountToken `json:"serviceAccountToken,omitempty"`

	// SecretKeyRef follows a key of a Secret in this namespace.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`

	// ConfigMapKeyRef follows a key of a ConfigMap in this namespace.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`

	// Store follows a secret in a secret manager.
	// +optional
	Store *StoreValue `json:"store,omitempty"`

	// RegistryLogin gets and renews the parts registry, username and password.
	// +optional
	RegistryLogin *RegistryLogin `json:"registryLogin,omitempty"`

	// GitHubToken gets and renews a token of a GitHub App.
	// +optional
	GitHubToken *GitHubToken `json:"githubToken,omitempty"`

	// VaultLease gets and renews a dynamic secret. Its parts are the members of Vault's answer.
	// +optional
	VaultLease *VaultLease `json:"vaultLease,omitempty"`

	// Account generates the parts username and password, and sets the password where it is checked.
	// +optional
	Account *Account `json:"account,omitempty"`

	// Home is a secret in a secret manager that holds a generated value. If it is
	// there it is used, and if not it is generated and put there. Rotations are made there too.
	// +optional
	Home *Home `json:"home,omitempty"`

	// Rotate says when the value is replaced, and how the change is eased.
	// +optional
	Rotate *Rotation `json:"rotate,omitempty"`

	// Protected has the value changed only by a request that names it. A rotation, purge
	// or rollback of the whole object leaves it alone, and so does onLoss: Regenerate.
	// +optional
	Protected bool `json:"protected,omitempty"`

	// RenamedFrom is the name that a generated value had. It carries on with that value
	// and its history. This acts once, and can stay in the manifest.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$`
	// +optional
	RenamedFrom string `json:"renamedFrom,omitempty"`
}

// Password describes a random password. All that meet the description are equally likely.
//
// +kubebuilder:validation:XValidation:rule="!has(self.classes) || size(self.classes) <= self.length",message="length is less than the number of classes"
// +kubebuilder:validation:XValidation:rule="!has(self.symbols) || (has(self.classes) && 'symbols' in self.classes)",message="symbols has no effect unless classes lists symbols"
type Password struct {
	// Length is the number of characters.
	// +kubebuilder:default=32
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	// +optional
	Length int32 `json:"length,omitempty"`

	// Classes lists the characters to use. The password has at least one of each
	// class. By default it is any letters and digits.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	// +listType=set
	// +optional
	Classes []CharacterClass `json:"classes,omitempty"`

	// Symbols is the characters of the class symbols. The default is !#%+-.:=?@^_~
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Symbols string `json:"symbols,omitempty"`

	// Exclude is characters that never appear.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Exclude string `json:"exclude,omitempty"`
}

// CharacterClass is a set of characters.
// +kubebuilder:validation:Enum=lowercase;uppercase;digits;symbols
type CharacterClass string

// Bytes describes random bytes.
type Bytes struct {
	// Length is the number of bytes, before encoding.
	// +kubebuilder:default=32
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65536
	// +optional
	Length int32 `json:"length,omitempty"`

	// Encoding is how they are written. base64url has no padding.
	// +kubebuilder:default=base64
	// +kubebuilder:validation:Enum=hex;base64;base64url;raw
	// +optional
	Encoding string `json:"encoding,omitempty"`
}

// UUID has no parameters.
type UUID struct{}

// PrivateKey describes a key.
//
// +kubebuilder:validation:XValidation:rule="!has(self.size) || (has(self.algorithm) && ((self.algorithm == 'RSA' && self.size >= 2048) || (self.algorithm == 'ECDSA' && self.size <= 521)))",message="size needs algorithm RSA (2048, 3072, 4096) or ECDSA (256, 384, 521)"
type PrivateKey struct {
	// Algorithm is ECDSA by default, and Ed25519 for an SSH key.
	// +kubebuilder:validation:Enum=RSA;ECDSA;Ed25519
	// +optional
	Algorithm string `json:"algorithm,omitempty"`

	// Size is in bits. The default is 3072 for RSA and 256 for ECDSA.
	// +kubebuilder:validation:Enum=256;384;521;2048;3072;4096
	// +optional
	Size int32 `json:"size,omitempty"`
}

// SSHKey describes an SSH key.
type SSHKey struct {
	PrivateKey `json:",inline"`

	// Comment ends the public key's line.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[^\x00-\x1f\x7f]*$`
	// +optional
	Comment string `json:"comment,omitempty"`
}

// Certificate describes an X.509 certificate. It is renewed, with a new key,
// before it expires and whenever its names or its CA change.
//
// +kubebuilder:validation:XValidation:rule="has(self.commonName) || has(self.dnsNames) || has(self.ipAddresses) || has(self.uris) || has(self.emailAddresses)",message="set commonName, dnsNames, ipAddresses, uris or emailAddresses"
// +kubebuilder:validation:XValidation:rule="!has(self.isCA) || !self.isCA || has(self.commonName)",message="a CA needs a commonName"
type Certificate struct {
	// CommonName is the subject's. A self-signed certificate with no other subject gets its first DNS name or IP address.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +optional
	CommonName string `json:"commonName,omitempty"`

	// Organizations are the subject's.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	// +listType=atomic
	// +optional
	Organizations []string `json:"organizations,omitempty"`

	// DNSNames may start with a wildcard label. Write international names in Punycode.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^(\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*$`
	// +listType=atomic
	// +optional
	DNSNames []string `json:"dnsNames,omitempty"`

	// IPAddresses are IPv4 or IPv6 addresses that it is valid for.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=45
	// +listType=atomic
	// +optional
	IPAddresses []string `json:"ipAddresses,omitempty"`

	// URIs are absolute URIs that it is valid for, such as SPIFFE IDs.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=2048
	// +listType=atomic
	// +optional
	URIs []string `json:"uris,omitempty"`

	// EmailAddresses are e-mail addresses that it is valid for.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=254
	// +kubebuilder:validation:items:Pattern=`^[-+_a-zA-Z0-9]+(\.[-+_a-zA-Z0-9]+)*@[-a-zA-Z0-9]+(\.[-a-zA-Z0-9]+)*$`
	// +listType=atomic
	// +optional
	EmailAddresses []string `json:"emailAddresses,omitempty"`

	// Usages is serverAuth by default, and unrestricted for a CA.
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:Enum=serverAuth;clientAuth;codeSigning;emailProtection
	// +listType=set
	// +optional
	Usages []string `json:"usages,omitempty"`

	// IsCA lets it sign other certificates.
	// +optional
	IsCA bool `json:"isCA,omitempty"`

	// Issuer is the CA that signs it. With none, it signs itself.
	// +optional
	Issuer *Issuer `json:"issuer,omitempty"`

	// Duration is 90d by default, and 3650d for a CA. It never outlives its CA.
	// +optional
	Duration Duration `json:"duration,omitempty"`

	// RenewBefore is how long before its end it is renewed. The default is a third of its life.
	// +optional
	RenewBefore Duration `json:"renewBefore,omitempty"`

	// +optional
	Key PrivateKey `json:"key,omitzero"`
}

// Issuer names a CA.
//
// +kubebuilder:validation:XValidation:rule="has(self.value) != has(self.secretRef)",message="set exactly one of value and secretRef"
type Issuer struct {
	// Value is a certificate of this ManagedSecret that has isCA.
	// +optional
	Value Key `json:"value,omitempty"`

	// SecretRef is a Secret that has tls.crt and tls.key,
	// crt.pem and key.pem, or ca.crt and ca.key.
	// +optional
	SecretRef *LocalRef `json:"secretRef,omitempty"`

	// Namespace is that of secretRef, and this object's own by default. In another, the
	// ManagedSecret that makes the Secret must allow the certificate in its signsFor.
	// +optional
	Namespace NamespaceName `json:"namespace,omitempty"`
}

// ServiceAccountToken describes a token for an account in this namespace. The
// account must have the annotation keyward.dev/allow-tokens: "true".
type ServiceAccountToken struct {
	Name ObjectName `json:"name"`

	// Audiences is the API server's by default.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	// +listType=atomic
	// +optional
	Audiences []string `json:"audiences,omitempty"`

	// Duration is at least 10m. The token is replaced after two thirds of it.
	// +kubebuilder:default="1h"
	// +optional
	Duration Duration `json:"duration,omitempty"`
}

// LocalRef names an object in the same namespace.
type LocalRef struct {
	Name ObjectName `json:"name"`
}

// KeyRef names one key of an object in the same namespace.
type KeyRef struct {
	Name ObjectName `json:"name"`
	Key  Key        `json:"key"`
}

// Rotation says when a value is replaced. With neither every nor schedule, that
// is only on request.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.every) && has(self.schedule))",message="set every or schedule, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || has(self.schedule)",message="timeZone needs a schedule"
type Rotation struct {
	// Every rotates the value when it is this old.
	// +optional
	Every Duration `json:"every,omitempty"`

	// Schedule is five cron fields, or a word such as @monthly.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// TimeZone is an IANA name for Schedule. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// KeepPrevious publishes the former value beside the new one for a while.
	// +optional
	KeepPrevious *Overlap `json:"keepPrevious,omitempty"`

	// Staged has a root CA replaced in stages, in place of keepPrevious.
	// +optional
	Staged *StagedRotation `json:"staged,omitempty"`
}

// The values of Overlap.Until.
const (
	UntilRolledOut = "RolledOut"
	UntilUnused    = "Unused"
)

// Overlap is how long a former value stays published.
//
// +kubebuilder:validation:XValidation:rule="has(self.__for__) != has(self.until)",message="set exactly one of for and until"
// +kubebuilder:validation:XValidation:rule="has(self.until) || !(has(self.grace) || has(self.max))",message="grace and max go with until"
type Overlap struct {
	// For is a fixed time, counted from the rotation.
	// +optional
	For Duration `json:"for,omitempty"`

	// Until set to RolledOut keeps it until every copy is current, and the former pods
	// of every workload that has opted in to restarts have gone. Unused keeps it until
	// no running pod may have it, whether or not Keyward restarts that pod.
	// +kubebuilder:validation:Enum=RolledOut;Unused
	// +optional
	Until string `json:"until,omitempty"`

	// Grace keeps it for this much longer. The default is 5m.
	// +optional
	Grace Duration `json:"grace,omitempty"`

	// Max ends it, counted from the rotation, whatever is still behind. The default is 7d.
	// +optional
	Max Duration `json:"max,omitempty"`
}
