package amazon

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/tokencache"
)

// renewBefore is how long before its end a role's session is replaced.
const renewBefore = 5 * time.Minute

// session keeps a role's credentials fresh. The SDK's cache would drop them when
// renewal is due, and so fail every call while STS is down and they are still good.
type session struct {
	assume aws.CredentialsProviderFunc
	cache  *tokencache.Cache[*aws.Credentials]
}

func newSession(c clock.PassiveClock, assume aws.CredentialsProviderFunc) *session {
	return &session{assume: assume, cache: tokencache.New[*aws.Credentials](c)}
}

// Retrieve implements aws.CredentialsProvider.
func (s *session) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := s.cache.Get(ctx, s.login)
	if err != nil {
		return aws.Credentials{}, err
	}
	return *credentials, nil
}

func (s *session) login(ctx context.Context) (tokencache.Token[*aws.Credentials], error) {
	fresh, err := s.assume(ctx)
	return tokencache.Token[*aws.Credentials]{Value: &fresh, RenewAt: fresh.Expires.Add(-renewBefore), ExpiresAt: fresh.Expires}, err
}

// ForgetIfExpired has a provider assume its role again, if a call's error says that the session has ended early.
func ForgetIfExpired(provider aws.CredentialsProvider, err error) {
	code := commonCodes.Of(err)
	if role, ok := provider.(*session); ok && (code == codeExpired || code == codeExpiredAtSTS) {
		role.cache.Forget(role.cache.Held())
	}
}
