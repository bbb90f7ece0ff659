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
	switch {
	case !o.hasRoomFor(target):
		return nil
	case target.Site == Store:
		return o.claimsInStore(target, secrets)
	case target.Site == Member && o.memberIsAway:
		return o.claimsWhileAway()
	case target.Site == Member:
		return o.claimsOfDeliveries(target, secrets)
	case isFetched(target):
		return o.claimsOfFetcher(target, secrets)
	}
	claims := []claim{{owner: garbageCollector, stance: gone, exclusive: true}}
	if slices.Contains(Generators, target) {
		return append(claims, o.generate(target))
	}
	if slices.Contains(Senders, target.Namespace) {
		return nil
	}
	claims = append(claims, o.claimsOfDeliveries(target, secrets)...)
	for _, source := range secrets[target.in(Home)] {
		claims = append(claims, o.importInto(target, source), o.push(target, source), o.pushAgain(target, source), o.autoMirror(target, source))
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

func (o objects) claimsOfDeliveries(target Path, secrets map[Path]set[Secret]) (claims []claim) {
	for _, p := range deliveriesTo[target.Site] {
		owner := Object{SecretDeliveryKind, p}
		switch d, exists := o.deliveries[p]; {
		case !exists:
			claims = append(claims, claim{owner: owner, stance: gone})
		case !o.chooses(d, target):
			claims = append(claims, claim{owner: owner, stance: withdraw})
		default:
			for _, source := range secrets[d.source()] {
				claims = append(claims, o.deliver(d, target, source))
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
		c.data[key] = strings.ReplaceAll(text, Placeholder, o.values[p].current)
	}
	if g.Overlap {
		c.data[PreviousKey] = o.values[p].previous()
	}
	if !exists {
		c.stance = gone
	} else if o.values[p].current == "" {
		c.stance = hold
	}
	return c
}

func (d Delivery) source() Path {
	return Path{Namespace: d.Path.Namespace, Name: d.Source, IsConfigMap: d.OfConfigMap}
}

// names reports whether the target's namespace is named exactly. It then counts even if it is missing.
func (d Delivery) names(target Path) bool {
	return target.Site == Store || slices.Contains(d.To.Names, target.Namespace)
}

func (o objects) chooses(d Delivery, target Path) bool {
	switch {
	case target.Site != d.Site() || target.Name != cmp.Or(d.As, d.Source):
		return false
	case target.Site == Store:
		return true
	case target.IsConfigMap != d.OfConfigMap || target.Namespace == d.Except:
		return false
	case target.Site == Member:
		return d.To.has(Namespace{Name: target.Namespace})
	}
	return d.names(target) || d.To.has(o.namespaces[target.Namespace])
}

func (o objects) consents(target Path, d Delivery) bool {
	sender := d.Path.Namespace
	switch target.Site {
	case Member:
		return o.memberAccess.allows(sender, target.Namespace)
	case Store:
		return o.storeAccess.allows(sender)
	}
	return target.Namespace == sender || matches(o.namespaces[target.Namespace].AcceptFrom, sender)
}

// deliver follows docs/concepts/secretdelivery.md.
func (o objects) deliver(d Delivery, target Path, source Secret) claim {
	c := claim{
		owner: Object{SecretDeliveryKind, d.Path}, stance: serve, secretType: source.Type, data: Data{}, retain: d.Retain,
		creates: o.consents(target, d),
	}
	// On a member, an invitation cannot stand in for the administrator's consent.
	if target.Site == Hub || c.creates {
		c.invitations = []Request{{FillFrom, d.Path}, {FillFrom, at(d.Path.Namespace, d.Source)}}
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
	from := target.in(Home)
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
	from := target.in(Home)
	c := copyOf(source, Object{pushKind, from}, source.Offer.Push.has(o.namespaces[target.Namespace]))
	c.creates, c.records, c.invitations = true, true, []Request{{FillFrom, at(Home, target.Name)}}
	if source.Offer.Push.IsZero() {
		c.stance = gone
	}
	return c
}

func (o objects) pushAgain(target Path, source Secret) claim {
	c := o.push(target, source)
	c.recognizes, c.optional = true, true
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
	c := copyOf(source, Object{autoMirrorKind, target.in(Home)}, source.Offer.Reflect.has(namespace) && source.Offer.AutoReflect.has(namespace))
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
