package audit

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"keyward.dev/keyward/internal/base/moment"
	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/account/job"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/rollout"
)

// LeftOut says which Secrets are no credentials to an audit.
var LeftOut = []string{
	"Helm's records of releases, of type helm.sh/release.v1",
	"Kubernetes' bootstrap tokens, of type bootstrap.kubernetes.io/token",
	"Keyward's ledgers and other bookkeeping",
}

// withoutLeftOut has the API server leave them out, as Helm's records are often the largest Secrets of a cluster.
var withoutLeftOut = fields.AndSelectors(
	fields.OneTermNotEqualSelector("type", "helm.sh/release.v1"),
	fields.OneTermNotEqualSelector("type", string(corev1.SecretTypeBootstrapToken)),
)

// certManagerAnnotation names a Secret's Certificate. By default cert-manager sets no ownerReference.
const certManagerAnnotation = "cert-manager.io/certificate-name"

// secret is what an audit keeps of a Secret.
type secret struct {
	secretType corev1.SecretType
	// keys has a Value for each key, with no backup state.
	keys []Value
	// damaged has the keys that should hold a certificate, and whose expiry cannot be read.
	damaged   []string
	producers []*owned.Mark
	// otherTool is the object of another tool that keeps it, if any.
	otherTool *owned.Owner
	// missingOf is set if the Secret does not exist, and that owner asks for it.
	missingOf *owned.Owner
}

// generatedValue is what an audit keeps of an entry of a ledger.
type generatedValue struct {
	name            string
	since           time.Time
	isToken, isHome bool
}

// readSecrets reads the Secrets in pages, and keeps none of their values.
func (a *auditor) readSecrets(ctx context.Context) error {
	namespaces := kube.OrAllNamespaces(a.Scope)
	if a.Namespace != "" {
		namespaces = []string{a.Namespace}
	}
	for _, namespace := range namespaces {
		err := a.Host.Cluster.ReadSecrets(ctx, namespace, withoutLeftOut, a.addSecret)
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("you may not list Secrets in namespace %s, which an audit needs; ask for that right, or choose another namespace with -n", namespace)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *auditor) addSecret(object *kube.Object) {
	switch {
	case object.Type == kube.LedgerType:
		a.addLedger(object)
	case !a.isBookkeeping(object) && a.selects(object.Ref, object.Labels):
		a.secrets[object.Ref] = summarize(object)
	}
}

func (a *auditor) isBookkeeping(object *kube.Object) bool {
	return strings.HasPrefix(string(object.Type), kube.Domain) ||
		object.Annotations[kube.ReplacementAnnotation] != "" ||
		object.Labels[job.Label] != "" ||
		object.Ref == kube.SecretRef(a.Host.SystemNamespace, rollout.KeySecret)
}

func (a *auditor) addLedger(object *kube.Object) {
	// Other records have a ledger's type too.
	if mark := owned.Produced.Read(&object.Meta); mark == nil || ledger.Ref(mark.Owner) != object.Ref {
		return
	}
	content, err := ledger.Decode(object.Data)
	if err != nil {
		a.Miss("the values in the ledger %s, as %v", object.Path(), err)
		return
	}
	values := []generatedValue{}
	for _, name := range slices.Sorted(maps.Keys(content.Entries)) {
		if entry := content.Entries[name]; entry.Retired.IsZero() {
			current := entry.Current
			values = append(values, generatedValue{
				name: name, since: inUseSince(entry).UTC(), isToken: strings.HasPrefix(current.Parameters, plan.TokenPrefix), isHome: current.Home.Of != "",
			})
		}
	}
	a.generated[object.Ref] = values
}

// inUseSince goes by the former root while a new one is only being published. A rotation that is stuck there would otherwise pass for done.
func inUseSince(entry *ledger.Entry) time.Time {
	if entry.Current.Staging.Stage == ledger.Publishing && len(entry.History) > 0 {
		return entry.History[0].Since
	}
	return entry.Current.Since
}

func summarize(object *kube.Object) *secret {
	s := &secret{secretType: object.Type, producers: owned.Producers(&object.Meta), otherTool: otherToolOf(object)}
	changes := owned.ChangesOf(object.Digest())
	for _, key := range slices.Sorted(maps.Keys(object.Data)) {
		expiry, isDamaged := expiryOf(key, object.Data[key].Reveal())
		if isDamaged {
			s.damaged = append(s.damaged, key)
		}
		s.keys = append(s.keys, Value{Name: key, Since: cmp.Or(changes.Of(key).Time, object.Created).UTC(), Expiry: expiry})
	}
	return s
}

// otherToolOf does not count Helm, Argo CD or Flux, which apply a value and never replace it.
func otherToolOf(object *kube.Object) *owned.Owner {
	var owner owned.Owner
	switch controller := object.Controller(); {
	case controller != nil:
		owner = owned.API{Kind: controller.Kind}.Owner(object.Namespace, controller.Name)
	case len(object.Owners) > 0:
		owner = owned.API{Kind: object.Owners[0].Kind}.Owner(object.Namespace, object.Owners[0].Name)
	case object.Annotations[certManagerAnnotation] != "":
		owner = owned.API{Kind: "Certificate"}.Owner(object.Namespace, object.Annotations[certManagerAnnotation])
	default:
		return nil
	}
	return &owner
}

// expiryOf returns when the PEM certificates under a key stop working. A chain, which begins with a
// leaf, ends with its first certificate to expire. A bundle of CAs often keeps expired ones, and ends with its last.
func expiryOf(key string, content []byte) (expiry time.Time, isDamaged bool) {
	var certificates []*x509.Certificate
	for block := range pemtext.Blocks(content) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			isDamaged = true
			continue
		}
		certificates = append(certificates, certificate)
	}
	isServed := key == corev1.TLSCertKey
	if len(certificates) == 0 {
		return time.Time{}, isDamaged || isServed && len(content) > 0
	}
	isChain := isServed || !certificates[0].IsCA
	for _, certificate := range certificates {
		if isChain {
			expiry = moment.Earlier(expiry, certificate.NotAfter)
		} else if certificate.NotAfter.After(expiry) {
			expiry = certificate.NotAfter
		}
	}
	return expiry, isDamaged
}
