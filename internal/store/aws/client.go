package aws

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

const maxPayload = 65536

// Only the secrets that another AWS service manages have a ! in their names.
var secretName = lazy.Regexp(`^[A-Za-z0-9/_+=.@!-]{1,512}$`)

// client is the client of Secrets Manager.
type client struct {
	*connection
	sdk *secretsmanager.Client
}

// Check asks about a secret that need not exist. Even a policy's refusal shows
// that AWS knows the caller: a bad credential gets other codes.
func (c *client) Check(ctx context.Context) error {
	_, err := c.sdk.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: new(connectionCheck)})
	if err == nil || code(err) == codeNotFound || code(err) == amazon.CodeDenied {
		return nil
	}
	return c.failed("checking the connection to AWS", err)
}

func (c *client) checkReadable(key string) error {
	switch {
	case isARN(key):
		return c.arns.check(key, secretARN())
	case !secretName().MatchString(key):
		return problem.Stall(problem.InvalidSpec, "an AWS secret's name must be 1 to 512 letters, digits and /_+=.@!- characters, and %q is not", key)
	}
	return nil
}

func (c *client) checkWritable(key string) error {
	switch err := c.checkReadable(key); {
	case err != nil:
		return err
	case isARN(key):
		return arnIsReadOnly(key)
	case strings.Contains(key, "!"):
		return problem.Stall(problem.InvalidSpec, "%q has a ! in its name, so another AWS service manages it and it can only be read; choose another key", key)
	}
	return nil
}

func (c *client) Accepts(key string, payload *store.Payload) error {
	if payload == nil {
		return c.checkReadable(key)
	}
	switch err := c.checkWritable(key); {
	case err != nil:
		return err
	case payload.Bytes.Len() == 0:
		return problem.Stall(problem.InvalidSpec, "the payload for %q is empty, and AWS needs at least 1 byte", key)
	case payload.Bytes.Len() > maxPayload:
		return problem.Stall(problem.TooLarge, "the payload for %q is over AWS's limit of %d bytes", key, maxPayload)
	}
	return nil
}

// SettlesRaces is true because a version becomes current only by a conditional move of its label.
func (c *client) SettlesRaces() bool { return true }

// failed describes err, and drops a session that AWS says has ended.
func (c *client) failed(what string, err error) error {
	if err == nil {
		return nil
	}
	amazon.ForgetIfExpired(c.credentials, err)
	return describe(what, err)
}
