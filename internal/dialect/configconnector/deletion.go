package configconnector

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/gcp"
)

// deletionJob gathers for the decision about one deleted object, and applies it at Google.
type deletionJob struct {
	*connector
	plural   string
	snapshot deletionSnapshot
	// unlock is nil unless the job has locked a Version's secret.
	unlock func()
}

// beginDeletion returns a job on which the caller must call end.
func (c *connector) beginDeletion(o client.Object, plural string) *deletionJob {
	return &deletionJob{connector: c, plural: plural, snapshot: deletionSnapshot{object: o, served: c.served.Match(o.GetNamespace())}}
}

func (j *deletionJob) end() {
	if j.unlock != nil {
		j.unlock()
	}
}

// decide reads what the decision asks for until it is final. A decision to abandon is returned as its error too.
func (j *deletionJob) decide(ctx context.Context) (deletionDecision, error) {
	for {
		d := decideDeletion(j.snapshot)
		if d.abandon != "" {
			return d, d.abandon
		}
		if d.need == readNothing {
			return d, nil
		}
		if err := j.gather(ctx, d.need, d.at); err != nil {
			return deletionDecision{}, err
		}
	}
}

func (j *deletionJob) gather(ctx context.Context, need deletionRead, at address) (err error) {
	var answer bool
	switch need {
	case readCRD:
		answer, err = j.crdRemains(ctx)
		j.snapshot.crdRemains = &answer
	case readParent:
		answer, err = j.parentRemains(ctx)
		j.snapshot.parentRemains = &answer
	case readHolders:
		answer, err = j.heldByAnother(ctx, at)
		j.snapshot.heldByAnother = &answer
	case readGoogle:
		err = j.gatherFromGoogle(ctx, at)
	}
	return err
}

// crdRemains is false if the object goes only because its CRD does. Uninstalling deletes nothing at Google.
func (j *deletionJob) crdRemains(ctx context.Context) (bool, error) {
	o := j.snapshot.object
	return j.host.CRD(api.GroupVersion.Group, j.plural).Deleted(ctx, o.GetCreationTimestamp().Time, o.GetResourceVersion())
}

func (j *deletionJob) parentRemains(ctx context.Context) (bool, error) {
	key, _ := parentKey(j.snapshot.object.(*version))
	parent, err := kube.Find[secret](ctx, j.host.Views.Live, key.Namespace, key.Name)
	return parent != nil && parent.DeletionTimestamp == nil, err
}

func (j *deletionJob) heldByAnother(ctx context.Context, at address) (held bool, err error) {
	o, isVersion := j.snapshot.object.(*version)
	if !isVersion {
		return j.secretHeldByAnother(ctx, j.snapshot.object.(*secret), at)
	}
	// The lock keeps another Version from taking this version between now and its destruction.
	if j.unlock, err = j.locks.lock(ctx, at); err != nil {
		return false, err
	}
	return j.versionHeldByAnother(ctx, o, at)
}

// gatherFromGoogle fails with store.ErrNotFound if there is nothing left to delete.
func (j *deletionJob) gatherFromGoogle(ctx context.Context, at address) error {
	google, err := j.google(ctx, at.project)
	if err != nil {
		return err
	}
	if _, isVersion := j.snapshot.object.(*version); isVersion {
		info, err := google.DescribeVersion(ctx, at.secret, at.version)
		j.snapshot.versionInfo = &info
		return err
	}
	state, err := google.Inspect(ctx, at.secret)
	j.snapshot.secretState = &state
	return err
}

// apply carries out a decision that has an action.
func (j *deletionJob) apply(ctx context.Context, d deletionDecision) error {
	google, err := j.google(ctx, d.at.project)
	if err != nil {
		return err
	}
	if d.action == gcp.Delete {
		return google.Delete(ctx, d.at.secret, *j.snapshot.secretState)
	}
	return google.Retire(ctx, d.at.secret, d.at.version, d.action == gcp.Destroy)
}
