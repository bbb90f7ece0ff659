package render

import (
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

// KeyRenderer makes one key of a Secret from flat keys, by running Programs in the session.
type KeyRenderer func(session *Session, key string, dot map[string]string) (string, error)

// ReadBack is Template.RecoverWithin for data that Programs have rendered from flat keys.
// It returns those of the wanted keys for which data allows exactly one answer.
func ReadBack(effort Effort, renderKey KeyRenderer, data, known sensitive.Data, wanted []string) (sensitive.Data, error) {
	template, reader := Template{}, &flatReader{renderKey: renderKey}
	for key := range data {
		template[key] = flatText{reader, key}
	}
	values, parts := Values{}, map[string][]string{}
	for name, content := range known {
		values[name] = sensitive.Data{value.Whole: content}
	}
	for _, name := range wanted {
		parts[name] = []string{value.Whole}
	}
	found, err := template.RecoverWithin(effort, data, values, parts)
	if err != nil {
		return nil, err
	}
	flat := sensitive.Data{}
	for name, parts := range found {
		flat[name] = parts[value.Whole]
	}
	return flat, nil
}

// flatReader has the session that all keys of one ReadBack share.
type flatReader struct {
	renderKey KeyRenderer
	session   *Session
}

// flatText is the Text of one key in a ReadBack.
type flatText struct {
	*flatReader
	key string
}

func (t flatText) Uses(string) bool { return true }

func (t flatText) String() string { return t.key }

func (t flatText) render(run *run) (string, error) {
	if t.session == nil {
		t.session = sessionOn(run)
	}
	if err := run.charge(len(run.values) * elementSize); err != nil {
		return "", err
	}
	dot := make(map[string]string, len(run.values))
	for name, parts := range run.values {
		dot[name] = textOf(parts[value.Whole])
	}
	return t.renderKey(t.session, t.key, dot)
}
