package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// ParameterSettings are the store.Settings of Parameter Store. AWS keeps all but the tags with
// each version, so a change to them takes effect with the next value.
type ParameterSettings struct {
	Tagging
	// Type is String, StringList or SecureString. If it is empty, a parameter keeps its type, and a new one is a String.
	Type string
	// KMSKey is for a SecureString. If it is empty, a parameter keeps its key.
	KMSKey string
	// Tier is Standard, Advanced or Intelligent-Tiering. It is the account's default if it is empty.
	Tier string
	// Policies is a JSON list, for the advanced tier.
	Policies    string
	Description string
}

// Check returns a problem if AWS would refuse the settings.
func (s ParameterSettings) Check() error {
	kind, tier := types.ParameterType(s.Type), types.ParameterTier(s.Tier)
	switch {
	case kind != "" && !slices.Contains(kind.Values(), kind):
		return problem.Stall(problem.InvalidSpec, "a parameter's type is one of %v, and not %q", kind.Values(), kind)
	case tier != "" && !slices.Contains(tier.Values(), tier):
		return problem.Stall(problem.InvalidSpec, "a parameter's tier is one of %v, and not %q", tier.Values(), tier)
	}
	return s.check()
}

// Configure implements store.Settings.
func (s ParameterSettings) Configure(c store.Client) (store.Client, error) {
	plain, isOurs := c.(*parameters)
	if !isOurs {
		return nil, problem.Stall(problem.InvalidStore, "the store is not AWS Parameter Store, and cannot take its settings")
	}
	// Accepts below has the limit of the standard tier, with another remedy.
	return &configuredParameters{&parameters{connection: plain.connection, sdk: plain.sdk, advanced: true}, s}, s.Check()
}

// configuredParameters is a client of Parameter Store that follows settings.
type configuredParameters struct {
	*parameters
	settings ParameterSettings
}

func (p *configuredParameters) Accepts(key string, payload *store.Payload) error {
	isStandard := cmp.Or(types.ParameterTier(p.settings.Tier), types.ParameterTierStandard) == types.ParameterTierStandard
	if payload != nil && isStandard && payload.Bytes.Len() > maxStandardValue {
		return problem.Stall(problem.TooLarge, "the payload for %q is over the limit of %d bytes for a standard parameter; write less, or ask for the tier Advanced, which AWS bills", key, maxStandardValue)
	}
	return p.parameters.Accepts(key, payload)
}

func (p *configuredParameters) Inspect(ctx context.Context, key string) (store.State, error) {
	state, tags, err := p.inspect(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	name, _ := p.nameToWrite(key) // inspect has checked it.
	state.Mark = p.settings.Mark.MarkIn(tags)
	state.Adjust = func(ctx context.Context) error {
		return p.tag(ctx, fmt.Sprintf("tagging %q", key), name, parameterTags(p.settings.lackingIn(tags)))
	}
	return state, nil
}

func (p *configuredParameters) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if err := p.Accepts(key, &payload); err != nil {
		return "", err
	}
	name, _ := p.nameToWrite(key) // Accepts has checked it.
	what := fmt.Sprintf("writing %q", key)
	in := &ssm.PutParameterInput{
		Name: &name, Value: new(string(payload.Bytes.Reveal())), Type: types.ParameterType(p.settings.Type), Tier: types.ParameterTier(p.settings.Tier),
		KeyId: unlessEmpty(p.settings.KMSKey), Policies: unlessEmpty(p.settings.Policies), Description: unlessEmpty(p.settings.Description),
	}
	if seen.Current != "" {
		if err := p.keepSettings(ctx, what, in, seen.Current); err != nil {
			return "", err
		}
		if err := p.removeSurplusTags(ctx, name); err != nil {
			return "", err
		}
	}
	in.Type = cmp.Or(in.Type, types.ParameterTypeString)
	if in.Type != types.ParameterTypeSecureString {
		in.KeyId = nil
	}
	return p.put(ctx, what, in, seen, append(parameterTags(p.settings.lackingIn(nil)), changedTags(store.Record{}, seen.Record)...))
}

// keepSettings fills what the settings leave open from the current version, so that a write never weakens the encryption unasked.
func (p *configuredParameters) keepSettings(ctx context.Context, what string, in *ssm.PutParameterInput, seenVersion string) error {
	current, err := p.newestInHistory(ctx, *in.Name)
	if problem.Is(err, problem.StoreDenied) {
		// A policy that was made for another tool need not allow that call.
		var plain *types.Parameter
		if plain, err = p.get(ctx, what, &ssm.GetParameterInput{Name: in.Name}); err == nil {
			current = types.ParameterHistory{Version: plain.Version, Type: plain.Type}
		}
	}
	if err != nil {
		return err
	}
	if strconv.FormatInt(current.Version, 10) != seenVersion {
		return store.Changed(what)
	}
	in.Overwrite = new(true)
	in.Type = cmp.Or(in.Type, current.Type)
	in.KeyId = cmp.Or(in.KeyId, current.KeyId)
	in.AllowedPattern = current.AllowedPattern
	// AWS cannot move a parameter back to the standard tier.
	if current.Tier == types.ParameterTierAdvanced {
		in.Tier = current.Tier
	}
	return nil
}

func (p *configuredParameters) removeSurplusTags(ctx context.Context, name string) error {
	if len(p.settings.Tags) == 0 {
		return nil
	}
	tags, err := p.tagsOf(ctx, name)
	surplus := p.settings.surplusIn(tags)
	if err != nil || len(surplus) == 0 {
		return err
	}
	_, err = p.sdk.RemoveTagsFromResource(ctx, &ssm.RemoveTagsFromResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &name, TagKeys: surplus})
	return p.failed(fmt.Sprintf("removing tags from %q", name), err)
}

func parameterTags(tags map[string]string) (list []types.Tag) {
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &name, Value: new(tags[name])})
	}
	return list
}
