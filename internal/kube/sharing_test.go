package kube

import (
	"reflect"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

func isOneMap[V any](a, b map[string]V) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

func TestObjectsShareTheirMapsOnlyIfTheyAreEqual(t *testing.T) {
	cluster := &Cluster{}
	remember := func(namespace, text string) *Digest {
		return cluster.remember(&Object{
			Meta: Meta{Ref: SecretRef(namespace, "db"), Labels: map[string]string{"app": text}, Annotations: map[string]string{"note": text}},
			Data: sensitive.Data{"password": sensitive.FromString(text)},
		})
	}
	first := remember("shop", "same")
	for text, want := range map[string]bool{"same": true, "other": false} {
		second := remember("blog", text)
		for what, isShared := range map[string]bool{
			"labels":      isOneMap(first.Labels, second.Labels),
			"data":        isOneMap(first.Data, second.Data),
			"annotations": isOneMap(first.otherAnnotations, second.otherAnnotations),
		} {
			if isShared != want {
				t.Errorf("with the %s text, sharing of the %s is %v", text, what, isShared)
			}
		}
	}
}
