// Package backup writes and reads the encrypted file of `keyward backup`. docs/reference/backup-file.md describes its format.
package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/pushsecret"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// Format is the version of the file.
const Format = 1

// The limits of the decrypted file. A backup keeps to them too, so that each one can be restored.
const (
	maxSize    = 256 << 20
	maxLine    = 4 << 20
	maxEntries = 100_000
	// maxCounter keeps a ledger's counters far from where they would overflow.
	maxCounter = 1 << 53
	// maxMovedTo has room for a namespace, a name and a UID.
	maxMovedTo = 512
)

// Kind says what a line of the file holds.
type Kind string

// The kinds.
const (
	KindLedger     Kind = "Ledger"
	KindPushRecord Kind = "PushRecord"
	KindDigestKey  Kind = "DigestKey"
	KindOmitted    Kind = "Omitted"

	kindHeader Kind = "KeywardBackup"
	kindEnd    Kind = "End"
)

// DigestKeyField is the key of the digest key in its Secret.
const DigestKeyField = "key"

const minDigestKey = 32

// Header is the first line.
type Header struct {
	Kind    Kind      `json:"kind"`
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Release is that of the program that wrote the file.
	Release string `json:"release"`
	// Namespace is set if the file has only that one.
	Namespace string `json:"namespace,omitempty"`
	// ClusterID is the cluster's name in remote records, and HubID its name on members.
	ClusterID string `json:"clusterID,omitempty"`
	HubID     string `json:"hubID,omitempty"`
}

// entry is any later line.
type entry struct {
	Kind      Kind              `json:"kind"`
	Namespace string            `json:"namespace,omitempty"`
	Name      string            `json:"name,omitempty"`
	Mark      json.RawMessage   `json:"mark,omitempty"`
	Data      map[string][]byte `json:"data,omitempty"`
	// MovedTo is the annotation of a ledger whose values another object has taken.
	MovedTo string `json:"movedTo,omitempty"`
	// Reason is that of an omission, and Entries is the number of lines between the header and the end.
	Reason  string `json:"reason,omitempty"`
	Entries int    `json:"entries,omitempty"`
}

// File is the content of a backup that has been verified.
type File struct {
	Header
	Ledgers     []Ledger
	PushRecords []*pushsecret.SavedRecord
	// DigestKey is empty if the cluster had none.
	DigestKey sensitive.Value
	Omitted   []Omission
}

// Ledger is a saved ledger.
type Ledger struct {
	Ref kube.Ref
	// Mark is nil if the ledger's Secret had none.
	Mark    *owned.Mark
	Content *ledger.Ledger
	// MovedTo is empty unless another object has taken its values.
	MovedTo string
}

// Omission is a Secret that the backup should have, and could not read.
type Omission struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Reason    string `json:"reason"`
}

var ledgerName = regexp.MustCompile(`\.[a-z0-9]+\.ledger$`)

// add verifies an entry and keeps it. Anyone who has the public key can make a file, so nothing in one is taken on trust.
func (f *File) add(e entry) error {
	if err := checkData(e.Data); err != nil {
		return err
	}
	if e.Kind != KindDigestKey && (!dialect.IsNamespaceName(e.Namespace) || !dialect.IsObjectName(e.Name)) {
		return errors.New("it has no valid namespace and name")
	}
	switch e.Kind {
	case KindLedger:
		saved, err := ledgerIn(e)
		if err != nil {
			return err
		}
		f.Ledgers = append(f.Ledgers, saved)
	case KindPushRecord:
		saved, err := pushsecret.DecodeRecord(e.Namespace, e.Name, sensitive.FromBytes(e.Data))
		if err != nil {
			return err
		}
		f.PushRecords = append(f.PushRecords, saved)
	case KindDigestKey:
		if len(e.Data[DigestKeyField]) < minDigestKey {
			return errors.New("it does not hold a key")
		}
		f.DigestKey = sensitive.New(e.Data[DigestKeyField])
	case KindOmitted:
		f.Omitted = append(f.Omitted, Omission{e.Namespace, e.Name, fmt.Sprintf("%.200s", e.Reason)})
	default:
		return errors.New("it is of a kind that this release does not know")
	}
	return nil
}

func checkData(data map[string][]byte) error {
	size := 0
	for key, content := range data {
		if len(validation.IsConfigMapKey(key)) > 0 {
			return errors.New("it has a key that no Secret can have")
		}
		size += len(content)
	}
	if size > corev1.MaxSecretSize {
		return errors.New("it is larger than a Secret can be")
	}
	return nil
}

func ledgerIn(e entry) (Ledger, error) {
	saved := Ledger{Ref: kube.SecretRef(e.Namespace, e.Name), MovedTo: e.MovedTo}
	if !ledgerName.MatchString(e.Name) {
		return Ledger{}, errors.New("its name is not that of a ledger")
	}
	if len(e.MovedTo) > maxMovedTo {
		return Ledger{}, errors.New("the name of the object to which it has moved is too long")
	}
	if e.Mark != nil {
		saved.Mark = ownMark(saved.Ref, string(e.Mark))
		if saved.Mark == nil {
			return Ledger{}, errors.New("its mark is not that of this ledger")
		}
	}
	var err error
	if saved.Content, err = ledger.Decode(sensitive.FromBytes(e.Data)); err != nil {
		return Ledger{}, err
	}
	return saved, checkContent(saved.Content)
}

// ownMark returns nil unless text is a mark of the owner whose ledger is ref.
func ownMark(ref kube.Ref, text string) *owned.Mark {
	mark := owned.Parse(ref, text)
	if mark == nil || ledger.Ref(mark.Owner) != ref {
		return nil
	}
	return mark
}

func checkContent(content *ledger.Ledger) error {
	if content.ID == "" || content.Key.Len() == 0 {
		return errors.New("it lacks its ID or its key")
	}
	counters := []int64{content.Edition, content.Serial, content.PurgedEdition, content.PulledChanges}
	for _, value := range content.Entries {
		counters = append(counters, value.Current.Revision)
		for _, former := range value.History {
			counters = append(counters, former.Revision)
		}
	}
	if slices.Min(counters) < 0 || slices.Max(counters) > maxCounter {
		return errors.New("one of its counters is out of range")
	}
	return nil
}

// budget counts the lines of a file against its limits.
type budget struct{ size, lines int }

func (b *budget) spend(line []byte) error {
	b.size += len(line) + 1
	b.lines++
	switch {
	case len(line) >= maxLine:
		return errLongLine
	case b.size > maxSize:
		return fmt.Errorf("a backup can hold at most %d MiB; make one for each namespace, with -n", maxSize>>20)
	case b.lines > maxEntries+2:
		return fmt.Errorf("a backup can hold at most %d entries; make one for each namespace, with -n", maxEntries)
	}
	return nil
}

var errLongLine = fmt.Errorf("a line of a backup can have at most %d MiB", maxLine>>20)
