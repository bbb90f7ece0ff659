package join

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// removeCopies withdraws a member's consent, and waits until the controller has acted on that.
func (c Clusters) removeCopies(ctx context.Context, cluster *v1alpha1.MemberCluster, timeout time.Duration) error {
	if cluster.Status.HubID == "" {
		return fmt.Errorf("the controller has not reported on membercluster/%s, so it cannot remove the copies; is it registered, and Keyward running?", cluster.Name)
	}
	if err := c.Hub.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"allowedNamespaces": null}}`))); err != nil {
		return fmt.Errorf("on the hub: %w", err)
	}
	var left []kube.Ref
	err := wait.PollUntilContextTimeout(ctx, time.Second, timeout, true, func(ctx context.Context) (bool, error) {
		copies, err := c.copiesOn(ctx, cluster)
		if err == nil {
			left = copies
		}
		return len(copies) == 0, err
	})
	if err != nil && len(left) > 0 {
		return fmt.Errorf("membercluster/%s stays, as %d copies are left there, such as %s; delete those that a deleted delivery has retained, and try again", cluster.Name, len(left), left[0])
	}
	return err
}

// isSentTo reports whether this hub wrote a mark, which may be nil, for that member.
func isSentTo(cluster *v1alpha1.MemberCluster, mark *owned.Mark) bool {
	return mark != nil && mark.Hub == cluster.Status.HubID && mark.Member == cluster.Name
}

func (c Clusters) copiesOn(ctx context.Context, cluster *v1alpha1.MemberCluster) (copies []kube.Ref, err error) {
	for _, kind := range []kube.Kind{kube.Secret, kube.ConfigMap, kube.ServiceAccount} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(string(kind)))
		if err := c.Member.List(ctx, &list); err != nil {
			return nil, fmt.Errorf("on the member: %w", err)
		}
		for _, object := range list.Items {
			ref := kube.Ref{Kind: kind, Namespace: object.Namespace, Name: object.Name}
			// A mark with no sources is on an object that holds only others' keys by now.
			mark := owned.Parse(ref, object.Annotations[string(owned.Sent)])
			if isSentTo(cluster, mark) && len(mark.Sources) > 0 {
				copies = append(copies, ref)
			}
		}
	}
	return copies, nil
}
