// Package restore puts the content of a backup file into a cluster, with its caller's rights.
//
// It writes ledgers and Keyward's own records, and leaves the rest to the controller. For each
// ledger it reads the cluster (gather.go), decides with no I/O (decide.go), and writes (ledgers.go).
package restore

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/rollout"
)

// Options says what to restore, and what is allowed.
type Options struct {
	// Namespace, unless empty, limits the restore to its ledgers and the records of its PushSecrets.
	Namespace       string
	SystemNamespace string
	DryRun          bool
	// ReplaceRegenerated puts saved values in place of those that were generated because they were lost.
	ReplaceRegenerated bool
	CreateNamespaces   bool
	// TakeOverPushes lets PushSecrets write to the remote secrets that they wrote from the former cluster.
	TakeOverPushes bool
	// OwnerKinds are the kinds whose objects can ask for a purge.
	OwnerKinds []schema.GroupVersionKind
	Progress   func(done, total int)
}

// restorer is the state of one call of Run.
type restorer struct {
	Options
	cluster client.Client
	report  Report

	// These three are for snapshots, and show the cluster as it was at the start. purgedIn goes by a ledger's ID.
	published    map[kube.Ref]*owned.Mark
	purgedIn     map[string]string
	olderAtStart map[kube.Ref][]string
	// unmatchedMoves has the ledgers whose movedFrom has found nothing, by the path that it names.
	unmatchedMoves map[string][]kube.Ref
	// namespaces has, for each one that was asked for, why it cannot be written to, or nil.
	namespaces    map[string]error
	newNamespaces []string
	unserved      sets.Set[schema.GroupVersionKind]
	// unrestored has the namespaces in which a ledger has yet to be restored.
	unrestored       sets.Set[string]
	controllerIsAway bool

	certificates map[kube.Ref]*ledger.Ledger
	unusedCAs    []*x509.Certificate
}

// Run restores a file. An entry that fails holds up no other, and is in the report. The report is nil only if nothing was written.
func Run(ctx context.Context, cluster client.Client, file *backup.File, options Options) (*Report, error) {
	r := &restorer{
		Options: options, cluster: cluster, report: Report{Created: file.Created, DryRun: options.DryRun, Items: []Item{}},
		purgedIn: map[string]string{}, olderAtStart: map[kube.Ref][]string{}, unmatchedMoves: map[string][]kube.Ref{}, namespaces: map[string]error{},
		unserved: sets.New[schema.GroupVersionKind](), unrestored: sets.New[string](), certificates: map[kube.Ref]*ledger.Ledger{},
	}
	steps := r.stepsFor(file)
	if len(steps) == 0 && r.Namespace != "" {
		return nil, fmt.Errorf("the backup has nothing of namespace %s", r.Namespace)
	}
	if err := r.survey(ctx, file); err != nil {
		return nil, err
	}
	var err error
	for i, step := range steps {
		if ctx.Err() != nil {
			err = fmt.Errorf("stopped after %d of %d entries; restore again for the rest", i, len(steps))
			break
		}
		r.take(ctx, step)
		r.Progress(i+1, len(steps))
	}
	r.conclude(ctx, file)
	return &r.report, err
}

// step restores one entry.
type step struct {
	Item
	run func(context.Context) (decision, error)
}

// stepsFor returns the steps in the order in which they must be taken.
func (r *restorer) stepsFor(file *backup.File) (steps []step) {
	add := func(kind backup.Kind, namespace, name string, run func(context.Context) (decision, error)) {
		if r.Namespace == "" || r.Namespace == namespace {
			steps = append(steps, step{Item{Kind: kind, Namespace: namespace, Name: name}, run})
		}
	}
	// The key comes first, or the controller would make another as soon as a workload's Secret appears.
	if file.DigestKey.Len() > 0 {
		add(backup.KindDigestKey, r.SystemNamespace, rollout.KeySecret, func(ctx context.Context) (decision, error) { return r.restoreDigestKey(ctx, file.DigestKey) })
	}
	byRank := map[int][]backup.Ledger{}
	for _, saved := range file.Ledgers {
		rank := rankOf(saved.Content)
		if saved.MovedTo != "" {
			rank = rankMoved
		}
		byRank[rank] = append(byRank[rank], saved)
	}
	for _, saved := range slices.Concat(byRank[rankRoot], byRank[rankIntermediate], byRank[rankOther], byRank[rankMoved]) {
		add(backup.KindLedger, saved.Ref.Namespace, saved.Ref.Name, func(ctx context.Context) (decision, error) { return r.restoreLedger(ctx, saved) })
	}
	for _, saved := range file.PushRecords {
		add(backup.KindPushRecord, saved.Namespace, saved.Name, func(ctx context.Context) (decision, error) { return r.restorePushRecord(ctx, saved) })
	}
	for _, omitted := range file.Omitted {
		add(backup.KindOmitted, omitted.Namespace, omitted.Name, func(context.Context) (decision, error) {
			return decision{}, blockedError("the backup left it out, as " + omitted.Reason + "; use an earlier backup for it")
		})
	}
	return steps
}

// conflictBackoff outlasts the few writes with which the controller settles a new ledger.
var conflictBackoff = wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 2, Jitter: 0.2}

// take decides again whenever the controller has written first.
func (r *restorer) take(ctx context.Context, s step) {
	var d decision
	wasOvertaken := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	var err error
	_ = retry.OnError(conflictBackoff, wasOvertaken, func() error { // OnError can return nil for a context that has ended.
		d, err = s.run(ctx)
		return err
	})
	if _, isBlocked := errors.AsType[blockedError](err); isBlocked {
		d = decision{action: Blocked, detail: err.Error()}
	} else if err != nil {
		d = decision{action: Failed, detail: err.Error()}
	}
	item := s.Item
	item.Action, item.Values, item.Detail = d.action, d.values, d.detail
	r.report.Items = append(r.report.Items, item)
	if item.Kind == backup.KindLedger && item.Action.IsOpen() {
		r.unrestored.Insert(item.Namespace)
	}
}

// write creates a Secret, or updates one that has been read.
func (r *restorer) write(ctx context.Context, secret *corev1.Secret) error {
	switch {
	case r.DryRun:
		return nil
	case secret.ResourceVersion == "":
		return r.cluster.Create(ctx, secret)
	}
	return r.cluster.Update(ctx, secret)
}

func (r *restorer) note(format string, args ...any) {
	r.report.Notes = append(r.report.Notes, fmt.Sprintf(format, args...))
}

func (r *restorer) conclude(ctx context.Context, file *backup.File) {
	slices.SortStableFunc(r.report.Items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	if len(r.newNamespaces) > 0 {
		slices.Sort(r.newNamespaces)
		r.note("New namespaces: %s.", strings.Join(r.newNamespaces, ", "))
	}
	if r.report.Count(Regenerated) > 0 {
		r.note("To put the backup's values in place of the regenerated ones, restore with --replace-regenerated.")
	}
	r.noteMissedMoves(file)
	var renewals []string
	for ref, content := range r.certificates {
		if needsRenewal(content, r.unusedCAs) {
			renewals = append(renewals, renewalNote(ref))
		}
	}
	slices.Sort(renewals)
	r.report.Notes = append(r.report.Notes, renewals...)
	r.noteIdentity(ctx, file.Header)
}
