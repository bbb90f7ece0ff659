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
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

const (
	tokenLife = time.Hour
	// tokenUse is under the least life that an API server may cut a token to.
	tokenUse = 9 * time.Minute
)

// accounts lends SecretTemplates the rights of a ServiceAccount.
type accounts struct {
	host *dialect.Host
	// restricted needs every template to name an account that has opted in.
	restricted bool

	mu sync.Mutex
	// readers is by the account's UID, so that a re-created account gets a new token.
	readers map[types.UID]accountReader
}

type accountReader struct {
	client.Reader
	until time.Time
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
	if reader := a.cached(account.UID); reader != nil {
		return reader, nil
	}

	token, err := a.host.Cluster.RequestToken(ctx, ref, nil, tokenLife)
	if err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(a.host.Config)
	config.BearerToken = string(token.Reveal())
	reader, err := client.New(config, client.Options{Mapper: a.host.Client.RESTMapper()})
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.readers[account.UID] = accountReader{reader, a.host.Clock.Now().Add(tokenUse)}
	return reader, nil
}

func (a *accounts) cached(uid types.UID) client.Reader {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.readers == nil {
		a.readers = map[types.UID]accountReader{}
	}
	now := a.host.Clock.Now()
	maps.DeleteFunc(a.readers, func(_ types.UID, reader accountReader) bool { return now.After(reader.until) })
	return a.readers[uid].Reader
}
