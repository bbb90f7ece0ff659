package gcp

import (
	"context"
	"net/netip"
	"net/url"
	"strings"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/store"
)

// Config says where the secrets are and who we are.
type Config struct {
	// RefusesBackups is for a client that tenants use without the pool, which refuses the names of backups for all others.
	RefusesBackups bool

	// Project is an ID or a number.
	Project string
	// Location is set for regional secrets.
	Location string
	// Endpoint replaces Google's address and receives our tokens, so only an
	// administrator may choose it. A plain-HTTP loopback URL is an emulator and
	// gets no credentials.
	Endpoint string
	Network  egress.Network

	google.Identity

	// Clock times access tokens. It is the real one by default.
	Clock clock.PassiveClock
}

// Translate is the store.Vendor for spec.gcp.
func Translate(spec v1alpha1.StoreSpec, env store.Environment) store.NewClient {
	if spec.GCP == nil {
		return nil
	}
	config := Config{
		Project: spec.GCP.Project, Location: spec.GCP.Location,
		Endpoint: env.GCPEndpoint, Network: env.AdministratorsNetwork, Identity: google.IdentityOf(spec.GCP.Auth, env.Credentials),
	}
	return func(ctx context.Context) (store.Client, error) {
		client, err := New(ctx, config)
		if err != nil {
			return nil, err
		}
		return client, nil
	}
}

var (
	// Wider than Google's rule for new IDs: old ones have a domain in front, and
	// an emulator takes any namespace's name.
	projectPattern  = lazy.Regexp(`^([a-z0-9][a-z0-9.-]{0,252}:)?[a-z0-9][a-z0-9-]{0,62}$`)
	locationPattern = lazy.Regexp(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

func invalidStore(format string, args ...any) error {
	return problem.Stall(problem.InvalidStore, format, args...)
}

func (c Config) parent() (string, error) {
	switch {
	case !projectPattern().MatchString(c.Project):
		return "", invalidStore("%q is not the ID or number of a Google project", c.Project)
	case c.Location == "":
		return "projects/" + c.Project, nil
	case c.Location == "global" || !locationPattern().MatchString(c.Location):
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
