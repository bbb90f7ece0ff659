package plan

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/rotation"
)

// Recipe describes the Secret that one owner asks for.
type Recipe struct {
	owned.Instance
	// SecretName is empty if the Secret has the owner's name. The ledger's name never depends on it.
	SecretName string
	// Unpublished says that there is to be no Secret. The values are then only kept in the ledger.
	Unpublished bool

	Values              []Value
	Template            render.Template
	Type                corev1.SecretType
	Immutable           bool
	Labels, Annotations map[string]string
	Policy              Policy
	Past                Past
	Requests            []rotation.Request
	// Refreshes has the token of each request to read the remote values now, answered or not.
	Refreshes []string

	// ConsentingCAs has the Secrets of other namespaces that the owner names as issuers, and may follow. It is set even if the recipe is Invalid.
	ConsentingCAs []kube.Ref

	// Move, unless nil, names the owner whose values this one carries on with.
	Move *Move

	// Overrides names the keys of Template that win over a pulled key of the same name. For any other that is a conflict.
	Overrides sets.Set[string]

	// Composer, unless nil, gives the Secret's content, in place of the values, template, type and metadata.
	Composer Composer
	// Sync, unless nil, has the Secret change only in syncs. Type may then be empty, for the one that the Secret has.
	Sync *Sync
	// Finalizers are added to the Secret. They need a Sync.
	Finalizers []string

	// Ignored says that another controller serves the owner, so nothing is written or reported for it.
	Ignored bool
	// Terminating says that the owner is being deleted, so nothing more is written for it.
	Terminating bool
	// Invalid leaves the Secret as it is, and says why.
	Invalid *problem.Problem
}

// Ref names the recipe's Secret.
func (r *Recipe) Ref() kube.Ref { return kube.SecretRef(r.Namespace, cmp.Or(r.SecretName, r.Name)) }

// Makes reports whether the recipe has a Secret of that name as its own.
func (r *Recipe) Makes(secret kube.Ref) bool {
	return !r.Unpublished && !r.Policy.Merge && r.Ref() == secret
}

// Generated returns the values that the ledger keeps. It leaves out one that an invalid spec has left with no Generator.
func (r *Recipe) Generated() []*Generated {
	var all []*Generated
	for _, v := range r.Values {
		if generated := AsGenerated(v); generated != nil && generated.Generator != nil {
			all = append(all, generated)
		}
	}
	return all
}

func (r *Recipe) hasRequest(token string) bool {
	return slices.ContainsFunc(r.Requests, func(request rotation.Request) bool { return request.Token == token })
}

// WaitsForRollouts reports whether the overlap of any value waits for its rollout.
func (r *Recipe) WaitsForRollouts() bool {
	return slices.ContainsFunc(r.Generated(), func(v *Generated) bool { return v.UntilRolledOut })
}

// ReadsStores reports whether any value follows a remote secret.
func (r *Recipe) ReadsStores() bool {
	return slices.ContainsFunc(r.Values, func(v Value) bool { return pullOf(v) != nil }) || len(r.Fetched()) > 0
}

// OpenRefreshes returns the tokens of the requests for a refresh that have no answer yet.
func (r *Recipe) OpenRefreshes() []string {
	return slices.DeleteFunc(slices.Clone(r.Refreshes), func(token string) bool { return slices.Contains(r.Past.Refreshed, token) })
}

// Composer makes a Secret's content from objects that it reads itself. The engine runs it, never Decide.
type Composer interface {
	// Compose calls follow before it reads a Secret or ConfigMap, so that a change
	// to that object brings another call. Its errors hold no value.
	Compose(ctx context.Context, follow func(kube.Ref)) (Composition, error)
}

// Composition is all of a Secret's content.
type Composition struct {
	Type                corev1.SecretType
	Data                sensitive.Data
	Labels, Annotations map[string]string
	Caveat              *problem.Problem
	// Poll, unless zero, is how soon to compose again, for inputs that cannot be
	// watched. It counts even if Compose fails.
	Poll time.Duration
	// Slow, unless nil, is the computation that gives the content, which would take too
	// long to work out in the job. Its result is an Answer[Composition].
	Slow *queue.Computation
}

// Past is what the owner's own status and annotations record. When the Secret and the
// ledger are both gone, only this tells a lost value from one that was never made.
type Past struct {
	// Published names the generated values that have been published.
	Published []string
	// Secret is the UID of the Secret in which they were published, if known.
	Secret types.UID
	// HadSecret says that a Secret has been published, where neither its UID nor the names of its values are known.
	HadSecret bool
	// Answered is the tokens of the requests that have been dealt with. The list
	// is known to be complete if KnowsAnswers is set.
	Answered     []string
	KnowsAnswers bool
	// Honoured is the tokens in Answered whose requests were not refused.
	Honoured []string
	// Revisions has the revision of each value as it was last published, if the owner shows them.
	Revisions map[string]int64
	// Stages has the stage that each root's revision had reached, if the owner shows them.
	Stages map[string]ledger.Stage
	// Observed says that the owner's status is about its present spec.
	Observed bool
	// Ready says that it also reports no problem, and so no stale value.
	Ready bool
	// RemoteVersions has the version that it shows for each value from a store, if it shows them.
	RemoteVersions map[string]string
	// RemoteMatches has what it shows for each value that is a search, if it shows that.
	RemoteMatches map[string]ShownMatches
	// UnsettledAccounts names the accounts of which it shows that more than the published login may work.
	UnsettledAccounts []string
	// Refreshed is the tokens of the requests for a refresh that have been answered.
	Refreshed []string
	// Restored says that an earlier object of this name made the record, as after a restore from a backup.
	Restored bool
}

// HasPublished reports whether the owner shows that a Secret was ever published for it.
func (p Past) HasPublished() bool { return len(p.Published) > 0 || p.Secret != "" || p.HadSecret }
