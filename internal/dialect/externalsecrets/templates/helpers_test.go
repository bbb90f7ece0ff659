package templates_test

import (
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

const namespace = "shop"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dataOf(texts map[string]string) sensitive.Data {
	data := sensitive.Data{}
	for key, text := range texts {
		data[key] = sensitive.FromString(text)
	}
	return data
}

func textsOf(data sensitive.Data) map[string]string {
	texts := map[string]string{}
	for key, content := range data {
		texts[key] = string(content.Reveal())
	}
	return texts
}
