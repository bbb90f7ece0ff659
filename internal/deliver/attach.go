package deliver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// attachedAnnotation, on a ServiceAccount, lists the pull secrets that we added
// to it. Only those are ever taken off again.
const attachedAnnotation = kube.Domain + "attached"

// attachedFormat is the format of that list, which is names between commas. A later
// format must be a JSON object that has its number in the field "format".
const attachedFormat = 1

// attachedTo returns the names of the pull secrets that we added to an account.
func attachedTo(account *kube.Meta) ([]string, error) {
	text := account.Annotations[attachedAnnotation]
	format := kube.StoredFormat(text)
	if format > attachedFormat {
		return nil, problem.Stall(problem.LaterFormat, "the pull secrets of %s are left as they are, because its annotation %s has format %d and this release reads format %d; run the later release again, or remove the annotation",
			account.Ref, attachedAnnotation, format, attachedFormat)
	}
	return glob.Parse(text), nil
}

// accounts indexes ServiceAccounts by namespace, and by what we attached to them.
type accounts struct {
	mu       sync.Mutex
	in       index.Index[string, kube.Ref]
	attached index.Index[kube.Ref, kube.Ref]
	holding  index.Index[kube.Ref, kube.Ref]
}

func newAccounts() *accounts {
	return &accounts{in: index.Index[string, kube.Ref]{}, attached: index.Index[kube.Ref, kube.Ref]{}, holding: index.Index[kube.Ref, kube.Ref]{}}
}

// note brings an account up to date, and returns the Secrets that we attached to it.
func (a *accounts) note(account kube.Ref, lookUp func(kube.Ref) *kube.Meta) (secrets []kube.Ref) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for secret := range a.attached[account] {
		a.holding.Remove(secret, account)
	}
	delete(a.attached, account)
	a.in.Remove(account.Namespace, account)

	meta := lookUp(account)
	if meta == nil {
		return nil
	}
	a.in.Add(account.Namespace, account)
	// A later format lists nothing that we could take off. It is reported to the routes that want the account.
	names, _ := attachedTo(meta)
	for _, name := range names {
		secret := kube.SecretRef(account.Namespace, name)
		a.attached.Add(account, secret)
		a.holding.Add(secret, account)
	}
	return a.attached[account].UnsortedList()
}

// concerned returns the accounts that have secret from us, or should have it.
func (a *accounts) concerned(secret kube.Ref, wanted glob.List) sets.Set[kube.Ref] {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(wanted)+len(a.holding[secret]) == 0 {
		return nil
	}
	found := a.holding[secret].Clone()
	for account := range a.in[secret.Namespace] {
		if wanted.Match(account.Name) {
			found.Insert(account)
		}
	}
	return found
}

// anyMatches reports whether wanted matches an account of one of those namespaces.
func (a *accounts) anyMatches(namespaces []string, wanted glob.List) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, namespace := range namespaces {
		for account := range a.in[namespace] {
			if wanted.Match(account.Name) {
				return true
			}
		}
	}
	return false
}

// attachFor attaches a copy that has been written, as far as its route may.
func (e *Engine) attachFor(ctx context.Context, p *pass, b bid, plan owned.Plan) error {
	wanted := b.route.attachments(p.ref, p.namespace)
	var refusal error
	switch {
	case len(wanted) == 0:
	case b.grant.OnlyTarget:
		wanted, refusal = nil, problem.Wait(problem.NoConsent, "attaching %s to ServiceAccounts needs the consent of namespace %s as a whole", p.ref, p.ref.Namespace)
	case plan.Type != corev1.SecretTypeDockerConfigJson && plan.Type != corev1.SecretTypeDockercfg:
		wanted, refusal = nil, problem.Stall(problem.InvalidSpec, "%s is not attached to ServiceAccounts, as it is not of type %s", p.ref, corev1.SecretTypeDockerConfigJson)
	}
	if err := e.attach(ctx, p, wanted); err != nil {
		return err
	}
	return refusal
}

// attach has the target listed by just the accounts that wanted names, as far as that is up to us.
func (e *Engine) attach(ctx context.Context, p *pass, wanted glob.List) error {
	if p.rehearsal != nil || p.site != e.home {
		return nil
	}
	// An account of a later format does not hold up the others. The order keeps the report the same in each pass.
	var laterFormat error
	concerned := e.accounts.concerned(p.ref, wanted).UnsortedList()
	slices.SortFunc(concerned, func(a, b kube.Ref) int { return cmp.Compare(a.Name, b.Name) })
	for _, ref := range concerned {
		account, err := e.Cluster.Read(ctx, ref)
		if err != nil {
			return err
		}
		if account == nil {
			continue
		}
		if e.Lineage.Delivery(&account.Meta) != nil && wanted.Match(ref.Name) {
			return problem.Stall(problem.Conflict, "%s gets its pull secrets by replication, so %s is not attached to it; list it in the source account", ref, p.ref)
		}
		edit, err := attachment(account, p.ref.Name, wanted.Match(ref.Name))
		if problem.Is(err, problem.LaterFormat) {
			laterFormat = cmp.Or(laterFormat, err)
			continue
		}
		if err == nil && !edit.Empty() {
			_, err = e.Cluster.Patch(ctx, &account.Meta, edit)
		}
		if err != nil {
			return err
		}
	}
	return laterFormat
}

func attachment(account *kube.Object, name string, wanted bool) (edit kube.Edit, err error) {
	entries, err := pullSecretsIn(account.Data)
	if err != nil {
		return edit, err
	}
	attached, err := attachedTo(&account.Meta)
	if err != nil {
		return edit, err
	}
	entry, ours := corev1.LocalObjectReference{Name: name}, sets.New(attached...)
	switch {
	case wanted && !slices.Contains(entries, entry):
		entries = append(entries, entry)
		ours.Insert(name)
	case !wanted && ours.Has(name):
		entries = slices.DeleteFunc(entries, func(e corev1.LocalObjectReference) bool { return e == entry })
		ours.Delete(name)
	default:
		return edit, nil
	}
	text, err := json.Marshal(entries)
	edit = kube.Edit{Set: sensitive.Data{kube.PullSecretsKey: sensitive.New(text)}, Annotations: map[string]*string{attachedAnnotation: nil}}
	if len(ours) > 0 {
		edit.Annotations[attachedAnnotation] = new(strings.Join(sets.List(ours), ","))
	}
	return edit, err
}

// mergePullSecrets adds those that the target lists to content, ahead of its own.
func (p *pass) mergePullSecrets(ctx context.Context, content *owned.Content, before *kube.Digest) error {
	listed, present := before.Data[kube.PullSecretsKey]
	if !present || listed == content.Data[kube.PullSecretsKey].Digest() {
		return nil
	}
	account, err := p.site.cluster.Read(ctx, p.ref)
	if err != nil || account == nil || account.Version != before.Version {
		return cmp.Or(err, kube.ErrStale)
	}
	entries, theirErr := pullSecretsIn(account.Data)
	wanted, ourErr := pullSecretsIn(content.Data)
	for _, entry := range wanted {
		if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	text, err := json.Marshal(entries)
	content.Data[kube.PullSecretsKey] = sensitive.New(text)
	return errors.Join(theirErr, ourErr, err)
}

func pullSecretsIn(account sensitive.Data) (entries []corev1.LocalObjectReference, err error) {
	if text := account[kube.PullSecretsKey]; text.Len() > 0 {
		if err := json.Unmarshal(text.Reveal(), &entries); err != nil {
			return nil, fmt.Errorf("reading an account's pull secrets: %w", err)
		}
	}
	return entries, nil
}
