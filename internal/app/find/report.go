package find

import (
	"keyward.dev/keyward/internal/app/find/match"
	"keyward.dev/keyward/internal/kube"
)

// Report is the result of a search. It has no part of the value.
type Report struct {
	Places   []Place  `json:"places"`
	Remedies []Remedy `json:"remedies"`
	// Searched counts the objects.
	Searched int `json:"searched"`
	// Unseen says what was not searched.
	Unseen []string `json:"unseen,omitempty"`
	// Failed says that some of that is because of an error, and not because of the caller's rights or a limit.
	Failed bool `json:"failed,omitempty"`
}

// Place is an object that holds the value.
type Place struct {
	kube.Ref
	Fields []Field `json:"fields"`
	State  State   `json:"state"`
	// MadeBy is what writes the object, if that is known.
	MadeBy string `json:"madeBy,omitempty"`
	// CopyOf is the source of a copy.
	CopyOf string `json:"copyOf,omitempty"`
}

// Field is a part of an object that holds the value.
type Field struct {
	// Path is its place in the object. For a ledger it names a value and its revision.
	Path string `json:"path"`
	// Encodings is what has to be decoded to reach the value, from the outside in.
	Encodings []string `json:"encodings,omitempty"`
	// Value, Revision and State are set for a ledger.
	Value    string `json:"value,omitempty"`
	Revision int64  `json:"revision,omitempty"`
	State    State  `json:"state,omitempty"`
}

// State says whether the value is the one that its maker now publishes.
type State string

// The states.
const (
	Current State = "current"
	Former  State = "former"
	// Unmanaged means that nothing which was seen makes the value.
	Unmanaged State = "unmanaged"
	// Unknown means that its source or its ledger could not be read.
	Unknown State = "unknown"
)

// Remedy says where the value comes from, and how to replace it there.
type Remedy struct {
	// Of is the object that the command acts on.
	Of      string `json:"of"`
	Advice  string `json:"advice"`
	Command string `json:"command,omitempty"`
}

// Hidden takes the place of text that has the value in it.
const Hidden = "<hidden>"

// hideValue is needed because the value can be in a name or a key, where someone has mixed up two arguments.
func (r *Report) hideValue(matcher *match.Matcher) {
	hide := func(texts ...*string) {
		for _, text := range texts {
			if matcher.Search([]byte(*text)).Found {
				*text = Hidden
			}
		}
	}
	for i := range r.Places {
		place := &r.Places[i]
		hide(&place.Namespace, &place.Name, &place.Member, &place.MadeBy, &place.CopyOf)
		for j := range place.Fields {
			hide(&place.Fields[j].Path, &place.Fields[j].Value)
		}
	}
	for i := range r.Remedies {
		hide(&r.Remedies[i].Of, &r.Remedies[i].Advice, &r.Remedies[i].Command)
	}
	for i := range r.Unseen {
		hide(&r.Unseen[i])
	}
}
