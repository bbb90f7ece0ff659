// Package browser tests the page of `keyward audit` in Chromium. It needs no cluster.
package browser

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"keyward.dev/keyward/internal/app/audit"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	credentials = 5000
	// markup would add elements to the page, and set a variable, if it were ever parsed.
	markup = `</script><!--<img class=injected src=/image onerror="window.injected=1"><script>window.injected=1</script>{{.}}'"&amp;`
)

var now = time.Date(2027, 3, 10, 9, 30, 0, 0, time.UTC)

func TestTheAuditPage(t *testing.T) {
	report := largeReport()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		shown := report
		if r.URL.Path == "/empty" {
			shown = &audit.Report{Time: now, Items: []audit.Credential{}, Summary: audit.Summarize(nil)}
		}
		if err := audit.WriteHTML(w, shown); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	p := openBrowser(t)
	const rows, heading = `document.querySelectorAll(".row").length`, `document.querySelector("#shown").textContent`

	p.do(chromedp.EmulateViewport(1400, 1000), chromedp.Navigate(server.URL))
	p.expect(heading, "5,000 credentials")
	p.expect(rows, "100")
	p.expect(`document.querySelector(".row .flag").textContent`, "expired")
	p.expect(`getComputedStyle(document.querySelector("#tiles")).display`, "grid")
	p.screenshot("overview")
	p.click("#next")
	p.expect(rows, "200")

	expired := report.Summary[0].Flagged
	p.click(`.tile[data-flag=expired]`)
	p.expect(heading, fmt.Sprintf("%d of 5,000 credentials · expired", expired))
	p.click("#clear")
	p.click(`.week[data-week="2"]`)
	p.expect(heading, fmt.Sprintf("%d of 5,000 credentials · 2027-03-24 to 2027-03-31", dueInThirdWeek(report)))
	p.click("#clear")
	p.click("th.age button")
	p.expect(`document.querySelector(".row button").textContent`, "data/orders-db")

	// A search finds a credential by its consumer. The picture shows the stale copy first, among hundreds.
	p.do(chromedp.SendKeys(chromedp.CSS("#search"), "checkout"))
	p.expect(rows, "1")
	p.click(".row")
	p.expect(`document.querySelector(".node.copy strong").textContent`, "team-299/orders-db")
	p.expect(`document.querySelector(".node.copy + .children .consumer strong").textContent`, "team-299/checkout")
	p.expect(`document.querySelectorAll(".node.copy").length`, "12")
	p.screenshot("spread")
	p.click(".spread .plain")
	p.expect(`document.querySelectorAll(".node.copy").length`, "112")

	p.click("#clear")
	p.do(chromedp.SendKeys(chromedp.CSS("#search"), "onerror"))
	p.click(".row")
	p.expect(`document.querySelector(".row strong").textContent`, markup)
	p.expect(`document.querySelector(".details p").lastChild.textContent`, markup)
	p.expect(`document.querySelector("#caveats li").textContent`, "Not seen: "+markup)
	p.expect(`[window.injected, document.querySelectorAll(".injected").length, document.scripts.length]`, ",0,2")
	p.screenshot("markup")
	p.do(chromedp.EmulateViewport(420, 900))
	p.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
	p.screenshot("narrow")

	// The policy holds even if the script were to go wrong.
	p.expect(`(() => { try { document.body.innerHTML = "<b></b>" } catch (error) { return error.name } })()`, "TypeError")
	p.expect(`fetch("/data").then(() => "fetched", () => "refused")`, "refused")
	if got := requests.Load(); got != 1 {
		t.Errorf("the page took %d requests", got)
	}

	p.do(chromedp.Navigate(server.URL + "/empty"))
	p.expect(`document.querySelector("tbody").textContent`, "The audit found no credential.")
}

func dueInThirdWeek(report *audit.Report) (count int) {
	isDue := func(t time.Time) bool { return !t.Before(now.AddDate(0, 0, 14)) && t.Before(now.AddDate(0, 0, 21)) }
	for _, c := range report.Items {
		if isDue(c.Expiry) || isDue(c.NextRotation) {
			count++
		}
	}
	return count
}

func largeReport() *audit.Report {
	items := []audit.Credential{widelySpread(), fullOfMarkup()}
	random := rand.New(rand.NewPCG(1, 2))
	for len(items) < credentials {
		items = append(items, ordinary(random, len(items)))
	}
	return &audit.Report{
		Time: now, Server: "cluster.example.test:6443", Scope: "all namespaces", ExpiringWithin: "30d",
		Items: items, Summary: audit.Summarize(items), Unseen: []string{markup}, LeftOut: audit.LeftOut,
	}
}

func credential(namespace, name string, value audit.Value) audit.Credential {
	return audit.Credential{
		Namespace: namespace, Name: name, Type: "Opaque", Values: []audit.Value{value},
		ManagedBy: &owned.Owner{API: owned.API{Kind: "ManagedSecret"}, Name: name},
		Since:     value.Since, NextRotation: value.NextRotation, Expiry: value.Expiry, Backup: value.Backup,
		Copies: []audit.Copy{}, Consumers: []audit.Consumer{}, Findings: []audit.Finding{},
	}
}

func ordinary(random *rand.Rand, i int) audit.Credential {
	inDays := func(from, to int) time.Time {
		return now.Add(time.Duration(24*from+random.IntN(24*(to-from))) * time.Hour)
	}
	value := audit.Value{Name: "password", Since: inDays(-300, 0), Backup: audit.BackedUp}
	name := []string{"site-tls", "db", "api-token"}[i%3]
	switch name {
	case "site-tls":
		value.Expiry = inDays(-2, 420)
	case "db":
		value.NextRotation = inDays(1, 90)
	}
	c := credential(fmt.Sprint("team-", i/3), name, value)
	self := kube.SecretRef(c.Namespace, c.Name)
	for j := range random.IntN(4) {
		c.Copies = append(c.Copies, audit.Copy{Ref: kube.SecretRef(fmt.Sprint("stage-", j), name), Of: self, State: "current"})
	}
	for j := range random.IntN(4) {
		c.Consumers = append(c.Consumers, audit.Consumer{Ref: self.Beside("Deployment", fmt.Sprint("web-", j)), Of: self, State: "current"})
	}
	flag := func(flag audit.Flag) { c.Findings = append(c.Findings, audit.Finding{Flag: flag, Message: "a cause"}) }
	switch {
	case c.Expiry.IsZero():
	case !c.Expiry.After(now):
		flag(audit.Expired)
	case c.Expiry.Before(now.AddDate(0, 0, 30)):
		flag(audit.Expiring)
	}
	if len(c.Consumers) == 0 {
		flag(audit.Unused)
	}
	if c.NextRotation.IsZero() && i%2 == 0 {
		c.ManagedBy = nil
		c.Backup = audit.NoBackup
		flag(audit.Unmanaged)
	}
	return c
}

func widelySpread() audit.Credential {
	c := credential("data", "orders-db", audit.Value{Name: "password", Since: now.AddDate(-1, 0, 0), NextRotation: now.AddDate(0, 0, -2), Backup: audit.BackedUp})
	self := kube.SecretRef(c.Namespace, c.Name)
	for i := range 300 {
		c.Copies = append(c.Copies, audit.Copy{Ref: kube.SecretRef(fmt.Sprint("team-", i), c.Name), Of: self, State: "current"})
	}
	stale := &c.Copies[len(c.Copies)-1]
	stale.State = "stale"
	stale.Note = "differs in password"
	c.Consumers = []audit.Consumer{
		{Ref: stale.Beside("CronJob", "report"), Of: stale.Ref, Note: "reads all keys; each run reads it anew"},
		{Ref: stale.Beside("Deployment", "checkout"), Of: stale.Ref, State: "behind", Note: "reads password; may have the former value in pod checkout-1 (started before the change), so restart it"},
		{Ref: c.Copies[0].Beside("Deployment", "web"), Of: c.Copies[0].Ref, State: "current", Note: "reads password"},
	}
	c.Findings = []audit.Finding{
		{Flag: audit.Overdue, Message: "password was due for rotation on 2027-03-08"},
		{Flag: audit.StalePod, Message: "Deployment team-299/checkout may still have a former value"},
		{Flag: audit.StaleCopy, Message: "the content of team-299/orders-db is not the source's"},
	}
	return c
}

func fullOfMarkup() audit.Credential {
	c := credential("__proto__", markup, audit.Value{Name: markup, Backup: audit.NoBackup})
	self, long := kube.SecretRef(c.Namespace, c.Name), kube.SecretRef(markup, strings.Repeat("long", 63))
	// The second copy closes a cycle.
	c.Copies = []audit.Copy{{Ref: long, Of: self, State: markup, Note: markup}, {Ref: self, Of: long}}
	c.Consumers = []audit.Consumer{{Ref: self.Beside(markup, markup), Of: self, Note: markup}}
	c.Findings = []audit.Finding{{Flag: audit.Unmanaged, Message: markup}}
	c.Unchecked = []audit.Flag{audit.StalePod}
	c.Notes = []string{markup}
	return c
}

// page is one tab of a browser.
type page struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) page {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	// The defaults already switch off sync and background networking. With these, the browser calls no host.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(3*time.Minute), chromedp.WSURLReadTimeout(3*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return page{t, ctx}
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// expect compares the value of an expression, as text. The page draws within each event, so there is nothing to wait for.
func (p page) expect(expression, want string) {
	p.t.Helper()
	got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	if err != nil || got != want {
		p.t.Fatalf("%s is %q (%v), want %q", expression, got, err, want)
	}
}

// screenshot saves a picture in the folder that KEYWARD_SCREENSHOTS names, if any, for a person to look at.
func (p page) screenshot(name string) {
	p.t.Helper()
	folder := os.Getenv("KEYWARD_SCREENSHOTS")
	if folder == "" {
		return
	}
	picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
