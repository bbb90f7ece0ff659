package controller

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"keyward.dev/keyward/internal/kube"
)

// SettingsName is a ConfigMap in the system namespace. It shows the controller's
// flags, so that the command line can decide as it does. Editing it changes nothing.
const SettingsName = "keyward-settings"

func publishSettings(ctx context.Context, core corev1client.CoreV1Interface, options Options) {
	configMaps := core.ConfigMaps(options.SystemNamespace)
	shown, err := configMaps.Get(ctx, SettingsName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		shown = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: SettingsName}, Data: options.Settings}
		_, err = configMaps.Create(ctx, shown, metav1.CreateOptions{FieldManager: kube.FieldManager})
	case err == nil && !maps.Equal(shown.Data, options.Settings):
		shown.Data = options.Settings
		_, err = configMaps.Update(ctx, shown, metav1.UpdateOptions{FieldManager: kube.FieldManager})
	}
	if err != nil && ctx.Err() == nil {
		options.Log.Error(err, "Could not show the settings; `keyward status` and `trace` will need the same flags as this process")
	}
}
