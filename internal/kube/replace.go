package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"keyward.dev/keyward/internal/base/problem"
)

// ReplacementAnnotation is on a backup. A type, or the data of an immutable object,
// changes only by delete and create. The backup holds the successor meanwhile, so
// that a crash between the two loses nothing that other writers had put there.
const ReplacementAnnotation = Domain + "spare-for"

// ReplacementGrace is how long after filling a backup another process may still delete the
// object that it stands in for. The API server gives a call a minute.
const ReplacementGrace = 2 * time.Minute

// backupFormat is the latest format of ReplacementAnnotation that this release reads. A
// record that names no format is of format 1, and so this release names none.
const backupFormat = 1

// successor is what a backup records besides the data.
type successor struct {
	Name        string                  `json:"name"`
	Replaces    types.UID               `json:"replaces"`
	Version     string                  `json:"version,omitempty"`
	Filled      time.Time               `json:"filled"`
	Type        corev1.SecretType       `json:"type,omitempty"`
	Immutable   bool                    `json:"immutable,omitempty"`
	Labels      map[string]string       `json:"labels,omitempty"`
	Annotations map[string]string       `json:"annotations,omitempty"`
	Owners      []metav1.OwnerReference `json:"owners,omitempty"`
}

func backupRef(ref Ref) Ref {
	sum := sha256.Sum256([]byte(ref.Name))
	return ref.Beside(ref.Kind, fmt.Sprintf("keyward-spare-%x", sum[:10]))
}

// successorIn returns what meta records, if it is a backup's.
func successorIn(meta *Meta) (next successor, ok bool) {
	if meta == nil || meta.Annotations[ReplacementAnnotation] == "" || isLaterBackup(meta) {
		return next, false
	}
	err := json.Unmarshal([]byte(meta.Annotations[ReplacementAnnotation]), &next)
	return next, err == nil && backupRef(meta.Beside(meta.Kind, next.Name)) == meta.Ref
}

func isLaterBackup(meta *Meta) bool {
	return meta != nil && StoredFormat(meta.Annotations[ReplacementAnnotation]) > backupFormat
}

// checkBackupFormat refuses an object that a later release has begun to replace. Only that
// release can read what its backup holds, which may be the last copy of other writers' keys.
func (c *Cluster) checkBackupFormat(ref Ref) error {
	backup := c.Meta(backupRef(ref))
	if !isLaterBackup(backup) {
		return nil
	}
	// This is retried, because deleting the backup causes no event for the object that waits.
	return problem.Retry(problem.LaterFormat, "%s is left as it is, because a later release began to replace it: %s has format %d, and this release reads format %d; run the later release again, or save that object's keys and delete it",
		ref, backup.Ref, StoredFormat(backup.Annotations[ReplacementAnnotation]), backupFormat)
}

// subject is the object that a change to meta concerns: for a backup, the one it stands in for.
func subject(meta *Meta) Ref {
	if next, ok := successorIn(meta); ok {
		return meta.Beside(meta.Kind, next.Name)
	}
	return meta.Ref
}

// Replace deletes exactly the version of an object that current describes, and
// creates next in its place. Nothing is deleted unless the API server would
// accept both. If Replace is cut short, Resume completes or undoes it.
func (c *Cluster) Replace(ctx context.Context, current *Meta, next *Object, now time.Time) (*Digest, error) {
	if _, busy := c.replacing.LoadOrStore(next.Ref, true); busy {
		return nil, fmt.Errorf("replacing %s: %w", next.Ref, ErrStale)
	}
	defer c.replacing.Delete(next.Ref)

	if err := c.checkBackupFormat(next.Ref); err != nil {
		return nil, err
	}
	if other, isBackup := c.backupOf(next.Ref); other != nil && !isBackup {
		// This is retried, because deleting that object causes no event for the one that waits.
		return nil, problem.Retry(problem.Conflict, "replacing %s needs the name of %s for a moment, and that is not ours; delete it", next.Ref, other.Ref)
	}
	// The name is checked last, so "already exists" means that all else passed.
	trial := c.request(http.MethodPost, next.Ref).Param("dryRun", metav1.DryRunAll).Body(codecs[next.Kind].encode(next))
	if err := trial.Do(ctx).Error(); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, c.writeFailed(ctx, "replacing", next.Ref, next.Data, err)
	}
	if err := c.delete(ctx, current, metav1.DryRunAll); err != nil {
		return nil, err
	}
	filled, err := c.fillBackup(ctx, current, next, now)
	if err != nil {
		return nil, err
	}
	if err := c.Delete(ctx, current); err != nil {
		return nil, err
	}
	created, err := c.Create(ctx, next)
	if err != nil {
		return nil, err
	}
	return created, c.Delete(ctx, filled.Meta)
}

// fillBackup writes next to the backup, whatever an earlier attempt left there. Recording the time
// restarts ReplacementGrace, and changes the resourceVersion so that no earlier delete can match it.
func (c *Cluster) fillBackup(ctx context.Context, current *Meta, next *Object, now time.Time) (*Digest, error) {
	backup, err := c.Digest(ctx, backupRef(next.Ref))
	if err != nil {
		return nil, err
	}
	if backup != nil {
		earlier, ok := successorIn(backup.Meta)
		if !ok || earlier.Version != current.Version {
			return nil, fmt.Errorf("replacing %s: %w", next.Ref, ErrStale)
		}
	}
	record, err := json.Marshal(successor{
		Name:        next.Name,
		Replaces:    current.UID,
		Version:     current.Version,
		Filled:      now.UTC(),
		Type:        next.Type,
		Immutable:   next.Immutable,
		Labels:      next.Labels,
		Annotations: next.Annotations,
		Owners:      next.Owners,
	})
	if err != nil {
		return nil, fmt.Errorf("encoding the successor of %s: %w", next.Ref, err)
	}
	if backup == nil {
		return c.Create(ctx, &Object{
			Meta: Meta{Ref: backupRef(next.Ref), Annotations: map[string]string{ReplacementAnnotation: string(record)}},
			Data: next.Data, Binary: next.Binary,
		})
	}
	return c.Patch(ctx, backup.Meta, Edit{
		Set: next.Data, Binary: next.Binary, Remove: sets.KeySet(backup.Data).Difference(sets.KeySet(next.Data)).UnsortedList(),
		Annotations: map[string]*string{ReplacementAnnotation: new(string(record))},
	})
}

func (s successor) filledWithin(period time.Duration, now time.Time) bool {
	return now.Sub(s.Filled) < period && !InFuture(s.Filled, now)
}

// Remove deletes an object and any replacement backup of it, so that Resume cannot bring it back.
func (c *Cluster) Remove(ctx context.Context, current *Meta) error {
	if backup, ok := c.backupOf(current.Ref); ok {
		if err := c.Delete(ctx, backup); err != nil {
			return err
		}
	}
	return c.Delete(ctx, current)
}

// Interrupted reports whether a replacement of ref has begun and not ended.
func (c *Cluster) Interrupted(ref Ref) bool {
	backup, isBackup := c.backupOf(ref)
	return isBackup || isLaterBackup(backup)
}

// backupOf returns what the cache has under the name of ref's backup, and whether that is one.
func (c *Cluster) backupOf(ref Ref) (meta *Meta, isBackup bool) {
	meta = c.Meta(backupRef(ref))
	_, isBackup = successorIn(meta)
	return meta, isBackup
}

// CheckVacant returns ErrStale if an object that has been found gone is being replaced.
func (c *Cluster) CheckVacant(ref Ref) error {
	if err := c.checkBackupFormat(ref); err != nil {
		return err
	}
	if c.Interrupted(ref) {
		return fmt.Errorf("replacing %s: %w", ref, ErrStale)
	}
	return nil
}

// Resume completes or undoes an interrupted replacement of ref, if there is
// one. Call it before acting on the absence of ref. Within ReplacementGrace it leaves
// the backup of an object that is as it was, for the next Replace to use.
func (c *Cluster) Resume(ctx context.Context, ref Ref, now time.Time) error {
	if !c.Interrupted(ref) {
		return nil
	}
	if err := c.checkBackupFormat(ref); err != nil {
		return err
	}
	if _, busy := c.replacing.LoadOrStore(ref, true); busy {
		return fmt.Errorf("replacing %s: %w", ref, ErrStale)
	}
	defer c.replacing.Delete(ref)

	backup, err := c.Read(ctx, backupRef(ref))
	if err != nil || backup == nil {
		return err
	}
	next, ok := successorIn(&backup.Meta)
	if !ok {
		// The read may have found a later format that the watch had not shown yet.
		return c.checkBackupFormat(ref)
	}
	current, err := c.Read(ctx, ref)
	switch {
	case err != nil:
		return err
	case current == nil:
		_, err = c.Create(ctx, &Object{
			Meta: Meta{Ref: ref, Labels: next.Labels, Annotations: next.Annotations, Owners: next.Owners},
			Type: next.Type, Immutable: next.Immutable, Data: backup.Data, Binary: backup.Binary,
		})
		if err != nil {
			return err
		}
	case current.Terminating && current.UID == next.Replaces:
		return Held(ref)
	case current.Version == next.Version && InFuture(next.Filled, now):
		return c.restartGrace(ctx, &backup.Meta, next, now)
	case current.Version == next.Version && next.filledWithin(ReplacementGrace, now):
		return nil
	}
	return c.Delete(ctx, &backup.Meta)
}

// restartGrace replaces a backup's time that lies in the future by the present. To trust that time
// would keep a copy of the values until then. To delete the backup at once is unsafe, as the process
// with the wrong clock may have filled it a moment ago. The warning goes to the log, because the job
// that finds a backup may have no owner to tell.
func (c *Cluster) restartGrace(ctx context.Context, backup *Meta, next successor, now time.Time) error {
	wrongTime := next.Filled
	next.Filled = now.UTC()
	record, err := json.Marshal(next)
	if err != nil {
		return fmt.Errorf("encoding the record of %s: %w", backup.Ref, err)
	}
	edit := Edit{Annotations: map[string]*string{ReplacementAnnotation: new(string(record))}}
	if _, err := c.Patch(ctx, backup, edit); err != nil {
		return err
	}
	ctrllog.FromContext(ctx).Error(nil, "A replacement backup was recorded as filled in the future, so it counts from now; check the clocks of the nodes that run Keyward",
		"reason", problem.ClockAhead, "backup", backup.String(), "filled", wrongTime.Format(time.RFC3339))
	return nil
}

// Held is the problem of an object that has been deleted but has not gone.
func Held(ref Ref) *problem.Problem {
	return problem.Wait(problem.Terminating, "%s is being deleted and a finalizer holds it; it is written again once it has gone", ref)
}
