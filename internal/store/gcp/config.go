package gcp

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// Config says where the secrets are and who we are. It holds exactly one of
// ServiceAccountKey, Federation and Ambient.
type Config struct {
	// Project is an ID or a number.
	Project string
	// Location is set for regional secrets.
	Location string
	// Endpoint replaces Google's address and receives our tokens, so only an
	// administrator may choose it. A plain-HTTP loopback URL is an emulator and
	// gets no credentials.
	Endpoint string
	Network  store.Network

	// ServiceAccountKey is the JSON of a key file.
	ServiceAccountKey sensitive.Value
	Federation        *Federation
	// Ambient uses the controller's Application Default Credentials.
	Ambient bool
}

// Federation exchanges a ServiceAccount's token for one of Google's.
type Federation struct {
	// Audience is the resource name of the workload identity provider, with or
	// without //iam.googleapis.com/, or GKE's identitynamespace:POOL:CLUSTER.
	Audience string
	// TokenAudience is what the token is requested for. If it is empty, it is
	// what the provider accepts by default.
	TokenAudience string
	// ServiceAccountEmail, if it is set, is impersonated after the exchange.
	ServiceAccountEmail string
	Tokens              store.TokenSource
}

var (
	// Wider than Google's rule for new IDs: old ones have a domain in front, and
	// an emulator takes any namespace's name.
	projectPattern  = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]{0,252}:)?[a-z0-9][a-z0-9-]{0,62}$`)
	locationPattern = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

func invalidStore(format string, args ...any) error {
	return problem.Stall(problem.InvalidStore, format, args...)
}

func (c Config) parent() (string, error) {
	switch {
	case !projectPattern.MatchString(c.Project):
		return "", invalidStore("%q is not the ID or number of a Google project", c.Project)
	case c.Location == "":
		return "projects/" + c.Project, nil
	case c.Location == "global" || !locationPattern.MatchString(c.Location):
		return "", invalidStore("%q is not a Google region such as europe-west1; leave the location out for global secrets", c.Location)
	}
	return "projects/" + c.Project + "/locations/" + c.Location, nil
}

func (c Config) endpoint() (endpoint string, emulator bool, _ error) {
	if c.Endpoint == "" {
		if c.Location != "" {
			return "https://secretmanager." + c.Location + ".rep.googleapis.com", false, nil
		}
		return "https://secretmanager.googleapis.com", false, nil
	}
	// The URL is not quoted, since it may hold a password.
	u, err := url.Parse(c.Endpoint)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(c.Endpoint, "?#") {
		return "", false, invalidStore("the Google endpoint must be a URL with a host, and no user, query or fragment")
	}
	address, _ := netip.ParseAddr(u.Hostname())
	emulator = u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost")
	if !emulator && u.Scheme != "https" {
		return "", false, invalidStore("the Google endpoint must use https, unless it is an emulator on a loopback address")
	}
	return strings.TrimRight(u.String(), "/"), emulator, nil
}
