package model

import (
	"cmp"
	"slices"
	"strings"
)

// Owners that are annotations, or not Keyward at all.
const (
	pushKind       Kind = "push"
	pullKind       Kind = "pull"
	autoMirrorKind Kind = "automatic mirror"
	mirrorKind     Kind = "direct mirror"
)

var garbageCollector = Object{Kind: "garbage collector"}

// claimsOn returns every owner's claim on target, for each given state of its source.
func (o objects) claimsOn(target Path, secrets map[Path]set[Secret]) []claim {
	if !o.hasNamespace(target.Namespace) {
		return nil
	}
	claims := []claim{{owner: garbageCollector, stance: gone, exclusive: true}}
	from := func(source Path, rules ...func(target Path, source Secret) claim) {
		for _, state := range secrets[source] {
			for _, rule := range rules {
				claims = append(claims, rule(target, state))
			}
		}
	}
	if target.Namespace == Home {
		return append(claims, o.generate(target))
	}
	for _, p := range deliveries {
		if d, exists := o.deliveries[p]; !exists {
			claims = append(claims, claim{owner: Object{SecretDeliveryKind, p}, stance: gone})
		} else if o.chooses(d, target) {
			from(d.source(), func(target Path, source Secret) claim { return o.deliver(d, target, source) })
		} else {
			claims = append(claims, claim{owner: Object{SecretDeliveryKind, p}, stance: withdraw})
		}
	}
	if namesake := (Path{Home, target.Name}); slices.Contains(sources, namesake) {
		from(namesake, o.importInto, o.push, o.pushAgain, o.autoMirror)
	}
	if target.Name == pulled || target.Name == mirror {
		for _, p := range handMade {
			for _, source := range secrets[p] {
				claims = append(claims, o.pull(p, target, source), o.directMirror(p, target, source))
			}
		}
	}
	return claims
}

// generate follows docs/concepts/managedsecret.md and docs/guides/migrate/secretgen.md.
func (o objects) generate(p Path) claim {
	g, exists := o.generators[p]
	c := claim{owner: GeneratorAt(p), stance: serve, secretType: g.Type, data: Data{}, retain: g.Retain, creates: true}
	for key, text := range g.Template {
		c.data[key] = strings.ReplaceAll(text, Placeholder, o.values[p])
	}
	if !exists {
		c.stance = gone
	} else if o.values[p] == "" {
		c.stance = hold
	}
	return c
}

func (d Delivery) source() Path { return Path{d.Path.Namespace, d.Source} }

// names reports whether the target's namespace is named exactly. It then counts even if it is missing.
func (d Delivery) names(target Path) bool { return slices.Contains(d.To.Names, target.Namespace) }

func (o objects) chooses(d Delivery, target Path) bool {
	return target.Name == cmp.Or(d.As, d.Source) && target.Namespace != d.Except &&
		(d.names(target) || d.To.has(o.namespaces[target.Namespace]))
}

func (o objects) consents(target Path, d Delivery) bool {
	return target.Namespace == d.Path.Namespace || matches(o.namespaces[target.Namespace].AcceptFrom, d.Path.Namespace)
}

// deliver follows docs/concepts/secretdelivery.md.
func (o objects) deliver(d Delivery, target Path, source Secret) claim {
	c := claim{
		owner: Object{SecretDeliveryKind, d.Path}, stance: serve, secretType: source.Type, data: Data{}, retain: d.Retain,
		creates: o.consents(target, d), invitations: []Request{{FillFrom, d.Path}, {FillFrom, d.source()}},
	}
	for key, value := range source.Data {
		if d.Only == "" || d.Only == key {
			c.data[cmp.Or(d.RenameTo, key)] = value
		}
	}
	if !source.exists() {
		c.stance = hold
	}
	return c
}

// copyOf is a claim that serves source whole, if it exists and is wanted.
func copyOf(source Secret, owner Object, wanted bool) claim {
	if !wanted || !source.exists() {
		return claim{owner: owner, stance: withdraw, delayed: !source.exists()}
	}
	return claim{owner: owner, stance: serve, secretType: source.Type, data: source.Data}
}

// importInto follows docs/guides/migrate/secretgen.md.
func (o objects) importInto(target Path, source Secret) claim {
	from := Path{Home, target.Name}
	wanted := o.imports[target] && o.exports[from].To.has(o.namespaces[target.Namespace])
	c := copyOf(source, Object{SecretImportKind, target}, wanted)
	if _, restores := o.generators[from]; restores && wanted && !source.exists() {
		c.stance = hold
	}
	c.creates, c.exclusive = true, true
	return c
}

// push follows docs/guides/migrate/replicator.md.
func (o objects) push(target Path, source Secret) claim {
	from := Path{Home, target.Name}
	c := copyOf(source, Object{pushKind, from}, source.Offer.Push.has(o.namespaces[target.Namespace]))
	c.creates, c.records, c.invitations = true, true, []Request{{FillFrom, from}}
	if source.Offer.Push.IsZero() {
		c.stance = gone
	}
	return c
}

func (o objects) pushAgain(target Path, source Secret) claim {
	c := o.push(target, source)
	c.recognizes = true
	return c
}

// pull follows docs/guides/migrate/replicator.md.
func (o objects) pull(from, target Path, source Secret) claim {
	c := copyOf(source, Object{pullKind, target}, source.Offer.Pull.has(o.namespaces[target.Namespace]))
	if c.asked, c.records = (Request{ReplicateFrom, from}), true; c.stance == withdraw && source.exists() {
		c.stance = hold
	}
	return c
}

// autoMirror follows docs/guides/migrate/reflector.md.
func (o objects) autoMirror(target Path, source Secret) claim {
	namespace := o.namespaces[target.Namespace]
	c := copyOf(source, Object{autoMirrorKind, Path{Home, target.Name}}, source.Offer.Reflect.has(namespace) && source.Offer.AutoReflect.has(namespace))
	c.creates, c.exclusive = true, true
	return c
}

// directMirror follows docs/guides/migrate/reflector.md.
func (o objects) directMirror(from, target Path, source Secret) claim {
	c := copyOf(source, Object{mirrorKind, target}, source.Offer.Reflect.has(o.namespaces[target.Namespace]))
	if c.asked, c.exclusive = (Request{Reflects, from}), true; c.stance == withdraw {
		c.stance = hold
	}
	return c
}
