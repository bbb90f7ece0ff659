package kubernetes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

type texts = map[string]string

func TestOnARealAPIServer(t *testing.T) {
	c := startCluster(t)
	t.Run("contract", c.testContract)
	for name, test := range map[string]func(*bed){
		"ledgers":           ledgersAreOutOfReach,
		"rights":            rightsAreThoseOfTheCredential,
		"large annotations": largeAnnotationsAreListed,
		"settings":          settingsAreKept,
		"unrelated Secrets": unrelatedSecretsAreKept,
		"inherited keys":    inheritedKeysAreRemoved,
		"refused writes":    refusedWritesNameTheirCause,
	} {
		t.Run(name, func(t *testing.T) {
			namespace, secrets := c.namespace(t)
			test(&bed{T: t, cluster: c, secrets: secrets, client: connect(t, c.admin(), namespace)})
		})
	}
}

func (c *cluster) testContract(t *testing.T) {
	namespace, secrets := c.namespace(t)
	edit := func(t *testing.T, key string, change func(*corev1.Secret)) {
		secret, err := secrets.Get(t.Context(), key, metav1.GetOptions{})
		must(t, err)
		change(secret)
		must(t, errorOf(secrets.Update(t.Context(), secret, metav1.UpdateOptions{})))
	}
	storetest.Run(t, storetest.Subject{
		Upstream: c.plainURL, CompareAndSet: true, InspectsByReading: true, NoHistory: true, IsFlat: true,
		Connect: func(t *testing.T, baseURL string) store.Writer {
			return connect(t, Access{Server: baseURL, Token: c.admin().Token}, namespace)
		},
		SetTags: func(t *testing.T, key string, tags map[string]string) {
			edit(t, key, func(secret *corev1.Secret) { secret.Labels = tags })
		},
		SetFormat: func(t *testing.T, key, format string) {
			edit(t, key, func(secret *corev1.Secret) { secret.Annotations[formatAnnotation] = format })
		},
	})
}

// bed is one namespace, and an administrator's client of it.
type bed struct {
	*testing.T
	*cluster
	secrets corev1client.SecretInterface
	client  *Client
}

func (b *bed) put(secret corev1.Secret) {
	b.Helper()
	must(b.T, errorOf(b.secrets.Create(b.Context(), &secret, metav1.CreateOptions{})))
}

// get returns nil if there is no such Secret.
func (b *bed) get(name string) *corev1.Secret {
	b.Helper()
	secret, err := b.secrets.Get(b.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(b.T, err)
	return secret
}

func (b *bed) wantData(name string, want texts) {
	b.Helper()
	if got := b.get(name).Data; !maps.EqualFunc(got, want, func(got []byte, want string) bool { return string(got) == want }) {
		b.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

func (b *bed) with(settings Settings) store.Writer {
	b.Helper()
	client, err := settings.Configure(b.client)
	must(b.T, err)
	return client.(store.Writer)
}

func objectOf(values texts) store.Payload {
	data := sensitive.Data{}
	for name, value := range values {
		data[name] = sensitive.FromString(value)
	}
	return store.ObjectOf(data)
}

func (b *bed) publish(settings Settings, owner, name string, values texts) error {
	return errorOf(store.Publish(b.Context(), b.with(settings), store.Publication{Key: name, Owner: owner, Payload: objectOf(values)}))
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func ledgersAreOutOfReach(b *bed) {
	b.put(corev1.Secret{ObjectMeta: named("ledger"), Type: kube.LedgerType, StringData: texts{"a": storetest.Canary}})
	b.put(corev1.Secret{ObjectMeta: named("plain")})
	for _, err := range []error{
		errorOf(b.client.Read(b.Context(), "ledger", "")),
		errorOf(b.client.Describe(b.Context(), "ledger", "")),
		errorOf(store.Publish(b.Context(), b.client, store.Publication{Key: "ledger", Owner: "A", Adopt: true, Payload: objectOf(nil)})),
		storetest.Withdraw(b.Context(), b.client, "ledger", "A"),
	} {
		wantProblem(b.T, err, problem.InvalidSource, "ledger")
	}
	wantProblem(b.T, b.publish(Settings{Type: kube.LedgerType}, "A", "new", nil), problem.ForbiddenType, "ledger")
	if listed, err := store.List(b.Context(), b.client, store.Query{}); err != nil || !slices.Equal(listed, []string{"plain"}) {
		b.Fatalf("got %q and %v", listed, err)
	}
}

func rightsAreThoseOfTheCredential(b *bed) {
	namespace := b.client.namespace
	must(b.T, errorOf(b.core.ServiceAccounts(namespace).Create(b.Context(), &corev1.ServiceAccount{ObjectMeta: named("idle")}, metav1.CreateOptions{})))
	config, err := b.AccountConfig(b.Context(), namespace, "idle")
	must(b.T, err)
	access := b.admin()
	access.Token = sensitive.FromString(config.BearerToken)
	idle := connect(b.T, access, namespace)
	must(b.T, idle.Check(b.Context()))
	wantProblem(b.T, errorOf(idle.Read(b.Context(), "absent", "")), problem.StoreDenied, "right to get Secrets")
	wantProblem(b.T, errorOf(store.List(b.Context(), idle, store.Query{})), problem.StoreDenied, "right to list Secrets")

	access.Token = sensitive.FromString(storetest.Canary)
	wantProblem(b.T, connect(b.T, access, namespace).Check(b.Context()), problem.StoreDenied, "does not accept the credential")
}

func largeAnnotationsAreListed(b *bed) {
	const count = 20
	for i := range count {
		b.put(corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("large-", i), Annotations: texts{"a": strings.Repeat("a", 200<<10)}}})
	}
	if listed, err := store.List(b.Context(), b.client, store.Query{}); err != nil || len(listed) != count {
		b.Fatalf("got %q and %v", listed, err)
	}
}

func settingsAreKept(b *bed) {
	values := texts{corev1.BasicAuthPasswordKey: "\xff\x00"}
	settings := Settings{Type: corev1.SecretTypeBasicAuth, Labels: texts{"team": "shop"}, Annotations: texts{ownerAnnotation: "B", "note": "a"}}
	must(b.T, b.publish(settings, "A", "db", values))
	b.wantData("db", values)
	first := b.get("db")
	if first.Type != settings.Type || first.Labels["team"] != "shop" || first.Annotations["note"] != "a" || recordOf(first).Owner != "A" {
		b.Fatalf("got the type %s and %+v", first.Type, first.ObjectMeta)
	}
	must(b.T, b.publish(settings, "A", "db", values))
	if b.get("db").ResourceVersion != first.ResourceVersion {
		b.Fatal("the same was written again")
	}

	must(b.T, b.publish(Settings{Labels: texts{"stage": "live"}}, "A", "db", values))
	if labels := b.get("db").Labels; !maps.Equal(labels, texts{"team": "shop", "stage": "live"}) {
		b.Fatalf("after a merge, got %v", labels)
	}
	must(b.T, b.publish(Settings{Labels: texts{"stage": "test"}, ReplacesMetadata: true}, "A", "db", values))
	if secret := b.get("db"); !maps.Equal(secret.Labels, texts{"stage": "test"}) || secret.Annotations["note"] != "" || recordOf(secret).Owner != "A" {
		b.Fatalf("after a replacement, got %+v", secret.ObjectMeta)
	}

	wantProblem(b.T, b.publish(Settings{}, "B", "db", values), problem.Conflict, "belongs to another")
	must(b.T, errorOf(store.Release(b.Context(), b.with(Settings{}), "db", "A")))
	must(b.T, b.publish(Settings{}, "B", "db", values))

	other, secrets := b.namespace(b.T)
	must(b.T, b.publish(Settings{Namespace: other}, "A", "elsewhere", values))
	must(b.T, errorOf(secrets.Get(b.Context(), "elsewhere", metav1.GetOptions{})))
	wantProblem(b.T, errorOf(b.client.Read(b.Context(), "../../"+other+"/secrets/elsewhere", "")), problem.InvalidSpec, "not the name of a Secret")
}

func unrelatedSecretsAreKept(b *bed) {
	b.put(corev1.Secret{ObjectMeta: named("theirs"), StringData: texts{"a": "theirs"}})
	writer := b.with(Settings{})
	set := func(values texts) error {
		return errorOf(store.SetProperties(b.Context(), writer, store.Properties{Key: "theirs", Owner: "A", Object: objectOf(values)}))
	}
	wantProblem(b.T, b.publish(Settings{}, "A", "theirs", texts{"a": "ours"}), problem.Conflict, "did not create")
	must(b.T, storetest.Withdraw(b.Context(), writer, "theirs", "A"))
	must(b.T, set(texts{"b": "ours"}))
	wantProblem(b.T, set(texts{"a": "ours"}), problem.Conflict, "did not write")
	b.wantData("theirs", texts{"a": "theirs", "b": "ours"})

	must(b.T, errorOf(store.WithdrawProperties(b.Context(), writer, "theirs", "A")))
	b.wantData("theirs", texts{"a": "theirs"})
	if annotations := b.get("theirs").Annotations; len(annotations) > 0 {
		b.Fatalf("%v are left", annotations)
	}
}

func inheritedKeysAreRemoved(b *bed) {
	pair := texts{corev1.TLSCertKey: "a", corev1.TLSPrivateKeyKey: "b"}
	naming := store.Naming{Inherited: slices.Collect(maps.Keys(pair))}
	b.put(corev1.Secret{ObjectMeta: named("pushed"), Type: corev1.SecretTypeTLS, StringData: pair})
	writer := b.with(Settings{})
	must(b.T, errorOf(store.SetProperties(b.Context(), writer, store.Properties{Key: "pushed", Owner: "A", Object: objectOf(pair), Naming: naming})))
	must(b.T, errorOf(store.WithdrawNamed(b.Context(), writer, "pushed", "A", naming)))
	if b.get("pushed") != nil {
		b.Fatal("a Secret of which every key was pushed is still there")
	}
}

func refusedWritesNameTheirCause(b *bed) {
	values := texts{"a": storetest.Canary}
	wantProblem(b.T, b.publish(Settings{Namespace: "absent"}, "A", "db", values), problem.NamespaceMissing, "does not exist")
	wantProblem(b.T, b.publish(Settings{Type: corev1.SecretTypeServiceAccountToken}, "A", "db", values), problem.ForbiddenType, "grants access")
	wantProblem(b.T, b.publish(Settings{Type: corev1.SecretTypeDockerConfigJson}, "A", "db", texts{corev1.DockerConfigJsonKey: storetest.Canary}), problem.StoreError, "invalid")
	wantProblem(b.T, b.publish(Settings{}, "A", "db", texts{"a/b": ""}), problem.InvalidSpec, "cannot be a key")

	must(b.T, b.publish(Settings{}, "A", "db", values))
	wantProblem(b.T, b.publish(Settings{Type: "other"}, "A", "db", texts{"b": ""}), problem.TypeMismatch, "another type")
	frozen := b.get("db")
	frozen.Immutable = new(true)
	must(b.T, errorOf(b.secrets.Update(b.Context(), frozen, metav1.UpdateOptions{})))
	wantProblem(b.T, b.publish(Settings{}, "A", "db", texts{"b": ""}), problem.Immutable, "immutable")
	b.wantData("db", values)
}
