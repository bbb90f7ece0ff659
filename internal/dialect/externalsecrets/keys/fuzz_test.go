package keys

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
)

func FuzzRewrite(f *testing.F) {
	f.Add(`[{"regexp":{"source":"(.*)/(?P<n>.*)","target":"${n}_$1"}},{"transform":{"template":"{{ .value | upper }}"}}]`, "team/db")
	f.Add(`[{"regexp":{"source":"","target":"$0$0aaaaaaaa"}},{"regexp":{"source":"","target":"aaaaaaaa"}}]`, "db")
	f.Add(`[{"merge":{"strategy":"JSON","into":"all","priority":["db"]}},{"merge":{}}]`, "db")
	f.Fuzz(func(t *testing.T, steps, key string) {
		var specs []api.Rewrite
		if json.Unmarshal([]byte(steps), &specs) != nil {
			return
		}
		rewrites, err := ParseRewrites(specs)
		if err != nil {
			return
		}
		rewritten, warnings, err := rewrites.Apply(sensitive.Data{key: sensitive.FromString(`{"user":"s3cr3t"}`), "other": sensitive.FromString(`{"n":["s3cr3t"]}`)})
		// Keys are shown in status, as errors and warnings are.
		shown := fmt.Sprint(slices.Collect(maps.Keys(rewritten)), warnings, err)
		if strings.Contains(shown, "s3cr3t") && !strings.Contains(steps+key, "s3") {
			t.Errorf("a value is shown: %.200s", shown)
		}
	})
}
