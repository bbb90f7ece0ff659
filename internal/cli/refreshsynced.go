package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/store"
)

// failurePatience is how long a failure that was there before the request must last to count as its answer.
const failurePatience = store.Timeout + 5*time.Second

// reportSync waits for an object of another dialect, whose status has no answer to a request and no versions.
func (f *refreshFlags) reportSync(ctx context.Context, out io.Writer, c client.Reader, object *generating, report refreshReport) error {
	isRefreshed := object.traits().IsRefreshed
	failureBefore, started := object.failure(), time.Now()
	deadline := time.After(f.timeout)
	for {
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object.Unstructured); err != nil {
			return fmt.Errorf("the request stands, but its outcome cannot be read: %w", err)
		}
		switch failure := object.failure(); {
		case failure == "" && isRefreshed(object.Unstructured):
			return f.conclude(out, object, report, "")
		case failure != "" && (failure != failureBefore || time.Since(started) > failurePatience):
			return f.conclude(out, object, report, failure)
		}
		if err := awaitNextPoll(ctx, object, deadline, f.timeout); err != nil {
			return err
		}
	}
}
