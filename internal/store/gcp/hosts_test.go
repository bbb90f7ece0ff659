package gcp

import "testing"

// This test only matches names. It sends nothing.
func TestHosts(t *testing.T) {
	pattern := httpService.Hosts
	for want, hosts := range map[bool][]string{
		true:  {"secretmanager.googleapis.com:443", "secretmanager.europe-west1.rep.googleapis.com:443", "oauth2.googleapis.com:443", "sts.googleapis.com:443", "iamcredentials.googleapis.com:443"},
		false: {"storage.googleapis.com:443", "sts.googleapis.com:22", "sts.googleapis.com.example.test:443"},
	} {
		for _, host := range hosts {
			if pattern.MatchString(host) != want {
				t.Errorf("%s: want %t", host, want)
			}
		}
	}
}
