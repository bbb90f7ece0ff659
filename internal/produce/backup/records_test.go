package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	vaultapi "github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	azurecloud "keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/azure"
	"keyward.dev/keyward/internal/store/azure/keyvaulttest"
	"keyward.dev/keyward/internal/store/gcp"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/internal/store/vault"
	"keyward.dev/keyward/test/testbed"
)

func TestMain(m *testing.M) {
	storetest.GuardEnvironment()
	os.Exit(m.Run())
}

var (
	loopback = egress.Network{LoopbackOnly: true}
	shop     = ownerNamed("db")
	errCut   = errors.New("the write was cut short")
)

func ownerNamed(name string) owned.Owner {
	return owned.API{Dialect: "native", Kind: "ManagedSecret"}.Owner("shop", name)
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func recordsIn(client store.Client) records {
	return records{remote: remote{must(store.WriterOf(client)), "", newPacer(store.Rates{Reads: 1e6, Writes: 1e6})}, cluster: "prod", self: "self"}
}

// ledgerOf has one value of that many random bytes.
func ledgerOf(size int) *ledger.Ledger {
	value := make([]byte, size)
	_, _ = rand.Read(value)
	content := ledger.New()
	content.Put("key", ledger.Version{Revision: 1, Parts: sensitive.Data{"value": sensitive.New(value)}})
	return content
}

func isSameLedger(a, b *ledger.Ledger) bool {
	return must(pack(a)).digest == must(pack(b)).digest
}

// cutWriter fails its nth Append. With losesReply, the store has taken it all the same.
type cutWriter struct {
	store.Writer
	n          int
	losesReply bool
}

func (w *cutWriter) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	w.n--
	if w.n != 0 {
		return w.Writer.Append(ctx, key, seen, payload)
	}
	if w.losesReply {
		must(w.Writer.Append(ctx, key, seen, payload))
	}
	return "", errCut
}

// through returns records that write through w, which keeps the client's way of creating secrets.
func through(r records, w *cutWriter) records {
	w.Writer = r.client
	r.client = w
	if creator, createsEmpty := w.Writer.(store.Creator); createsEmpty {
		r.client = struct {
			store.Writer
			store.Creator
		}{w, creator}
	}
	return r
}

func TestVault(t *testing.T) {
	testbed.NeedServer(t, "vault")
	t.Parallel()
	server := must(testbed.StartVault(t.Context(), t.TempDir()))
	defer server.Kill()
	admin := must(vaultapi.NewClient(&vaultapi.Config{Address: server.Address}))
	admin.SetToken(server.Token)
	if err := admin.Sys().Mount("old", &vaultapi.MountInput{Type: "kv"}); err != nil {
		t.Fatal(err)
	}
	for mount, version := range map[string]int{"secret": 2, "old": 1} {
		t.Run(fmt.Sprint("KV ", version), func(t *testing.T) {
			checkVendor(t, must(vault.New(vault.Config{
				Server: hashicorp.Server{Address: server.Address, Network: loopback}, Identity: hashicorp.Identity{Token: sensitive.FromString(server.Token)},
				Mount: mount, Version: version,
			})))
		})
	}
}

func TestAWS(t *testing.T) {
	testbed.NeedServer(t, "moto_server")
	t.Parallel()
	server := must(testbed.StartMoto(t.Context(), t.TempDir()))
	defer server.Kill()
	for name, service := range map[string]aws.Service{"Secrets Manager": aws.SecretsManager, "Parameter Store": aws.ParameterStore} {
		t.Run(name, func(t *testing.T) {
			checkVendor(t, must(aws.New(t.Context(), aws.Config{
				Service: service, Region: "eu-west-1", Endpoint: server.Address, Network: loopback,
				Identity: amazon.Identity{AccessKeyID: sensitive.FromString("TEST"), SecretAccessKey: sensitive.FromString("secret")},
			})))
		})
	}
}

func TestGoogle(t *testing.T) {
	t.Parallel()
	server := gcptest.Start()
	defer server.Close()
	// A plain-HTTP endpoint on loopback is an emulator, for which no identity is looked up.
	config := gcp.Config{Project: "example", Endpoint: server.URL, Network: loopback, Identity: google.Identity{Ambient: true}}
	checkVendor(t, must(gcp.New(t.Context(), config)))

	config.RefusesBackups = true
	if _, err := must(gcp.New(t.Context(), config)).Read(t.Context(), HeadName("prod", shop), ""); !problem.Is(err, problem.NotPermitted) {
		t.Errorf("a client for tenants got %v", err)
	}
}

func TestAzure(t *testing.T) {
	t.Parallel()
	server := azuretest.Start()
	defer server.Close()
	keyVault := keyvaulttest.Add(server, azurecloud.Public, "example")
	checkVendor(t, must(azure.New(azure.Config{VaultURL: keyVault.URL, Endpoint: server.URL, Network: loopback, Identity: server.NewIdentity()})))
}

// checkVendor takes one backup through every size, with a failure at each write, and then through a purge and a deletion.
func checkVendor(t *testing.T, client store.Client) {
	ctx, r := t.Context(), recordsIn(client)
	name := HeadName(r.cluster, shop)
	// This takes two parts, and so three writes.
	large := must(r.payloadLimit(name))

	present := must(r.load(ctx, shop))
	if present.content != nil {
		t.Fatal("an empty store has a backup")
	}
	for _, losesReply := range []bool{false, true} {
		for n := 1; n <= 3; n++ {
			next := ledgerOf(large)
			if _, err := through(r, &cutWriter{n: n, losesReply: losesReply}).save(ctx, shop, present, next); !errors.Is(err, errCut) {
				t.Fatalf("write %d: got %v", n, err)
			}
			want := present.content
			if losesReply && n == 3 {
				want = next
			}
			present = must(r.load(ctx, shop))
			if !isSameLedger(present.content, want) {
				t.Fatalf("after write %d was cut short, the backup is another", n)
			}
		}
		present = must(r.save(ctx, shop, present, ledgerOf(large)))
		if len(present.head.Parts) != 2 {
			t.Fatalf("it has %d parts", len(present.head.Parts))
		}
	}

	// In KV version 1 every write has the same version.
	stale := present
	present = must(r.save(ctx, shop, present, ledgerOf(32)))
	if _, err := r.save(ctx, shop, stale, ledgerOf(32)); stale.version != present.version && !errors.Is(err, store.ErrChanged) {
		t.Fatalf("a write over a later version: got %v", err)
	}

	purged := ledgerOf(large)
	purged.PurgedEdition = 1
	for _, next := range []*ledger.Ledger{purged, nil} {
		must(r.save(ctx, shop, must(r.load(ctx, shop)), next))
		present = must(r.load(ctx, shop))
		if !present.head.NeedsErasing {
			t.Fatal("a new process would not know to erase the former values")
		}
		erased := must(r.erase(ctx, shop, present))
		if found := must(r.load(ctx, shop)); found.head.NeedsErasing || !isSameLedger(found.content, next) {
			t.Fatal("erasing has changed the backup, or is not recorded")
		}
		checkErased(t, r, name, erased.head)
	}
}

// checkErased looks at the current version of each secret, and at every version where the vendor can destroy them.
func checkErased(t *testing.T, r records, name string, h head) {
	t.Helper()
	versionsOf := func(key string) []string {
		versions := []string{""}
		if _, canDestroy := r.client.(store.Retirer); canDestroy {
			for number := range must(r.client.Read(t.Context(), key, "")).Number {
				versions = append(versions, strconv.FormatInt(number+1, 10))
			}
		}
		return versions
	}
	for _, version := range versionsOf(name) {
		var former head
		if _, err := r.read(t.Context(), name, version, &former); err == nil && former.Digest != h.Digest {
			t.Errorf("version %q of the head has former values", version)
		}
	}
	for _, slot := range slots {
		for index := range 2 {
			key := partName(name, slot, index)
			for _, version := range versionsOf(key) {
				var piece part
				id, err := r.read(t.Context(), key, version, &piece)
				isInUse := slot == h.Slot && id == h.Parts[index]
				if err == nil && len(piece.Data) > 0 && !isInUse {
					t.Errorf("version %q of the part %s%d has former values", version, slot, index)
				}
			}
		}
	}
}

func TestARecordThatCannotBeUsedIsNeverAbsent(t *testing.T) {
	name := HeadName("prod", shop)
	for cause, spoil := range map[string]func(memory *storetest.InMemory, good string){
		"not a backup": func(memory *storetest.InMemory, _ string) { memory.Put(name, "someone else's") },
		"its checksum": func(memory *storetest.InMemory, good string) {
			memory.Put(name, strings.Replace(good, "self", "else", 1))
		},
		"a later release": func(memory *storetest.InMemory, good string) {
			memory.Put(name, strings.Replace(good, " 1 ", " 2 ", 1))
		},
		"another object": func(memory *storetest.InMemory, _ string) {
			must(recordsIn(memory).save(t.Context(), ownerNamed("other"), record{}, ledgerOf(32)))
			memory.Put(name, memory.Versions(HeadName("prod", ownerNamed("other")))[0])
		},
		"a1 is missing": func(memory *storetest.InMemory, _ string) {
			must(0, memory.Delete(t.Context(), partName(name, "a", 1), store.State{}))
		},
	} {
		memory := &storetest.InMemory{}
		must(recordsIn(memory).save(t.Context(), shop, record{}, ledgerOf(1000<<10)))
		good := memory.Versions(name)[0]
		if !reserved.IsName(name) || reserved.CheckContent([]byte(good)) == nil {
			t.Fatal("tenants could read the backup")
		}
		spoil(memory, good)
		if _, err := recordsIn(memory).load(t.Context(), shop); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

// A release must find the backups of the one before.
func TestNamesNeverChange(t *testing.T) {
	if got := HeadName("prod", shop); got != "keyward-backup-ebeeb24624a04af0cdfb5d38c868cb91" {
		t.Errorf("the head is named %s", got)
	}
}
