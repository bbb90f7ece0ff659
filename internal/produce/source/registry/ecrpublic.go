package registry

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecrpublic"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/produce/credential"
)

// PublicECR is Amazon's public registry, whose logins are issued in us-east-1.
type PublicECR ECR

const publicECRHost = "public.ecr.aws"

var publicECRService = egress.Service{Name: "ecr", MaxResponse: maxAnswer, Classify: ecrCodes.Classify, Hosts: amazon.Hosts(`api\.ecr-public`)}

// Issue gets a login.
func (e PublicECR) Issue(ctx context.Context, _ credential.Request) (none credential.Credential, _ error) {
	const what = "getting a login to ECR Public"
	via, err := ECR(e).connect(ctx, publicECRService)
	if err != nil {
		return none, err
	}
	defer via.client.CloseIdleConnections()
	sdk := ecrpublic.New(ecrpublic.Options{Region: e.Region, BaseEndpoint: via.endpoint, HTTPClient: via.client, Credentials: via.credentials, Retryer: aws.NopRetryer{}})
	out, err := sdk.GetAuthorizationToken(ctx, &ecrpublic.GetAuthorizationTokenInput{})
	if err != nil {
		return none, ecrCodes.Describe(what, err)
	}
	if out.AuthorizationData == nil {
		return none, amazon.Malformed(what)
	}
	return ecrLogin(what, publicECRHost, out.AuthorizationData.AuthorizationToken, out.AuthorizationData.ExpiresAt)
}
