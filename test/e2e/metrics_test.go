package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	Record string `json:"record"`
	Expr   string `json:"expr"`
}

// shippedQueries returns those of the alerts and of the dashboard.
func shippedQueries(t *testing.T) (queries []rule) {
	t.Helper()
	var alerts struct{ Groups []ruleGroup }
	var dashboard struct{ Panels []struct{ Targets []rule } }
	for file, into := range map[string]any{"alerts.yaml": &alerts, "dashboard.json": &dashboard} {
		text, err := os.ReadFile(harness.Path("deploy/chart/files/" + file))
		must(t, err)
		must(t, yaml.Unmarshal(text, into))
	}
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets...)
	}
	return append(queries, alerts.Groups[0].Rules...)
}

func TestMetrics(t *testing.T) {
	h := harness.Stopped(t)
	vault, _ := newVault(t, h)
	vault.flags = append(vault.flags, promptly)
	vault.serve()
	h.Joined("~one", open...)
	h.Namespace("~shop", "~data")
	h.Namespace("~taken", "~data")
	h.Object("secret", "~taken/db", firstValue)
	h.Object("certificates.secretgen.k14s.io", "~data/ca", "spec: {isCA: true, duration: 1}")
	h.Object(managed, "~data/broken", "spec: {values: {a: {secretKeyRef: {name: none, key: a}}}}")
	produced(h, onePassword)
	h.Object(delivery, db, `spec: {source: {name: db}, to: [{namespaces: {names: [~shop, ~taken]}}, {clusters: {names: [~one]}}, {store: {name: remote, key: db}}]}`)
	h.AwaitSecret(shopDB, nil)
	h.AwaitSecret("~data/ca", nil)
	running(h, deployment, "~shop/web", consuming(readsAll, ""))
	h.Skip(23 * time.Hour)
	h.Settle()

	rotate(h, "rotate db -n ~data")
	awaitRollouts(h, 1, "~shop/web")
	h.Delete("secret", shopDB)
	h.Settle()
	h.Delete("secret", db)
	awaitMetric(h,
		`keyward_targets{destination="namespace",dialect="native",state="current"} 1`, `keyward_targets{destination="namespace",dialect="native",state="conflict"} 1`,
		`keyward_targets{destination="member",dialect="native",state="current"} 1`, `keyward_targets{destination="store",dialect="native",state="current"} 1`,
		`keyward_delivery_seconds_count{destination="namespace"} 1`, `keyward_delivery_seconds_count{destination="member"} 1`, `keyward_delivery_seconds_count{destination="store"} 1`,
		`keyward_repairs_total{of="copy"} 1`, `keyward_repairs_total{of="secret"} 1`, `keyward_secrets{dialect="native",state="failed"} 1`,
		`keyward_certificates_expiring{dialect="secretgen"} 1`, `keyward_rotations_overdue{dialect="native"} 0`,
		`keyward_store_calls_total{result="ok",vendor="vault"}`, `keyward_member_up{member="~one"} 1`, `keyward_restarts_total 1`, `keyward_workloads{state="rolling"} 1`)

	h.Patch(delivery, db, `{spec: {to: [{namespaces: {selector: {matchExpressions: [{key: a, operator: Near}]}}}]}}`)
	awaitMetric(h, `keyward_targets{destination="namespace",dialect="native",state="failed"} 1`)

	metrics := h.Metrics()
	if names := regexp.MustCompile(h.Name(`~(data|shop|taken)`)).FindAllString(metrics, -1); names != nil {
		t.Errorf("labels have the names %s", names)
	}
	documented, err := os.ReadFile(harness.Path("docs/guides/operations.md"))
	must(t, err)
	for _, name := range regexp.MustCompile(`TYPE (keyward_\w+)`).FindAllStringSubmatch(metrics, -1) {
		equal(t, name[1]+" is documented", strings.Contains(string(documented), "`"+name[1]+"`"), true)
	}
	for _, query := range shippedQueries(t) {
		var labels []string
		for _, used := range regexp.MustCompile(`by \((.*?)\)|\{(\w+)=`).FindAllStringSubmatch(query.Expr, -1) {
			labels = append(labels, strings.Split(used[1]+used[2], ", ")...)
		}
		names := regexp.MustCompile(`keyward_\w+`).FindAllString(query.Expr, -1)
		for _, name := range names {
			series := regexp.MustCompile(`(?m)^` + name + `[ {].*`).FindString(metrics)
			for _, part := range append(labels, "") {
				if series == "" || !regexp.MustCompile(`\b`+part+`(=|\b$|\b )`).MatchString(series) {
					t.Errorf("%s needs %s with the label %q, and there is %q", query.Expr, name, part, series)
				}
			}
		}
		equal(t, query.Expr+" has a metric", len(names) > 0, true)
	}
}

func TestPromtoolAcceptsTheAlertsAndTheDashboard(t *testing.T) {
	t.Parallel()
	promtool, missing := testbed.Server("promtool")
	harness.Require(t, missing)
	queries := shippedQueries(t)
	for i := range queries {
		queries[i].Record = "query_" + strings.Repeat("i", i)
	}
	text, err := json.Marshal(map[string][]ruleGroup{"groups": {{"queries", queries}}})
	must(t, err)
	file := filepath.Join(t.TempDir(), "queries.yaml")
	must(t, os.WriteFile(file, text, 0o600))
	for _, args := range [][]string{{"check", "rules", harness.Path("deploy/chart/files/alerts.yaml"), file}, {"test", "rules", "testdata/alerts_test.yaml"}} {
		if output, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
}
