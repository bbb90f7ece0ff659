package secretgen

import (
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

func evaluated(source string) (string, error) {
	e := &evaluation{inputs: map[string]any{
		"tls": map[string]any{"data": map[string]any{"tls.crt": "c2VjcmV0", "b": "Yg==", "c": "Yw=="}},
		"svc": map[string]any{"ports": []any{map[string]any{"name": "sql", "port": int64(5432)}, map[string]any{"name": "web", "port": int64(80)}}},
	}}
	return e.text(source)
}

func TestExpressions(t *testing.T) {
	for source, want := range map[string]string{
		`pg://h:$(.svc.ports[?(@.name=="sql")].port)/x`: `pg://h:5432/x`,
		`$(.tls.data.tls\.crt)`:                         `c2VjcmV0`,
		`{.tls.data.b} {"{"} $$(.tls.data.b)`:           `Yg== { $Yg==`,
		`$(.svc.ports[*].port)`:                         `5432 80`,
		`$(.svc.ports[1])`:                              `{"name":"web","port":80}`,
		`$(.tls.data.*)`:                                `Yg== Yw== c2VjcmV0`,
		`$(range .svc.ports[*])$(.name),$(end)`:         `sql,web,`,
		`(plain) $ ) $(unclosed é`:                      `(plain) $ ) $(unclosed é`,
	} {
		if got, err := evaluated(source); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
	for source, want := range map[string]string{
		`$(.tls.nothing)`:             "nothing is not found",
		`$(.tls.data[?(@.a=="b")])`:   "not a list",
		`$(.svc.ports[7])`:            "out of bounds",
		`{range .tls.data.*}{@}{end}`: "no fixed order",
		`{.tls`:                       "unclosed",
		`$(..a..b..c)`:                "too many",
		`$(.svc` + strings.Repeat(`[0,0,0,0]`, 20) + `)`: "too many",
	} {
		if _, err := evaluated(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, seed := range []string{`$(.svc.ports[?(@.name=="sql")].port)`, `{range ..*}{.a}{end}`, `$(.tls.data[?(@>1)])`, `$(.svc.ports[0:2:1]['a','b'])`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := evaluated(source); err != nil && strings.Contains(err.Error(), "c2VjcmV0") && !strings.Contains(source, "c2VjcmV0") {
			t.Errorf("the error quotes a value: %v", err)
		}
	})
}

func expanded(t testing.TB, text, content string) string {
	data, err := render.Template{"k": expand(text, "v", map[string]string{"value": value.Whole})}.
		Render(render.Values{"v": value.Of(sensitive.FromString(content))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(data["k"].Reveal())
}

// Each piece expands the same whatever is beside it, and the value is never expanded itself.
func TestExpandPieceByPiece(t *testing.T) {
	const content = "$(value)$$"
	pieces := [][2]string{{"$(value)", content}, {"$$", "$"}, {"$$(value)", "$(value)"}, {"$(other)", "$(other)"}, {"$5", "$5"}, {"()", "()"}, {"é", "é"}}
	random := rand.New(rand.NewPCG(7, 8))
	for range 1000 {
		var text, want string
		for range random.IntN(6) {
			piece := pieces[random.IntN(len(pieces))]
			text, want = text+piece[0], want+piece[1]
		}
		tail := []string{"", "$", "$(value"}[random.IntN(3)]
		if got := expanded(t, text+tail, content); got != want+tail {
			t.Fatalf("%q: got %q, want %q", text+tail, got, want+tail)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("a $(value) $$ $(")
	f.Fuzz(func(t *testing.T, text string) {
		if got := expanded(t, strings.ReplaceAll(text, "$", "$$"), "x"); got != text {
			t.Errorf("escaped %q came out as %q", text, got)
		}
		expanded(t, text, "x")
	})
}

func TestSelectors(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"acme.io/tier": "gold", "empty": ""}}}
	for _, test := range []struct {
		key      string
		operator metav1.LabelSelectorOperator
		values   []string
		want     bool
	}{
		{`metadata.labels.acme\.io/tier`, "In", []string{"gold"}, true},
		{`metadata.labels['acme\.io/tier']`, "In", []string{"gold"}, true},
		{`metadata.name`, "NotIn", []string{"shop"}, false},
		{`metadata.labels.absent`, "NotIn", []string{"x"}, true},
		{`metadata.labels.absent`, "In", []string{""}, true},
		{`metadata.labels.empty`, "Exists", nil, false},
		{`metadata.labels.empty`, "DoesNotExist", nil, true},
		{`metadata.labels[`, "DoesNotExist", nil, false},
	} {
		if got := (offer{selector: []sharing.Requirement{{Key: test.key, Operator: test.operator, Values: test.values}}}).permits(namespace); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestSourcesAreRanked(t *testing.T) {
	export := func(namespace, name, to, weight string) sharing.SecretExport {
		return sharing.SecretExport{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{weightAnnotation: weight}},
			Spec:       sharing.SecretExportSpec{ToNamespace: to},
		}
	}
	var got []string
	for _, ref := range rankedSources([]sharing.SecretExport{
		export("a", "heavy", "*", "1e1"), export("shop", "local", "*", ""), export("a", "named", "shop", " 5"), export("z", "z", "*", "NaN"),
		export("b", "b", "*", ""), export("shop", "light", "shop", "-1"), export("a", "elsewhere", "other", "99"), export("shop", "self", "*", ""),
	}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, kube.SecretRef("shop", "self")) {
		got = append(got, ref.Name)
	}
	if want := "light b z named local heavy"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
