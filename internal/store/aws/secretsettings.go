package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// SecretSettings are the store.Settings of Secrets Manager. What they leave empty stays as it is.
type SecretSettings struct {
	Tagging
	// IsBinary writes SecretBinary, and not SecretString.
	IsBinary bool
	// Description and KMSKey are given to a secret when it is created.
	Description, KMSKey string
	// Policy is the resource policy. BlockPublicPolicy is AWS's default if it is nil.
	Policy            sensitive.Value
	BlockPublicPolicy *bool
	// Replicas are all the other regions that have the secret. They are removed before it is deleted.
	Replicas []string

	// RecoveryDays is how long a deleted secret can be restored, unless DeletesAtOnce is set.
	RecoveryDays  int64
	DeletesAtOnce bool
}

// Tagging is the tags of a secret or a parameter.
type Tagging struct {
	Mark store.Tag
	// Tags are set at each check. Unless it is empty, any others are removed when a version is added.
	Tags map[string]string
}

// AWS's limits. Three tags are for the mark and our record.
const (
	maxTags        = 50 - 3
	maxPolicy      = 20480
	minRecoveryDay = 7
)

func (t Tagging) check() error {
	for name := range t.Tags {
		if name == t.Mark.Name || isReservedTag(name) {
			return problem.Stall(problem.InvalidSpec, "the tag %q is reserved; choose another name", name)
		}
	}
	if len(t.Tags) > maxTags {
		return problem.Stall(problem.TooLarge, "AWS has room for %d tags beside those that say whose a secret is; remove some", maxTags)
	}
	return nil
}

func isReservedTag(name string) bool {
	return slices.Contains([]string{ownerTag, versionsTag, formatTag}, name) || strings.HasPrefix(strings.ToLower(name), "aws:")
}

// lackingIn returns the wanted tags that are absent or differ.
func (t Tagging) lackingIn(present map[string]string) map[string]string {
	lacking := t.Mark.AddTo(t.Tags)
	maps.DeleteFunc(lacking, func(name, wanted string) bool {
		value, isPresent := present[name]
		return isPresent && value == wanted
	})
	return lacking
}

// surplusIn returns the names of the tags to remove.
func (t Tagging) surplusIn(present map[string]string) []string {
	if len(t.Tags) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(present)), func(name string) bool {
		_, isWanted := t.Tags[name]
		return isWanted || name == t.Mark.Name || isReservedTag(name)
	})
}

// Check returns a problem if AWS would refuse the settings.
func (s SecretSettings) Check() error {
	for _, region := range s.Replicas {
		if err := amazon.CheckRegion(region); err != nil {
			return err
		}
	}
	switch {
	case s.DeletesAtOnce && s.RecoveryDays != 0:
		return problem.Stall(problem.InvalidStore, "a secret cannot be both deleted without recovery and given a recovery window; keep one of the two settings")
	case s.RecoveryDays != 0 && (s.RecoveryDays < minRecoveryDay || s.RecoveryDays > recoveryDays):
		return problem.Stall(problem.InvalidStore, "the recovery window must be from %d to %d days", minRecoveryDay, recoveryDays)
	case s.Policy.Len() > maxPolicy || s.Policy.Len() > 0 && !json.Valid(s.Policy.Reveal()):
		return problem.Stall(problem.InvalidSpec, "the resource policy must be JSON of up to %d bytes; correct it", maxPolicy)
	}
	return s.check()
}

// Configure implements store.Settings.
func (s SecretSettings) Configure(c store.Client) (store.Client, error) {
	secrets, isOurs := c.(*client)
	if !isOurs {
		return nil, problem.Stall(problem.InvalidStore, "the store is not AWS Secrets Manager, and cannot take its settings")
	}
	return &configuredSecrets{secrets, s}, s.Check()
}

// configuredSecrets is a client of Secrets Manager that follows settings.
type configuredSecrets struct {
	*client
	settings SecretSettings
}

func (c *configuredSecrets) Accepts(key string, payload *store.Payload) error {
	if payload != nil && !c.settings.IsBinary && !utf8.Valid(payload.Bytes.Reveal()) {
		return problem.Stall(problem.InvalidSpec, "the payload for %q is not UTF-8 text; write it as binary", key)
	}
	return c.client.Accepts(key, payload)
}

func (c *configuredSecrets) Inspect(ctx context.Context, key string) (store.State, error) {
	secret, err := c.describeLive(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	state := secret.State
	state.Mark = c.settings.Mark.MarkIn(secret.tags)
	state.Adjust = func(ctx context.Context) error {
		if err := c.addTags(ctx, key, c.settings.lackingIn(secret.tags)); err != nil {
			return err
		}
		if err := c.adjustPolicy(ctx, key); err != nil {
			return err
		}
		return c.adjustReplicas(ctx, key, secret.replicas)
	}
	return state, nil
}

// Create leaves the policy and the replicas to Adjust, which comes before the first value.
func (c *configuredSecrets) Create(ctx context.Context, key string, record store.Record) error {
	return c.create(ctx, key, record, &secretsmanager.CreateSecretInput{
		Description: unlessEmpty(c.settings.Description), KmsKeyId: unlessEmpty(c.settings.KMSKey), Tags: secretTags(c.settings.lackingIn(nil)),
	})
}

// Append does without firstStage, as a policy that was made for another tool need not allow its removal.
func (c *configuredSecrets) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if err := c.Accepts(key, &payload); err != nil {
		return "", err
	}
	if err := c.removeSurplusTags(ctx, key); err != nil {
		return "", err
	}
	return c.put(ctx, key, seen, valueInput(key, payload, c.settings.IsBinary))
}

func (c *configuredSecrets) Delete(ctx context.Context, key string, seen store.State) error {
	return c.delete(ctx, key, seen, c.settings)
}

func (c *configuredSecrets) addTags(ctx context.Context, key string, tags map[string]string) error {
	if len(tags) == 0 {
		return nil
	}
	_, err := c.sdk.TagResource(ctx, &secretsmanager.TagResourceInput{SecretId: &key, Tags: secretTags(tags)})
	return c.failed(fmt.Sprintf("tagging %q", key), err)
}

func (c *configuredSecrets) removeSurplusTags(ctx context.Context, key string) error {
	if len(c.settings.Tags) == 0 {
		return nil
	}
	secret, err := c.describeLive(ctx, key)
	surplus := c.settings.surplusIn(secret.tags)
	if err != nil || len(surplus) == 0 {
		return err
	}
	_, err = c.sdk.UntagResource(ctx, &secretsmanager.UntagResourceInput{SecretId: &key, TagKeys: surplus})
	return c.failed(fmt.Sprintf("removing tags from %q", key), err)
}

func (c *configuredSecrets) adjustPolicy(ctx context.Context, key string) error {
	wanted := c.settings.Policy.Reveal()
	if len(wanted) == 0 {
		return nil
	}
	present, err := c.sdk.GetResourcePolicy(ctx, &secretsmanager.GetResourcePolicyInput{SecretId: &key})
	if err != nil {
		return c.failed(fmt.Sprintf("reading the resource policy of %q", key), err)
	}
	if sameJSON([]byte(aws.ToString(present.ResourcePolicy)), wanted) {
		return nil
	}
	in := &secretsmanager.PutResourcePolicyInput{SecretId: &key, ResourcePolicy: new(string(wanted)), BlockPublicPolicy: c.settings.BlockPublicPolicy}
	_, err = c.sdk.PutResourcePolicy(ctx, in)
	return c.failed(fmt.Sprintf("setting the resource policy of %q", key), err)
}

// sameJSON ignores spaces and the order of members, since AWS does not keep them.
func sameJSON(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

func (c *configuredSecrets) adjustReplicas(ctx context.Context, key string, present []string) error {
	wanted := c.settings.Replicas
	if len(wanted) == 0 {
		return nil
	}
	in := &secretsmanager.ReplicateSecretToRegionsInput{SecretId: &key}
	for _, region := range regionsWithout(wanted, present) {
		in.AddReplicaRegions = append(in.AddReplicaRegions, types.ReplicaRegionType{Region: &region, KmsKeyId: unlessEmpty(c.settings.KMSKey)})
	}
	if len(in.AddReplicaRegions) > 0 {
		if _, err := c.sdk.ReplicateSecretToRegions(ctx, in); err != nil {
			return c.failed(fmt.Sprintf("replicating %q", key), err)
		}
	}
	return c.removeReplicas(ctx, key, regionsWithout(present, wanted))
}

func regionsWithout(regions, others []string) []string {
	distinct := slices.Compact(slices.Sorted(slices.Values(regions)))
	return slices.DeleteFunc(distinct, func(region string) bool { return slices.Contains(others, region) })
}

func (c *client) removeReplicas(ctx context.Context, key string, regions []string) error {
	if len(regions) == 0 {
		return nil
	}
	_, err := c.sdk.RemoveRegionsFromReplication(ctx, &secretsmanager.RemoveRegionsFromReplicationInput{SecretId: &key, RemoveReplicaRegions: regions})
	return c.failed(fmt.Sprintf("removing replicas of %q", key), err)
}

func secretTags(tags map[string]string) (list []types.Tag) {
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &name, Value: new(tags[name])})
	}
	return list
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
