package configconnector

import (
	"cmp"
	"context"
	"encoding/base64"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

// parentKey is false unless secretRef could name an object.
func parentKey(o *version) (client.ObjectKey, bool) {
	ref := ptr.Deref(o.Spec.SecretRef, api.Ref{})
	key := client.ObjectKey{Namespace: cmp.Or(ref.Namespace, o.Namespace), Name: ref.Name}
	return key, ref.External == "" && dialect.IsObjectName(key.Name) && dialect.IsNamespaceName(key.Namespace)
}

// parentOf returns the secret that a Version belongs to. It does not wait for that object to be
// Ready, because one of its aliases may be waiting for this very version.
func (c *connector) parentOf(ctx context.Context, o *version) (address, error) {
	key, named := parentKey(o)
	if !named {
		ref := ptr.Deref(o.Spec.SecretRef, api.Ref{})
		if found := addresses(ref.External); ref.Name == "" && len(found) == 1 && found[0].version == "" {
			return found[0], nil
		}
		return address{}, invalid("secretRef needs either the name of a %s, or external: projects/P/secrets/S", secretKind)
	}
	if !c.host.Cluster.Watches(key.Namespace) {
		return address{}, problem.Stall(dependencyInvalid, "%s %s is out of reach; add its namespace to --watch-namespaces, or use external", secretKind, key)
	}
	parent, err := kube.Find[secret](ctx, c.host.Views.Cached, key.Namespace, key.Name)
	switch {
	case err != nil:
		return address{}, err
	case parent == nil:
		return address{}, problem.Wait(dependencyNotFound, "%s %s does not exist; create it, or use external", secretKind, key)
	case parent.DeletionTimestamp != nil || len(secretRecords(parent)) == 0:
		return address{}, problem.Wait(dependencyNotReady, "%s %s is not ready; see its status", secretKind, key)
	}
	return secretRecords(parent)[0], nil
}

// payloadOf also returns what Config Connector's direct engine stores for the same spec.
func (c *connector) payloadOf(ctx context.Context, o *version) (payload, direct store.Payload, err error) {
	switch data := o.Spec.SecretData; {
	case data.Value != nil && data.ValueFrom == nil:
		payload.Bytes = sensitive.FromString(*data.Value)
		direct.Bytes = sensitive.FromString(base64.StdEncoding.EncodeToString([]byte(*data.Value)))
	case data.Value == nil && data.ValueFrom != nil && data.ValueFrom.SecretKeyRef != nil:
		payload.Bytes, err = c.readSource(ctx, o, *data.ValueFrom.SecretKeyRef)
		direct = payload
	default:
		err = invalid("secretData needs exactly one of value and valueFrom.secretKeyRef")
	}
	if err == nil && ptr.Deref(o.Spec.IsSecretDataBase64, false) {
		decoded, err := base64.StdEncoding.AppendDecode(nil, payload.Bytes.Reveal())
		if err != nil {
			return store.Payload{}, store.Payload{}, invalid("isSecretDataBase64 is set, and the data is not base64; change one of them")
		}
		payload.Bytes = sensitive.New(decoded)
	}
	return payload, direct, err
}

func (c *connector) readSource(ctx context.Context, o *version, from api.SecretKeyRef) (none sensitive.Value, _ error) {
	if !dialect.IsObjectName(from.Name) {
		return none, invalid("secretKeyRef.name is not the name of a Secret")
	}
	ref := kube.SecretRef(o.Namespace, from.Name)
	c.sources.Set(client.ObjectKeyFromObject(o), ref)
	source, err := c.host.Cluster.Read(ctx, ref)
	switch {
	case err != nil:
		return none, err
	case source == nil:
		return none, problem.Wait(dependencyNotFound, "%s does not exist; create it, or name another", ref)
	case source.Type == kube.LedgerType:
		return none, problem.Stall(dependencyInvalid, "%v", kube.NotAnInput(ref))
	case source.Data[from.Key].Len() == 0:
		return none, problem.Wait(dependencyInvalid, "%s has no value under the key %q; add one, or name another key", ref, from.Key)
	}
	return source.Data[from.Key], nil
}
