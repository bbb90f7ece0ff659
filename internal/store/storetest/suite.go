// Package storetest is the contract that every store.Client is tested against,
// and the means to inject faults between a client and its server.
package storetest

import (
	"testing"

	"keyward.dev/keyward/internal/store"
)

// Subject is a Client and a server to run the contract against.
type Subject struct {
	// Upstream is the base URL of the server.
	Upstream string
	// Connect returns a new Client that reaches the server at baseURL.
	Connect func(t *testing.T, baseURL string) store.Writer

	// CompareAndSet says that Append fails with ErrChanged when it is out of date.
	CompareAndSet bool
	// InspectsByReading says that the service gives a secret's metadata only together with its value.
	InspectsByReading bool
	// NoHistory says that the service keeps only the current value, under an ID that does not change.
	NoHistory bool
	// TextOnly says that the service takes no raw payload that is not UTF-8, and NoEmptyObject that it takes no object without keys.
	TextOnly, NoEmptyObject bool
	// IsFlat says that the service keeps the members of an object as bytes, so that none can be a number, list or object.
	IsFlat bool
	// SetTags, unless nil, gives a secret tags of someone else's.
	SetTags func(t *testing.T, key string, tags map[string]string)
	// SetFormat, unless nil, gives the record of a secret a format number, as a later release would.
	SetFormat func(t *testing.T, key, format string)
}

// Run tests the contract. Its keys are random, of lower-case letters, digits and hyphens.
func Run(t *testing.T, s Subject) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(*trial)
	}{
		{"absent", absent},
		{"limits", limits},
		{"record", record},
		{"payloads", payloads},
		{"compare and set", compareAndSet},
		{"one version for each change", oneVersionForEachChange},
		{"versions have an order", versionsHaveAnOrder},
		{"drift", drift},
		{"unreadable", unreadable},
		{"foreign secrets", foreignSecrets},
		{"adoption", adoption},
		{"hold", hold},
		{"retention", retention},
		{"unpublish", unpublish},
		{"properties", properties},
		{"get or create", getOrCreate},
		{"get or create in a race", getOrCreateInARace},
		{"rotate", rotate},
		{"rotate in a race", rotateInARace},
		{"rotate through failed writes", rotateThroughFailedWrites},
		{"a claim from the future", claimFromTheFuture},
		{"later formats", laterFormats},
		{"listing", listing},
		{"description", description},
		{"outages", outages},
		{"denied reads", deniedReads},
		{"failed writes", failedWrites},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(s.begin(t)) })
	}
}
