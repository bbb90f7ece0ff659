package azure

import (
	"maps"
	"strconv"

	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// The tags that hold our record.
const (
	ownerTag    = "keyward-owner"
	versionsTag = "keyward-versions"
	formatTag   = "keyward-format"
	// revisionTag orders the records on versions that were made in the same second.
	revisionTag = "keyward-revision"
)

var recordTags = []string{ownerTag, versionsTag, formatTag, revisionTag}

const maxTags = 15

// tags are those of one version, as the SDK has them.
type tags map[string]*string

func (t tags) get(name string) string { return ptr.Deref(t[name], "") }

// hasRecord is true for an empty owner too. That is how a person takes a secret back from us.
func (t tags) hasRecord() bool {
	_, hasOwner := t[ownerTag]
	_, hasFormat := t[formatTag]
	return hasOwner || hasFormat
}

func (t tags) record() store.Record {
	return store.Record{Owner: t.get(ownerTag), Versions: t.get(versionsTag)}
}

// revision is 0 for a record that has never been replaced.
func (t tags) revision() int {
	n, _ := strconv.Atoi(t.get(revisionTag)) // The tag is usually absent.
	return n
}

// nextRecord returns the tags of a record that replaces the one in t, if there is one.
func (t tags) nextRecord(record store.Record) tags {
	next := tags{ownerTag: &record.Owner}
	if record.Versions != "" {
		next[versionsTag] = &record.Versions
	}
	if t.hasRecord() {
		next[revisionTag] = new(strconv.Itoa(t.revision() + 1))
	}
	return next
}

// withRecordOf returns t with the record of source in place of its own, or a problem if there is no room for it.
func (t tags) withRecordOf(key string, source tags) (tags, error) {
	all := tags{}
	maps.Copy(all, t)
	for _, name := range recordTags {
		delete(all, name)
		if value, isSet := source[name]; isSet {
			all[name] = value
		}
	}
	if len(all) > maxTags {
		return nil, problem.Retry(problem.TooLarge, "%q has no room for Keyward's tags, since Azure allows %d tags; remove %d of its own", key, maxTags, len(all)-maxTags)
	}
	return all, nil
}

func (t tags) plain() map[string]string {
	plain := make(map[string]string, len(t))
	for name := range t {
		plain[name] = t.get(name)
	}
	return plain
}
