package keyvaulttest

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/google/uuid"
)

const (
	maxValue       = 25 << 10
	maxTags        = 15
	maxTagText     = 512
	maxContentType = 255
)

// Version is one version of a secret. It inherits nothing from the one before.
type Version struct {
	Value, ContentType string
	Tags               map[string]string
	Disabled           bool
	// Expires is in Unix seconds, and 0 for never.
	Expires int64
	// Managed is set on the secret of a certificate.
	Managed bool

	// ID and created are set by the vault. created is in whole seconds.
	ID      string
	created int64
}

// phase is where a secret is in its deletion. It is also the inner code with which a write is refused.
type phase string

const (
	live       phase = ""
	deleting   phase = "ObjectIsBeingDeleted"
	deleted    phase = "ObjectIsDeletedButRecoverable"
	recovering phase = "ObjectIsBeingRecovered"
)

type secret struct {
	// name is spelt as it was at first.
	name     string
	phase    phase
	versions []*Version
}

func (s *secret) current() *Version { return s.versions[len(s.versions)-1] }

// bundle is a secret or a version in an answer.
type bundle struct {
	ID          string            `json:"id"`
	Value       *string           `json:"value,omitempty"`
	ContentType string            `json:"contentType,omitempty"`
	Tags        map[string]string `json:"tags,omitempty"`
	Managed     bool              `json:"managed,omitempty"`
	Attributes  attributes        `json:"attributes"`
}

type attributes struct {
	Enabled bool  `json:"enabled"`
	Created int64 `json:"created"`
	Expires int64 `json:"exp,omitempty"`
}

// bundleOf leaves out the value.
func (v *Vault) bundleOf(s *secret, version *Version) bundle {
	return bundle{
		ID: v.URL + "/secrets/" + s.name + "/" + version.ID, ContentType: version.ContentType, Tags: version.Tags, Managed: version.Managed,
		Attributes: attributes{Enabled: !version.Disabled, Created: version.created, Expires: version.Expires},
	}
}

// find returns the secret that a request names, or nil unless it is in that phase.
func (v *Vault) find(r *http.Request, in phase) *secret {
	if s := v.secrets[strings.ToLower(r.PathValue("name"))]; s != nil && s.phase == in {
		return s
	}
	return nil
}

// findVersion returns a nil version if the request names none that exists.
func (v *Vault) findVersion(r *http.Request) (*secret, *Version) {
	s, id := v.find(r, live), r.PathValue("version")
	if s == nil {
		return nil, nil
	}
	if id == "" {
		return s, s.current()
	}
	for _, version := range s.versions {
		if strings.EqualFold(version.ID, id) {
			return s, version
		}
	}
	return s, nil
}

func (v *Vault) getSecret(r *http.Request) (any, *failure) {
	s, version := v.findVersion(r)
	switch {
	case version == nil:
		return nil, notFound
	case version.Disabled:
		return nil, disabled
	}
	answer := v.bundleOf(s, version)
	answer.Value = &version.Value
	return answer, nil
}

// parameters is the body of a write.
type parameters struct {
	Value       *string           `json:"value"`
	ContentType string            `json:"contentType"`
	Tags        map[string]string `json:"tags"`
	Attributes  attributes        `json:"attributes"`
}

func parametersOf(r *http.Request) (p parameters, isValid bool) {
	if json.NewDecoder(r.Body).Decode(&p) != nil {
		return p, false
	}
	for name, value := range p.Tags {
		if len(name) > maxTagText || len(value) > maxTagText {
			return p, false
		}
	}
	return p, len(p.Tags) <= maxTags && len(p.ContentType) <= maxContentType
}

func (v *Vault) setSecret(r *http.Request) (any, *failure) {
	p, isValid := parametersOf(r)
	s := v.secrets[strings.ToLower(r.PathValue("name"))]
	switch {
	case !isValid || p.Value == nil || len(*p.Value) > maxValue:
		return nil, badParameter
	case s != nil && s.phase != live:
		return nil, &failure{http.StatusConflict, "Conflict", string(s.phase)}
	case s != nil && s.current().Managed:
		return nil, managed
	}
	s = v.add(r.PathValue("name"), Version{Value: *p.Value, ContentType: p.ContentType, Tags: p.Tags, Expires: p.Attributes.Expires})
	answer := v.bundleOf(s, s.current())
	answer.Value = p.Value
	return answer, nil
}

func (v *Vault) add(name string, version Version) *secret {
	s := v.secrets[strings.ToLower(name)]
	if s == nil {
		s = &secret{name: name}
		v.secrets[strings.ToLower(name)] = s
	}
	version.ID = strings.ReplaceAll(uuid.NewString(), "-", "")
	version.created = v.server.Clock.Now().Unix()
	s.versions = append(s.versions, &version)
	return s
}

// updateSecret replaces all the tags, if the request has any.
func (v *Vault) updateSecret(r *http.Request) (any, *failure) {
	p, isValid := parametersOf(r)
	s, version := v.findVersion(r)
	switch {
	case !isValid:
		return nil, badParameter
	case version == nil:
		return nil, notFound
	case version.Managed:
		return nil, managed
	}
	if p.Attributes.Expires != 0 {
		version.Expires = p.Attributes.Expires
	}
	if p.Tags != nil {
		version.Tags = p.Tags
	}
	if p.ContentType != "" {
		version.ContentType = p.ContentType
	}
	return v.bundleOf(s, version), nil
}

func (v *Vault) deleteSecret(r *http.Request) (any, *failure) {
	s := v.find(r, live)
	switch {
	case s == nil:
		return nil, notFound
	case s.current().Managed:
		return nil, managed
	}
	v.begin(s, deleting)
	return v.bundleOf(s, s.current()), nil
}

func (v *Vault) getDeleted(r *http.Request) (any, *failure) {
	s := v.find(r, deleted)
	if s == nil {
		return nil, notFound
	}
	return v.bundleOf(s, s.current()), nil
}

func (v *Vault) recoverDeleted(r *http.Request) (any, *failure) {
	s := v.find(r, deleted)
	if s == nil {
		return nil, notFound
	}
	v.begin(s, recovering)
	return v.bundleOf(s, s.current()), nil
}

func (v *Vault) begin(s *secret, transition phase) {
	s.phase = transition
	if !v.slow {
		s.finish()
	}
}

func (s *secret) finish() {
	switch s.phase {
	case deleting:
		s.phase = deleted
	case recovering:
		s.phase = live
	}
}
