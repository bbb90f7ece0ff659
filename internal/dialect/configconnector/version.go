package configconnector

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp"
)

var errDisabled = errors.New("nothing is added while enabled is false")

func isEnabled(o *version) bool { return ptr.Deref(o.Spec.Enabled, true) }

// numberOf returns the version that an object stands for. With secretData,
// resourceID is only where it started: the legacy engine writes it.
func numberOf(o *version) string {
	if records := versionRecords(o); len(records) > 0 && (o.Spec.SecretData != nil || o.Spec.ResourceID == "") {
		return records[0].version
	}
	return o.Spec.ResourceID
}

func validateVersion(o *version) error {
	switch number := numberOf(o); {
	case !slices.Contains([]string{"", "DELETE", "DISABLE", "ABANDON"}, o.Spec.DeletionPolicy):
		return invalid("deletionPolicy must be DELETE, DISABLE or ABANDON")
	case number == "" && o.Spec.SecretData == nil:
		return invalid("set secretData, or resourceID for a version that exists")
	case number != "" && !numberPattern.MatchString(number):
		return invalid("resourceID must be a version's number")
	}
	return nil
}

// versionPass is a pass over a Version whose secret is known.
type versionPass struct {
	*pass
	c      *connector
	o      *version
	google *gcp.Client
	// at has no version until the object has one.
	at address
}

func (c *connector) applyVersion(ctx context.Context, o *version, p *pass) error {
	if parent, named := parentKey(o); named {
		c.parents.set(client.ObjectKeyFromObject(o), parent)
	}
	if err := validateVersion(o); err != nil {
		return err
	}
	at, err := c.parentOf(ctx, o)
	if err != nil {
		return err
	}
	if err := c.stays(ctx, versionRecords(o), at); err != nil {
		return err
	}
	google, done, err := c.takeTurn(ctx, at)
	if err != nil {
		return err
	}
	defer done()
	at.version = numberOf(o)
	v := &versionPass{p, c, o, google, at}
	if o.Spec.SecretData == nil {
		return v.pin(ctx)
	}
	return v.follow(ctx)
}

func (v *versionPass) pin(ctx context.Context) error {
	info, err := v.google.DescribeVersion(ctx, v.at.secret, v.at.version)
	if err != nil {
		return err
	}
	v.doubt = false
	if err := v.settle(ctx, info); err != nil {
		return err
	}
	if info.State == gcp.Destroyed && isEnabled(v.o) {
		return invalid("%s is destroyed; set secretData to add another, or pin another", v.at)
	}
	return nil
}

// resume settles the recorded version, or lets go of its number if it is no more.
func (v *versionPass) resume(ctx context.Context) (none gcp.VersionInfo, _ error) {
	if v.at.version == "" {
		return none, nil
	}
	switch info, err := v.google.DescribeVersion(ctx, v.at.secret, v.at.version); {
	case errors.Is(err, store.ErrNotFound), err == nil && isNamesake(v.o, info):
		v.at.version = ""
		v.c.holders.drop(client.ObjectKeyFromObject(v.o))
		return none, nil
	case err != nil:
		return none, err
	default:
		return info, v.settle(ctx, info)
	}
}

func (v *versionPass) follow(ctx context.Context) error {
	// Before the source is read, so that disabling does not depend on it.
	info, err := v.resume(ctx)
	if err != nil {
		return err
	}
	if !isEnabled(v.o) && !v.doubt {
		return nil
	}

	payload, direct, err := v.c.payloadOf(ctx, v.o)
	if err != nil {
		return err
	}
	tracking := store.Tracking{
		Key: v.at.secret, Payload: payload, Recorded: v.at.version, Doubt: v.doubt,
		Taken: func(number string) (bool, error) {
			return v.c.heldByAnother(ctx, v.o, address{v.at.project, v.at.secret, number})
		},
		Intend: func() error {
			if !isEnabled(v.o) {
				return errDisabled
			}
			return v.intend(ctx)
		},
	}
	// We send a checksum with every version, so one without is not of our making.
	if !info.ClientSpecifiedChecksum {
		tracking.Equivalent = []store.Payload{direct}
	}
	switch published, err := store.Track(ctx, v.google, tracking); {
	case errors.Is(err, errDisabled):
		return nil
	case err != nil:
		return err
	default:
		return v.record(ctx, published)
	}
}

func (v *versionPass) record(ctx context.Context, published store.Published) error {
	maybeOurs := published.Added || v.doubt
	if v.doubt = false; published.Version == v.at.version {
		return nil
	}
	// Before the status, which is what makes a deletion act on the version.
	if !maybeOurs {
		metav1.SetMetaDataAnnotation(&v.o.ObjectMeta, borrowedAnnotation, published.Version)
		if err := v.saveMetadata(ctx); err != nil {
			return err
		}
	}
	// The number is kept even if the version cannot be described.
	v.at.version = published.Version
	v.o.Status = api.SecretManagerSecretVersionStatus{Status: v.o.Status.Status, ExternalRef: v.at.String(), Version: v.at.version}
	v.c.holders.set(client.ObjectKeyFromObject(v.o), v.at)
	if published.Added && !v.rehearsed {
		v.host.Events.Record(ctx, v.about, event.Normal("VersionAdded", "added %s", v.at))
	}
	if parent, named := parentKey(v.o); named {
		v.c.secrets.queue.Add(queue.Prompt, parent) // an alias may be waiting
	}
	info, err := v.google.DescribeVersion(ctx, v.at.secret, v.at.version)
	if err != nil {
		return err
	}
	return v.settle(ctx, info)
}

// settle enables or disables the object's version, and shows it in the status.
func (v *versionPass) settle(ctx context.Context, info gcp.VersionInfo) (err error) {
	if enabled := isEnabled(v.o); info.State != gcp.Destroyed && enabled != (info.State == gcp.Enabled) {
		if err := v.google.SetEnabled(ctx, v.at.secret, info.ID, enabled); err != nil {
			return err
		}
		if info, err = v.google.DescribeVersion(ctx, v.at.secret, info.ID); err != nil {
			return err
		}
	}
	v.c.holders.set(client.ObjectKeyFromObject(v.o), v.at)
	observe(&v.o.Status, v.at, info)
	return nil
}

// removeVersion goes by the status alone: the spec may name what was never ours.
func (c *connector) removeVersion(ctx context.Context, o *version, permit func() error) error {
	records, policy := versionRecords(o), o.Spec.DeletionPolicy
	if len(records) == 0 || policy == "ABANDON" {
		return nil
	}
	if !slices.Contains([]string{"", "DELETE", "DISABLE"}, policy) {
		return spared("deletionPolicy is not DELETE, DISABLE or ABANDON")
	}
	at := records[0]
	if key, named := parentKey(o); named {
		// The parent's own policy has decided for all its versions.
		if parent, err := kube.Find[secret](ctx, c.host.Views.Live, key.Namespace, key.Name); parent == nil || parent.DeletionTimestamp != nil {
			return err
		}
	}
	if o.Annotations[borrowedAnnotation] == at.version {
		return spared("this object found " + at.String() + " and did not add it")
	}
	google, done, err := c.takeTurn(ctx, at)
	if err != nil {
		return err
	}
	defer done()
	if held, err := c.heldByAnother(ctx, o, at); err != nil {
		return err
	} else if held {
		return spared("another " + versionKind + " manages " + at.String())
	}
	if info, err := google.DescribeVersion(ctx, at.secret, at.version); err != nil || isNamesake(o, info) {
		return err
	}
	if err := permit(); err != nil {
		return err
	}
	return google.Retire(ctx, at.secret, at.version, policy != "DISABLE")
}
