package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store"
)

// partOverhead is more than a part's record has besides its data.
const partOverhead = 128

// record is an owner's backup as the store has it. The zero value says that there is none.
type record struct {
	head head
	// version is the head's.
	version string
	// content is nil if there are no values.
	content *ledger.Ledger
}

// records reads and writes the backups of one cluster's name.
type records struct {
	remote
	cluster string
	// self is this cluster's ID.
	self string
	// storeSettings stands for the store's spec and the prefix, and changes with either.
	storeSettings string
}

// load returns the zero record only if the store itself says that it has none.
func (r records) load(ctx context.Context, owner owned.Owner) (record, error) {
	name := HeadName(r.cluster, owner)
	var found record
	var err error
	found.version, err = r.read(ctx, name, "", &found.head)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return record{}, nil
	case err != nil:
		return record{}, err
	case found.head.Cluster != r.cluster || found.head.Owner != ownerPath(owner):
		return record{}, r.unusable(name, errors.New("it was made for another object or cluster"))
	case found.head.Digest == "":
		return found, nil
	}
	compressed, err := r.loadParts(ctx, name, found.head)
	if err != nil {
		return record{}, err
	}
	found.content, err = unpack(compressed, found.head.Digest)
	if err != nil {
		return record{}, r.unusable(name, err)
	}
	return found, nil
}

func (r records) loadParts(ctx context.Context, name string, h head) ([]byte, error) {
	if len(h.Parts) > maxParts || len(h.Parts) > 0 && !slices.Contains(slots[:], h.Slot) {
		return nil, r.unusable(name, errMalformed)
	}
	compressed := slices.Clone(h.Ledger)
	for index, version := range h.Parts {
		var piece part
		_, err := r.read(ctx, partName(name, h.Slot, index), version, &piece)
		if errors.Is(err, store.ErrNotFound) {
			return nil, r.unusable(name, fmt.Errorf("its part %s%d is missing", h.Slot, index))
		}
		if err != nil {
			return nil, err
		}
		if len(compressed)+len(piece.Data) > maxLedgerJSON {
			return nil, r.unusable(name, errMalformed)
		}
		compressed = append(compressed, piece.Data...)
	}
	return compressed, nil
}

// save puts content, which is nil for a deletion, in the place of present. The head
// is written last, so a reader gets either of the two whole, wherever this is cut short.
func (r records) save(ctx context.Context, owner owned.Owner, present record, content *ledger.Ledger) (record, error) {
	stored, err := pack(content)
	if err != nil {
		return record{}, err
	}
	name := HeadName(r.cluster, owner)
	next := head{
		Cluster: r.cluster, Owner: ownerPath(owner), Writer: r.self, Digest: stored.digest, Ledger: stored.compressed.Reveal(),
		NeedsErasing: present.head.NeedsErasing || dropsValues(present.content, content),
	}
	limit, err := r.payloadLimit(name)
	if err != nil {
		return record{}, err
	}
	whole, err := encodeRecord(next)
	if err != nil {
		return record{}, err
	}
	// Vault adds a few bytes to a record, and its size in payloadSizes leaves room for those.
	if whole.Len() > limit {
		next.Slot = present.head.nextSlot()
		next.Parts, err = r.saveParts(ctx, name, next.Slot, next.Ledger, limit)
		if err != nil {
			return record{}, err
		}
		next.Ledger = nil
	}
	version, err := r.replace(ctx, name, present.version, next)
	if err != nil {
		return record{}, err
	}
	r.trim(ctx, name, version, 2)
	next.Ledger = nil // The caller has it as content.
	return record{next, version, content}, nil
}

// dropsValues reports whether the change is a purge or a deletion. Either ledger may be nil.
func dropsValues(before, after *ledger.Ledger) bool {
	return before != nil && (after == nil || after.PurgedEdition != before.PurgedEdition)
}

func (r records) saveParts(ctx context.Context, name, slot string, compressed []byte, limit int) (versions []string, err error) {
	size := (limit - partOverhead) / 4 * 3
	if len(compressed) > size*maxParts {
		return nil, problem.Stall(problem.TooLarge, "the ledger needs more than %d secrets in this store; use fewer or smaller values, or another store", maxParts)
	}
	for data := range slices.Chunk(compressed, size) {
		key := partName(name, slot, len(versions))
		version, err := r.overwrite(ctx, key, part{data})
		if err != nil {
			return nil, err
		}
		r.trim(ctx, key, version, 1)
		versions = append(versions, version)
	}
	return versions, nil
}

// erase removes what a purge or a deletion has left behind, and then notes that in the head. It can be repeated.
func (r records) erase(ctx context.Context, owner owned.Owner, present record) (record, error) {
	name := HeadName(r.cluster, owner)
	// Another cluster's later head could name the parts that present does not.
	var next head
	version, err := r.read(ctx, name, "", &next)
	if err != nil {
		return record{}, err
	}
	if version != present.version || next.Digest != present.head.Digest {
		return record{}, store.Changed(fmt.Sprintf("erasing former versions of %q", r.prefix+name))
	}
	for _, slot := range slots {
		if err := r.eraseSlot(ctx, name, slot, next); err != nil {
			return record{}, err
		}
	}
	if err := r.destroyBefore(ctx, name, version); err != nil {
		return record{}, err
	}
	next.NeedsErasing = false
	version, err = r.replace(ctx, name, version, next)
	if err != nil {
		return record{}, err
	}
	next.Ledger = nil
	return record{next, version, present.content}, nil
}

// eraseSlot also finds the parts of a write that was cut short, because parts are made in order and never deleted.
func (r records) eraseSlot(ctx context.Context, name, slot string, h head) error {
	for index := range maxParts {
		key := partName(name, slot, index)
		var version string
		var err error
		if slot == h.Slot && index < len(h.Parts) {
			version = h.Parts[index]
		} else {
			version, err = r.emptyPart(ctx, key)
		}
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := r.destroyBefore(ctx, key, version); err != nil {
			return err
		}
	}
	return nil
}

// emptyPart returns the version that is empty. To delete the part instead would block its name for weeks at AWS and Azure.
func (r records) emptyPart(ctx context.Context, key string) (string, error) {
	var unused part
	version, err := r.read(ctx, key, "", &unused)
	if err != nil || len(unused.Data) == 0 {
		return version, err
	}
	return r.replace(ctx, key, version, part{})
}
