package plan

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

var source = kube.SecretRef("data", "db")

// joiner combines its sources' passwords, and merges a password with what is there.
type joiner []kube.Ref

func (j joiner) Sources() []kube.Ref { return j }
func (joiner) Key() string           { return "password" }

func (j joiner) Combine(sources []*kube.Object, _ *kube.Digest) (spec.Combination, *problem.Problem) {
	joined := ""
	for _, object := range sources {
		joined += string(object.Data["password"].Reveal())
	}
	return spec.Combination{Content: owned.Content{Type: corev1.SecretTypeOpaque, Data: sensitive.Data{"password": sensitive.FromString(joined)}}}, nil
}

func (joiner) Merge(present, _ sensitive.Value) (sensitive.Value, error) { return present, nil }

type testCase struct {
	// before changes a new scene, and after changes it once it has settled.
	before, after func(*scene)
	data, told    string
}

func (test testCase) run(t *testing.T) {
	s := newScene()
	if test.before != nil {
		test.before(s)
	}
	s.settle()
	if test.after != nil {
		test.after(s)
		s.settle()
	}
	if data, told := s.data(), s.told(); data != test.data || told != test.told {
		t.Errorf("the target holds %q and the routes are told %q, want %q and %q", data, told, test.data, test.told)
	}
}

func invite(s *scene) {
	s.put(s.target, "theirs=x").Annotations["fill"] = "yes"
	s.routes[0].Consent = granting(spec.Grant{Invitation: "fill"})
}

func TestWhoGetsAFreeOrForeignName(t *testing.T) {
	for name, test := range map[string]testCase{
		"a free name":     {data: "password=first", told: "data:current"},
		"the older rival": {before: func(s *scene) { s.addRoute("blog") }, data: "password=first", told: "blog:Conflict data:current"},
		"the rival that the namespace has accepted": {
			before: func(s *scene) { s.addRoute("blog").Consent = granting(spec.Grant{Accepted: true}) },
			data:   "password=rival", told: "blog:current data:Conflict",
		},
		"a foreign object":          {before: func(s *scene) { s.put(s.target, "password=theirs") }, data: "password=theirs", told: "data:Conflict"},
		"an object that invites us": {before: invite, data: "password=first theirs=x", told: "data:current"},
		"an object that may be seized": {before: func(s *scene) {
			s.put(s.target, "theirs=x")
			s.routes[0].Consent = granting(spec.Grant{Seize: true})
		}, data: "password=first", told: "data:current"},
		"another tool's copy": {before: func(s *scene) {
			s.put(s.target, "old=x", "theirs=x")
			s.routes[0].Recognize = func(*kube.Meta) ([]string, bool) { return []string{"old"}, true }
		}, data: "password=first theirs=x", told: "data:current"},
		"another hub's copy": {before: (*scene).onMember, after: func(s *scene) {
			s.cluster.HubID = "another"
			s.put(source, "password=second")
		}, data: "password=first", told: "data:Conflict"},
		"a reserved name": {before: func(s *scene) {
			s.adjust = func(snapshot *Snapshot) {
				snapshot.Claims[0].NameRefusal = Got(problem.Stall(problem.Conflict, "reserved"), nil)
			}
		}, data: "absent", told: "data:Conflict"},
		"a closed member": {before: func(s *scene) { s.routes[0].Scope.IsClosed = true }, data: "absent", told: "data:skipped"},
		"no consent":      {before: func(s *scene) { s.routes[0].Consent = refusing }, data: "absent", told: "data:NoConsent"},
		"no consent from a namespace that is only matched": {before: func(s *scene) {
			s.routes[0].Consent = refusing
			s.routes[0].Destinations = []spec.Destination{{Name: "db", Matches: func(*corev1.Namespace) bool { return true }}}
		}, data: "absent", told: "data:skipped"},
		"a namespace that is being deleted": {before: func(s *scene) { s.namespace.DeletionTimestamp = &metav1.Time{} }, data: "absent", told: "data:skipped"},
	} {
		t.Run(name, test.run)
	}
}

func TestWhatIsDelivered(t *testing.T) {
	for name, test := range map[string]testCase{
		"a change":  {after: func(s *scene) { s.put(source, "password=second") }, data: "password=second", told: "data:current"},
		"a repair":  {after: func(s *scene) { s.put(s.target, "password=edited", "theirs=x") }, data: "password=first theirs=x", told: "data:current"},
		"no source": {before: func(s *scene) { delete(s.objects, source) }, data: "absent", told: "data:SourceMissing"},
		"a ledger":  {before: func(s *scene) { s.objects[source].Type = kube.LedgerType }, data: "absent", told: "data:" + string(kube.NotAnInput(source).Reason)},
		"a key that another writer has": {after: func(s *scene) {
			s.put(s.target, "user=theirs")
			s.put(source, "user=ours", "password=second")
		}, data: "password=second user=theirs", told: "data:KeyConflict"},
		"a change while suspended": {after: func(s *scene) {
			s.routes[0].Suspended = true
			s.put(source, "password=second")
		}, data: "password=first", told: "data:Suspended"},
		"a type that grants access": {
			before: func(s *scene) { s.objects[source].Type = corev1.SecretTypeBootstrapToken },
			data:   "absent", told: "data:ForbiddenType",
		},
		"a cycle": {before: func(s *scene) {
			s.adjust = func(snapshot *Snapshot) { snapshot.Claims[0].Cycle = problem.Retry(problem.Cycle, "it feeds itself") }
		}, data: "absent", told: "data:Cycle"},
		"no pull secret, to be attached": {
			before: func(s *scene) { s.routes[0].Destinations[0].Attach = glob.List{"default"} },
			data:   "password=first", told: "data:InvalidSpec",
		},
		"several sources": {
			before: func(s *scene) {
				s.routes[0].Combiner = joiner{source, kube.SecretRef("none", "db"), kube.SecretRef("blog", "db")}
			},
			data: "password=firstrival", told: "data:current",
		},
		"a key that is shared": {after: func(s *scene) {
			s.routes[0].Merger = joiner{}
			s.put(s.target, "password=merged")
		}, data: "password=merged", told: "data:current"},
	} {
		t.Run(name, test.run)
	}
}

func TestWhenACopyGoes(t *testing.T) {
	deleteOwner := func(adjust func(*Snapshot)) func(*scene) {
		return func(s *scene) {
			s.routes = s.routes[1:]
			s.adjust = adjust
		}
	}
	const stays = "password=first"
	for name, test := range map[string]testCase{
		"its owner is deleted":        {after: deleteOwner(nil), data: "absent"},
		"its owner retains it":        {before: func(s *scene) { s.routes[0].Policy.OnOwnerDeleted = spec.Keep }, after: deleteOwner(nil), data: stays},
		"its owner came to retain it": {after: deleteOwner(func(s *Snapshot) { s.Holder.LastPolicy = new(spec.Keep) }), data: stays},
		"its owner ceased to retain it": {
			before: func(s *scene) { s.routes[0].Policy.OnOwnerDeleted = spec.Keep },
			after:  deleteOwner(func(s *Snapshot) { s.Holder.LastPolicy = new(spec.Remove) }), data: "absent",
		},
		"its owner vanished with its CRD":  {after: deleteOwner(func(s *Snapshot) { s.Removal.OwnerWasDeleted = Got(false, nil) }), data: stays},
		"its dialect is switched off":      {after: deleteOwner(func(s *Snapshot) { s.Holder.IsServed = false }), data: stays},
		"its dialect has not synced":       {after: deleteOwner(func(s *Snapshot) { s.Holder.DialectHasSynced = false }), data: stays},
		"its mark is only remembered":      {after: deleteOwner(func(s *Snapshot) { s.MarkIsWiped = true }), data: stays},
		"tokens depend on it":              {after: deleteOwner(func(s *Snapshot) { s.HasTokens = true }), data: stays},
		"the API server has its owner":     {after: deleteOwner(func(s *Snapshot) { s.Removal.Route = Got(newScene().routes[0], nil) }), data: stays},
		"a rival takes it over":            {before: func(s *scene) { s.addRoute("blog") }, after: deleteOwner(nil), data: "password=rival", told: "blog:current"},
		"it is a user's object":            {before: invite, after: deleteOwner(nil), data: "theirs=x"},
		"the user takes their object back": {before: invite, after: func(s *scene) { s.routes = nil; delete(s.objects[s.target].Annotations, "fill") }, data: "password=first theirs=x"},
		"consent is withdrawn":             {after: func(s *scene) { s.routes[0].Consent = refusing }, data: "absent", told: "data:NoConsent"},
		"its source is deleted":            {after: func(s *scene) { delete(s.objects, source) }, data: stays, told: "data:SourceMissing"},
		"the API server cannot be asked": {
			after: deleteOwner(func(s *Snapshot) { s.Removal.Route = Got[*spec.Route](nil, errors.New("timeout")) }),
			data:  stays, told: "data:APIError",
		},
	} {
		t.Run(name, test.run)
	}
}

func TestACopyOutlivesItsSourceForAMoment(t *testing.T) {
	s := newScene()
	s.routes[0].Policy.OnSourceMissing = spec.Remove
	s.settle()
	delete(s.objects, source)
	began := s.now
	s.settle()
	if waited := s.now.Sub(began); s.data() != "absent" || waited != 2*time.Second {
		t.Errorf("the copy is %s after %s", s.data(), waited)
	}
}

func TestMinting(t *testing.T) {
	account := kube.Ref{Kind: kube.ServiceAccount, Namespace: "shop", Name: "robot", Member: "edge"}
	mint := func(grant spec.Grant, hasAccount bool) func(*scene) {
		return func(s *scene) {
			s.onMember()
			s.objects[source].Type = corev1.SecretTypeServiceAccountToken
			s.objects[source].Annotations[corev1.ServiceAccountNameKey] = "robot"
			s.routes[0].Destinations[0].Mint = true
			s.routes[0].Consent = granting(grant)
			if hasAccount {
				s.put(account)
			}
		}
	}
	fill := func(s *scene) {
		s.put(s.target, "token=minted").Annotations[corev1.ServiceAccountUIDKey] = string(s.objects[account].UID)
	}
	anyAccount := spec.Grant{AnyAccount: true}
	for name, test := range map[string]testCase{
		"no account yet":          {before: mint(anyAccount, false), data: "absent", told: "data:Progressing"},
		"someone else's account":  {before: mint(spec.Grant{}, true), data: "absent", told: "data:NotPermitted"},
		"not filled yet":          {before: mint(anyAccount, true), told: "data:Progressing"},
		"filled by its cluster":   {before: mint(anyAccount, true), after: fill, data: "token=minted", told: "data:current"},
		"the account is replaced": {before: mint(anyAccount, true), after: func(s *scene) { fill(s); s.objects[account].UID = "another" }, told: "data:Progressing"},
	} {
		t.Run(name, test.run)
	}
}
