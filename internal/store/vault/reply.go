package vault

import (
	"fmt"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// reply adds what the answers of a KV engine mean.
type reply struct{ hashicorp.Reply }

// isExpected reports whether a refusal is an answer in normal use.
func isExpected(answer hashicorp.Reply) bool {
	r := reply{answer}
	return r.Absent() || r.deletedVersion() || r.lostRace()
}

// lostRace reports whether cas or metadata_cas was out of date.
func (r reply) lostRace() bool {
	return r.Status == http.StatusBadRequest && (r.Says("check-and-set parameter did not match") || r.Says("check-and-set parameter does not match"))
}

// deletedVersion recognises a deleted or destroyed version, which is a 404 that still has its metadata.
func (r reply) deletedVersion() bool {
	var answer struct {
		Data struct{ Metadata struct{ Version int } }
	}
	return r.Status == http.StatusNotFound && r.Parse(&answer) && answer.Data.Metadata.Version > 0
}

// version returns the object that the reply holds as a version.
func (r reply) version(id string, object sensitive.Value) (store.Version, error) {
	v, err := store.VersionOfObject(id, object)
	switch {
	case problem.Is(err, problem.TooLarge):
		// This is transient because no watch shows a remote secret changing.
		return store.Version{}, problem.Retry(problem.TooLarge, "%s: %v", r.What, err)
	case err != nil:
		return store.Version{}, r.Malformed()
	}
	return v, nil
}

func (r reply) decode(into any) error {
	if err := r.err(); err != nil {
		return err
	}
	return r.Decode(into)
}

func (r reply) err() error {
	switch {
	case r.Absent():
		return fmt.Errorf("%s: %w", r.What, store.ErrNotFound)
	case r.lostRace():
		return store.Changed(r.What)
	}
	return r.Err()
}
