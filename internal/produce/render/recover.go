package render

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Recover works values back out of data that the template rendered. wanted maps
// each value's name to its parts, and known has the other values. It returns
// the parts for which data allows exactly one answer.
//
// It renders each key with a marker for each unknown part, and reads off what
// data has where the markers are. That needs nothing of the template but that
// it passes the part through, plain or encoded.
func (t Template) Recover(data sensitive.Data, known Values, wanted map[string][]string) Values {
	found, _ := t.RecoverWithin(Effort{}, data, known, wanted) // That effort never gives up.
	return found
}

// RecoverWithin is Recover, unless it gives up as effort says.
func (t Template) RecoverWithin(effort Effort, data sensitive.Data, known Values, wanted map[string][]string) (Values, error) {
	r := newRecovery(t, data, known, wanted)
	r.run.effort = effort
	found := Values{}
	// Each part that is found may settle a key that it shares with another.
	for len(r.markers) > 0 {
		agreed := r.candidates()
		// A key that was not reached might have disagreed.
		if len(agreed) == 0 || r.exhausted() {
			break
		}
		for p, content := range agreed {
			if found[p.name] == nil {
				found[p.name] = sensitive.Data{}
			}
			found[p.name][p.part] = sensitive.FromString(content)
			r.set(p, content)
			delete(r.markers, p)
		}
	}
	if r.run.gaveUp != nil {
		return nil, r.run.gaveUp
	}
	return found, nil
}

// maxCompared bounds the bytes that a recovery renders and searches, in all.
const maxCompared = 512 << 20

type part struct{ name, part string }

type recovery struct {
	template Template
	data     sensitive.Data
	// markers has the parts that are still unknown.
	markers   map[part]string
	spellings spellings
	// run has the values, and carries the bounds across all the renderings.
	run *run
	// searched is how much of data has been read, counting each time.
	searched int
}

func newRecovery(t Template, data sensitive.Data, known Values, wanted map[string][]string) *recovery {
	// Markers are of mixed case, so that a change of case hides them.
	stem := "Kw" + rand.Text()[:12]
	blank, values := stem+"salted", Values{}
	maps.Copy(values, known)
	r := &recovery{template: t, data: data, markers: map[part]string{}, run: newRun(values, &Salts{blank: blank})}
	r.run.hasMarker = func(text string) bool { return len(r.spellings.starts(text)) > 0 }
	r.spellings.add(blank, part{})
	for name, parts := range wanted {
		values[name] = sensitive.Data{}
		for _, p := range parts {
			marker := fmt.Sprintf("%s%04dz", stem, len(r.markers))
			r.markers[part{name, p}], values[name][p] = marker, sensitive.FromString(marker)
			raw := []byte(marker)
			for _, spelling := range []string{marker, base64.StdEncoding.EncodeToString(raw), base64.RawURLEncoding.EncodeToString(raw), hex.EncodeToString(raw)} {
				r.spellings.add(spelling, part{name, p})
			}
		}
	}
	return r
}

func (r *recovery) exhausted() bool {
	compared := r.run.written + r.searched
	isOverLimit := r.run.steps > maxSteps || r.run.bytes > maxBytes || compared > maxCompared
	return isOverLimit || r.run.proceed(compared > quickCompared) != nil
}

func (r *recovery) set(p part, content string) {
	parts := r.run.values[p.name]
	parts[p.part] = sensitive.FromString(content)
	r.run.setValue(p.name, parts)
}

// candidates returns the unknown parts on which all the keys that show them agree.
func (r *recovery) candidates() map[part]string {
	agreed, disputed := map[part]string{}, map[part]bool{}
	for _, key := range r.template.keys() {
		holes, fills, ok := r.fit(key)
		// decoded has the fill that each part was last worked out from, which need not be done twice.
		decoded := map[part]string{}
		for i := 0; ok && i < len(holes) && !r.exhausted(); i++ {
			p := holes[i]
			if decoded[p] == fills[i] {
				continue
			}
			decoded[p] = fills[i]
			content, plausible := r.decode(key, p, fills[i])
			if earlier, seen := agreed[p]; plausible && seen && earlier != content {
				disputed[p] = true
			} else if plausible {
				agreed[p] = content
			}
		}
	}
	maps.DeleteFunc(agreed, func(p part, _ string) bool { return disputed[p] })
	return agreed
}

// decode returns the content of p that renders as fill, if there is one.
func (r *recovery) decode(key string, p part, fill string) (string, bool) {
	marker, unknown := r.markers[p]
	if !unknown || fill == "" || r.run.charge(len(fill)) != nil {
		return "", false
	}
	defer r.set(p, marker)
	for _, content := range decodings(fill) {
		r.set(p, content)
		if rendered, ok := r.render(key); ok && strings.Contains(rendered, fill) {
			if _, _, ok := r.match(rendered, r.data[key]); ok {
				return content, true
			}
		}
	}
	return "", false
}

func decodings(fill string) []string {
	all := []string{fill, html.UnescapeString(fill)}
	if text, err := url.QueryUnescape(fill); err == nil {
		all = append(all, text)
	}
	if text := ""; json.Unmarshal([]byte(`"`+fill+`"`), &text) == nil {
		all = append(all, text)
	}
	for _, decode := range []func(string) ([]byte, error){base64.StdEncoding.DecodeString, base64.RawURLEncoding.DecodeString, hex.DecodeString} {
		if raw, err := decode(fill); err == nil {
			all = append(all, string(raw))
		}
	}
	return slices.Compact(all)
}

func (r *recovery) render(key string) (string, bool) {
	if r.exhausted() {
		return "", false
	}
	rendered, err := r.template[key].render(r.run)
	return rendered, err == nil
}

func (r *recovery) fit(key string) (holes []part, fills []string, ok bool) {
	published, present := r.data[key]
	if !present {
		return nil, nil, false
	}
	rendered, ok := r.render(key)
	if !ok {
		return nil, nil, false
	}
	return r.match(rendered, published)
}

// match cuts rendered at the markers, and returns what published has at each.
func (r *recovery) match(rendered string, published sensitive.Value) (holes []part, fills []string, ok bool) {
	r.searched += published.Len()
	literals, holes := r.spellings.cut(rendered)
	if len(holes) > maxHoles {
		return nil, nil, false
	}
	fills, ok = between(textOf(published), literals)
	return holes, fills, ok
}

// maxHoles bounds the search in a key that repeats its values without end.
const maxHoles = 256

// between returns the pieces of text between literals, if they fit it in one way only.
func between(text string, literals []string) (fills []string, ok bool) {
	if len(literals) == 1 {
		return nil, text == literals[0]
	}
	text, ok = strings.CutPrefix(text, literals[0])
	if !ok {
		return nil, false
	}
	text, ok = strings.CutSuffix(text, literals[len(literals)-1])
	if !ok {
		return nil, false
	}
	inner := literals[1 : len(literals)-1]

	// The fit is the only one if placing each literal as early as it can go
	// gives the same as placing each as late.
	latest, end := make([]int, len(inner)), len(text)
	for i, literal := range slices.Backward(inner) {
		end = strings.LastIndex(text[:end], literal)
		if end < 0 {
			return nil, false
		}
		latest[i] = end
	}
	start := 0
	for i, literal := range inner {
		if start+strings.Index(text[start:], literal) != latest[i] {
			return nil, false
		}
		fills = append(fills, text[start:latest[i]])
		start = latest[i] + len(literal)
	}
	return append(fills, text[start:]), true
}

func sortedKeys(data sensitive.Data) []string { return slices.Sorted(maps.Keys(data)) }
