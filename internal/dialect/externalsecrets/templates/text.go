package templates

import "keyward.dev/keyward/internal/produce/render"

// Text is a template that stands alone, such as that of a rewrite or of a webhook's URL.
type Text struct{ program *render.Program }

// ParseText reads a text with the operator's functions. The error is a problem.
func ParseText(source string) (*Text, error) {
	program, err := language().NewParser().Parse(source)
	if err != nil {
		return nil, err
	}
	return &Text{program}, nil
}

// IsRepeatable reports whether the text is free of functions that are random or may read the clock.
// Nothing keeps their results, so each rendering of a text that has them can differ.
func (t *Text) IsRepeatable() bool { return t.program.IsRepeatable() }

// Budget is the limits on work and memory that some renderings share. It is for one goroutine.
type Budget struct{ session *render.Session }

// NewBudget returns a budget of which nothing is spent. Its holder does the work at once, so it allows hardly any hashes or keys.
func NewBudget() *Budget { return &Budget{render.NewBriefSession()} }

// AllowMissingKeys returns b, in whose renderings a key that does not exist is no error.
func (b *Budget) AllowMissingKeys() *Budget {
	b.session.AllowMissingKeys()
	return b
}

// Warnings returns what the renderings have noted so far. They hold no value.
func (b *Budget) Warnings() []string { return b.session.Warnings() }

// Render returns the text's output. dot is a map[string]string, or a map of such maps. The error is a problem that holds no value.
func (t *Text) Render(budget *Budget, dot any) (string, error) {
	return budget.session.Execute(render.Place{Key: "text"}, t.program, dot)
}
