package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/produce/credential"
)

// ECR is Amazon's private registry of the identity's account, in one region.
type ECR struct {
	// The endpoints are the region's by default.
	Region, Endpoint, STSEndpoint string
	Network                       egress.Network
	amazon.Identity
}

var (
	ecrCodes   = amazon.WithCommonCodes(amazon.Codes{"InvalidParameterException": {Result: egress.Failed}, "ServerException": {Result: egress.Failed}})
	ecrService = egress.Service{Name: "ecr", MaxResponse: maxAnswer, Classify: ecrCodes.Classify, Hosts: amazon.Hosts(`api\.ecr`)}
)

// Issue gets a login. It has all the identity's rights at ECR, and cannot be revoked.
func (e ECR) Issue(ctx context.Context, _ credential.Request) (none credential.Credential, _ error) {
	const what = "getting a login to ECR"
	via, err := e.connect(ctx, ecrService)
	if err != nil {
		return none, err
	}
	defer via.client.CloseIdleConnections()
	sdk := ecr.New(ecr.Options{Region: e.Region, BaseEndpoint: via.endpoint, HTTPClient: via.client, Credentials: via.credentials, Retryer: aws.NopRetryer{}})
	out, err := sdk.GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return none, ecrCodes.Describe(what, err)
	}
	if len(out.AuthorizationData) == 0 {
		return none, amazon.Malformed(what)
	}
	data := out.AuthorizationData[0]
	return ecrLogin(what, strings.TrimPrefix(aws.ToString(data.ProxyEndpoint), "https://"), data.AuthorizationToken, data.ExpiresAt)
}

// ecrConnection is what a client of the SDK is made from.
type ecrConnection struct {
	endpoint    *string
	client      *http.Client
	credentials aws.CredentialsProvider
}

// connect makes no call.
func (e ECR) connect(ctx context.Context, service egress.Service) (via ecrConnection, err error) {
	if err := amazon.CheckRegion(e.Region); err != nil {
		return via, err
	}
	via.endpoint, err = amazon.OptionalURL("the ECR endpoint", e.Endpoint)
	if err != nil {
		return via, err
	}
	network := e.Network.For(service)
	via.client, err = network.HTTPClient(nil)
	if err != nil {
		return via, err
	}
	via.credentials, err = amazon.Login{Identity: e.Identity, Region: e.Region, STSEndpoint: e.STSEndpoint, Network: network, HTTPClient: via.client}.Provider(ctx)
	return via, err
}

// Check implements credential.Checker.
func (e ECR) Check() error {
	_, endpointFault := amazon.OptionalURL("the ECR endpoint", e.Endpoint)
	return cmp.Or(amazon.CheckRegion(e.Region), endpointFault)
}

func ecrLogin(what, host string, token *string, expiresAt *time.Time) (none credential.Credential, _ error) {
	login, err := base64.StdEncoding.DecodeString(aws.ToString(token))
	username, password, _ := strings.Cut(string(login), ":")
	hasLogin := err == nil && username != "" && password != ""
	if !hasLogin || !hostPattern().MatchString(host) || expiresAt == nil {
		return none, amazon.Malformed(what)
	}
	return credential.Credential{Parts: partsOf(host, username, sensitive.FromString(password)), NotAfter: *expiresAt}, nil
}
