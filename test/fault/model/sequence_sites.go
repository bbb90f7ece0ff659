package model

func (s *sequence) changeMember() {
	switch {
	case s.oneIn(4):
		s.damage(s.copyAmong(memberCopies))
	case s.world.objects.memberIsAway:
		s.add(MemberReturns{})
	case s.oneIn(2):
		s.add(MemberLeaves{})
	default:
		s.add(MemberAccess{
			Senders: pick(s, Senders, Senders, Senders, []string{Home}, []string{Rival}),
			Targets: pick(s, []string{"*"}, []string{"*"}, []string{"team-*"}, []string{"shop"}),
		})
	}
}

func (s *sequence) furnishStore() {
	s.add(s.storeAccess(), CreateSecret{inbox, s.remote()}, Fetcher{fetched}, Fetcher{rivalFetched})
	for _, p := range deliveriesTo[Store] {
		s.add(s.publication(p))
	}
}

// storeAccess always allows Home, whose deletions would otherwise wait two minutes for the store.
func (s *sequence) storeAccess() StoreAccess { return StoreAccess{pick(s, Senders, []string{Home})} }

func (s *sequence) remote() Secret {
	return Secret{Type: RemoteType, Data: Data{FetchedKey: s.value(), s.key(): s.value()}}
}

// publication has Home delete the remote secrets that it gives up, and the rival retain them.
func (s *sequence) publication(p Path) Delivery {
	d := Delivery{Path: p, Source: "db", As: pick(s, outbox, outbox, spare).Name, Retain: p.Namespace == Rival}
	if p.Namespace == Home {
		source := pick(s, Managed, Managed, handMade[0], configMap, fetched)
		d.Source, d.OfConfigMap = source.Name, source.IsConfigMap
	}
	return d
}

func (s *sequence) changeStore() {
	switch s.random.IntN(8) {
	case 0:
		s.add(s.storeAccess())
	case 1, 2:
		s.changePublication()
	case 3:
		s.add(DeleteSecret{pick(s, fetched, rivalFetched)})
	case 4, 5:
		// The world does not follow this step, since it may find nothing to edit.
		s.steps = append(s.steps, SetKey{pick(s, outbox, outbox, spare), s.key(), s.value()})
	default:
		if s.state(inbox).exists() {
			s.add(SetKey{inbox, FetchedKey, s.value()})
		} else {
			s.add(CreateSecret{inbox, s.remote()})
		}
	}
}

func (s *sequence) changePublication() {
	p := pick(s, deliveriesTo[Store]...)
	if s.reserved[p] {
		return
	}
	if _, exists := s.world.objects.deliveries[p]; exists && s.oneIn(3) {
		// Its finalizer keeps it for a while, and until then there can be no other of its name.
		s.reserved[p] = true
		s.add(Delete{Object{SecretDeliveryKind, p}})
		return
	}
	s.add(s.publication(p))
}

// replaceRemote deletes a remote secret, and may put a person's own in its place. It must follow a Compare:
// Vault writes a record and a first version in two calls, and whose the secret is after a change between them is left to chance.
func (s *sequence) replaceRemote() {
	p := pick(s, inbox, outbox, outbox, spare)
	if !s.oneIn(3) {
		s.add(DeleteSecret{p})
		return
	}
	s.add(Stop{}, DeleteSecret{p}, CreateSecret{p, s.remote()}, Start{})
}
