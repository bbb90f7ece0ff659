package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// reference is an object that uses a Secret. how follows its name in a sentence.
type reference struct {
	from kube.Ref
	how  string
}

// references returns, for each Secret, its consumers that have no pods.
func (v *Inventory) references(ctx context.Context) (map[kube.Ref][]reference, error) {
	bySecret := map[kube.Ref][]reference{}
	for _, kind := range servingKinds {
		err := v.eachServing(ctx, kind, func(from kube.Ref, object *unstructured.Unstructured) error {
			served, err := kind.secretsOf(object)
			for _, s := range served {
				bySecret[s.secret] = append(bySecret[s.secret], reference{from, s.how})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	// What delivers a Secret does not use it, and its copies are in the tree already.
	objects, err := v.objects(ctx, nil, func(api owned.API) bool {
		return !v.Host.Deliver.Serves(api) && v.Traits.Of(api.Kind).Publishes == nil
	})
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.Object)
		if err != nil {
			return nil, err
		}
		for _, named := range secretsNamedIn(content["spec"], "spec", cmp.Or(o.owner.Namespace, v.Host.SystemNamespace)) {
			bySecret[named.secret] = append(bySecret[named.secret], reference{o.owner.Self(), named.how})
		}
	}
	return bySecret, nil
}

// namedSecret is a Secret that an object names, and how the object uses it.
type namedSecret struct {
	secret kube.Ref
	how    string
}

// fieldsOfOtherKinds are the fields, in lower case, whose name is not that of a Secret which the object reads.
var fieldsOfOtherKinds = []string{
	"target", "store", "movedfrom", "metadata", "template", "secrettemplate", "find", "configmap", "configmapkeyref", "configmapref",
	"serviceaccount", "serviceaccountref", "serviceaccounttoken", "storeref", "secretstoreref", "generatorref",
}

// secretsNamedIn finds the references in a part of a spec, such as a store's login or an account's admin. Each dialect
// has many such fields, so any name counts that is not known to be of another kind. A mistake then hides
// an unused Secret, where a forgotten field would have someone delete one that is needed.
func secretsNamedIn(part any, path, namespace string) (named []namedSecret) {
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			named = append(named, secretsNamedIn(item, path, namespace)...)
		}
	case map[string]any:
		name, _ := part["name"].(string)
		kind, _ := part["kind"].(string)
		elsewhere, _ := part["namespace"].(string)
		field := strings.ToLower(path[strings.LastIndex(path, ".")+1:])
		if name != "" && cmp.Or(kind, string(kube.Secret)) == string(kube.Secret) && !slices.Contains(fieldsOfOtherKinds, field) {
			named = append(named, namedSecret{kube.SecretRef(cmp.Or(elsewhere, namespace), name), "names it in " + path})
		}
		for _, key := range slices.Sorted(maps.Keys(part)) {
			named = append(named, secretsNamedIn(part[key], path+"."+key, namespace)...)
		}
	}
	return named
}

// secretsOfVolumes returns the Secrets without which the kubelet cannot set up a pod's volumes, also those that no container mounts.
func secretsOfVolumes(pod *corev1.PodSpec) (names []string) {
	add := func(ref *corev1.LocalObjectReference) {
		if ref != nil {
			names = append(names, ref.Name)
		}
	}
	for _, volume := range pod.Volumes {
		switch {
		case volume.Secret != nil:
			names = append(names, volume.Secret.SecretName)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					add(&source.Secret.LocalObjectReference)
				}
			}
		case volume.CSI != nil:
			add(volume.CSI.NodePublishSecretRef)
		case volume.AzureFile != nil:
			names = append(names, volume.AzureFile.SecretName)
		case volume.ISCSI != nil:
			add(volume.ISCSI.SecretRef)
		case volume.CephFS != nil:
			add(volume.CephFS.SecretRef)
		case volume.Cinder != nil:
			add(volume.Cinder.SecretRef)
		case volume.FlexVolume != nil:
			add(volume.FlexVolume.SecretRef)
		case volume.RBD != nil:
			add(volume.RBD.SecretRef)
		case volume.ScaleIO != nil:
			add(volume.ScaleIO.SecretRef)
		case volume.StorageOS != nil:
			add(volume.StorageOS.SecretRef)
		}
	}
	return names
}
