package plan

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
)

// noteInputs records what was not known when the content was made, and the tokens that ask for nothing.
func (d *Draft) noteInputs() {
	record := &d.sync.record
	specs, inputs := d.storeDigests()
	record.StoreSpecs = cmp.Or(record.StoreSpecs, specs)
	record.StoreInputs = cmp.Or(record.StoreInputs, inputs)
	record.Shape = cmp.Or(record.Shape, d.shape())
	if !d.isAskedToRotate() {
		record.Rotations = d.nextRotations()
	}
	if !d.sync.hasRecord || d.isNewOwner() {
		record.Refreshes = d.Recipe.Refreshes
	}
}

// isNewOwner reports whether the ledger was last written for an earlier object of the owner's name, or for none.
func (d *Draft) isNewOwner() bool { return d.Ledger.Owner != d.Recipe.UID }

func (d *Draft) isAskedToRotate() bool {
	for name, token := range d.Recipe.Sync.Rotations {
		if last, known := d.sync.record.Rotations[name]; known && token != "" && token != last {
			return !d.isNewOwner()
		}
	}
	return false
}

// nextRotations keeps the last token where there is none now, so that putting it back asks for nothing.
func (d *Draft) nextRotations() map[string]string {
	next := map[string]string{}
	for name, token := range d.Recipe.Sync.Rotations {
		next[name] = cmp.Or(token, d.sync.record.Rotations[name])
	}
	return next
}

func (d *Draft) keyedDigest(text string) string {
	mac := hmac.New(sha256.New, d.Ledger.Key.Reveal())
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil)[:12])
}

// shape is empty while there is no layout.
func (d *Draft) shape() string {
	if d.sync.layout == nil {
		return ""
	}
	return d.keyedDigest(d.sync.layout.Fingerprint())
}

// isSyncDue has every reason for which the stores are read.
func (d *Draft) isSyncDue() bool {
	sync, record := d.Recipe.Sync, &d.sync.record
	specs, inputs := d.storeDigests()
	isOpen := func(token string) bool { return !slices.Contains(record.Refreshes, token) }
	switch {
	case sync.Due != "", d.isAskedToRotate():
		return true
	case d.Recipe.Unpublished:
		return false
	case !d.sync.hasRecord, record.Unverified, slices.ContainsFunc(d.Recipe.Refreshes, isOpen):
		return true
	case specs == "":
		return false
	}
	return sync.Follows >= FollowSettings && specs != record.StoreSpecs || sync.Follows >= FollowCredentials && inputs != record.StoreInputs
}

// isRenderingDue reports whether the content must be made again from the values that were last read.
func (d *Draft) isRenderingDue() bool {
	followsNewLayout := d.Recipe.Sync.Follows >= FollowSettings && d.shape() != d.sync.record.Shape
	return !d.Recipe.Unpublished && d.sync.hasRecord && (followsNewLayout || d.isRenamed())
}

func (d *Draft) isRenamed() bool { return d.sync.record.Secret != d.Recipe.Ref().Name }
