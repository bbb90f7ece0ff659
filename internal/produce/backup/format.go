package backup

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// This file has the names and the content of the remote secrets. docs/reference/formats.md describes them.

const (
	format = 1
	// maxLedgerJSON has room for the largest ledger in base64, and bounds what a damaged record can make us unpack.
	maxLedgerJSON = 4 << 20
	// maxParts holds the largest ledger at the vendor with the smallest secrets.
	maxParts = 512
)

var (
	errLaterFormat = errors.New("a later release of Keyward wrote it")
	errMalformed   = errors.New("its content is malformed")
)

// head is the remote secret that stands for one owner. With no Digest, it says that the owner's values were deleted.
type head struct {
	Cluster string `json:"cluster"`
	Owner   string `json:"owner"`
	// Writer is the ID of the cluster that wrote it.
	Writer string `json:"writer"`
	// Digest is that of the ledger's JSON. A small ledger is in Ledger, compressed.
	Digest string `json:"digest,omitempty"`
	Ledger []byte `json:"ledger,omitempty"`
	// Parts has the version of each part of a larger one, and Slot says which of the two sets of names they have.
	Slot  string   `json:"slot,omitempty"`
	Parts []string `json:"parts,omitempty"`
	// NeedsErasing says that former versions, or unused parts, may still have values that were purged or deleted.
	NeedsErasing bool `json:"needsErasing,omitempty"`
}

// part is a piece of a compressed ledger. One that is no longer used is empty.
type part struct {
	Data []byte `json:"data,omitempty"`
}

// slots are used in turn, so that a write never touches the parts that the present head names.
var slots = [2]string{"a", "b"}

func (h head) nextSlot() string {
	if h.Slot == slots[0] {
		return slots[1]
	}
	return slots[0]
}

func ownerPath(owner owned.Owner) string {
	return strings.Join([]string{owner.Dialect, owner.Kind, owner.Namespace, owner.Name}, "/")
}

// nameOf is valid at every vendor. No cluster's name has a slash, so no two inputs are the same.
func nameOf(cluster, path string) string {
	sum := sha256.Sum256([]byte(cluster + "/" + path))
	return fmt.Sprintf("%s%x", reserved.NamePrefix, sum[:16])
}

// HeadName is the name of an owner's remote secret, without the store's prefix.
func HeadName(cluster string, owner owned.Owner) string { return nameOf(cluster, ownerPath(owner)) }

// ClusterRecordName is the name of the remote secret that says which cluster uses a name.
func ClusterRecordName(cluster string) string { return nameOf(cluster, "") }

func partName(headName, slot string, index int) string {
	return fmt.Sprintf("%s-%s%d", headName, slot, index)
}

func digestOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// encodeRecord returns one line of text, which every vendor can hold.
func encodeRecord(body any) (sensitive.Value, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return sensitive.Value{}, err
	}
	return sensitive.New(fmt.Appendf(nil, "%s %d %s %s", reserved.RecordMarker, format, digestOf(text), text)), nil
}

// decodeRecord quotes nothing of the record in its errors.
func decodeRecord(record sensitive.Value, body any) error {
	fields := bytes.SplitN(record.Reveal(), []byte(" "), 4)
	if len(fields) < 4 || string(fields[0]) != reserved.RecordMarker {
		return errors.New("it is not a backup")
	}
	switch number, _ := strconv.Atoi(string(fields[1])); {
	case number > format:
		return errLaterFormat
	case number != format:
		return errMalformed
	case string(fields[2]) != digestOf(fields[3]):
		return errors.New("its content does not match its checksum")
	case json.Unmarshal(fields[3], body) != nil:
		return errMalformed
	}
	return nil
}

// packed is a ledger as it is stored. The zero value stands for none.
type packed struct {
	compressed sensitive.Value
	digest     string
}

func pack(content *ledger.Ledger) (packed, error) {
	if content == nil {
		return packed{}, nil
	}
	data, err := content.Encode()
	if err != nil {
		return packed{}, err
	}
	text, err := json.Marshal(data.Reveal())
	if err != nil {
		return packed{}, err
	}
	if len(text) > maxLedgerJSON {
		return packed{}, fmt.Errorf("the ledger is over the limit of %d MiB for a backup", maxLedgerJSON>>20)
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(text)
	if err := errors.Join(err, writer.Close()); err != nil {
		return packed{}, err
	}
	return packed{sensitive.New(compressed.Bytes()), digestOf(text)}, nil
}

func unpack(compressed []byte, digest string) (*ledger.Ledger, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, errMalformed
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxLedgerJSON))
	if err != nil || digestOf(text) != digest {
		return nil, errors.New("its ledger does not match its checksum")
	}
	var data map[string][]byte
	if json.Unmarshal(text, &data) != nil {
		return nil, errMalformed
	}
	content, err := ledger.Decode(sensitive.FromBytes(data))
	if errors.Is(err, ledger.ErrLaterFormat) {
		return nil, errLaterFormat
	}
	return content, err
}
