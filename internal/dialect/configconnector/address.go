package configconnector

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// address names a secret at Google, or one of its versions. project is an ID or a number.
type address struct{ project, secret, version string }

var (
	addressPattern = regexp.MustCompile(`^(?://secretmanager\.googleapis\.com/)?projects/([^/]+)/secrets/([^/]+)(?:/versions/([1-9]\d*))?$`)
	numberPattern  = regexp.MustCompile(`^[1-9]\d*$`)
)

// addresses returns those of names that are well formed.
func addresses(names ...string) (found []address) {
	for _, name := range names {
		if m := addressPattern.FindStringSubmatch(name); m != nil {
			found = append(found, address{m[1], m[2], m[3]})
		}
	}
	return found
}

// secretRecords returns the names that an object's status has for its secret: by project ID, by project number, or both.
func secretRecords(o *secret) []address { return addresses(o.Status.ExternalRef, o.Status.Name) }

func versionRecords(o *version) []address {
	return slices.DeleteFunc(addresses(o.Status.ExternalRef, o.Status.Name), func(a address) bool { return a.version == "" })
}

func (a address) String() string {
	name := "projects/" + a.project + "/secrets/" + a.secret
	if a.version != "" {
		name += "/versions/" + a.version
	}
	return name
}

func (a address) numbered() bool { return numberPattern.MatchString(a.project) }

// mayBe reports whether a could be what records, the names of one resource,
// stand for. A project's ID says nothing about its number.
func (a address) mayBe(records []address) bool {
	return len(records) > 0 && !slices.ContainsFunc(records, a.differsFrom)
}

func (a address) differsFrom(record address) bool {
	otherVersion := a.version != "" && record.version != a.version
	otherProject := record.numbered() == a.numbered() && record.project != a.project
	return record.secret != a.secret || otherVersion || otherProject
}

// refuseMove refuses to move an object from the secret that it has recorded.
func (c *connector) refuseMove(ctx context.Context, records []address, want address) error {
	if len(records) == 0 {
		return nil
	}
	has := address{project: records[0].project, secret: records[0].secret}
	moved := problem.Stall(problem.Immutable, "this object belongs to %s and cannot move to %s; restore its project and secret ID, or make a new object", has, want)
	if !want.mayBe(records) {
		return moved
	}
	if slices.ContainsFunc(records, func(r address) bool { return r.project == want.project }) {
		return nil
	}
	byID, byNumber := want, has
	if want.numbered() {
		byID, byNumber = has, want
	}
	google, err := c.google(ctx, byID.project)
	if err != nil {
		return err
	}
	switch name, err := google.CanonicalName(ctx, byID.secret); {
	case errors.Is(err, store.ErrNotFound):
		return problem.Retry(problem.Immutable, "%s does not exist, so nothing shows that it is the same as %s; restore the project, or make a new object", byID, byNumber)
	case err != nil:
		return err
	case name != byNumber.String():
		return moved
	}
	return nil
}
