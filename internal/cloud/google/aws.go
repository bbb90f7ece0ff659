package google

import (
	"context"

	"golang.org/x/oauth2/google/externalaccount"

	"keyward.dev/keyward/internal/base/sensitive"
)

// AWS is an identity at AWS that a workload identity pool trusts. With it, Google's library reads no variable and no metadata.
type AWS struct {
	Region string
	// Key is called for each login.
	Key func(context.Context) (AWSKey, error)
}

// AWSKey is an access key. SessionToken may be empty.
type AWSKey struct{ ID, Secret, SessionToken sensitive.Value }

// AwsRegion implements externalaccount.AwsSecurityCredentialsSupplier.
func (a *AWS) AwsRegion(context.Context, externalaccount.SupplierOptions) (string, error) {
	return a.Region, nil
}

// AwsSecurityCredentials implements externalaccount.AwsSecurityCredentialsSupplier.
func (a *AWS) AwsSecurityCredentials(ctx context.Context, _ externalaccount.SupplierOptions) (*externalaccount.AwsSecurityCredentials, error) {
	key, err := a.Key(ctx)
	if err != nil {
		return nil, err
	}
	return &externalaccount.AwsSecurityCredentials{
		AccessKeyID: string(key.ID.Reveal()), SecretAccessKey: string(key.Secret.Reveal()), SessionToken: string(key.SessionToken.Reveal()),
	}, nil
}
