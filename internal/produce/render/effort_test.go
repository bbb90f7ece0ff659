package render_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
)

func parseOne(t *testing.T, source string) render.Template {
	t.Helper()
	template, err := render.Parse(map[string]string{"key": source})
	must(t, err)
	return template
}

func TestOnlySlowWorkIsGivenUp(t *testing.T) {
	values := render.Values{"a": whole("text"), "large": whole(strings.Repeat("x", 512<<10))}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for source, isSlow := range map[string]bool{
		`{{ .a | b64enc }}`:                                false,
		`{{ .large | b64enc }}`:                            false,
		`{{ bcrypt .a }}`:                                  true,
		`{{ htpasswd "user" .a }}`:                         true,
		`{{ range 9000 }}{{ end }}`:                        true,
		`{{ range 9 }}{{ $_ := b64enc $.large }}{{ end }}`: true,
	} {
		template := parseOne(t, source)
		if _, _, err := template.RenderWithin(render.Quick(), values, &render.Salts{}); errors.Is(err, render.ErrSlow) != isSlow {
			t.Errorf("%s at once: %v", source, err)
		}
		if _, _, err := template.RenderWithin(render.Until(cancelled), values, &render.Salts{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s after its cancellation: %v", source, err)
		}
		salts := &render.Salts{}
		_, _, err := template.RenderWithin(render.Until(t.Context()), values, salts)
		must(t, err)
		if _, _, err := template.RenderWithin(render.Quick(), values, &render.Salts{Known: salts.Used}); len(salts.Used) > 0 && err != nil {
			t.Errorf("%s with its hash known: %v", source, err)
		}
	}
}

func TestARenderingStopsInTheMiddleOfALoop(t *testing.T) {
	template := parseOne(t, `{{ range $i := 32 }}{{ bcrypt (print $i) }}{{ end }}`)
	// The hashes take seconds on any machine, so this ends long before the last.
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	salts := &render.Salts{}
	_, _, err := template.RenderWithin(render.Until(ctx), nil, salts)
	if !errors.Is(err, context.Canceled) || len(salts.Used) == 32 {
		t.Errorf("it made %d hashes, and returned %v", len(salts.Used), err)
	}
}

func TestARenderingIDChangesWithAllThatMatters(t *testing.T) {
	template, values := parseOne(t, "{{ .a }}"), render.Values{"a": whole("1")}
	hash := sensitive.FromString("$2a$10$" + strings.Repeat("a", 53))
	base := template.RenderingID(values, &render.Salts{})
	for name, other := range map[string]string{
		"the template":     parseOne(t, "{{ .a }}.").RenderingID(values, &render.Salts{}),
		"a value":          template.RenderingID(render.Values{"a": whole("2")}, &render.Salts{}),
		"a name":           template.RenderingID(render.Values{"b": whole("1")}, &render.Salts{}),
		"the key":          template.RenderingID(values, &render.Salts{Key: hash}),
		"a known hash":     template.RenderingID(values, &render.Salts{Known: sensitive.Data{"id": hash}}),
		"a published hash": template.RenderingID(values, &render.Salts{Published: sensitive.Data{"key": hash}}),
	} {
		if other == base {
			t.Errorf("%s makes no difference", name)
		}
	}
	if template.RenderingID(values, &render.Salts{Published: sensitive.Data{"key": sensitive.FromString("edited")}}) != base {
		t.Error("an edit of the Secret makes a difference")
	}
}
