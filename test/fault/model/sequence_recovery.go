package model

// recovery takes one generator through rotations and restores. These need each other and a
// settled cluster between them, so chance alone would seldom reach them. All else goes on changing.
func (s *sequence) recovery(p Path) {
	s.mend(p)
	s.add(Save{})
	s.burstOn(p, Rotate{p})

	parts := []func(){
		func() { s.burstOn(p, PutSecretBack{p}) },
		func() { s.burstOn(p, Purge{p}) },
		func() { s.putLedgerBack(p) },
		func() {
			if !s.hasHistory[p] {
				s.burstOn(p, Rotate{p})
			}
			s.burstOn(p, Rollback{p})
		},
	}
	for _, i := range s.random.Perm(len(parts)) {
		parts[i]()
	}

	// A restore covers both generators, so neither may change between the backup and its end.
	s.reserveGenerators()
	s.add(Backup{}, Stop{})
	if p == Managed && s.oneIn(2) {
		s.add(PutLedgerBack{Path: p, AndSecret: true})
	} else {
		s.add(DeleteLedger{Path: p, AndSecret: true})
	}
	s.putNamespaceBack()
	s.add(Start{})
	s.compare()

	s.reserveGenerators()
	s.burstAround(func() { s.add(Restore{}) })
	s.compare()
}

// burstOn has one step on a generator, among random steps on anything else.
func (s *sequence) burstOn(generator Path, step Step) {
	s.reserved[generator] = true
	s.burstAround(func() { s.add(step) })
	s.compare()
}

// putLedgerBack mostly does so behind the controller's back, which then has only the Secret to go by.
func (s *sequence) putLedgerBack(p Path) {
	if s.oneIn(3) {
		s.burstOn(p, PutLedgerBack{Path: p})
		return
	}
	s.reserved[p] = true
	s.add(Stop{Crash: s.oneIn(2)}, PutLedgerBack{Path: p})
	s.change(s.random.IntN(4))
	s.add(Start{})
	s.compare()
}

func (s *sequence) reserveGenerators() {
	for _, p := range Generators {
		s.reserved[p] = true
	}
}

// mend gives a generator a value, and a Secret from which that can be read back.
func (s *sequence) mend(p Path) {
	if s.world.objects.generate(p).metBy(s.state(p)) && s.world.objects.generate(p).stance == serve {
		return
	}
	if s.state(p).exists() {
		s.add(DeleteSecret{p})
	}
	if _, exists := s.world.objects.generators[p]; !exists {
		s.add(s.generator(p))
	} else if s.world.Value(p) == "" {
		s.add(Rotate{p})
	}
	s.compare()
}

func (s *sequence) putNamespaceBack() {
	name := pick(s, Receivers...)
	if _, wasSaved := s.world.saved.namespaces[name]; wasSaved {
		s.add(PutNamespaceBack{name})
	}
}
