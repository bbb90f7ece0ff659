package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/backup"
)

// addBackups connects the produce engine to the backup store. It must come before the dialects are installed.
func addBackups(host *dialect.Host, options Options) {
	host.Backups = backup.New(backup.Config{
		StoreName:   options.BackupStore,
		ClusterName: options.ClusterName,
		ClusterID:   func(ctx context.Context) (string, error) { return clusterID(ctx, host.Views.Cached) },
		Wake:        host.Produce.Refresh,
		CaughtUp:    func() bool { return host.Startup.Done() && host.Produce.CaughtUp() },
		Clock:       options.Clock,
		Log:         options.Log,
	})
	host.Produce.Backups = host.Backups
	host.Lead(host.Backups.Run)
}

// clusterID is never --hub-id. That comes from the manifests, and so is the same in every cluster that is built from them.
func clusterID(ctx context.Context, view kube.View) (string, error) {
	system, err := kube.Find[corev1.Namespace](ctx, view, "", metav1.NamespaceSystem)
	if err != nil {
		return "", err
	}
	if system == nil {
		return "", errors.New("the namespace kube-system, by which clusters are told apart, does not exist")
	}
	return string(system.UID), nil
}
