package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/harness"
)

// The tenant lives in ~tenant, and its neighbour in ~data. What the neighbour
// or an administrator does goes through the harness.

const tenantValue = "stringData: {password: the-tenants-value}"

var tenantData = data{"password": "the-tenants-value"}

// tenant is a user who is bound to one ClusterRole in ~tenant, and to nothing else.
type tenant struct {
	h      *harness.Harness
	user   string
	client client.Client
}

// withTenant has an editor of ~tenant, and the neighbour's Secret db.
func withTenant(t *testing.T, flags ...string) (*harness.Harness, tenant) {
	t.Helper()
	h := withData(t, flags...)
	setSource(h, first)
	return h, tenantAs(h, "edit")
}

func tenantAs(h *harness.Harness, clusterRole string) tenant {
	h.T.Helper()
	config := h.Config()
	config.Impersonate.UserName = h.Name("~" + clusterRole)
	c, err := client.New(config, client.Options{Mapper: h.Client().RESTMapper(), FieldOwner: "tenant", FieldValidation: "Strict"})
	if err != nil {
		h.T.Fatal(err)
	}
	u := tenant{h, config.Impersonate.UserName, c}
	h.Object("namespace", "~tenant", "")
	u.bind("ClusterRole", clusterRole)
	u.awaitRight("get", "keyward.dev", "stores")
	if clusterRole == "edit" {
		u.awaitRight("create", "keyward.dev", "stores")
	}
	return u
}

func (u tenant) bind(kind, role string) {
	u.h.T.Helper()
	u.h.Object("rolebinding", "~tenant/"+role, fmt.Sprintf(
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}\nsubjects: [{kind: User, name: %s}]", kind, role, u.user))
}

// grant is an administrator's gift of more kinds, in ~tenant alone.
func (u tenant) grant(group string, resources ...string) {
	u.h.T.Helper()
	u.h.Object("role", "~tenant/"+group, fmt.Sprintf("rules: [{apiGroups: [%s], resources: [%s], verbs: [get, create, patch]}]", group, strings.Join(resources, ", ")))
	u.bind("Role", group)
	u.awaitRight("create", group, resources[0])
}

// may asks the API server about a right in a namespace, or with none in the cluster.
func (u tenant) may(verb, group, resource, namespace string) bool {
	u.h.T.Helper()
	resource, subresource, _ := strings.Cut(resource, "/")
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Verb: verb, Group: group, Resource: resource, Subresource: subresource, Namespace: u.h.Name(namespace),
	}}}
	if err := u.client.Create(u.h.T.Context(), review); err != nil {
		u.h.T.Fatal(err)
	}
	return review.Status.Allowed
}

// awaitRight outlasts the authorizer's cache, and the aggregation of roles.
func (u tenant) awaitRight(verb, group, resource string) {
	u.h.T.Helper()
	u.h.Eventually(func() error {
		if !u.may(verb, group, resource, "~tenant") {
			return fmt.Errorf("%s may not %s %s", u.user, verb, resource)
		}
		return nil
	})
}

func (u tenant) decode(kind, path, body string) *unstructured.Unstructured {
	u.h.T.Helper()
	objects, err := harness.Decode(u.h.Name(u.h.Manifest(kind, path, body)))
	if err != nil {
		u.h.T.Fatal(err)
	}
	return objects[0]
}

func (u tenant) try(kind, path, body string) error {
	u.h.T.Helper()
	return u.client.Apply(u.h.T.Context(), client.ApplyConfigurationFromUnstructured(u.decode(kind, path, body)), client.ForceOwnership)
}

// apply is the harness's Object, with the tenant's rights.
func (u tenant) apply(kind, path, body string) {
	u.h.T.Helper()
	if err := u.try(kind, path, body); err != nil {
		u.h.T.Fatal(err)
	}
}

// isRefused fails unless the API server turns the object down, for that class of reason.
func (u tenant) isRefused(because func(error) bool, kind, path, body string) {
	u.h.T.Helper()
	if err := u.try(kind, path, body); !because(err) {
		u.h.T.Fatalf("applying %s %s with %q: got %v", kind, path, body, err)
	}
}

var timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// sees returns all that the tenant can read about one of its objects, Events
// included, but for what differs between any two objects.
func (u tenant) sees(kind, name string) []string {
	u.h.T.Helper()
	object := u.decode(kind, "~tenant/"+name, "")
	var events corev1.EventList
	err := u.client.Get(u.h.T.Context(), client.ObjectKeyFromObject(object), object)
	if err == nil {
		err = u.client.List(u.h.T.Context(), &events, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.name": name})
	}
	if err != nil {
		u.h.T.Fatal(err)
	}
	object.SetUID("")
	object.SetResourceVersion("")
	text, _ := json.Marshal(object)
	seen := []string{timestamps.ReplaceAllString(string(text), "TIME")}
	for _, event := range events.Items {
		seen = append(seen, fmt.Sprintln(event.Type, event.Reason, event.Count, event.Message))
	}
	for i := range seen {
		seen[i] = strings.ReplaceAll(seen[i], name, "NAME")
	}
	slices.Sort(seen)
	return seen
}

// cannotTell has ask make one object about a Secret of ~data that exists, and
// one about a Secret that does not. Each is named after its Secret. It fails if
// the tenant can see a difference, and returns the name of the one that exists.
func (u tenant) cannotTell(kind, prefix string, ask func(name string)) (present string) {
	u.h.T.Helper()
	present, absent := prefix+"-present", prefix+"-absent"
	u.h.Object("secret", "~data/"+present, firstValue)
	u.h.Settle()
	ask(present)
	ask(absent)
	u.h.Settle()
	if one, other := u.sees(kind, present), u.sees(kind, absent); !slices.Equal(one, other) {
		u.h.T.Fatalf("for a Secret that exists the tenant sees\n%q\nand for one that does not\n%q", one, other)
	}
	return present
}

func TestTenantRightsEndAtItsNamespace(t *testing.T) {
	h, u := withTenant(t)
	viewer := tenantAs(h, "view")
	for _, resource := range []string{"managedsecrets", "secretdeliveries", "stores"} {
		for verb, reads := range map[string]bool{"get": true, "list": true, "watch": true, "create": false, "update": false, "patch": false, "delete": false} {
			equal(t, "whether an editor, a viewer, and an editor next door may "+verb+" "+resource,
				[]bool{u.may(verb, "keyward.dev", resource, "~tenant"), viewer.may(verb, "keyward.dev", resource, "~tenant"), u.may(verb, "keyward.dev", resource, "~data")},
				[]bool{true, reads, false})
		}
	}
	for _, user := range []tenant{u, viewer} {
		for _, verb := range []string{"create", "update", "patch", "delete"} {
			for _, resource := range []string{"managedsecrets/status", "secretdeliveries/status", "stores/status"} {
				equal(t, user.user+" may "+verb+" "+resource, user.may(verb, "keyward.dev", resource, "~tenant"), false)
			}
			for _, resource := range []string{"clusterstores", "memberclusters"} {
				equal(t, user.user+" may "+verb+" "+resource, user.may(verb, "keyward.dev", resource, ""), false)
			}
		}
	}
	viewer.isRefused(apierrors.IsForbidden, managed, "~tenant/own", onePassword)
	u.isRefused(apierrors.IsForbidden, "namespace", "~tenant", annotations("keyward.dev/", "accept-from", "*"))

	// An input's name means the tenant's own object, whatever the neighbour has.
	readsKeyOf := func(name string) string {
		return fmt.Sprintf("spec: {values: {password: {secretKeyRef: {name: %q, key: password}}}}", name)
	}
	u.apply(managed, "~tenant/own", readsKeyOf("db"))
	h.AwaitNotReady(managed, "~tenant/own", "InputMissing", "~tenant/db")
	u.apply("secret", "~tenant/db", tenantValue)
	h.AwaitData("~tenant/own", tenantData)
	u.isRefused(apierrors.IsInvalid, managed, "~tenant/own", readsKeyOf(db))
	u.isRefused(apierrors.IsInvalid, delivery, "~tenant/db", "spec: {source: {name: "+db+"}, to: [{namespaces: {names: [~tenant]}}]}")

	// So does an account's, although the neighbour's has agreed to tokens.
	h.Object("serviceaccount", "~data/robot", allowingTokens)
	tokenOf := func(account string) string {
		return fmt.Sprintf("spec: {values: {token: {serviceAccountToken: {name: %q}}}}", account)
	}
	u.isRefused(apierrors.IsInvalid, managed, "~tenant/bearer", tokenOf("~data/robot"))
	u.apply(managed, "~tenant/bearer", tokenOf("robot"))
	h.AwaitNotReady(managed, "~tenant/bearer", "InputMissing", "~tenant/robot")
	u.apply("serviceaccount", "~tenant/robot", "")
	h.AwaitNotReady(managed, "~tenant/bearer", "NoConsent", "allow-tokens")
	equal(t, "token requests", len(h.Proxy.Calls(about("token"))), 0)
	u.apply("serviceaccount", "~tenant/robot", allowingTokens)
	equal(t, "the token's user", userOf(t, h, h.AwaitSecret("~tenant/bearer", nil).Data["token"]), h.Name("system:serviceaccount:~tenant:robot"))
	equal(t, "whether a token was requested", len(h.Proxy.Calls(about("token"))) > 0, true)
}

func TestTenantDeliversOnlyWithConsent(t *testing.T) {
	h, u := withTenant(t, promptly)
	const own, pullSecret = "~tenant/own", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: '{}'}"
	toData := func(source, more string) string {
		return fmt.Sprintf("spec: {source: {name: %s}, to: [{namespaces: {names: [~data]}, %s}]}", source, more)
	}
	u.apply("secret", own, tenantValue)
	taken := u.cannotTell(delivery, "target", func(name string) {
		u.apply(delivery, "~tenant/"+name, toData("own", "name: "+name))
		h.AwaitNotReady(delivery, "~tenant/"+name, "NoConsent")
	})
	theirs := h.Secret("~data/" + taken)
	equal(t, "the neighbour's data", harness.DataOf(theirs), first)
	h.Absent("~data/target-absent")

	// fill-from opens that one Secret, and none of the namespace's accounts.
	h.Object("serviceaccount", "~data/robot", "")
	h.Object("secret", "~data/pull", annotations("keyward.dev/", "fill-from", "~tenant/pull")+pullSecret)
	u.apply("secret", "~tenant/pull", pullSecret)
	u.apply(delivery, "~tenant/pull", toData("pull", "attachTo: [robot]"))
	h.AwaitNotReady(delivery, "~tenant/pull", "NoConsent", "as a whole")
	attached := func(account *corev1.ServiceAccount) int { return len(account.ImagePullSecrets) }
	equal(t, "pull secrets", attached(harness.Get[corev1.ServiceAccount](h, "serviceaccount", "~data/robot")), 0)

	// accept-from opens free names and the accounts. It shows which names are taken, and opens none of those.
	h.Patch("namespace", "~data", `{metadata: {annotations: {keyward.dev/accept-from: ~tenant}}}`)
	h.AwaitData("~data/target-absent", tenantData)
	awaitField(h, "serviceaccount", "~data/robot", attached, 1)
	h.AwaitNotReady(delivery, "~tenant/"+taken, "Conflict", "already exists")
	equal(t, "whether the two still look alike", slices.Equal(u.sees(delivery, taken), u.sees(delivery, "target-absent")), false)
	for _, name := range []string{taken, "target-absent"} {
		must(t, u.client.Delete(t.Context(), u.decode(delivery, "~tenant/"+name, "")))
	}
	h.AwaitGone("secret", "~data/target-absent")
	h.Untouched(theirs)

	// Asking to be filled takes nothing. Neither does a mark that claims to be a copy, or to own the source.
	h.Namespace("~shop", "~data")
	delivered(h, toShop)
	source, copied := h.Secret(db), h.AwaitData(shopDB, first)
	asking := u.cannotTell("secret", "fill", func(name string) {
		u.apply("secret", "~tenant/"+name, annotations("keyward.dev/", "fill-from", "~data/"+name))
	})
	mark := copied.Annotations["keyward.dev/delivered"]
	u.apply("secret", "~tenant/db", annotations("keyward.dev/", "delivered", strings.Replace(mark, h.Name(shopDB), "~tenant/db", 1)))
	h.AwaitGone("secret", "~tenant/db")
	u.apply("secret", "~tenant/db", annotations("keyward.dev/", "fill-from", db, "produced",
		`{"format":1,"on":"~tenant/db","whole":true,"owner":{"dialect":"native","kind":"ManagedSecret","namespace":"~data","name":"db"}}`))
	h.Untouched(source, copied)
	equal(t, "whether it ever had data", slices.ContainsFunc(h.History("~tenant/db"), func(s *corev1.Secret) bool { return s != nil && len(s.Data) > 0 }), false)
	// The neighbour's pattern is its consent, to every namespace that matches.
	h.Object(delivery, "~data/"+asking, "spec: {source: {name: "+asking+"}, to: [{namespaces: {names: ['~*']}}]}")
	h.AwaitData("~tenant/"+asking, first)

	// A workload follows its own namespace's Secret, and not one of the same name.
	u.apply(deployment, "~tenant/web", consuming(readsAll, ""))
	awaitField(h, deployment, "~tenant/web", func(d *appsv1.Deployment) bool { return d.Annotations["keyward.dev/consumed"] != "" }, true)
	finishRollout(h, deployment, "~tenant/web")
	running(h, deployment, web, consuming(readsAll, ""))
	setSource(h, second)
	awaitRollouts(h, 1, web)
	awaitRollouts(h, 0, "~tenant/web")
	finishRollout(h, deployment, web)
	u.apply("secret", "~tenant/db", tenantValue)
	awaitRollouts(h, 1, "~tenant/web", web)
}

func TestTenantGetsOnlyItsShareOfTheCloudIdentity(t *testing.T) {
	h := harness.Stopped(t)
	m := newGoogle(t, h)
	h.Start(append(m.flags, "--configconnector-namespaces=~data")...)
	u := tenantAs(h, "edit")
	m.put("~data_db", first["password"], false)
	u.apply("secret", "~tenant/own", tenantValue)

	// A Store works with a credential of the tenant's own namespace, and with no other.
	u.isRefused(apierrors.IsInvalid, "store", "~tenant/own", "spec: {gcp: {project: example-project, auth: {ambient: {}}}}")
	h.Namespace("~data")
	h.Object("secret", "~data/~login", m.credential)
	u.apply("store", "~tenant/own", "spec:\n"+m.spec)
	h.AwaitNotReady("store", "~tenant/own", "CredentialMissing")
	equal(t, "calls to Google", len(m.Calls()), 0)
	u.apply("secret", "~tenant/~login", m.credential)
	u.apply(delivery, "~tenant/own", "spec: {source: {name: own}, to: [{store: {name: own, key: own, raw: password}}]}")
	m.await("own", tenantData["password"])

	const shared = "spec: {gcp: {project: example-project, auth: {ambient: {}}}, keyPrefix: '{namespace}_', allowedNamespaces: {names: [%s]}}"
	use := func(key string) {
		at := fmt.Sprintf("kind: ClusterStore, name: ~shared, key: %q", key)
		u.apply(managed, "~tenant/pulled", "spec: {values: {password: {store: {"+at+"}}}}")
		u.apply(delivery, "~tenant/pushed", "spec: {source: {name: own}, to: [{store: {"+at+", raw: password, adopt: true}}]}")
	}
	refusedAs := func(reason string) {
		t.Helper()
		h.AwaitNotReady(managed, "~tenant/pulled", reason)
		h.AwaitNotReady(delivery, "~tenant/pushed", reason)
		h.Absent("~tenant/pulled")
	}
	h.Object("clusterstore", "~shared", fmt.Sprintf(shared, "~data"))
	use("db")
	refusedAs("NoConsent")
	use("/../~data_db")
	h.Object("clusterstore", "~shared", fmt.Sprintf(shared, "~data, ~tenant"))
	refusedAs("InvalidSpec")
	m.put("~tenant_~data_db", tenantData["password"], false)
	use("~data_db")
	h.AwaitData("~tenant/pulled", tenantData)
	u.apply("secret", "~tenant/own", secondValue)
	m.await("~tenant_~data_db", second["password"])
	m.await("~data_db", first["password"])

	// Config Connector's kinds need both a grant and the flag. They then know no prefix.
	const overwrite = "spec: {secretRef: {external: projects/example-project/secrets/~data_db}, secretData: {valueFrom: {secretKeyRef: {name: own, key: password}}}}"
	u.isRefused(apierrors.IsForbidden, cnrmSecret, "~tenant/db", "")
	u.isRefused(apierrors.IsForbidden, cnrmVersion, "~tenant/db", overwrite)
	u.grant("secretmanager.cnrm.cloud.google.com", "secretmanagersecretversions")
	u.apply(cnrmVersion, "~tenant/db", overwrite)
	h.AwaitNotReady(cnrmVersion, "~tenant/db", "Unmanaged")
	h.Settle()
	m.await("~data_db", first["password"])
	h.Stop()
	h.Start(append(m.flags, "--configconnector-namespaces=~tenant")...)
	m.await("~data_db", second["password"])
	h.AwaitReady(cnrmVersion, "~tenant/db")
}
