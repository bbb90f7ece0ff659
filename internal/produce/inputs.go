package produce

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// readInputs reads all that the recipe's values need from the cluster.
func (p *pass) readInputs(ctx context.Context) (err error) {
	p.inputs, p.needs = render.Values{}, map[string]need{}
	// Parsing a large issuer takes long, and many values may share one.
	issuers := map[kube.Ref]*value.Authority{}
	for _, v := range p.recipe.Values {
		var n need
		switch {
		case v.Input != nil:
			p.inputs[v.Name], err = p.readKey(ctx, v)
		case v.Pull != nil:
			n.reading = p.ask(v)
		case v.Account != nil:
			n.account, n.err = p.readAccount(ctx, *v.Account)
		case v.IssuerSecret != nil && issuers[*v.IssuerSecret] != nil:
			n.authority = issuers[*v.IssuerSecret]
		case v.IssuerSecret != nil:
			n.authority, n.err = p.readIssuer(ctx, v)
			issuers[*v.IssuerSecret] = n.authority
		}
		p.needs[v.Name] = n
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) readKey(ctx context.Context, v Value) (sensitive.Data, error) {
	object, err := p.readInput(ctx, v.Name, v.Input.Ref)
	if err != nil {
		return nil, err
	}
	content, ok := object.Data[v.Input.Key]
	if !ok {
		return nil, problem.Wait(problem.InputMissing, "value %s needs key %s of %s, which has no such key; add it", v.Name, v.Input.Key, v.Input.Ref)
	}
	return value.Of(content), nil
}

func (p *pass) readIssuer(ctx context.Context, v Value) (*value.Authority, error) {
	object, err := p.readInput(ctx, v.Name, *v.IssuerSecret)
	if err != nil {
		return nil, err
	}
	authority, err := value.AuthorityIn(object.Data)
	if err != nil {
		return nil, problem.Stall(problem.InvalidIssuer, "%s cannot sign value %s: %v", object.Ref, v.Name, err)
	}
	return authority, nil
}

func (p *pass) readAccount(ctx context.Context, ref kube.Ref) (*value.Account, error) {
	account, err := p.read(ctx, ref)
	if err != nil {
		return nil, err
	}
	if account == nil {
		return nil, kube.CheckAllowsTokens(ref, nil)
	}
	return &value.Account{
		UID: string(account.UID),
		Mint: func(audiences []string, lifetime time.Duration) (sensitive.Value, error) {
			return p.Cluster.RequestToken(ctx, ref, audiences, lifetime)
		},
	}, kube.CheckAllowsTokens(ref, &account.Meta)
}

// maxInputBytes bounds the memory of one pass, which holds each of its inputs whole.
const maxInputBytes = 8 << 20

var errInputsTooLarge = problem.Stall(problem.TooLarge, "the objects that the values are read from pass %d MiB together; use fewer or smaller ones", maxInputBytes>>20)

func (p *pass) inputBytes() (size int) {
	for _, ref := range p.sources {
		if object := p.objects[ref]; object != nil {
			size += object.Data.Size()
		}
	}
	return size
}

func (p *pass) readInput(ctx context.Context, valueName string, ref kube.Ref) (*kube.Object, error) {
	if p.inputBytes() > maxInputBytes {
		return nil, errInputsTooLarge
	}
	p.addSource(ref)
	object, err := p.read(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case object == nil:
		return nil, problem.Wait(problem.InputMissing, "value %s needs %s, which does not exist; create it", valueName, ref)
	case object.Type == kube.LedgerType:
		return nil, kube.NotAnInput(ref)
	case p.inputBytes() > maxInputBytes:
		return nil, errInputsTooLarge
	}
	return object, nil
}

// runComposer is readInputs and compose for a recipe that has a Composer.
func (p *pass) runComposer(ctx context.Context) error {
	made, err := p.recipe.Composer.Compose(ctx, func(ref kube.Ref) {
		p.addSource(ref)
		p.watch(p.recipe.Owner, p.mem, ref)
		if _, read := p.seen[ref]; !read {
			p.seen[ref] = p.Cluster.Meta(ref).GetVersion()
		}
	})
	p.wakeAt(p.now.Add(made.Poll))
	if err != nil {
		return err
	}
	recipe := *p.recipe
	recipe.Type, recipe.Labels, recipe.Annotations = made.Type, made.Labels, made.Annotations
	p.recipe, p.secretType, p.data, p.caveat = &recipe, made.Type, made.Data, made.Caveat
	if err := recipe.validate(p.Trusted); err != nil {
		return err
	}
	return checkKeys(made.Type, made.Data)
}
