package aws

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

const (
	// historyPage versions of the largest size fit in one answer.
	historyPage = 25
	// maxHistoryPages is several times what the 100 versions that AWS keeps take.
	maxHistoryPages = 20
)

// SettlesRaces is true because only one caller can create a parameter.
func (*parameters) SettlesRaces() bool { return true }

func (p *parameters) Inspect(ctx context.Context, key string) (store.State, error) {
	state, _, err := p.inspect(ctx, key)
	return state, err
}

// inspect also returns all of the parameter's tags.
func (p *parameters) inspect(ctx context.Context, key string) (store.State, map[string]string, error) {
	name, err := p.nameToWrite(key)
	if err != nil {
		return store.State{}, nil, err
	}
	parameter, err := p.get(ctx, fmt.Sprintf("looking up %q", key), &ssm.GetParameterInput{Name: &name})
	if err != nil {
		return store.State{}, nil, err
	}
	tags, err := p.tagsOf(ctx, name)
	if err != nil {
		return store.State{}, nil, err
	}
	return store.State{
		Current: strconv.FormatInt(parameter.Version, 10), Record: recordIn(tags), Format: tags[formatTag],
		IsUnencrypted: parameter.Type != types.ParameterTypeSecureString,
	}, tags, nil
}

func recordIn(tags map[string]string) store.Record {
	return store.Record{Owner: tags[ownerTag], Versions: tags[versionsTag]}
}

func (p *parameters) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if err := p.Accepts(key, &payload); err != nil {
		return "", err
	}
	name, err := p.nameToWrite(key)
	if err != nil {
		return "", err
	}
	what := fmt.Sprintf("writing %q", key)
	// The tier is always named, because the account's default can be one that AWS bills.
	in := &ssm.PutParameterInput{Name: &name, Value: new(string(payload.Bytes.Reveal())), Type: types.ParameterTypeSecureString, Tier: types.ParameterTierStandard}
	if p.advanced {
		in.Tier = types.ParameterTierAdvanced
	}
	if seen.Current != "" {
		if err := p.prepareOverwrite(ctx, what, in, seen.Current); err != nil {
			return "", err
		}
	}
	return p.put(ctx, what, in, seen, changedTags(store.Record{}, seen.Record))
}

// put gives the tags to a parameter that it creates.
func (p *parameters) put(ctx context.Context, what string, in *ssm.PutParameterInput, seen store.State, tags []types.Tag) (string, error) {
	if seen.Current == "" {
		in.Tags = tags
	}
	out, err := p.sdk.PutParameter(ctx, in)
	if err != nil {
		return "", p.failed(what, err)
	}
	if out.Version < 1 {
		return "", amazon.Malformed(what)
	}
	if seen.Current != "" && out.Version == 1 {
		// Someone deleted the parameter after our last look, so the write has made a new one, without tags.
		if err := p.tag(ctx, what, *in.Name, tags); err != nil {
			return "", err
		}
	}
	return strconv.FormatInt(out.Version, 10), nil
}

// prepareOverwrite gives a write the settings of the current version. Without its
// KMS key, the value would be encrypted with the account's default key, which more identities can use.
func (p *parameters) prepareOverwrite(ctx context.Context, what string, in *ssm.PutParameterInput, seenVersion string) error {
	current, err := p.newestInHistory(ctx, *in.Name)
	if err != nil {
		return err
	}
	if strconv.FormatInt(current.Version, 10) != seenVersion {
		return store.Changed(what)
	}
	in.Overwrite = new(true)
	in.KeyId = current.KeyId
	in.Description = current.Description
	in.AllowedPattern = current.AllowedPattern
	// AWS cannot move a parameter back to the standard tier.
	if current.Tier == types.ParameterTierAdvanced {
		in.Tier = current.Tier
	}
	return nil
}

// newestInHistory uses the only call that gives a parameter's settings and that a policy can limit by name.
func (p *parameters) newestInHistory(ctx context.Context, name string) (newest types.ParameterHistory, _ error) {
	what := fmt.Sprintf("reading the history of %q", name)
	in := &ssm.GetParameterHistoryInput{Name: &name, MaxResults: aws.Int32(historyPage)}
	for range maxHistoryPages {
		out, err := p.sdk.GetParameterHistory(ctx, in)
		if err != nil {
			return newest, p.failed(what, err)
		}
		for _, version := range out.Parameters {
			if version.Version > newest.Version {
				newest = version
			}
		}
		if aws.ToString(out.NextToken) == "" {
			return newest, nil
		}
		in.NextToken = out.NextToken
	}
	return newest, amazon.Malformed(what)
}

func (p *parameters) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	what := fmt.Sprintf("tagging %q", key)
	name, err := p.unchanged(ctx, what, key, seen)
	if err != nil {
		return err
	}
	return p.tag(ctx, what, name, changedTags(seen.Record, record))
}

func (p *parameters) tag(ctx context.Context, what, name string, tags []types.Tag) error {
	if len(tags) == 0 {
		return nil
	}
	_, err := p.sdk.AddTagsToResource(ctx, &ssm.AddTagsToResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &name, Tags: tags})
	return p.failed(what, err)
}

func (p *parameters) Delete(ctx context.Context, key string, seen store.State) error {
	what := fmt.Sprintf("deleting %q", key)
	name, err := p.unchanged(ctx, what, key, seen)
	if err != nil {
		return err
	}
	_, err = p.sdk.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &name})
	return p.failed(what, err)
}

// unchanged is the nearest thing to a precondition that AWS has for tags and deletion. It returns the parameter's name.
func (p *parameters) unchanged(ctx context.Context, what, key string, seen store.State) (string, error) {
	name, err := p.nameToWrite(key)
	if err != nil {
		return "", err
	}
	tags, err := p.tagsOf(ctx, name)
	if err == nil && recordIn(tags) != seen.Record {
		return "", store.Changed(what)
	}
	return name, err
}

func changedTags(old, record store.Record) (tags []types.Tag) {
	if record.Owner != old.Owner {
		tags = append(tags, types.Tag{Key: new(ownerTag), Value: &record.Owner})
	}
	if record.Versions != old.Versions {
		tags = append(tags, types.Tag{Key: new(versionsTag), Value: &record.Versions})
	}
	return tags
}
