package model

// recovery takes one generator through rotations and restores. These need each other and a
// settled cluster between them, so chance alone would seldom reach them. All else goes on changing.
func (s *sequence) recovery(p Path) {
	s.mend(p)
	s.add(Save{})
	s.burstOn(p, func() Step { return Rotate{p} })

	steps := []func() Step{
		func() Step { return PutSecretBack{p} },
		func() Step { return PutLedgerBack{Path: p} },
		func() Step { return Purge{p} },
		func() Step { return s.rollback(p) },
	}
	for _, i := range s.random.Perm(len(steps)) {
		s.burstOn(p, steps[i])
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
func (s *sequence) burstOn(generator Path, step func() Step) {
	s.reserved[generator] = true
	s.burstAround(func() { s.add(step()) })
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
