package providers

import (
	"cmp"
	"slices"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/credential"
)

// maxInputs limits the reads that one login takes. A real one names a handful of keys.
const maxInputs = 64

// Environment gives a translation what its spec names, as far as its Scope may have that.
//
// A translation is run twice. The first run gets empty answers, and shows what must be read and
// watched. So it must ask for the same objects whatever it is given. No method returns an error:
// the first fault is kept, and the translation's result is then thrown away.
type Environment struct {
	Scope
	// Network is for the addresses that the spec chooses, and AdministratorsNetwork for those that it cannot choose.
	Network, AdministratorsNetwork egress.Network
	// GCPEndpoint and AzureEndpoint are the flags of those names.
	GCPEndpoint, AzureEndpoint string
	// LoginPause is what an earlier process recorded for these very credentials.
	LoginPause cloud.LoginPause

	connector *Connector
	// objects is nil in the first run. In the second, it has nil for an object that does not exist.
	objects map[kube.Ref]*kube.Object
	needs   Needs
}

// Needs is what a translation has asked for.
type Needs struct {
	// Inputs has no key for an object that is used as a whole.
	Inputs []credential.Input
	// IsPerUser says that the client differs from one user's namespace to the next.
	IsPerUser bool
	// MissingFlags names, without dashes, the flags that must list the namespace and do not.
	MissingFlags []string
	// InlineCA is the CA bundle that is in the spec itself, if there is one.
	InlineCA []byte
	// Refusal, unless nil, says why the login cannot work.
	Refusal *problem.Problem
}

// Objects returns the Secrets, ConfigMaps and ServiceAccounts among the inputs, each once.
func (n Needs) Objects() (objects []kube.Ref) {
	for _, input := range n.Inputs {
		if !slices.Contains(objects, input.Object) {
			objects = append(objects, input.Object)
		}
	}
	return objects
}

// HasRead is false in the first run, in which a fault in what was read cannot be judged.
func (e *Environment) HasRead() bool { return e.objects != nil }

// Refuse records a fault, unless it is nil or there has been one.
func (e *Environment) Refuse(fault *problem.Problem) {
	e.needs.Refusal = cmp.Or(e.needs.Refusal, fault)
}

// RefuseMethods refuses the login methods that Keyward does not know, if there are any.
func (e *Environment) RefuseMethods(unsupported []string) {
	if len(unsupported) > 0 {
		e.Refuse(problem.Stall(problem.Unsupported, "Keyward does not support the login method %s; choose another", strings.Join(unsupported, " and ")))
	}
}

// UserNamespace returns the namespace for which the client works. A ClusterSecretStore
// that asks for it gets a client for each namespace, and its users share no reads.
func (e *Environment) UserNamespace() string {
	e.needs.IsPerUser = e.needs.IsPerUser || !e.IsTenants()
	return e.Namespace
}

// IsTenantsObject reports whether a tenant writes the object that a reference with that namespace names.
func (e *Environment) IsTenantsObject(namespace string) bool {
	return e.IsTenants() || e.isLeftToUser(namespace)
}

// NetworkFrom is for an address that is in an object, such as a kubeconfig. namespace is that of the reference to it.
func (e *Environment) NetworkFrom(namespace string) egress.Network {
	if e.IsTenantsObject(namespace) {
		return e.connector.TenantNetwork
	}
	return e.Network
}

// object returns nil in the first run, and after a fault.
func (e *Environment) object(kind kube.Kind, namespace, name, key string) *kube.Object {
	ref, refusal := e.locate(kind, namespace, name)
	if refusal == nil && len(e.needs.Inputs) >= maxInputs {
		refusal = problem.Stall(problem.TooLarge, "it names more than %d credentials; name fewer", maxInputs)
	}
	if refusal != nil {
		e.Refuse(refusal)
		return nil
	}
	e.needs.IsPerUser = e.needs.IsPerUser || e.isLeftToUser(namespace)
	e.needs.Inputs = append(e.needs.Inputs, credential.Input{Object: ref, Key: key})
	object := e.objects[ref]
	switch {
	case !e.HasRead():
	case object == nil:
		e.Refuse(problem.Wait(problem.CredentialMissing, "its %s does not exist; create it", ref))
	case object.Type == kube.LedgerType:
		e.Refuse(problem.From(kube.NotAnInput(ref)))
		return nil
	}
	return object
}

// Secret returns a whole Secret. It is nil in the first run, and after a fault.
func (e *Environment) Secret(namespace, name string) *kube.Object {
	return e.object(kube.Secret, namespace, name, "")
}

// content returns a key that must be there, and must have no more than limit bytes.
func (e *Environment) content(kind kube.Kind, from api.SecretKeyRef, limit int) (none sensitive.Value) {
	object := e.object(kind, from.Namespace, from.Name, from.Key)
	if object == nil {
		return none
	}
	switch value := object.Data[from.Key]; {
	case value.Len() == 0:
		e.Refuse(problem.Wait(problem.CredentialMissing, "key %q of its %s is missing or empty; put it there", from.Key, object.Ref))
	case value.Len() > limit:
		e.Refuse(problem.Stall(problem.TooLarge, "key %q of its %s is larger than %d bytes; name the right key", from.Key, object.Ref, limit))
	default:
		return value
	}
	return none
}

// RawKey returns a key of a Secret as it is. It is empty if from is nil.
func (e *Environment) RawKey(from *api.SecretKeyRef) sensitive.Value {
	if from == nil {
		return sensitive.Value{}
	}
	return e.content(kube.Secret, *from, cloud.MaxCredential)
}

// Key is RawKey without the line break that files end in, or any other white space around it.
func (e *Environment) Key(from *api.SecretKeyRef) sensitive.Value {
	return sensitive.FromString(strings.TrimSpace(string(e.RawKey(from).Reveal())))
}

// ConfigMapKey returns a key of a ConfigMap.
func (e *Environment) ConfigMapKey(from api.ConfigMapKeyRef) sensitive.Value {
	return e.content(kube.ConfigMap, api.SecretKeyRef(from), cloud.MaxCredential)
}

// withDefaultKey returns nil for nil.
func withDefaultKey(from *api.SecretKeyRef, key string) *api.SecretKeyRef {
	if from == nil {
		return nil
	}
	return &api.SecretKeyRef{Namespace: from.Namespace, Name: from.Name, Key: cmp.Or(from.Key, key)}
}
