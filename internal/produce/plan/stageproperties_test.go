package plan_test

import (
	"crypto/x509"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

// pkiNode is one object of a PKI, with a leaf in its Secret and a pod that has read that at some time.
type pkiNode struct {
	*scene
	// issuer is nil for the root.
	issuer *pkiNode
	// madeFrom is the issuer's Secret as the last publication found it, and certificates is what that reported.
	madeFrom     sensitive.Data
	certificates []spread.Certificate
	// isStuck keeps its certificates from being reissued, while its bundle still follows.
	isStuck bool
	// published is the last content of the Secret, which outlasts a deletion in the kubelet's cache. pod is what the pod has.
	published, pod sensitive.Data
	stage          ledger.Stage
}

// pki is a root, an intermediate, and leaves under both. The last leaf is not there at first.
type pki struct {
	*testing.T
	nodes []*pkiNode
	now   time.Time
	// stages has those that the root has shown, and verified the pairs that have been checked.
	stages   sets.Set[ledger.Stage]
	verified sets.Set[[2]string]
}

func newPKI(t *testing.T, root option) *pki {
	p := &pki{T: t, now: epoch, stages: sets.New[ledger.Stage](), verified: sets.New[[2]string]()}
	chained, middle := leafCertificate, caCertificate
	chained.Chain, middle.Chain = true, true
	middle.Subject.CommonName = "intermediate"
	ofInput := withValue(&plan.Generated{Named: "leaf", Generator: chained, IssuerSecret: &inputRef})
	ofCA := withValue(&plan.Generated{Named: "leaf", Generator: chained, IssuerValue: "ca"})
	top := p.add(nil, root, ofCA)
	intermediate := p.add(top, withCA(plan.Generated{Generator: middle, IssuerSecret: &inputRef}), ofCA)
	p.add(intermediate, ofInput)
	for _, node := range p.nodes {
		p.reconcile(node, false)
		node.pod = node.published
	}
	p.add(top, ofInput)
	return p
}

func (p *pki) add(issuer *pkiNode, options ...option) *pkiNode {
	node := &pkiNode{scene: newScene(p.T, append(options, bundle)...), issuer: issuer}
	p.nodes = append(p.nodes, node)
	return node
}

// progress is what the engines would report to the root.
func (p *pki) progress() plan.Progress {
	progress := plan.Progress{Known: true}
	for i, node := range p.nodes {
		if node.published == nil {
			continue
		}
		if node.issuer != nil && !node.madeFrom.Equal(node.issuer.published) {
			progress.WaitingFor = append(progress.WaitingFor, fmt.Sprint("Secret ", i))
		}
		if node.pod != nil && !node.pod.Equal(node.published) {
			progress.Holders = append(progress.Holders, fmt.Sprint("Pod ", i))
		}
		progress.Certificates = append(progress.Certificates, node.certificates...)
	}
	return progress
}

// reconcile applies one decision. A crash comes between the ledger and the Secret.
func (p *pki) reconcile(node *pkiNode, crashes bool) {
	var input sensitive.Data
	node.remove(inputRef)
	if node.issuer != nil && node.issuer.objects[secretRef] != nil {
		input = node.issuer.published
		node.edit(inputRef, func(object *kube.Object) { object.Data = input })
	}
	progress := p.progress()
	node.now = p.now
	node.adjust = func(snapshot *plan.Snapshot) {
		snapshot.Progress, snapshot.Recovering = progress, node.isStuck
		snapshot.Recipe.Past.Stages = map[string]ledger.Stage{"ca": node.stage}
	}
	decision := node.decide()
	if crashes {
		node.writeLedger(decision.Ledger)
		node.restart()
		return
	}
	node.apply(decision)
	if decision.Action != plan.Publish {
		return
	}
	node.published = maps.Clone(node.objects[secretRef].Data)
	node.madeFrom, node.certificates = input, decision.Certificates[inputRef]
	if rollout := decision.Outcome.Values[0].Rollout; rollout != nil {
		node.stage = rollout.Stage
		p.stages.Insert(rollout.Stage)
	}
}

// happen takes one random step, and names it.
func (p *pki) happen(random *rand.Rand) string {
	i := random.IntN(len(p.nodes))
	node, root := p.nodes[i], p.nodes[0]
	isWhole := node.objects[secretRef] != nil && node.objects[ledgerRef] != nil
	switch n := random.IntN(100); {
	case n < 20:
		p.reconcile(root, false)
		return "reconcile 0"
	case n < 50:
		p.reconcile(node, false)
		return fmt.Sprint("reconcile ", i)
	case n < 55:
		p.reconcile(node, true)
		return fmt.Sprint("crash ", i)
	case n < 80:
		node.pod = node.published
		return fmt.Sprint("restart pod ", i)
	case n < 88:
		p.now = p.now.Add(time.Minute)
		return "a minute"
	case n < 93:
		request := fmt.Sprint(random.Int64(), []string{"", "; values=ca", "; rollback", "; rollback=1"}[random.IntN(4)])
		root.request(request)
		return "request " + request
	case n < 95:
		node.request(fmt.Sprint(random.Int64()))
		return fmt.Sprint("rotate ", i)
	case n < 98:
		node.isStuck = !node.isStuck && node != root
		return fmt.Sprint("stuck ", i, node.isStuck)
	case n < 99 && isWhole:
		node.remove(secretRef)
		return fmt.Sprint("delete Secret ", i)
	case isWhole:
		node.remove(ledgerRef)
		node.restart()
		return fmt.Sprint("lose ledger ", i)
	}
	return "nothing"
}

// failedHandshake returns an error unless every bundle that a pod has or could get verifies every such certificate.
func (p *pki) failedHandshake() error {
	var held []sensitive.Data
	for _, node := range p.nodes {
		held = append(held, node.published, node.pod)
	}
	held = slices.DeleteFunc(held, func(data sensitive.Data) bool { return data == nil })
	for _, client := range held {
		for _, server := range held {
			pair := [2]string{string(client["bundle"].Reveal()), string(server["leaf.certificate"].Reveal())}
			if p.verified.Has(pair) {
				continue
			}
			options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: p.now}
			options.Roots.AppendCertsFromPEM([]byte(pair[0]))
			options.Intermediates.AppendCertsFromPEM([]byte(pair[1]))
			if _, err := certificatesIn(pair[1])[0].Verify(options); err != nil {
				return err
			}
			p.verified.Insert(pair)
		}
	}
	return nil
}

func (p *pki) live(seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 0))
	var history []string
	p.nodes[0].request("first")
	for range 250 {
		history = append(history, p.happen(random))
		if err := p.failedHandshake(); err != nil {
			return fmt.Errorf("%w, after: %s", err, strings.Join(history, ", "))
		}
	}
	return nil
}

// finish lets everything catch up, until the root is at rest.
func (p *pki) finish() error {
	for range 20 {
		for _, node := range p.nodes {
			node.isStuck = false
			p.reconcile(node, false)
			if err := p.failedHandshake(); err != nil {
				return err
			}
			node.pod = node.published
		}
		p.now = p.now.Add(time.Minute)
	}
	for i, node := range p.nodes {
		if roots := len(certificatesIn(node.key("bundle"))); roots != 1 {
			return fmt.Errorf("the bundle of %d still has %d roots", i, roots)
		}
	}
	return nil
}

func TestEveryBundleVerifiesEveryCertificateThroughStagedRotations(t *testing.T) {
	const seeds uint64 = 4
	stages := sets.New[ledger.Stage]()
	for seed := range seeds {
		p := newPKI(t, stagedRoot)
		if err := p.live(seed); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		stages = stages.Union(p.stages)
		if err := p.finish(); err != nil {
			t.Fatalf("seed %d, at the end: %v", seed, err)
		}
	}
	if stages.Len() != 3 {
		t.Errorf("the histories reached only %v", stages)
	}
	if newPKI(t, withCA(plan.Generated{Generator: caCertificate})).live(0) == nil {
		t.Error("no handshake fails without stages either, so this test cannot see one")
	}
}
