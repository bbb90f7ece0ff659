package providers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
)

// operatorsDescription is the description of a secret or a parameter whose metadata gives none.
const operatorsDescription = "secret 'managed-by:external-secrets'"

func awsPusherOf(s PushStore) Pusher {
	switch {
	case s.Spec.AWS == nil:
		return nil
	case s.Spec.AWS.Service == api.AWSParameterStore:
		return parameterPusher{s}
	}
	return secretsManagerPusher{s}
}

// secretsManagerPusher pushes to AWS Secrets Manager.
type secretsManagerPusher struct{ PushStore }

type secretsManagerMetadata struct {
	SecretPushFormat     string            `json:"secretPushFormat"`
	Tags                 map[string]string `json:"tags"`
	Description          string            `json:"description"`
	KMSKeyID             string            `json:"kmsKeyId"`
	ReplicationLocations []string          `json:"replicationLocations"`
	ResourcePolicy       *resourcePolicy   `json:"resourcePolicy"`
}

type resourcePolicy struct {
	BlockPublicPolicy *bool `json:"blockPublicPolicy"`
	PolicySourceRef   struct {
		Kind kube.Kind `json:"kind"`
		Name string    `json:"name"`
		Key  string    `json:"key"`
	} `json:"policySourceRef"`
}

func (r *resourcePolicy) sourceIn(namespace string) kube.Ref {
	return kube.Ref{Kind: r.PolicySourceRef.Kind, Namespace: namespace, Name: r.PolicySourceRef.Name}
}

// settingsOf leaves out the text of the resource policy, which is nil if there is none.
func (p secretsManagerPusher) settingsOf(entry push.Data) (aws.SecretSettings, *resourcePolicy, error) {
	metadata, err := metadataSpec[secretsManagerMetadata](entry.Metadata)
	deletion := cmp.Or(p.Spec.AWS.SecretsManager, &api.AWSDeletion{})
	settings := aws.SecretSettings{
		Tagging: aws.Tagging{Mark: operatorsMark, Tags: metadata.Tags}, IsBinary: metadata.SecretPushFormat != "string",
		Description: cmp.Or(metadata.Description, operatorsDescription), KMSKey: metadata.KMSKeyID, Replicas: metadata.ReplicationLocations,
		RecoveryDays: deletion.RecoveryWindowInDays, DeletesAtOnce: deletion.ForceDeleteWithoutRecovery,
	}
	policy := metadata.ResourcePolicy
	switch {
	case err != nil:
	case settings.IsBinary && cmp.Or(metadata.SecretPushFormat, "binary") != "binary":
		err = invalidPush("metadata.spec.secretPushFormat is binary or string, and not %q", metadata.SecretPushFormat)
	case policy != nil && (policy.PolicySourceRef.Name == "" || policy.PolicySourceRef.Kind != kube.Secret && policy.PolicySourceRef.Kind != kube.ConfigMap):
		err = invalidPush("metadata.spec.resourcePolicy.policySourceRef must name a ConfigMap or a Secret")
	default:
		err = settings.Check()
	}
	return settings, policy, err
}

func (p secretsManagerPusher) Target(entry push.Data) (Target, error) {
	settings, policy, err := p.settingsOf(entry)
	if err != nil {
		return Target{}, err
	}
	target, err := p.pathTarget(entry, settings)
	if policy != nil {
		target.Inputs = []kube.Ref{policy.sourceIn(p.Namespace)}
	}
	return target, err
}

func (p secretsManagerPusher) Content(entry push.Data, source Source) (Content, error) {
	settings, policy, err := p.settingsOf(entry)
	if err != nil {
		return Content{}, err
	}
	content := pushedBytes(entry, source)
	if entry.Match.RemoteRef.Property != "" || !settings.IsBinary {
		content = content.asText(entry)
	}
	if policy == nil {
		return content, nil
	}
	ref, key := policy.sourceIn(p.Namespace), policy.PolicySourceRef.Key
	settings.Policy = source.Inputs[ref].Data[key]
	if settings.Policy.Len() == 0 {
		return Content{}, problem.Wait(problem.KeyMissing, "%s has no resource policy under the key %q; add it", ref, key)
	}
	settings.BlockPublicPolicy = policy.BlockPublicPolicy
	content.Settings = settings
	return content, settings.Check()
}

// parameterPusher pushes to AWS Parameter Store.
type parameterPusher struct{ PushStore }

type parameterMetadata struct {
	SecretType string `json:"secretType"`
	KMSKeyID   string `json:"kmsKeyID"`
	Tier       struct {
		Type     string          `json:"type"`
		Policies json.RawMessage `json:"policies"`
	} `json:"tier"`
	Tags            map[string]string `json:"tags"`
	Description     string            `json:"description"`
	EncodeAsDecoded bool              `json:"encodeAsDecoded"`
}

func (m parameterMetadata) hasPolicies() bool {
	return len(m.Tier.Policies) > 0 && string(m.Tier.Policies) != "null"
}

func (p parameterPusher) Target(entry push.Data) (Target, error) {
	metadata, err := metadataSpec[parameterMetadata](entry.Metadata)
	if err != nil {
		return Target{}, err
	}
	settings := aws.ParameterSettings{
		Tagging: aws.Tagging{Mark: operatorsMark, Tags: metadata.Tags},
		Type:    metadata.SecretType, KMSKey: metadata.KMSKeyID, Tier: metadata.Tier.Type, Description: cmp.Or(metadata.Description, operatorsDescription),
	}
	if metadata.hasPolicies() && settings.Tier == "Advanced" {
		settings.Policies = string(metadata.Tier.Policies)
	}
	key, err := p.keyOf(entry)
	return Target{Key: key, CanonicalKey: strings.TrimPrefix(key, "/"), Settings: settings}, cmp.Or(err, settings.Check())
}

func (parameterPusher) Content(entry push.Data, source Source) (Content, error) {
	metadata, err := metadataSpec[parameterMetadata](entry.Metadata)
	if err != nil {
		return Content{}, err
	}
	content := pushedBytes(entry, source).asText(entry)
	if entry.Match.SecretKey == "" && !metadata.EncodeAsDecoded {
		content = Content{Payload: store.Payload{Bytes: plainJSON(source.Data.Reveal()), Object: true}}
	}
	ignore := func(what, remedy string) {
		content.Warnings = append(content.Warnings, fmt.Sprintf("%s is ignored for the parameter %.80q; %s", what, entry.Match.RemoteRef.RemoteKey, remedy))
	}
	if entry.Match.RemoteRef.Property != "" {
		ignore("the property", "remove it, as a parameter is written as a whole")
	}
	if metadata.KMSKeyID != "" && metadata.SecretType != "SecureString" {
		ignore("kmsKeyID", "set secretType to SecureString")
	}
	if metadata.hasPolicies() && metadata.Tier.Type != "Advanced" {
		ignore("tier.policies", "set tier.type to Advanced")
	}
	return content, nil
}
