package pushsecret

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	recordPrefix = "keyward-pushes-"
	// ownerAnnotation has the namespace and the name of a record's PushSecret.
	ownerAnnotation = kube.Domain + "pushes-of"
)

// records keeps each record in a Secret of the system namespace. No tenant can write there, and it outlives
// the tenant's namespace. The Secret has the type of a ledger, so that nothing takes it as a source.
type records struct {
	cluster   *kube.Cluster
	namespace string
}

// storedRecord is a record's Secret as it was last read or written. It is zero if there is none.
type storedRecord struct {
	meta *kube.Meta
	data sensitive.Data
}

func (r records) refOf(owner owned.Owner) kube.Ref {
	sum := sha256.Sum256([]byte(owner.Self().Path()))
	return kube.SecretRef(r.namespace, fmt.Sprintf("%s%x", recordPrefix, sum[:16]))
}

func (r records) isRecord(ref kube.Ref) bool {
	return ref == kube.SecretRef(r.namespace, ref.Name) && strings.HasPrefix(ref.Name, recordPrefix)
}

// ownerIn returns false unless the object, which may be nil, is the record of a PushSecret that this installation serves.
func (r records) ownerIn(meta *kube.Meta) (owned.Owner, bool) {
	if meta == nil {
		return owned.Owner{}, false
	}
	namespace, name, _ := strings.Cut(meta.Annotations[ownerAnnotation], "/")
	owner := operator.PushSecret.Owner(namespace, name)
	return owner, r.refOf(owner) == meta.Ref && r.cluster.Watches(namespace)
}

func (r records) owners() (owners []owned.Owner) {
	for meta := range r.cluster.InNamespace(r.namespace) {
		if owner, isNamed := r.ownerIn(meta); isNamed {
			owners = append(owners, owner)
		}
	}
	return owners
}

// load reads an owner's record into its memory, unless that has the same version. It reports whether it has.
// A record that someone has deleted stays in memory, and so is written again.
func (r records) load(ctx context.Context, owner owned.Owner, mem *memory) (isFresh bool, refusal *problem.Problem, err error) {
	ref := r.refOf(owner)
	meta, err := r.cluster.Known(ref)
	// Only on the command line can the system namespace be out of reach.
	if err != nil && !problem.Is(err, problem.NotWatched) {
		return false, nil, err
	}
	var secret *kube.Object
	switch {
	case meta.GetVersion() == mem.stored.meta.GetVersion() && mem.record != nil:
		return false, nil, nil
	case meta != nil:
		if secret, err = r.cluster.Read(ctx, ref); err != nil {
			return false, nil, err
		}
	}
	if secret == nil {
		isFresh = mem.record == nil
		if isFresh {
			mem.record = newRecord()
		}
		mem.stored = storedRecord{}
		return isFresh, nil, nil
	}
	loaded, refusal := decodeRecord(secret)
	if refusal != nil {
		return false, refusal, nil
	}
	mem.record = loaded
	mem.stored = storedRecord{&secret.Meta, secret.Data}
	return true, nil, nil
}

// save stores the record in an owner's memory, or deletes it once it is empty. It reports whether it had to.
func (r records) save(ctx context.Context, owner owned.Owner, mem *memory) (isWritten bool, err error) {
	data, stored := mem.record.encode(), mem.stored
	var written *kube.Digest
	switch {
	case data.Equal(stored.data):
		return false, nil
	case data == nil:
		if err := r.cluster.Delete(ctx, stored.meta); err != nil {
			return false, err
		}
		mem.stored = storedRecord{}
		return true, nil
	case stored.meta == nil:
		meta := kube.Meta{Ref: r.refOf(owner), Annotations: map[string]string{ownerAnnotation: owner.Self().Path()}}
		written, err = r.cluster.Create(ctx, &kube.Object{Meta: meta, Type: kube.LedgerType, Data: data})
	default:
		edit := kube.Edit{Set: data}
		for key := range stored.data {
			if _, stays := data[key]; !stays {
				edit.Remove = append(edit.Remove, key)
			}
		}
		written, err = r.cluster.Patch(ctx, stored.meta, edit)
	}
	if err != nil {
		return false, err
	}
	mem.stored = storedRecord{written.Meta, data}
	return true, nil
}
