package amazon

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"keyward.dev/keyward/internal/base/problem"
)

// GlobalRegion is the one for which the calls to sts.amazonaws.com are signed.
const GlobalRegion = "us-east-1"

// SignCallerIdentity returns a signed call of sts:GetCallerIdentity, and does not make it. Whoever
// is given the call can make it, and so learn who has signed it. The headers are signed too.
func SignCallerIdentity(ctx context.Context, credentials aws.Credentials, region string, headers http.Header) (*http.Request, error) {
	const body = "Action=GetCallerIdentity&Version=2011-06-15"
	if err := CheckRegion(region); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+stsHost(region)+"/", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name := range headers {
		request.Header.Set(name, headers.Get(name))
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	if v4.NewSigner().SignHTTP(ctx, credentials, request, digest, "sts", region, time.Now()) != nil {
		return nil, problem.Stall(problem.InvalidStore, "the AWS credential cannot sign a request")
	}
	return request, nil
}

func stsHost(region string) string {
	switch {
	case region == GlobalRegion:
		return "sts.amazonaws.com"
	case strings.HasPrefix(region, "cn-"):
		return "sts." + region + ".amazonaws.com.cn"
	}
	return "sts." + region + ".amazonaws.com"
}
