package pushsecret

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// source is a Secret, or a generator's value.
type source struct {
	providers.Source
	// name is for messages, and version changes with the content.
	name, version string
}

var errSourceMayReturn = problem.Wait(problem.Progressing, "a source has just been deleted, and may be about to be created again")

// read returns an object of the PushSecret's namespace, or nil. A change to it brings another translation.
func (t *translation) read(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	if object, isRead := t.objects[ref]; isRead {
		return object, nil
	}
	t.reads.Add(t.owner, ref)
	meta, err := t.host.Cluster.Known(ref)
	if err != nil {
		return nil, err
	}
	object := t.mem.objects[ref]
	switch {
	case meta == nil:
		object = nil
	case object == nil || object.Version != meta.Version:
		if object, err = t.host.Cluster.Read(ctx, ref); err != nil {
			return nil, err
		}
	}
	t.objects[ref] = object
	if object != nil {
		t.bytesRead += object.Data.Size()
	}
	if t.bytesRead > maxBytes {
		return nil, tooLarge("its sources and templates have more than %d MiB", maxBytes>>20)
	}
	return object, nil
}

// input is read for an object that must exist, and must not be a ledger.
func (t *translation) input(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	object, err := t.read(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case object == nil:
		return nil, problem.Wait(problem.InputMissing, "%s does not exist; create it", ref)
	case object.Type == kube.LedgerType:
		return nil, kube.NotAnInput(ref)
	}
	return object, nil
}

// readSources returns a problem with the reason SourceMissing if a source that is named does not exist.
func (t *translation) readSources(ctx context.Context) ([]*source, error) {
	selector := t.object.Spec.Selector
	switch parsed, err := parseSourceSelector(selector); {
	case err != nil:
		return nil, err
	case parsed != nil:
		return t.selectedSources(ctx, parsed)
	case selector.GeneratorRef != nil:
		return t.generatedSource(ctx)
	}
	return t.namedSource(ctx, kube.SecretRef(t.owner.Namespace, selector.Secret.Name))
}

// parseSourceSelector returns nil for a selector that names one Secret or generator.
func parseSourceSelector(selector push.Selector) (labels.Selector, error) {
	switch {
	case (selector.Secret == nil) == (selector.GeneratorRef == nil):
	case selector.GeneratorRef != nil, selector.Secret.Name != "":
		return nil, nil
	case selector.Secret.Selector != nil:
		parsed, err := parseSelector(selector.Secret.Selector)
		if err != nil {
			return nil, fmt.Errorf("selector.secret.selector: %w", err)
		}
		return parsed, nil
	}
	return nil, invalid("selector must have exactly one of secret.name, secret.selector and generatorRef")
}

func (t *translation) namedSource(ctx context.Context, ref kube.Ref) ([]*source, error) {
	t.route.Preparation.Sources = []kube.Ref{ref}
	secret, err := t.input(ctx, ref)
	if problem.Is(err, problem.InputMissing) {
		return nil, problem.Wait(problem.SourceMissing, "%s does not exist; create it, or name another source", ref)
	}
	if err != nil {
		return nil, err
	}
	t.mem.sourceMissingSince = time.Time{}
	from, err := t.sourceOf(secret)
	return []*source{from}, err
}

func (t *translation) selectedSources(ctx context.Context, selector labels.Selector) (sources []*source, _ error) {
	t.selector = selector
	t.followSelector(t.owner, selector)
	// An empty list from a cache that does not cover the namespace would pass for "no match".
	if _, err := t.host.Cluster.Known(kube.SecretRef(t.owner.Namespace, "")); err != nil {
		return nil, err
	}
	var refs []kube.Ref
	for meta := range t.host.Cluster.InNamespace(t.owner.Namespace) {
		isKeywards := meta.Labels[ledger.Label] != "" || kube.IsReplacementBackupName(meta.Ref) || t.records.isRecord(meta.Ref)
		if meta.Kind == kube.Secret && !isKeywards && selector.Matches(labels.Set(meta.Labels)) {
			refs = append(refs, meta.Ref)
			t.reads.Add(t.owner, meta.Ref)
		}
	}
	if len(refs) > maxSources {
		t.selected = refs
		return nil, tooLarge("its selector matches more than %d Secrets", maxSources)
	}
	slices.SortFunc(refs, func(a, b kube.Ref) int { return cmp.Compare(a.Name, b.Name) })
	t.route.Preparation.Sources = refs
	if err := t.awaitDeletedSources(ctx, t.mem.sources); err != nil {
		return nil, err
	}
	t.mem.sources = refs
	for _, ref := range refs {
		secret, err := t.read(ctx, ref)
		if err != nil {
			return nil, err
		}
		if secret == nil || secret.Type == kube.LedgerType {
			continue
		}
		from, err := t.sourceOf(secret)
		if err != nil {
			return nil, err
		}
		sources = append(sources, from)
	}
	return sources, nil
}

func (t *translation) sourceOf(secret *kube.Object) (*source, error) {
	if kube.GrantsCredential(secret.Type) && !t.host.Trusted.Match(secret.Namespace) {
		return nil, problem.Stall(problem.ForbiddenType, "%s has type %s, which can grant access to the cluster; an administrator must add %s to --trusted-namespaces",
			secret.Ref, secret.Type, secret.Namespace)
	}
	return &source{
		Source: providers.Source{Type: secret.Type, Labels: usersOwn(secret.Labels), Annotations: usersOwn(secret.Annotations), Data: secret.Data},
		name:   secret.String(), version: secret.Version,
	}, nil
}

// usersOwn leaves out Keyward's marks, and the manifest that kubectl keeps, which has the values.
func usersOwn(metadata map[string]string) map[string]string {
	kept := map[string]string{}
	for name, text := range metadata {
		if !strings.HasPrefix(name, kube.Domain) && !kube.HoldsManifest(name) {
			kept[name] = text
		}
	}
	return kept
}

// awaitDeletedSources returns a problem while it is too early to delete what came from those of some sources that are absent.
// kubectl replace and a repair both leave a Secret absent for a moment, and uninstalling takes many with it.
func (t *translation) awaitDeletedSources(ctx context.Context, sources []kube.Ref) error {
	absent := slices.DeleteFunc(slices.Clone(sources), func(ref kube.Ref) bool { return t.host.Cluster.Meta(ref) != nil })
	if len(absent) == 0 || !t.record.Deletes {
		t.mem.sourceMissingSince = time.Time{}
		return nil
	}
	if t.mem.sourceMissingSince.IsZero() {
		t.mem.sourceMissingSince = t.now
	}
	if end := t.mem.sourceMissingSince.Add(plan.SourceGrace); t.now.Before(end) && !t.isDryRun.Load() {
		t.wakeAt(end)
		return errSourceMayReturn
	}
	for _, ref := range absent {
		switch secret, err := t.host.Cluster.Read(ctx, ref); {
		case err != nil:
			return err
		case secret != nil:
			return errSourceMayReturn
		case t.host.Deliver.Lineage.Produced(ctx, ref):
			t.wakeAt(t.now.Add(storeGrace))
			return problem.Wait(problem.SourceMissing, "%s does not exist, and nothing is deleted while another object is there to make it; see that object's status", ref)
		}
	}
	isInstalled, err := t.Deleted(ctx, t.record.Created, "")
	if err == nil && !isInstalled {
		return errSourceMayReturn
	}
	return err
}

// followSelector has an owner translated again when a Secret comes to match. selector may be nil.
func (p *pushSecrets) followSelector(owner owned.Owner, selector labels.Selector) {
	if selector == nil {
		p.selecting.Forget(owner)
		p.selectors.Delete(owner)
		return
	}
	p.selectors.Store(owner, selector)
	p.selecting.Set(owner, owner.Namespace)
}

// selectorsOf returns the owners whose selector matches a Secret.
func (p *pushSecrets) selectorsOf(secret *kube.Meta) []owned.Owner {
	return slices.DeleteFunc(p.selecting.Dependents(secret.Namespace), func(owner owned.Owner) bool {
		selector, isStored := p.selectors.Load(owner)
		return !isStored || !selector.(labels.Selector).Matches(labels.Set(secret.Labels))
	})
}
