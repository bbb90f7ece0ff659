package configconnector

import (
	"context"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

const defaultInterval = 10 * time.Minute

// googleTimeout is shorter than a job may take, which leaves it the time to report that Google did not answer.
const googleTimeout = 45 * time.Second

// connector has what the jobs of both kinds share. It never writes to the cluster.
type connector struct {
	host *dialect.Host
	// served has the namespaces that may use the controller's Google identity.
	served glob.List
	google clients

	// These link each Version to the Secret that it reads, to its SecretManagerSecret, and to its version at Google.
	sources tracker.Tracker[client.ObjectKey, kube.Ref]
	parents tracker.Tracker[client.ObjectKey, client.ObjectKey]
	holders tracker.Tracker[client.ObjectKey, address]
	locks   secretLocks
}

func (c *connector) forgetVersion(key client.ObjectKey) {
	c.sources.Forget(key)
	c.parents.Forget(key)
	c.holders.Forget(key)
}

// admit returns how often to check an object, or why it is not acted on.
func (c *connector) admit(o client.Object) (time.Duration, error) {
	if !c.served.Match(o.GetNamespace()) {
		return 0, problem.Stall(unmanaged, "namespace %s is not served; an administrator must add it to --%s", o.GetNamespace(), namespacesFlag)
	}
	return intervalOf(o)
}

// intervalOf returns the mean time between two checks of an object, which is 0 for none.
func intervalOf(o client.Object) (time.Duration, error) {
	text, set := o.GetAnnotations()[intervalAnnotation]
	if !set {
		return defaultInterval, nil
	}
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, invalid("the annotation %s must be a number of seconds, or 0", intervalAnnotation)
	}
	return time.Duration(seconds) * time.Second, nil
}

// completeMetadata adds what must be stored on an object before anything is done for it at Google.
func (c *connector) completeMetadata(ctx context.Context, o client.Object) error {
	if s, isSecret := o.(*secret); isSecret {
		if err := c.defaultProject(ctx, s); err != nil {
			return err
		}
	}
	controllerutil.AddFinalizer(o, finalizer)
	controllerutil.AddFinalizer(o, defender)
	return nil
}
