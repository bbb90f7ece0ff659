package backup

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// A ledger can have 1 MiB, so a page of them is smaller than one of metadata.
const (
	ledgersInAPage  = 100
	metadataInAPage = 250
)

// EachLedger visits the Secrets of a ledger's type, in one namespace or, if that is empty, in all.
// It goes by the type because, unlike the label, that cannot be taken off.
func EachLedger(ctx context.Context, cluster client.Reader, namespace string, visit func(*corev1.Secret) error) error {
	for next := ""; ; {
		var page corev1.SecretList
		err := cluster.List(ctx, &page, client.InNamespace(namespace), client.MatchingFields{"type": string(kube.LedgerType)}, client.Limit(ledgersInAPage), client.Continue(next))
		if err != nil {
			return fmt.Errorf("listing the ledgers: %w", err)
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return err
			}
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

// Published returns the marks of the Secrets that were published from a ledger, by that ledger's Secret.
func Published(ctx context.Context, cluster client.Reader, namespace string) (map[kube.Ref]*owned.Mark, error) {
	marks := map[kube.Ref]*owned.Mark{}
	for next := ""; ; {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		if err := cluster.List(ctx, &page, client.InNamespace(namespace), client.Limit(metadataInAPage), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing the Secrets: %w", err)
		}
		for _, secret := range page.Items {
			for _, mark := range owned.Producers(&kube.Meta{Ref: kube.SecretRef(secret.Namespace, secret.Name), Annotations: secret.Annotations}) {
				ref := ledger.Ref(mark.Owner)
				// An owner that has changed its Secret's name can have left another behind.
				isLatest := marks[ref] == nil || marks[ref].Edition < mark.Edition
				if mark.Ledger != "" && ref.Namespace == secret.Namespace && isLatest {
					marks[ref] = mark
				}
			}
		}
		if next = page.Continue; next == "" {
			return marks, nil
		}
	}
}

// Identity returns the cluster's name in remote records, and its name on members.
func Identity(ctx context.Context, cluster client.Reader, systemNamespace string) (clusterID, hubID string, err error) {
	var system corev1.Namespace
	if err := cluster.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return "", "", fmt.Errorf("reading the cluster's identity: %w", err)
	}
	settings, err := kube.Find[corev1.ConfigMap](ctx, cluster, systemNamespace, controller.SettingsName)
	if err != nil {
		return "", "", fmt.Errorf("reading the controller's settings: %w", err)
	}
	clusterID = string(system.UID)
	if settings == nil {
		return clusterID, clusterID, nil
	}
	return clusterID, cmp.Or(settings.Data["hub-id"], clusterID), nil
}
