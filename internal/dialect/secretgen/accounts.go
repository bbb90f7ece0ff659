package secretgen

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tokencache"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

const (
	tokenLife = time.Hour
	// shortestTokenLife is the least that an API server may cut tokenLife to.
	shortestTokenLife = 10 * time.Minute
	renewTokenAfter   = 9 * time.Minute
)

// accounts lends SecretTemplates the rights of a ServiceAccount.
type accounts struct {
	host *dialect.Host
	// restricted needs every template to name an account that has opted in.
	restricted bool

	mu sync.Mutex
	// readers is by the account's UID, so that a re-created account gets a new token.
	readers map[types.UID]*cachedReader
}

type cachedReader struct {
	*tokencache.Cache[client.Reader]
	lastUsed time.Time
}

// readerFor returns a reader with only that account's rights, or with ours if none is named.
func (a *accounts) readerFor(ctx context.Context, namespace, name string, follow func(kube.Ref)) (client.Reader, error) {
	switch {
	case name == "" && a.restricted:
		return nil, problem.Stall(problem.NoConsent, "--secretgen-restrict-templates needs a serviceAccountName")
	case name == "":
		return a.host.Views.Live, nil
	case !dialect.IsObjectName(name):
		return nil, problem.Stall(problem.InvalidSpec, "%.100q is not the name of a ServiceAccount", name)
	}
	ref := kube.Ref{Kind: kube.ServiceAccount, Namespace: namespace, Name: name}
	follow(ref)
	account := a.host.Cluster.Meta(ref)
	if err := kube.CheckAllowsTokens(ref, account); err != nil && (account == nil || a.restricted) {
		return nil, err
	}
	return a.cacheOf(account.UID).Get(ctx, func(ctx context.Context) (tokencache.Token[client.Reader], error) {
		now := a.host.Clock.Now()
		reader, err := a.newReader(ctx, ref)
		return tokencache.Token[client.Reader]{Value: reader, RenewAt: now.Add(renewTokenAfter), ExpiresAt: now.Add(shortestTokenLife)}, err
	})
}

func (a *accounts) newReader(ctx context.Context, account kube.Ref) (client.Reader, error) {
	token, err := a.host.Cluster.RequestToken(ctx, account, nil, tokenLife)
	if err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(a.host.Config)
	config.BearerToken = string(token.Reveal())
	return client.New(config, client.Options{Mapper: a.host.Client.RESTMapper()})
}

// cacheOf also drops the caches whose tokens have expired, since their accounts may have gone.
func (a *accounts) cacheOf(uid types.UID) *cachedReader {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.readers == nil {
		a.readers = map[types.UID]*cachedReader{}
	}
	now := a.host.Clock.Now()
	maps.DeleteFunc(a.readers, func(_ types.UID, cached *cachedReader) bool { return now.Sub(cached.lastUsed) > shortestTokenLife })
	if a.readers[uid] == nil {
		a.readers[uid] = &cachedReader{Cache: tokencache.New[client.Reader](a.host.Clock)}
	}
	a.readers[uid].lastUsed = now
	return a.readers[uid]
}
