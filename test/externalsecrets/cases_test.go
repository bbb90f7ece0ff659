package externalsecrets

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	vaultapi "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/test/harness"
)

// recording is testdata/external-secrets-cases.json, whose member "about" describes it.
type recording struct {
	Setup []runtime.RawExtension `json:"setup"`
	Cases []json.RawMessage      `json:"cases"`
}

// recordedCase is one case, with its variables filled in.
type recordedCase struct {
	Name string `json:"name"`
	step
	Then *step `json:"then"`

	namespace string
}

type step struct {
	Vault  []vaultChange              `json:"vault"`
	Create []runtime.RawExtension     `json:"create"`
	Patch  map[string]json.RawMessage `json:"patch"`
	Want   map[string]json.RawMessage `json:"want"`
}

type vaultChange struct {
	Path           string                     `json:"path"`
	Data           map[string]json.RawMessage `json:"data"`
	CustomMetadata map[string]string          `json:"customMetadata"`
	Delete         bool                       `json:"delete"`
}

// observation is what the recording says of an object. It has the fields of a Secret, or else those of a condition.
type observation struct {
	Type        corev1.SecretType `json:"type"`
	Data        map[string]string `json:"data"`
	Base64      map[string]string `json:"base64"`
	Immutable   bool              `json:"immutable"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Owner       string            `json:"owner"`

	Ready  corev1.ConditionStatus `json:"ready"`
	Reason string                 `json:"reason"`
}

// replay runs cases on one cluster and one Vault, each in a namespace and mounts of its own.
type replay struct {
	h     *harness.Harness
	vault *vault
}

func TestEachRecordedCaseEndsAsItDidUnderTheOperator(t *testing.T) {
	h := harness.Stopped(t)
	r := replay{h, newVault(t, h)}
	h.AllowValueIn("example.com/source") // The case template-metadata asks for that.
	h.Start()
	cases := r.load()
	equal(t, "the number of cases", len(cases), 70)

	for _, c := range cases {
		r.begin(c)
	}
	r.awaitAll(cases, func(c *recordedCase) *step { return &c.step })
	for _, c := range cases {
		if c.Then != nil {
			r.take(c, c.Then)
		}
	}
	r.awaitAll(cases, func(c *recordedCase) *step {
		if c.Then != nil {
			return c.Then
		}
		return &c.step
	})

	// The closing checks need a controller that falls silent, which one that refreshes every ten seconds does not.
	for _, c := range cases {
		if c.Name == "refresh-by-interval" {
			h.Delete(externalSecret, c.namespace+"/app")
		}
	}
}

func (r replay) load() (cases []*recordedCase) {
	t := r.h.T
	text, err := os.ReadFile("testdata/external-secrets-cases.json")
	must(t, err)
	var file recording
	must(t, json.Unmarshal(text, &file))
	setup, err := json.Marshal(file.Setup)
	must(t, err)

	cluster := r.h.Config()
	authority := cluster.CAData
	if len(authority) == 0 {
		authority, err = os.ReadFile(cluster.CAFile)
		must(t, err)
	}
	for i, raw := range file.Cases {
		c := &recordedCase{namespace: r.h.Name(fmt.Sprintf("~case%02d", i))}
		variables := strings.NewReplacer(
			"$VAULT_TOKEN", r.vault.admin.Token(), "$VAULT", r.vault.URL, "$NS", c.namespace,
			"$KUBE_TOKEN", cluster.BearerToken, "$KUBE_CA", base64.StdEncoding.EncodeToString(authority), "$KUBE", cluster.Host,
		)
		var common []runtime.RawExtension
		must(t, json.Unmarshal([]byte(variables.Replace(string(setup))), &common))
		must(t, json.Unmarshal([]byte(variables.Replace(string(raw))), c))
		c.Create = append(common, c.Create...)
		cases = append(cases, c)
	}
	return cases
}

func (r replay) begin(c *recordedCase) {
	r.h.Namespace(c.namespace)
	r.mount(c.namespace, "2")
	if slices.ContainsFunc(c.Vault, func(change vaultChange) bool { return strings.HasPrefix(change.Path, c.namespace+"-v1/") }) {
		r.mount(c.namespace+"-v1", "1")
	}
	r.take(c, &c.step)
}

// mount returns once the engine answers, which for KV 2 is a moment after Vault has mounted it.
func (r replay) mount(path, version string) {
	must(r.h.T, r.vault.admin.Sys().Mount(path, &vaultapi.MountInput{Type: "kv", Options: map[string]string{"version": version}}))
	r.h.Eventually(func() error {
		_, err := r.vault.admin.Logical().Read(path + "/config")
		return err
	})
}

func (r replay) take(c *recordedCase, s *step) {
	t := r.h.T
	for _, change := range s.Vault {
		must(t, r.change(change))
	}
	for _, raw := range s.Create {
		object := &unstructured.Unstructured{}
		must(t, object.UnmarshalJSON(raw.Raw))
		if isNamespaced(object.GetKind()) && object.GetNamespace() == "" {
			object.SetNamespace(c.namespace)
		}
		if err := r.h.Client().Create(context.Background(), object); err != nil {
			t.Fatalf("case %s: %v", c.Name, err)
		}
	}
	for reference, patch := range s.Patch {
		kind, path := c.locate(reference)
		r.h.Patch(kind, path, string(patch))
	}
}

func isNamespaced(kind string) bool {
	return kind != "Namespace" && !strings.HasPrefix(kind, "Cluster")
}

// locate turns Kind/name or Kind/namespace/name into what the harness takes.
func (c *recordedCase) locate(reference string) (kind, path string) {
	kind, path, _ = strings.Cut(reference, "/")
	if isNamespaced(kind) && !strings.Contains(path, "/") {
		path = c.namespace + "/" + path
	}
	return strings.ToLower(kind), path
}

func (r replay) change(change vaultChange) (err error) {
	mount, key, _ := strings.Cut(change.Path, "/")
	logical := r.vault.admin.Logical()
	switch {
	case change.Delete:
		_, err = logical.Delete(mount + "/data/" + key)
	case strings.HasSuffix(mount, "-v1"):
		fields := map[string]any{}
		for name, value := range change.Data {
			fields[name] = value
		}
		_, err = logical.Write(change.Path, fields)
	case change.Data != nil:
		_, err = logical.Write(mount+"/data/"+key, map[string]any{"data": change.Data})
	}
	if err == nil && change.CustomMetadata != nil {
		_, err = logical.Write(mount+"/metadata/"+key, map[string]any{"custom_metadata": change.CustomMetadata})
	}
	return err
}

// awaitAll waits until each case is as its step wants. It looks again once the
// controller has settled, because a step may want what was already so before it.
func (r replay) awaitAll(cases []*recordedCase, stepOf func(*recordedCase) *step) {
	r.h.T.Helper()
	var open []*recordedCase
	check := func() error {
		var failures []error
		open = slices.DeleteFunc(open, func(c *recordedCase) bool {
			failure := r.compare(c, stepOf(c))
			failures = append(failures, failure)
			return failure == nil
		})
		return errors.Join(failures...)
	}
	open = slices.Clone(cases)
	r.h.Eventually(check)
	r.h.Settle()
	open = slices.Clone(cases)
	must(r.h.T, check())
}

func (r replay) compare(c *recordedCase, s *step) error {
	for _, reference := range slices.Sorted(maps.Keys(s.Want)) {
		if diff, message := r.diff(c, reference, s.Want[reference]); diff != "" {
			return fmt.Errorf("case %s: %s (-want +got):\n%s%s", c.Name, reference, diff, message)
		}
	}
	return nil
}

// diff also returns the message of the object's condition, which helps to explain a difference.
func (r replay) diff(c *recordedCase, reference string, recorded json.RawMessage) (diff, message string) {
	kind, path := c.locate(reference)
	if kind == "vault" {
		var want, got map[string]any
		must(r.h.T, json.Unmarshal(recorded, &want))
		mount, key, _ := strings.Cut(path, "/")
		if secret, err := r.vault.admin.KVv2(mount).Get(context.Background(), key); err == nil {
			got = secret.Data
		}
		return cmp.Diff(want, got), ""
	}

	var want, got *observation
	must(r.h.T, json.Unmarshal(recorded, &want))
	if kind == "secret" {
		got = observe(r.h.Secret(path))
	} else if object := harness.Get[reporter](r.h, kind, path); object != nil {
		ready := operator.ReadyIn(object.Status.Conditions)
		got = &observation{Ready: ready.Status, Reason: ready.Reason}
		message = ready.Message
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty()), message
}

func observe(secret *corev1.Secret) *observation {
	if secret == nil {
		return nil
	}
	seen := &observation{
		Type: secret.Type, Data: map[string]string{}, Base64: map[string]string{}, Immutable: secret.Immutable != nil && *secret.Immutable,
		Labels: withoutMarks(secret.Labels), Annotations: withoutMarks(secret.Annotations),
	}
	for key, value := range secret.Data {
		if utf8.Valid(value) {
			seen.Data[key] = string(value)
		} else {
			seen.Base64[key] = base64.StdEncoding.EncodeToString(value)
		}
	}
	if owner := metav1.GetControllerOf(secret); owner != nil {
		seen.Owner = owner.Kind + "/" + owner.Name
	}
	return seen
}

// withoutMarks leaves out the operator's marks, as the recording does, and ours.
func withoutMarks(entries map[string]string) map[string]string {
	others := maps.Clone(entries)
	maps.DeleteFunc(others, func(name, _ string) bool {
		return strings.HasPrefix(name, "reconcile.external-secrets.io/") || strings.HasPrefix(name, "keyward.dev/")
	})
	return others
}
