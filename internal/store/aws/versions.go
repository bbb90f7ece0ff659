package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/google/uuid"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

const (
	currentStage = "AWSCURRENT"
	// firstStage is asked for in place of currentStage, which AWS adds only if the
	// version really is the first. So a first value never displaces another. AWS keeps
	// a labelled version for ever, so the label is removed as soon as it has served.
	firstStage = "KEYWARD_FIRST"

	// maxRollbacks is how often one version can be made current again and replaced.
	maxRollbacks = 100
)

var versionID = lazy.Regexp(`^[!-~]{32,64}$`)

// stagePrefix has a space, which no version's ID has.
const stagePrefix = "stage "

// Stage returns the version by which Read takes a staging label, such as AWSPREVIOUS.
func Stage(label string) string {
	if label == "" || label == currentStage {
		return ""
	}
	return stagePrefix + label
}

func (c *client) Read(ctx context.Context, key, version string) (store.Version, error) {
	if err := c.Accepts(key, nil); err != nil {
		return store.Version{}, err
	}
	in := &secretsmanager.GetSecretValueInput{SecretId: &key, VersionStage: new(currentStage)}
	if stage, isStage := strings.CutPrefix(version, stagePrefix); isStage {
		in.VersionStage = &stage
	} else if version != "" {
		if !versionID().MatchString(version) {
			return store.Version{}, problem.Stall(problem.InvalidSpec, "%q is not a version of %q: an AWS version ID has 32 to 64 characters", version, key)
		}
		in.VersionId = &version
		in.VersionStage = nil
	}
	what := fmt.Sprintf("reading %q", key)
	out, err := c.sdk.GetSecretValue(ctx, in)
	if code(err) == codeInvalidRequest {
		if secret, _ := c.describeSecret(ctx, key); secret.deleted {
			return store.Version{}, fmt.Errorf("%s, which awaits deletion: %w", what, store.ErrUnreadable)
		}
	}
	if err != nil {
		return store.Version{}, c.failed(what, err)
	}
	value := out.SecretBinary
	if out.SecretString != nil {
		value = []byte(*out.SecretString)
	}
	if !versionID().MatchString(aws.ToString(out.VersionId)) || value == nil {
		return store.Version{}, amazon.Malformed(what)
	}
	created := store.TrustedTime(aws.ToTime(out.CreatedDate), time.Now())
	return store.Version{ID: *out.VersionId, Created: created, Payload: store.Payload{Bytes: sensitive.New(value)}}, nil
}

// Append is a compare-and-set among all installations of Keyward. Writers that saw the
// same version send the same request token, and AWS accepts only one value for a token.
func (c *client) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if err := c.Accepts(key, &payload); err != nil {
		return "", err
	}
	in := valueInput(key, payload, !utf8.Valid(payload.Bytes.Reveal()))
	if seen.Current == "" {
		in.VersionStages = []string{firstStage}
	}
	return c.put(ctx, key, seen, in)
}

func valueInput(key string, payload store.Payload, isBinary bool) *secretsmanager.PutSecretValueInput {
	if isBinary {
		return &secretsmanager.PutSecretValueInput{SecretId: &key, SecretBinary: payload.Bytes.Reveal()}
	}
	return &secretsmanager.PutSecretValueInput{SecretId: &key, SecretString: new(string(payload.Bytes.Reveal()))}
}

func (c *client) put(ctx context.Context, key string, seen store.State, in *secretsmanager.PutSecretValueInput) (string, error) {
	what := fmt.Sprintf("writing %q", key)
	for rollbacks := range maxRollbacks {
		secret, err := c.describeLive(ctx, key)
		if err != nil {
			return "", err
		}
		if secret.Current != seen.Current {
			return "", store.Changed(what)
		}
		token := requestToken(key, seen.Current, rollbacks)
		in.ClientRequestToken = &token
		out, err := c.sdk.PutSecretValue(ctx, in)
		switch {
		case code(err) == codeExists && seen.Current == "":
			return "", store.Changed(what)
		case code(err) == codeExists:
			// Another writer was faster, or someone rolled back from our version to the one seen.
			if current, err := c.Read(ctx, key, ""); err != nil {
				return "", err
			} else if current.ID != seen.Current {
				return "", store.Changed(what)
			}
			continue
		case err != nil:
			return "", c.failed(what, err)
		case out.VersionId == nil:
			return "", amazon.Malformed(what)
		case !slices.Contains(out.VersionStages, currentStage):
			// AWS ignored a repeat of a version that is no longer current, or ours was not the first.
			err = c.promote(ctx, key, seen.Current, token)
		}
		if slices.Contains(in.VersionStages, firstStage) {
			secret.labelledFirst = token
		}
		c.removeFirstStage(ctx, key, secret.labelledFirst)
		if err != nil {
			return "", err
		}
		return token, nil
	}
	return "", problem.Stall(problem.Conflict, "%s: it has been rolled back to one version %d times; stop whatever does that, and add a version", what, maxRollbacks)
}

// promote makes a version current. AWS refuses unless from still is.
func (c *client) promote(ctx context.Context, key, from, to string) error {
	in := &secretsmanager.UpdateSecretVersionStageInput{SecretId: &key, VersionStage: new(currentStage), MoveToVersionId: &to}
	if from != "" {
		in.RemoveFromVersionId = &from
	}
	what := fmt.Sprintf("making a version of %q current", key)
	_, err := c.sdk.UpdateSecretVersionStage(ctx, in)
	if code(err) == codeInvalidParameter {
		return store.Changed(what)
	}
	return c.failed(what, err)
}

// removeFirstStage takes our label off a version, unless that is empty. A failure
// does not hold back the value: the next check of the secret tries again.
func (c *client) removeFirstStage(ctx context.Context, key, version string) {
	if version != "" {
		_, _ = c.sdk.UpdateSecretVersionStage(ctx, &secretsmanager.UpdateSecretVersionStageInput{
			SecretId: &key, VersionStage: new(firstStage), RemoveFromVersionId: &version,
		})
	}
}

// requestToken derives a version's ID from that of the version before it. The ID is therefore the
// same after a restart, differs when a value changes back, and reveals nothing of the value.
func requestToken(key, previous string, rollbacks int) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "keyward.dev:%s:%s:%d", key, previous, rollbacks)).String()
}
