package audit

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/csv"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/store/pool"
)

var now = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func inDays(days int) time.Time { return now.AddDate(0, 0, days) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFlags(t *testing.T) {
	owner := &owned.Owner{API: owned.API{Dialect: "native", Kind: "ManagedSecret"}, Namespace: "shop", Name: "db"}
	value := func(v Value) func(*facts) { return func(f *facts) { f.Values = append(f.Values, v) } }
	holding := func(cause pods.Cause) func(*facts) {
		return func(f *facts) { f.Consumers = []Consumer{{State: "behind", Pods: []pods.Holder{{Cause: cause}}}} }
	}
	renewed := Value{NextRotation: inDays(1), Expiry: inDays(2)}
	tests := map[string]struct {
		change func(*facts)
		want   string
	}{
		"nothing wrong":             {func(*facts) {}, ""},
		"expires this instant":      {value(Value{Expiry: now}), "expired"},
		"expires at the limit":      {value(Value{Expiry: inDays(30)}), "expiring"},
		"expires after the limit":   {value(Value{Expiry: inDays(31)}), ""},
		"is renewed in time":        {value(renewed), ""},
		"is renewed too late":       {value(Value{NextRotation: inDays(3), Expiry: inDays(2)}), "expiring"},
		"missed its renewal":        {value(Value{NextRotation: inDays(-1), Expiry: inDays(2)}), "overdue expiring"},
		"has a failing owner":       {func(f *facts) { f.Values, f.ownerIsFailing = []Value{renewed}, true }, "expiring"},
		"another value is renewed":  {func(f *facts) { f.Values = []Value{{NextRotation: inDays(1)}, {Expiry: inDays(2)}} }, "expiring"},
		"is being rotated":          {value(Value{NextRotation: now.Add(-time.Minute)}), ""},
		"is older than allowed":     {value(Value{Since: inDays(-91), NextRotation: inDays(9)}), "overdue"},
		"is in an old pod":          {holding(pods.Variable), "stale-pod"},
		"is in a draining pod":      {holding(pods.Draining), ""},
		"has no consumer":           {func(f *facts) { f.Consumers = nil }, "unused"},
		"may have hidden consumers": {func(f *facts) { f.Consumers, f.hasUnseenConsumers = nil, true }, "unused?"},
		"may have hidden pods":      {func(f *facts) { f.Consumers, f.hasUnseenPods = nil, true }, "stale-pod? unused?"},
		"has no owner":              {func(f *facts) { f.ManagedBy = nil }, "unmanaged"},
		"has a hidden owner":        {func(f *facts) { f.ownerIsHidden = true }, "expired? overdue? expiring? unmanaged?"},
		"has a damaged certificate": {func(f *facts) { f.hasUnreadExpiry = true }, "expired? expiring?"},
	}
	var policy Policy
	must(t, policy.ExpiringWithin.Set("30d"))
	must(t, policy.MaxAge.Set("90d"))
	for name, test := range tests {
		f := &facts{Credential: Credential{ManagedBy: owner, Consumers: []Consumer{{State: "current"}}}}
		test.change(f)
		c := policy.judge(f, now)
		if got := strings.Join(c.FlagNames(), " "); got != test.want {
			t.Errorf("%s: the flags are %q, want %q", name, got, test.want)
		}
	}
}

func TestACopyWhoseReadersCannotBeSeenIsNeverUnused(t *testing.T) {
	tests := map[string]struct {
		copied inspect.Node
		want   string
	}{
		"in a namespace":       {inspect.Node{Ref: kube.SecretRef("a", "db"), State: "current", PodsJudged: true}, "unused"},
		"stale":                {inspect.Node{Ref: kube.SecretRef("a", "db"), State: "stale", PodsJudged: true}, "stale-copy unused"},
		"hidden":               {inspect.Node{Ref: kube.SecretRef("a", "db"), State: "unknown", PodsJudged: true}, "stale-copy? unused?"},
		"in a store":           {inspect.Node{Ref: kube.Ref{Kind: pool.Kind}, State: "current"}, "unused?"},
		"on a member":          {inspect.Node{Ref: kube.Ref{Kind: kube.Secret, Member: "edge"}, State: "current", PodsJudged: true}, "unused?"},
		"on a member, no pods": {inspect.Node{Ref: kube.Ref{Kind: kube.Secret, Member: "edge"}, State: "current"}, "stale-pod? unused?"},
	}
	for name, test := range tests {
		test.copied.Relation = inspect.Copy
		f := &facts{Credential: Credential{ManagedBy: &owned.Owner{}}}
		f.addSpread(&inspect.Node{Ref: kube.SecretRef("data", "db"), PodsJudged: true, Children: []*inspect.Node{&test.copied}})
		c := Policy{}.judge(f, now)
		if got := strings.Join(c.FlagNames(), " "); got != test.want {
			t.Errorf("%s: the flags are %q, want %q", name, got, test.want)
		}
	}
}

func TestExpiryOfAKey(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	certificate := func(days int, isCA bool) string {
		template := &x509.Certificate{NotAfter: inDays(days), IsCA: isCA, BasicConstraintsValid: true}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		must(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	leaf, oldCA, newCA := certificate(20, false), certificate(-5, true), certificate(900, true)
	tests := map[string]struct {
		key, content string
		want         time.Time
		isDamaged    bool
	}{
		"a leaf":                     {"cert.pem", leaf, inDays(20), false},
		"saved on Windows":           {"tls.crt", strings.ReplaceAll(leaf, "\n", "\r\n"), inDays(20), false},
		"with a byte order mark":     {"tls.crt", "\ufeff" + leaf, inDays(20), false},
		"a chain with an expired CA": {"chain.pem", leaf + oldCA, inDays(-5), false},
		"joined with no line break":  {"tls.crt", strings.TrimSpace(leaf) + oldCA, inDays(-5), false},
		"a bundle":                   {"ca.crt", oldCA + newCA, inDays(900), false},
		"cut short":                  {"ca.crt", newCA[:100], time.Time{}, true},
		"no certificate":             {"tls.crt", "changeme", time.Time{}, true},
		"a placeholder":              {"tls.crt", "", time.Time{}, false},
		"a password":                 {"password", "changeme", time.Time{}, false},
	}
	for name, test := range tests {
		if got, isDamaged := expiryOf(test.key, []byte(test.content)); !got.Equal(test.want) || isDamaged != test.isDamaged {
			t.Errorf("%s: got %v and %v, want %v and %v", name, got, isDamaged, test.want, test.isDamaged)
		}
	}
}

func TestThresholds(t *testing.T) {
	report := &Report{Summary: []Count{{Flag: Expired}, {Flag: Unused, Flagged: 1, Unchecked: 2}, {Flag: Unmanaged, Flagged: 5}}}
	for text, want := range map[string]string{
		"expired":                  "",
		"Expired , unmanaged = 5":  "",
		"unmanaged=4":              "5 unmanaged, with 4 allowed",
		"unused=2":                 "1 unused and 2 that could not be checked",
		"any":                      "1 unused, with 0 allowed; 5 unmanaged",
		"unmanaged=5,any,unused=3": "",
		"":                         "is not a flag of the audit",
		"expird":                   "is not a flag of the audit",
		"unused=-1":                "is not a count",
		"expiring=30d":             "is not a count",
	} {
		thresholds := Thresholds{}
		err := thresholds.Set(text)
		if err == nil {
			err = thresholds.Check(report)
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	partial := &Report{Incomplete: true}
	if (Thresholds{Expired: 0}).Check(partial) == nil || (Thresholds{}).Check(partial) != nil {
		t.Error("an audit of only some namespaces must fail exactly when it has a threshold")
	}
}

func TestNoCellOfTheCSVIsAFormula(t *testing.T) {
	texts := []string{"=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1+1", " \r\n=1+1", "＝1+1", `a;=1+1`, `a;"=1+1`, "a\",=1+1\n=1+1", "\x1b[2J"}
	report := &Report{Time: now}
	for _, text := range texts {
		report.Items = append(report.Items, Credential{Name: text, Notes: []string{text}, Since: inDays(-3)})
	}
	var written strings.Builder
	must(t, WriteCSV(&written, report))
	rows, err := csv.NewReader(strings.NewReader(written.String())).ReadAll()
	must(t, err)
	if len(rows) != len(texts)+1 || strings.Count(written.String(), "\n") != len(rows) || strings.Contains(written.String(), "\x1b") {
		t.Fatalf("want one printable line for each credential, got:\n%q", written.String())
	}
	if name, age := rows[1][1], rows[1][slices.Index(rows[0], "age_days")]; name != "'=1+1" || age != "3" {
		t.Errorf("the first row has the name %q and the age %q", name, age)
	}
	for _, cell := range slices.Concat(rows...) {
		for part := range strings.SplitSeq(cell, ";") {
			if strings.IndexAny(strings.TrimLeft(part, "\" \t"), "=+-@＝") == 0 {
				t.Errorf("%q would be calculated", cell)
			}
		}
	}
}
