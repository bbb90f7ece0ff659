package keys

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
)

type texts = map[string]string

func dataOf(in texts) sensitive.Data {
	data := sensitive.Data{}
	for key, text := range in {
		data[key] = sensitive.FromString(text)
	}
	return data
}

func textsOf(data sensitive.Data) texts {
	out := texts{}
	for key, value := range data {
		out[key] = string(value.Reveal())
	}
	return out
}

// shape runs an entry that is written as its strategies and rewrite are in a manifest.
func shape(t *testing.T, entry string, in texts) (texts, []string, error) {
	t.Helper()
	var spec struct {
		api.Strategies
		Rewrite []api.Rewrite `json:"rewrite"`
	}
	if err := yaml.UnmarshalStrict([]byte(entry), &spec); err != nil {
		t.Fatal(err)
	}
	rewrites, err := ParseRewrites(spec.Rewrite)
	if err != nil {
		return nil, nil, err
	}
	out, warnings, err := Shape(dataOf(in), rewrites, spec.Strategies)
	return textsOf(out), warnings, err
}

func TestShape(t *testing.T) {
	objects := texts{"a": `{"x":"from a","only":1000000}`, "b": `{"x":"from b"}`}
	for name, c := range map[string]struct {
		entry    string
		in, want texts
		warning  string
	}{
		"the default conversion": {in: texts{"a/b c": "1", "ok.-_": "2"}, want: texts{"a_b_c": "1", "ok.-_": "2"}},
		"the Unicode conversion": {entry: "conversionStrategy: Unicode", in: texts{"a/b✓": "1"}, want: texts{"a_U002f_b_U2713_": "1"}},
		"an empty key":           {in: texts{"": "1", "a": "2"}, want: texts{"a": "2"}, warning: "key is empty"},
		"base64 on two lines":    {entry: "decodingStrategy: Base64", in: texts{"a": "aGVs\r\nbG8=\n"}, want: texts{"a": "hello"}},
		"base64 for URLs":        {entry: "decodingStrategy: Base64URL", in: texts{"a": "Pz4-"}, want: texts{"a": "?>>"}},
		"automatic decoding": {
			entry: "decodingStrategy: Auto",
			in:    texts{"std": "Pz4+", "url": "Pz4-", "unpadded": "aGk", "plain": "a b"},
			want:  texts{"std": "?>>", "url": "?>>", "unpadded": "aGk", "plain": "a b"},
		},
		"a zero byte": {in: texts{"a": "\x00"}, want: texts{"a": "\x00"}},
		"a chain of expressions": {
			entry: `rewrite: [{regexp: {source: "^app/(?P<rest>.*)", target: "${rest}_v"}}, {regexp: {source: /, target: .}}]`,
			in:    texts{"app/a/b": "1", "c": "2"}, want: texts{"a.b_v": "1", "c": "2"},
		},
		"keys that collide": {
			entry: `rewrite: [{regexp: {source: ".*/", target: ""}}]`,
			in:    texts{"a/k": "1", "b/k": "2"}, want: texts{"k": "2"}, warning: `both "a/k" and "b/k"`,
		},
		"a group that does not exist": {
			entry: `rewrite: [{regexp: {source: "(a)", target: "$1_x"}}]`,
			in:    texts{"ab": "1"}, want: texts{"b": "1"}, warning: `no group "1_x"`,
		},
		"a transform": {
			entry: `rewrite: [{transform: {template: '{{ .value | replace "/" "_" | upper }}'}}]`, in: texts{"db/user": "1"}, want: texts{"DB_USER": "1"},
		},
		"a merge": {
			entry: "rewrite: [{merge: {}}]",
			in:    texts{"a": `{"n":1e6,"f":0.25,"t":true,"z":null}`, "b": `{"o":{"y":"<", "x":1},"l":[1,"a"]}`},
			want:  texts{"n": "1000000", "f": "0.25", "t": "true", "z": "", "o": `{"x":1,"y":"\u003c"}`, "l": `[1,"a"]`},
		},
		"a merge in which the last key wins": {
			entry: "rewrite: [{merge: {conflictPolicy: Ignore}}]", in: objects, want: texts{"x": "from b", "only": "1000000"},
		},
		"a merge with a priority": {
			entry: "rewrite: [{merge: {conflictPolicy: Ignore, priority: [a, gone], priorityPolicy: IgnoreNotFound}}]",
			in:    objects, want: texts{"x": "from a", "only": "1000000"},
		},
		"a merge into one key": {
			entry: "rewrite: [{merge: {strategy: JSON, into: all}}]",
			in:    texts{"a": `{"y":"<"}`, "b": `{"x":1}`}, want: texts{"a": `{"y":"<"}`, "b": `{"x":1}`, "all": `{"x":1,"y":"<"}`},
		},
		"decoding after a merge": {
			entry: "{decodingStrategy: Base64, rewrite: [{merge: {}}]}", in: texts{"a": `{"k":"aGk="}`}, want: texts{"k": "hi"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, warnings, err := shape(t, c.entry, c.in)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if joined := strings.Join(warnings, "; "); !strings.Contains(joined, c.warning) || c.warning == "" && joined != "" {
				t.Errorf("the warnings are %q, want %q", joined, c.warning)
			}
		})
	}
}

func TestShapeNamesTheCauseAndNoValue(t *testing.T) {
	const secret = "hunter2-hunter2!"
	doubling := "rewrite: [" + strings.Repeat(`{regexp: {source: ".+", target: "$0$0$0$0"}},`, maxSteps) + "]"
	for name, c := range map[string]struct {
		entry string
		in    texts
		want  string
	}{
		"converted keys that collide": {in: texts{"a/b": secret, "a:b": secret}, want: `"a/b" and "a:b" would both become the key "a_b"`},
		"a letter outside ASCII":      {in: texts{"é": secret}, want: `"é" cannot be a key`},
		"a key that is too long":      {in: texts{strings.Repeat("k", 254): secret}, want: "at most 253"},
		"no conversion after a rewrite": {
			entry: `rewrite: [{regexp: {source: "^", target: x}}]`, in: texts{"a/b": secret}, want: `"xa/b" cannot be a key`,
		},
		"no conversion after an empty step": {entry: "rewrite: [{}]", in: texts{"a/b": secret}, want: "cannot be a key"},
		"text that is not base64":           {entry: "decodingStrategy: Base64", in: texts{"k": secret}, want: "key k: the value is not Base64"},
		"an unknown decoding":               {entry: "decodingStrategy: base32", in: texts{"k": secret}, want: `no decoding strategy "base32"`},
		"a zero byte after decoding":        {entry: "{decodingStrategy: Base64, nullBytePolicy: Fail}", in: texts{"k": "AA=="}, want: "zero byte"},
		"a bad expression":                  {entry: `rewrite: [{regexp: {source: "(", target: ""}}]`, want: "rewrite[0]"},
		"a merge of text":                   {entry: "rewrite: [{merge: {}}]", in: texts{"k": secret}, want: `"k" is not a JSON object`},
		"a merge with a conflict": {
			entry: "rewrite: [{merge: {}}]", in: texts{"a": `{"x":"` + secret + `"}`, "b": `{"x":1}`}, want: `"a" and "b" both have the member "x"`,
		},
		"a merge with an absent priority": {entry: "rewrite: [{merge: {priority: [gone]}}]", in: texts{"a": "{}"}, want: `names "gone"`},
		"a merge into no key":             {entry: "rewrite: [{merge: {strategy: JSON}}]", want: "needs into"},
		"keys that grow at each step":     {entry: doubling, in: texts{"key": secret}, want: "more than 2048 bytes"},
		"values that grow at each step": {
			entry: "rewrite: [" + growingMerges() + "]", in: texts{"k": `{"x":"` + strings.Repeat(secret, 20_000) + `"}`}, want: "too much work",
		},
		"a random transform":     {entry: "rewrite: [{transform: {template: '{{ randAlpha 5 }}'}}]", want: "cannot use random functions"},
		"a transform that loops": {entry: "rewrite: [{transform: {template: '{{ range 1000000000 }}x{{ end }}'}}]", in: texts{"k": secret}, want: "rewrite[0]"},
		"too many steps":         {entry: "rewrite: [" + strings.Repeat("{},", maxSteps+1) + "]", want: "at most 32 steps"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := shape(t, c.entry, c.in)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want an error with %q and no value", err, c.want)
			}
		})
	}
}

func growingMerges() string {
	var steps []string
	for i := range maxSteps {
		steps = append(steps, fmt.Sprintf("{merge: {strategy: JSON, conflictPolicy: Ignore, into: k%d}}", i))
	}
	return strings.Join(steps, ",")
}

func TestReverseUnicodeUndoesTheConversion(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("ab0-./ :@✓")
	for range 500 {
		var key []rune
		for range 1 + random.IntN(8) {
			key = append(key, alphabet[random.IntN(len(alphabet))])
		}
		converted, err := Convert(dataOf(texts{string(key): "v"}), api.ConvertUnicode)
		if err != nil {
			t.Fatal(err)
		}
		back, err := ReverseUnicode(converted)
		if err != nil || !slices.Equal(sorted(back), []string{string(key)}) {
			t.Fatalf("%q became %q and then %q, %v", string(key), sorted(converted), sorted(back), err)
		}
	}
}
