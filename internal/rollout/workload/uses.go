package workload

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/kube"
)

// Use is a pod's reading of one key, or of all if Key is empty.
type Use struct {
	Object kube.Ref
	Key    string
}

func (u Use) String() string {
	if u.Key == "" {
		return fmt.Sprintf("%s %s", u.Object.Kind, u.Object.Name)
	}
	return fmt.Sprintf("key %s of %s %s", u.Key, u.Object.Kind, u.Object.Name)
}

// Way is how a container gets a value.
type Way uint8

// The ways.
const (
	Variable Way = iota
	// File is in a volume, which the kubelet keeps up to date.
	File
	// SubPath is a file that stays as it was when the container started.
	SubPath
)

// Read is one container's reading of an object in its namespace: of one key, or of all if Key is empty.
type Read struct {
	Kind      kube.Kind
	Name, Key string
	Way       Way
	Optional  bool
}

// Uses returns what the pods read. A use maps to true if they cannot start without it.
func (w *Workload) Uses() map[Use]bool {
	uses := map[Use]bool{}
	for _, container := range slices.Concat(w.Pod.InitContainers, w.Pod.Containers) {
		for _, read := range ReadsOf(&container, w.Pod.Volumes) {
			use := Use{w.Ref.Beside(read.Kind, read.Name), read.Key}
			uses[use] = uses[use] || !read.Optional
		}
	}
	return uses
}

// ReadsOf returns what one container reads. volumes are those of its pod.
func ReadsOf(container *corev1.Container, volumes []corev1.Volume) []Read {
	var all reads
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			all.add(Variable, kube.Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Optional, corev1.KeyToPath{Key: from.SecretKeyRef.Key})
		case from.ConfigMapKeyRef != nil:
			all.add(Variable, kube.ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional, corev1.KeyToPath{Key: from.ConfigMapKeyRef.Key})
		}
	}
	for _, from := range container.EnvFrom {
		switch {
		case from.SecretRef != nil:
			all.add(Variable, kube.Secret, from.SecretRef.Name, from.SecretRef.Optional)
		case from.ConfigMapRef != nil:
			all.add(Variable, kube.ConfigMap, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
		}
	}
	for _, volume := range volumes {
		for _, way := range waysOfMounting(container, volume.Name) {
			all.addVolume(way, &volume)
		}
	}
	return all
}

func waysOfMounting(container *corev1.Container, volume string) (ways []Way) {
	for _, mount := range container.VolumeMounts {
		way := File
		if mount.SubPath != "" || mount.SubPathExpr != "" {
			way = SubPath
		}
		if mount.Name == volume && !slices.Contains(ways, way) {
			ways = append(ways, way)
		}
	}
	return ways
}

type reads []Read

// add notes the reading of some items of an object, or of all its keys if there are none.
func (r *reads) add(way Way, kind kube.Kind, name string, optional *bool, items ...corev1.KeyToPath) {
	if name == "" {
		return
	}
	if len(items) == 0 {
		items = []corev1.KeyToPath{{}}
	}
	for _, item := range items {
		*r = append(*r, Read{Kind: kind, Name: name, Key: item.Key, Way: way, Optional: ptr.Deref(optional, false)})
	}
}

func (r *reads) addVolume(way Way, volume *corev1.Volume) {
	switch {
	case volume.Secret != nil:
		r.add(way, kube.Secret, volume.Secret.SecretName, volume.Secret.Optional, volume.Secret.Items...)
	case volume.ConfigMap != nil:
		r.add(way, kube.ConfigMap, volume.ConfigMap.Name, volume.ConfigMap.Optional, volume.ConfigMap.Items...)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			switch {
			case source.Secret != nil:
				r.add(way, kube.Secret, source.Secret.Name, source.Secret.Optional, source.Secret.Items...)
			case source.ConfigMap != nil:
				r.add(way, kube.ConfigMap, source.ConfigMap.Name, source.ConfigMap.Optional, source.ConfigMap.Items...)
			}
		}
	}
}
