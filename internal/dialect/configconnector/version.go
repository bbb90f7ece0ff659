package configconnector

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp"
)

// versionJob gathers for the decisions about one Version, and applies them at Google and to the object in memory.
type versionJob struct {
	*connector
	object *version
	ready  *readiness
	client *gcp.Client
	// at has no version until the object has one.
	at address
	// unlock lets the other Versions of the secret go on. The caller of beginVersion must call it.
	unlock func()
}

// beginVersion finds the secret that a Version belongs to, and locks it.
func (c *connector) beginVersion(ctx context.Context, o *version, ready *readiness) (*versionJob, error) {
	if parent, named := parentKey(o); named {
		c.parents.Set(client.ObjectKeyFromObject(o), parent)
	}
	if err := validateVersion(o); err != nil {
		return nil, err
	}
	at, err := c.parentOf(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := c.refuseMove(ctx, versionRecords(o), at); err != nil {
		return nil, err
	}
	google, err := c.google(ctx, at.project)
	if err != nil {
		return nil, err
	}
	unlock, err := c.locks.lock(ctx, at)
	if err != nil {
		return nil, err
	}
	at.version = numberOf(o)
	return &versionJob{connector: c, object: o, ready: ready, client: google, at: at, unlock: unlock}, nil
}

// applyStateAndDecideContent goes as far as a job can without a write to the cluster.
func (j *versionJob) applyStateAndDecideContent(ctx context.Context) (contentDecision, error) {
	state, err := j.gatherState(ctx)
	if err != nil {
		return contentDecision{}, err
	}
	decision := decideState(state)
	if err := j.applyState(ctx, decision); err != nil {
		return contentDecision{}, err
	}
	if !decision.checkContent {
		return contentDecision{action: leaveContent}, decision.problem
	}
	content, err := j.gatherContent(ctx, decision.keep)
	if err != nil {
		return contentDecision{}, err
	}
	return decideContent(content), nil
}

// gatherState fails if a pinned version is missing, since nothing could replace it.
func (j *versionJob) gatherState(ctx context.Context) (stateSnapshot, error) {
	s := stateSnapshot{object: j.object, at: j.at, unrecorded: j.ready.unrecorded}
	if j.at.version == "" {
		return s, nil
	}
	info, err := j.client.DescribeVersion(ctx, j.at.secret, j.at.version)
	if errors.Is(err, store.ErrNotFound) && !isPinned(j.object) {
		return s, nil
	}
	s.found = &info
	return s, err
}

func (j *versionJob) applyState(ctx context.Context, d stateDecision) error {
	if isPinned(j.object) {
		j.ready.unrecorded = false
	}
	if d.keep == nil {
		j.dropVersion()
		return nil
	}
	info := *d.keep
	if d.toggle {
		var err error
		if info, err = j.toggle(ctx, info.ID); err != nil {
			return err
		}
	}
	j.holders.Set(client.ObjectKeyFromObject(j.object), j.at)
	observeVersion(&j.object.Status, j.at, info)
	return nil
}

// dropVersion gives up the number of a version that no longer exists.
func (j *versionJob) dropVersion() {
	if j.at.version != "" {
		j.at.version = ""
		j.holders.Forget(client.ObjectKeyFromObject(j.object))
	}
}

func (j *versionJob) toggle(ctx context.Context, number string) (gcp.VersionInfo, error) {
	if err := j.client.SetEnabled(ctx, j.at.secret, number, isEnabled(j.object)); err != nil {
		return gcp.VersionInfo{}, err
	}
	return j.client.DescribeVersion(ctx, j.at.secret, number)
}

// gatherContent reads the source, and looks for its value at Google. kept is the object's version, or nil.
func (j *versionJob) gatherContent(ctx context.Context, kept *gcp.VersionInfo) (contentSnapshot, error) {
	payload, direct, err := j.payloadOf(ctx, j.object)
	if err != nil {
		return contentSnapshot{}, err
	}
	tracking := store.Tracking{
		Key: j.at.secret, Payload: payload, Recorded: j.at.version, Unrecorded: j.ready.unrecorded,
		Taken: func(number string) (bool, error) {
			return j.versionHeldByAnother(ctx, j.object, address{j.at.project, j.at.secret, number})
		},
	}
	// We send a checksum with every version. One that has none was added by Config Connector, perhaps in its own encoding.
	if kept == nil || !kept.ClientSpecifiedChecksum {
		tracking.Equivalent = []store.Payload{direct}
	}
	tracked, err := store.Track(ctx, j.client, tracking)
	return contentSnapshot{enabled: isEnabled(j.object), unrecorded: j.ready.unrecorded, recorded: j.at.version, payload: payload, tracked: tracked}, err
}

// applyContent reports whether the object has moved to another version. If so, applyStateOfNewVersion must follow.
func (j *versionJob) applyContent(ctx context.Context, d contentDecision) (moved bool, err error) {
	if d.action == leaveContent {
		return false, nil
	}
	number := d.number
	if d.action == addVersion {
		if number, err = j.client.Append(ctx, j.at.secret, d.seen, d.payload); err != nil {
			return false, err
		}
	}
	j.ready.unrecorded = false
	if number == j.at.version {
		return false, nil
	}
	// The status gets the number now, so that it is recorded even if the version cannot be described.
	j.at.version = number
	j.object.Status = api.SecretManagerSecretVersionStatus{Status: j.object.Status.Status, ExternalRef: j.at.String(), Version: number}
	j.holders.Set(client.ObjectKeyFromObject(j.object), j.at)
	return true, nil
}

func (j *versionJob) applyStateOfNewVersion(ctx context.Context) error {
	info, err := j.client.DescribeVersion(ctx, j.at.secret, j.at.version)
	if err != nil {
		return err
	}
	return j.applyState(ctx, stateDecision{keep: &info, toggle: needsToggle(j.object, info)})
}
