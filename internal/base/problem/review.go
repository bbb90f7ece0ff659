package problem

// Review is what can be said against one manifest before it is applied.
type Review struct {
	// Refusals keep the object from being served. Those that are not Stalled depend on more than the manifest.
	Refusals []*Problem
	// Warnings hold nothing up.
	Warnings []*Problem
}

// Refuse adds those of the causes that are not nil.
func (r *Review) Refuse(causes ...*Problem) {
	for _, cause := range causes {
		if cause != nil {
			r.Refusals = append(r.Refusals, cause)
		}
	}
}

// Warn adds warnings.
func (r *Review) Warn(warnings ...*Problem) { r.Warnings = append(r.Warnings, warnings...) }

// Add adds all of another review.
func (r *Review) Add(other Review) {
	r.Refuse(other.Refusals...)
	r.Warn(other.Warnings...)
}
