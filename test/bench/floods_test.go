package bench

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	vault "github.com/hashicorp/vault/api"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/testbed"
)

// storeDistance is how long the shared ClusterStore takes to answer.
const storeDistance = 100 * time.Millisecond

// flood is one tenant's work that is within the documented limits, and as heavy as they allow.
type flood struct {
	*rig
	vault *testbed.Vault
	// stir is called before each measurement, for a flood that would otherwise be over by then.
	stir func()
	// finish is called after the last measurement.
	finish func()
}

// BenchmarkFloods measures how long a bystander's work takes beside each flood.
func BenchmarkFloods(b *testing.B) {
	for _, c := range []struct {
		name  string
		start func(*flood)
	}{
		{"none", func(*flood) {}},
		{"bcrypt", (*flood).hashPasswords},
		{"webhook", (*flood).hangInAdmission},
		{"names", (*flood).deliverToMissingNames},
		{"pulls", (*flood).pullEverySecond},
		{"hanging-store", (*flood).hangStores},
	} {
		b.Run(c.name, func(b *testing.B) {
			rounds := sized(5, 1)
			f := newFlood(b, rounds)
			by := newBystander(f.rig, rounds)
			c.start(f)
			by.probe(f.stir)
			f.finish()
		})
	}
}

// newFlood returns a running controller, the namespace noisy, and the ClusterStore shared.
func newFlood(b *testing.B, rounds int) *flood {
	b.Helper()
	if _, missing := testbed.Server("vault"); missing != nil {
		b.Fatal(missing)
	}
	f := &flood{rig: newRig(b), stir: func() {}, finish: func() {}}
	var err error
	f.vault, err = testbed.StartVault(b.Context(), b.TempDir())
	must(b, err)
	b.Cleanup(f.vault.Kill)
	f.putKeys(rounds, bystanderKey)

	f.teams(1)
	f.kubectl("", "create", "namespace", "noisy")
	f.create(f.vaultToken("keyward-system"), fmt.Sprintf(
		`{apiVersion: keyward.dev/v1alpha1, kind: ClusterStore, metadata: {name: shared}, spec: {allowedNamespaces: {names: [data, noisy]}, %s}}`,
		vaultAt(f.distantVault())))
	// The default quiet period alone is as long as the target for a restart.
	f.flags = append(f.flags, "--restart-quiet-period=100ms")
	f.start()
	return f
}

// putKeys writes remote secrets whose value is their own key.
func (f *flood) putKeys(count int, keyOf func(int) string) {
	f.b.Helper()
	c, err := vault.NewClient(&vault.Config{Address: f.vault.Address})
	must(f.b, err)
	c.SetToken(f.vault.Token)
	for i := range count {
		_, err := c.KVv2("secret").Put(f.b.Context(), keyOf(i), map[string]any{valueKey: keyOf(i)})
		must(f.b, err)
	}
}

// distantVault returns an address at which Vault answers after storeDistance.
func (f *flood) distantVault() string {
	upstream, err := url.Parse(f.vault.Address)
	must(f.b, err)
	forward := httputil.NewSingleHostReverseProxy(upstream)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(storeDistance)
		forward.ServeHTTP(w, r)
	}))
	f.b.Cleanup(server.Close)
	return server.URL
}

func (f *flood) vaultToken(namespace string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: vault}, stringData: {token: %s}}", namespace, f.vault.Token)
}

func vaultAt(address string) string {
	return fmt.Sprintf("vault: {address: %q, mount: secret, auth: {token: {name: vault, key: token}}}", address)
}

// numbered returns count texts, made from the numbers below count.
func numbered(count int, text func(int) string) (texts []string) {
	for i := range count {
		texts = append(texts, text(i))
	}
	return texts
}

func (f *flood) createNoisySecrets(spec string) {
	f.create(numbered(sized(48, 4), func(i int) string { return managedSecret("noisy", fmt.Sprint("noise-", i), spec) })...)
}

func (f *flood) hashPasswords() {
	f.createNoisySecrets(`{values: {k: {password: {}}}, template: {data: {hashes: '{{ range $i := 32 }}{{ bcrypt (print $.k $i) }}{{ end }}'}}}`)
}

func (f *flood) hangInAdmission() {
	var calls atomic.Int32
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		// The server notices that a client has left only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
		case <-f.b.Context().Done():
		}
	}))
	f.b.Cleanup(webhook.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	f.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hanging}
webhooks:
- name: hanging.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: noisy}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [secrets, events]}]
`, webhook.URL, base64.StdEncoding.EncodeToString(authority)))
	f.await(10*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = f.admin[0].Create(ctx, secret("noisy", "trial", nil, nil), client.DryRunAll) // Only the webhook's count matters.
		if calls.Load() == 0 {
			return errors.New("the API server does not call the webhook")
		}
		return nil
	})
	f.createNoisySecrets(`{values: {value: {password: {}}}}`)
}

// deliverToMissingNames spreads 65,536 names over as few deliveries as their limit allows.
func (f *flood) deliverToMissingNames() {
	const entriesEach, namesEach = 4, 1024
	must(f.b, f.admin[0].Create(f.b.Context(), secret("noisy", "db", random(kib), nil)))
	f.create(numbered(sized(16, 1), func(delivery int) string {
		entries := numbered(entriesEach, func(entry int) string {
			names := numbered(namesEach, func(name int) string { return fmt.Sprintf("n%d-%d-%d", delivery, entry, name) })
			return fmt.Sprintf("{namespaces: {names: [%s]}}", strings.Join(names, ","))
		})
		return fmt.Sprintf(`{apiVersion: keyward.dev/v1alpha1, kind: SecretDelivery, metadata: {namespace: noisy, name: noise-%d}, spec: {source: {name: db}, to: [%s]}}`,
			delivery, strings.Join(entries, ","))
	})...)
	f.await(100*time.Millisecond, func(ctx context.Context) error {
		var first v1alpha1.SecretDelivery
		if err := f.admin[0].Get(ctx, client.ObjectKey{Namespace: "noisy", Name: "noise-0"}, &first); err != nil {
			return err
		}
		if counts := first.Status.Targets; counts == nil || counts.Wanted != entriesEach*namesEach {
			return fmt.Errorf("the delivery does not want a copy for each name: %+v", first.Status)
		}
		return nil
	})
	f.stir = func() { must(f.b, write(f.b.Context(), f.admin[0], secret("noisy", "db", random(kib), nil))) }
}

func (f *flood) pullEverySecond() {
	const valuesEach = 64
	objects := sized(16, 1)
	keyOf := func(i int) string { return fmt.Sprint("noise/", i) }
	f.putKeys(objects*valuesEach, keyOf)
	f.create(numbered(objects, func(object int) string {
		values := numbered(valuesEach, func(i int) string {
			return fmt.Sprintf("v%d: {store: {kind: ClusterStore, name: shared, key: %s, property: value, refreshInterval: 1s}}", i, keyOf(object*valuesEach+i))
		})
		return managedSecret("noisy", fmt.Sprint("noise-", object), fmt.Sprintf("{values: {%s}}", strings.Join(values, ",")))
	})...)
}

// hangStores gives many namespaces a Store at one server, and has that hang once all their users are Ready.
func (f *flood) hangStores() {
	stores := sized(40, 2)
	usersOfFirst := sized(100, 6)
	const usersOfOthers = 4
	server := storetest.NewProxy(f.b, f.vault.Address)
	keyOf := func(i int) string { return fmt.Sprint("noise/", i) }
	f.putKeys(usersOfFirst, keyOf)

	namespaceOf := func(i int) string { return fmt.Sprint("noisy-", i) }
	f.create(numbered(stores, func(i int) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespaceOf(i))
	})...)
	var manifests []string
	users := 0
	for i := range stores {
		namespace := namespaceOf(i)
		count := usersOfOthers
		if i == 0 {
			count = usersOfFirst
		}
		users += count
		manifests = append(manifests, f.vaultToken(namespace),
			fmt.Sprintf("{apiVersion: keyward.dev/v1alpha1, kind: Store, metadata: {namespace: %s, name: own}, spec: {%s}}", namespace, vaultAt(server.URL)))
		manifests = append(manifests, numbered(count, func(user int) string {
			return managedSecret(namespace, fmt.Sprint("noise-", user), fmt.Sprintf("{values: {value: {store: {name: own, key: %s, property: value, refreshInterval: 2s}}}}", keyOf(user)))
		})...)
	}
	f.create(manifests...)
	f.awaitReadyNoise(users)

	server.Inject(storetest.Always(storetest.Hang))
	hung := time.Now()
	callsBefore := len(server.Calls())
	f.await(10*time.Millisecond, func(context.Context) error {
		if len(server.Calls())-callsBefore < stores*usersOfOthers {
			return errors.New("not every store has reads that hang")
		}
		return nil
	})
	f.finish = func() {
		f.awaitReadyNoise(0)
		target(f.b, time.Since(hung).Seconds(), "none-ready-s", 30)
	}
}

// awaitReadyNoise returns once just that many of the flood's ManagedSecrets are Ready.
func (f *flood) awaitReadyNoise(want int) {
	f.b.Helper()
	f.await(500*time.Millisecond, func(ctx context.Context) error {
		var all v1alpha1.ManagedSecretList
		if err := f.admin[0].List(ctx, &all); err != nil {
			return err
		}
		ready := 0
		for _, managed := range all.Items {
			if strings.HasPrefix(managed.Namespace, "noisy") && meta.IsStatusConditionTrue(managed.Status.Conditions, "Ready") {
				ready++
			}
		}
		if ready != want {
			return fmt.Errorf("%d ManagedSecrets are Ready, and not %d", ready, want)
		}
		return nil
	})
}
