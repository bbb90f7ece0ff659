// Package awssession gets temporary access keys from AWS.
package awssession

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/produce/credential"
)

// The parts of a session.
const (
	PartAccessKeyID     = "accessKeyID"
	PartSecretAccessKey = "secretAccessKey"
	PartSessionToken    = "sessionToken"
)

// maxAnswer is several times the size of any session.
const maxAnswer = 64 << 10

// Session says how to call GetSessionToken.
type Session struct {
	// Endpoint is the region's by default.
	Region, Endpoint string
	Network          egress.Network
	amazon.Identity

	// Seconds is left to AWS if it is zero.
	Seconds int32
	// Device and Code are for an identity that needs MFA.
	Device, Code string
}

var (
	codes = amazon.WithCommonCodes(amazon.Codes{"AccessDenied": {Result: egress.Denied, Phrases: []amazon.Phrase{
		{Says: "session credentials", Hint: "; AWS gives a session only for a user's own access key, and not for a role or another session"},
		{Says: "MultiFactorAuthentication", Hint: "; check the MFA device, and give a new code"},
	}}})
	service = egress.Service{Name: "sts", MaxResponse: maxAnswer, Classify: codes.Classify, Hosts: amazon.Hosts("sts")}
)

// Issue gets a session. It has the identity's rights, and cannot be revoked.
func (s Session) Issue(ctx context.Context, _ credential.Request) (none credential.Credential, _ error) {
	const what = "getting a session from STS"
	if err := amazon.CheckRegion(s.Region); err != nil {
		return none, err
	}
	endpoint, err := amazon.OptionalURL("the STS endpoint", s.Endpoint)
	if err != nil {
		return none, err
	}
	network := s.Network.For(service)
	via, err := network.HTTPClient(nil)
	if err != nil {
		return none, err
	}
	defer via.CloseIdleConnections()
	provider, err := amazon.Login{Identity: s.Identity, Region: s.Region, STSEndpoint: s.Endpoint, Network: network, HTTPClient: via}.Provider(ctx)
	if err != nil {
		return none, err
	}

	sdk := sts.New(sts.Options{Region: s.Region, BaseEndpoint: endpoint, HTTPClient: via, Credentials: provider, Retryer: aws.NopRetryer{}})
	out, err := sdk.GetSessionToken(ctx, &sts.GetSessionTokenInput{DurationSeconds: unlessZero(s.Seconds), SerialNumber: unlessZero(s.Device), TokenCode: unlessZero(s.Code)})
	if err != nil {
		return none, codes.Describe(what, err)
	}
	got := out.Credentials
	if got == nil || got.Expiration == nil {
		return none, amazon.Malformed(what)
	}
	parts := sensitive.Data{}
	for name, text := range map[string]*string{PartAccessKeyID: got.AccessKeyId, PartSecretAccessKey: got.SecretAccessKey, PartSessionToken: got.SessionToken} {
		if aws.ToString(text) == "" {
			return none, amazon.Malformed(what)
		}
		parts[name] = sensitive.FromString(*text)
	}
	return credential.Credential{Parts: parts, NotAfter: *got.Expiration}, nil
}

func unlessZero[T comparable](given T) *T {
	var zero T
	if given == zero {
		return nil
	}
	return &given
}
