package github_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/github"
	"keyward.dev/keyward/internal/produce/source/github/githubtest"
	"keyward.dev/keyward/internal/produce/value"
)

func start(t *testing.T) (*githubtest.Server, github.Installation, githubtest.Grant) {
	all := githubtest.Grant{Permissions: map[string]string{"contents": "write", "issues": "read"}}
	for i := range 501 {
		all.Repositories = append(all.Repositories, fmt.Sprint("repository-", i))
	}
	server := githubtest.Start(t, all)
	return server, github.Installation{
		URL: server.URL + "/", Network: egress.Network{LoopbackOnly: true},
		App: fmt.Sprint(githubtest.AppID), ID: githubtest.InstallationID, PrivateKey: sensitive.FromString(server.PrivateKey),
	}, all
}

func TestATokenHasWhatWasAskedFor(t *testing.T) {
	server, installation, all := start(t)
	read := map[string]string{"contents": "read"}
	for name, c := range map[string]struct {
		asked, want githubtest.Grant
		ahead       time.Duration
	}{
		"everything":             {want: all},
		"one permission":         {asked: githubtest.Grant{Permissions: read}, want: githubtest.Grant{Repositories: all.Repositories, Permissions: read}},
		"the most repositories":  {asked: githubtest.Grant{Repositories: all.Repositories[:500]}, want: githubtest.Grant{Repositories: all.Repositories[:500], Permissions: all.Permissions}},
		"a clock that is ahead":  {want: all, ahead: 3 * time.Minute},
		"a clock that is behind": {want: all, ahead: -50 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			server.SetClockAhead(c.ahead)
			installation.Repositories, installation.Permissions = c.asked.Repositories, c.asked.Permissions
			issued, err := installation.Issue(t.Context(), credential.Request{})
			if err != nil {
				t.Fatal(err)
			}
			got, _ := server.GrantOf(string(issued.Parts[value.Whole].Reveal()))
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			if left := time.Until(issued.NotAfter) - c.ahead; left < 59*time.Minute || left > time.Hour {
				t.Errorf("the token has %v left", left)
			}
		})
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	server, good, all := start(t)
	other := githubtest.Start(t, all)
	answering := func(status int, header, body string) func(*github.Installation) {
		odd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if name, text, isSet := strings.Cut(header, ": "); isSet {
				w.Header().Set(name, text)
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}))
		t.Cleanup(odd.Close)
		return func(i *github.Installation) { i.URL = odd.URL }
	}
	for name, c := range map[string]struct {
		change func(*github.Installation)
		want   string
	}{
		"another App's key":     {func(i *github.Installation) { i.PrivateKey = sensitive.FromString(other.PrivateKey) }, "one of this App's"},
		"another App":           {func(i *github.Installation) { i.App = "1" }, "HTTP 401"},
		"no key":                {func(i *github.Installation) { i.PrivateKey = sensitive.FromString(githubtest.Canary) }, "not an RSA key"},
		"another installation":  {func(i *github.Installation) { i.ID = 1 }, "check the IDs"},
		"another repository":    {func(i *github.Installation) { i.Repositories = []string{"other"} }, "ask only for"},
		"too many repositories": {func(i *github.Installation) { i.Repositories = all.Repositories }, "ask only for"},
		"a higher permission":   {func(i *github.Installation) { i.Permissions = map[string]string{"issues": "write"} }, "ask only for"},
		"a URL with a user":     {func(i *github.Installation) { i.URL = "http://a:" + githubtest.Canary + "@localhost" }, "no user"},
		"a tenant on loopback":  {func(i *github.Installation) { i.Network = egress.Network{} }, "loopback"},
		"a rate limit":          {answering(http.StatusForbidden, "X-Ratelimit-Remaining: 0", githubtest.Canary), "rate limit"},
		"a redirect":            {answering(http.StatusTemporaryRedirect, "Location: "+server.URL, ""), "HTTP 307"},
		"no JSON":               {answering(http.StatusCreated, "", githubtest.Canary), "not GitHub's"},
		"no expiry":             {answering(http.StatusCreated, "", `{"token": "`+githubtest.Canary+`"}`), "not GitHub's"},
		"an oversized answer":   {answering(http.StatusCreated, "", strings.Repeat(" ", 5<<20)), "larger than"},
	} {
		t.Run(name, func(t *testing.T) {
			installation := good
			c.change(&installation)
			_, err := installation.Issue(t.Context(), credential.Request{})
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), githubtest.Canary) {
				t.Errorf("got %v, want %q and nothing that was sent or answered", err, c.want)
			}
		})
	}
	if server.Issued() > 0 {
		t.Error("a token was issued")
	}
}
