package providers

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestMain(m *testing.M) {
	storetest.GuardEnvironment()
	os.Exit(m.Run())
}

type texts = map[string]string

// ownAudience is that of the bed's API server. Nothing but the server can tell.
const ownAudience = "the-api-server"

var (
	inShop        = Scope{Origin: InSecretStore, Namespace: "shop", StoreName: "store"}
	sharedForShop = Scope{Origin: InClusterSecretStore, Namespace: "shop", StoreName: "store"}
)

// loginBed is a cluster in memory, and a Connector that reaches only loopback.
type loginBed struct {
	*Connector
	t       *testing.T
	objects map[kube.Ref]*kube.Object
	// variables is the controller's environment, and metadata what its metadata server says.
	variables, metadata texts
	// mint makes a ServiceAccount's token.
	mint func(account kube.Ref, audiences []string) string
}

func newLoginBed(t *testing.T) *loginBed {
	b := &loginBed{t: t, objects: map[kube.Ref]*kube.Object{}, variables: texts{}, metadata: texts{}}
	b.mint = func(account kube.Ref, audiences []string) string { return fmt.Sprint(account.Path(), audiences) }
	loopback := egress.Network{LoopbackOnly: true}
	b.Connector = &Connector{
		Settings: connect.Settings{Network: loopback, TenantNetwork: loopback}, Cluster: b, Config: &rest.Config{},
		Getenv: func(name string) string { return b.variables[name] },
		GoogleMetadata: func(_ context.Context, path string) (string, error) {
			if b.metadata[path] == "" {
				return "", invalidStore("no metadata at %s", path)
			}
			return b.metadata[path], nil
		},
	}
	return b
}

func (b *loginBed) Read(_ context.Context, ref kube.Ref) (*kube.Object, error) {
	return b.objects[ref], nil
}

func (b *loginBed) RequestToken(_ context.Context, account kube.Ref, audiences []string, _ time.Duration) (sensitive.Value, error) {
	return sensitive.FromString(b.mint(account, audiences)), nil
}

func (*loginBed) AcceptsAudiences(_ context.Context, _ kube.Ref, audiences []string) (bool, error) {
	return len(audiences) == 0 || slices.Contains(audiences, ownAudience), nil
}

// put stores an object. The texts are a ServiceAccount's annotations, and any other object's data.
func (b *loginBed) put(kind kube.Kind, path string, content texts) *kube.Object {
	namespace, name, _ := strings.Cut(path, "/")
	object := &kube.Object{Meta: kube.Meta{Ref: kube.Ref{Kind: kind, Namespace: namespace, Name: name}}}
	if kind == kube.ServiceAccount {
		object.Annotations = content
	} else {
		object.Data = dataOfTexts(content)
	}
	b.objects[object.Ref] = object
	return object
}

func fromYAML[T any](t *testing.T, text string) (parsed T) {
	t.Helper()
	succeeds(t, yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// failsWith wants success if mention is empty.
func failsWith(t *testing.T, what string, err error, mention string) {
	t.Helper()
	if (err == nil) != (mention == "") || err != nil && !strings.Contains(err.Error(), mention) {
		t.Errorf("%s: got the error %v, want %q", what, err, mention)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// openStore is a provider with its client.
type openStore struct {
	*Provider
	store.Client
	t *testing.T
}

func (b *loginBed) tryOpen(scope Scope, spec string) (*openStore, error) {
	b.t.Helper()
	provider, refusal := For(fromYAML[api.Provider](b.t, spec))
	if refusal != nil {
		return nil, refusal
	}
	newClient, err := Configure(b.t.Context(), b.Connector, scope, provider.Configure)
	if err != nil {
		return nil, err
	}
	client, err := newClient(b.t.Context())
	return &openStore{provider, client, b.t}, err
}

// open returns a SecretStore of the namespace shop that has passed its check.
func (b *loginBed) open(format string, args ...any) *openStore {
	b.t.Helper()
	opened, err := b.tryOpen(inShop, fmt.Sprintf(format, args...))
	succeeds(b.t, err)
	succeeds(b.t, opened.Check(b.t.Context()))
	return opened
}

// ask reads through the pool's reader, as an ExternalSecret does.
func (s *openStore) ask(key string, request pool.Request) (pool.Reading, error) {
	reader := pool.NewReader(clock.RealClock{}, logr.Discard())
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	go reader.Run(ctx)
	request.Interval = time.Hour
	request.Remote = pool.RemoteSecret{Key: key, Setup: "1", Connect: func(context.Context) (store.Client, error) { return s.Client, nil }}
	woken := make(chan struct{}, 1)
	reader.Get(request, pool.User{}, func() { woken <- struct{}{} })
	<-woken
	switch reading := reader.Get(request, pool.User{}, func() {}); {
	case reading.Absent:
		return reading, store.ErrNotFound
	case reading.Problem != nil:
		return reading, reading.Problem
	default:
		return reading, nil
	}
}

// entry is one entry of an ExternalSecret, and its keys or else a part of its error. The key of an entry of data is "value".
type entry struct {
	data, extract, find string
	want                texts
	fails               string
}

func gives(value string) texts { return texts{"value": value} }

func (s *openStore) get(e entry) (sensitive.Data, error) {
	if e.find != "" {
		find := fromYAML[api.Find](s.t, e.find)
		search, err := s.Reader.Search(find)
		if err != nil {
			return nil, err
		}
		reading, err := s.ask(search.Key, pool.Request{Search: &search.Search})
		if err != nil {
			return nil, err
		}
		return s.Reader.Found(find, reading.Matches)
	}
	ref := fromYAML[api.RemoteRef](s.t, e.data+e.extract)
	location, err := s.Reader.Locate(ref)
	if err != nil {
		return nil, err
	}
	reading, err := s.ask(location.Key, pool.Request{Version: location.Version, Metadata: location.Metadata})
	switch {
	case err != nil:
		return nil, err
	case e.extract != "":
		return s.Reader.Members(ref, reading.Version)
	}
	value, err := s.Reader.Value(ref, reading.Version)
	return sensitive.Data{"value": value}, err
}

func (s *openStore) expect(entries ...entry) {
	s.t.Helper()
	for _, e := range entries {
		what := e.data + e.extract + e.find
		data, err := s.get(e)
		failsWith(s.t, what, err, e.fails)
		if err != nil {
			continue
		}
		got := texts{}
		for key, value := range data {
			got[key] = string(value.Reveal())
		}
		same(s.t, what, got, e.want)
	}
}
