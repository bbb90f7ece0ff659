package render

import "keyward.dev/keyward/internal/base/sensitive"

// Forecaster returns a function that works out what Render will give for other
// values. All its calls share one set of limits. A salted result that salts does
// not know is replaced by random text, since the real one will be random too.
func (t Template) Forecaster(salts *Salts) func(Values) (sensitive.Data, error) {
	run := newRun(nil, nil)
	return func(values Values) (sensitive.Data, error) {
		run.restart(values, &Salts{Key: salts.Key, Known: salts.Known, forecast: true})
		return t.render(run)
	}
}
