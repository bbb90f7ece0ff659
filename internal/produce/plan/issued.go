package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// Issued is a value that an outside service issues, and that expires. It is a token: a lost one is
// replaced, and none can be rolled back. issue.go gets new versions, and lease.go looks after leases.
type Issued struct {
	Generated
	// AsKeys gives each part the key NAME.part. It is for a source whose parts only the issuer knows.
	AsKeys bool
}

// issuedPrefix begins the stored parameters of every issued value.
const issuedPrefix = TokenPrefix + "issued "

// NewIssued returns a value whose versions come from source.
func NewIssued(name string, source credential.Source) *Issued {
	return &Issued{Generated: Generated{Named: Named(name), Generator: issuedGenerator{&source}}}
}

// Inputs returns what the value's issuer logs in with.
func (v *Issued) Inputs() []credential.Input { return v.source().Inputs }

// issuedGenerator describes an issued value to the steps that all generated values share.
type issuedGenerator struct{ source *credential.Source }

func (g issuedGenerator) Parts() []string { return g.source.Parts }

func (g issuedGenerator) Parameters() string { return issuedPrefix + g.source.Parameters }

// Generate refuses, because Decide calls no server.
func (issuedGenerator) Generate(value.Env) (sensitive.Data, error) {
	return nil, problem.Stall(problem.InvalidSpec, "a credential that another service issues cannot have a home")
}

// source is nil unless the value is issued.
func (g *Generated) source() *credential.Source {
	generator, _ := g.Generator.(issuedGenerator)
	return generator.source
}

func (g *Generated) isIssued() bool { return g.source() != nil }

func isIssued(parameters string) bool { return strings.HasPrefix(parameters, issuedPrefix) }

// loginInputs is the state of what a source logs in with.
type loginInputs struct {
	// content has the keys of Secrets. It is empty if one is missing.
	content sensitive.Value
	// state differs whenever a login could end differently.
	state string
}

// Resolve reads what the source logs in with, only to notice changes. Source.Connect reads it again, and judges it.
func (v *Issued) Resolve(inputs *Inputs) (Resolved, error) {
	return inputs.resolveLogin(v.Inputs()), nil
}

func (in *Inputs) resolveLogin(inputs []credential.Input) Resolved {
	var content []byte
	state, isComplete := sha256.New(), true
	for _, input := range inputs {
		object, err := in.Object(input.Object)
		switch {
		case err != nil:
			return Resolved{Unavailable: err} // The present version is still published.
		case object == nil:
			isComplete = false
		case input.Key == "":
			_, _ = fmt.Fprintf(state, "%s %q,", object.UID, object.Annotations[kube.AllowTokens])
		default:
			text := strings.TrimSpace(string(object.Data[input.Key].Reveal()))
			isComplete = isComplete && text != ""
			content = fmt.Appendf(content, "%x,", sha256.Sum256([]byte(text)))
		}
	}
	login := loginInputs{state: fmt.Sprintf("%x %x", state.Sum(nil), sha256.Sum256(content))}
	if isComplete {
		login.content = sensitive.New(content)
	}
	return Resolved{login: login}
}

// loginDigest is what the ledger records of a value's inputs. It is empty if they are not followed, or cannot be read.
func (d *Draft) loginDigest(v *Generated) string {
	content := d.resolved[v.Name()].login.content
	if !v.source().FollowsInputs || content.Len() == 0 {
		return ""
	}
	mac := hmac.New(sha256.New, d.Ledger.Key.Reveal())
	mac.Write(content.Reveal())
	return fmt.Sprintf("%x", mac.Sum(nil)[:12])
}

// partsForTemplate is a version of a generated value as templates see it.
func (d *Draft) partsForTemplate(v *Generated, parts sensitive.Data) sensitive.Data {
	if v.isIssued() && v.Parts() == nil {
		return render.Named(parts)
	}
	return d.withBundle(v, parts)
}

// addIssuedKeys gives keys of the Secret to the values whose parts only the issuer knows.
func (d *Draft) addIssuedKeys() error {
	for _, candidate := range d.Recipe.Values {
		v, issued := candidate.(*Issued)
		entry := d.Ledger.Entries[candidate.Name()]
		if !issued || !v.AsKeys || entry == nil {
			continue
		}
		name, texts := v.Name(), render.Template{}
		for part := range entry.Current.Parts {
			texts[name+"."+part] = render.Part(name, part)
		}
		if d.isInOverlap(&v.Generated, entry) {
			for part := range entry.History[0].Parts {
				texts[name+".previous."+part] = render.OptionalPart(render.Previous(name), part)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			if _, taken := d.template()[key]; taken && !d.Recipe.Overrides.Has(key) {
				return problem.Stall(problem.KeyConflict, "key %s of value %s is also that of another value; rename one, or name the keys in template.data", key, name)
			}
		}
		maps.Copy(texts, d.template())
		d.expandedTemplate = texts
	}
	return nil
}

// awaitsIssuedParts reports whether a value is still of its former kind, and the template may need its new parts.
func (d *Draft) awaitsIssuedParts() bool {
	return d.failure != nil && slices.ContainsFunc(d.Recipe.Generated(), func(v *Generated) bool {
		entry := d.Ledger.Entries[v.Name()]
		return v.isIssued() && entry != nil && entry.Current.Parameters != v.Parameters()
	})
}
