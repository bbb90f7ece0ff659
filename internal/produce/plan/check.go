package plan

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// Check says what Decide would hold against a recipe on any cluster. It takes Decide's own steps, with
// stand-ins for the values. A recipe with a Sync or a Composer leaves the content to its dialect.
func Check(ctx context.Context, recipe *Recipe, now time.Time) (standIns render.StandIns, review problem.Review) {
	if recipe.Invalid != nil {
		review.Refuse(recipe.Invalid)
		return standIns, review
	}
	// Trust is asked for apart, so that the lack of it hides no other fault.
	review.Refuse(problem.From(recipe.checkType(recipe.Type, nil)), problem.From(recipe.validate(glob.List{"*"})))
	for _, v := range recipe.Values {
		if pull := pullOf(v); pull != nil {
			review.Refuse(pull.Remote.Refusal)
		}
		if issued, isIssued := v.(*Issued); isIssued && issued.source().Check != nil {
			if err := issued.source().Check(); err != nil {
				review.Refuse(problem.From(fmt.Errorf("value %s: %w", v.Name(), err)))
			}
		}
	}
	for _, v := range recipe.Fetched() {
		review.Refuse(v.Remote.Refusal)
	}
	standIns, failures := standInsFor(recipe, now)
	review.Refuse(failures...)
	if recipe.Sync != nil || recipe.Composer != nil {
		return standIns, review
	}
	data, ofTemplate := recipe.Template.Try(render.Until(ctx), standIns)
	review.Add(ofTemplate)
	review.Refuse(CheckData(recipe.Type, data, slices.ContainsFunc(recipe.Values, addsKeys)))
	return standIns, review
}

// CheckData refuses content that no Secret of that type can have. mayHaveMore says that a store or another writer adds keys.
func CheckData(secretType corev1.SecretType, data sensitive.Data, mayHaveMore bool) *problem.Problem {
	if err := checkKeyNames(maps.Keys(data)); err != nil || mayHaveMore {
		return problem.From(err)
	}
	return problem.From(checkKeys(secretType, data))
}

func addsKeys(v Value) bool {
	switch v := v.(type) {
	case *Pulled:
		return v.AsKeys
	case *Issued:
		return v.AsKeys
	}
	return false
}

// standInsFor generates the values that need nothing from outside, which are then thrown away.
func standInsFor(recipe *Recipe, now time.Time) (s render.StandIns, failures []*problem.Problem) {
	s = render.StandIns{Values: render.Values{}, Unknown: sets.New[string](), Open: sets.New[string]()}
	for _, v := range recipe.Values {
		name, generated := v.Name(), AsGenerated(v)
		if generated == nil || generated.Generator == nil || generated.isToken() || generated.isAccount() {
			addUnknown(s, name, knownParts(v))
			continue
		}
		parts, err := generateStandIn(generated, s.Values[generated.IssuerValue], now)
		if err != nil {
			failures = append(failures, problem.From(explainGeneration(generated, err)))
			addUnknown(s, name, knownParts(v))
			continue
		}
		s.Values[name] = parts
		if generated.Shared != nil || generated.IssuerSecret != nil || s.Unknown.Has(generated.IssuerValue) {
			s.Unknown.Insert(name)
		}
	}
	return s, failures
}

// knownParts is nil if the parts are not known.
func knownParts(v Value) []string {
	generated := AsGenerated(v)
	switch {
	case generated != nil && generated.Generator == nil:
		return nil
	case generated != nil && generated.isCertificate():
		return append(slices.Clone(v.Parts()), value.PartBundle)
	}
	return v.Parts()
}

func addUnknown(s render.StandIns, name string, parts []string) {
	s.Unknown.Insert(name)
	if parts == nil {
		s.Open.Insert(name)
		s.Values[name] = render.Named(sensitive.Data{"(the properties that it is read with)": render.StandIn})
		return
	}
	s.Values[name] = sensitive.Data{}
	for _, part := range parts {
		s.Values[name][part] = render.StandIn
	}
}

// generateStandIn has a certificate sign itself if its issuer's parts are not known.
func generateStandIn(v *Generated, issuer sensitive.Data, now time.Time) (sensitive.Data, error) {
	env := value.Env{Now: now, NewKey: standInKey}
	if issuer != nil {
		// An issuer that could not be made has been reported.
		env.Issuer, _ = value.ParseAuthority(issuer[value.PartCertificate], issuer[value.PartPrivateKey], issuer[value.PartBundle])
	}
	parts, err := v.Generate(env)
	if err == nil && v.isCertificate() {
		parts[value.PartBundle] = parts[value.PartCertificate]
		if env.Issuer != nil {
			parts[value.PartBundle] = env.Issuer.Bundle
		}
	}
	return parts, err
}

// standInRSAKey serves for every size, since a key can take seconds to make.
var standInRSAKey = sync.OnceValues(func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func standInKey(spec value.KeySpec) (crypto.Signer, error) {
	if spec.Slow() {
		return standInRSAKey()
	}
	return spec.Generate()
}
