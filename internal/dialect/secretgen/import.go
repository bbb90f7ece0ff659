package secretgen

import (
	"cmp"
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

var importAPI = owned.API{Dialect: name, Kind: "SecretImport"}

// byExport indexes imports by the namespace/name of the export that they want.
const byExport = "export"

type imports struct {
	host *dialect.Host
	dialect.CRD
}

func installImports(h *dialect.Host) dialect.Starter {
	i := imports{h, h.CRD(sharing.GroupVersion.Group, "secretimports")}
	h.Deliver.Register(importAPI, i)
	dialect.CheckManifests(h, i.checkManifest)
	return i.start
}

func (i imports) start(ctx context.Context) error {
	h := i.host
	for _, kind := range []client.Object{&sharing.SecretImport{}, &sharing.SecretExport{}} {
		if err := h.Await(ctx, kind); err != nil {
			return err
		}
	}
	err := h.Cache.IndexField(ctx, &sharing.SecretImport{}, byExport, func(object client.Object) []string {
		return []string{object.(*sharing.SecretImport).Spec.FromNamespace + "/" + object.GetName()}
	})
	if err != nil {
		return err
	}
	if err := dialect.Serve(h, h.Deliver, importAPI, &sharing.SecretImport{}, nil)(ctx); err != nil {
		return err
	}
	refreshImports := func(export *sharing.SecretExport) {
		var list sharing.SecretImportList
		if err := h.Cache.List(ctx, &list, client.MatchingFields{byExport: export.Namespace + "/" + export.Name}); err != nil {
			h.Log.Error(err, "Could not list the imports of an export", "namespace", export.Namespace, "name", export.Name)
		}
		for _, item := range list.Items {
			h.Deliver.Refresh(importAPI.Owner(item.Namespace, item.Name))
		}
	}
	return dialect.Follow(ctx, h, &sharing.SecretExport{}, refreshImports)
}

func (i imports) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	imported, err := kube.Find[sharing.SecretImport](ctx, view, owner.Namespace, owner.Name)
	if imported == nil {
		return nil, err
	}
	from := imported.Spec.FromNamespace
	route := &deliver.Route{Instance: importAPI.Instance(sharing.GroupVersion.String(), imported), Source: kube.SecretRef(from, imported.Name)}
	route.Warnings = checkAnnotations(importAPI.Kind, imported)
	switch {
	case from == "":
		route.Invalid = invalid("Validating 'spec.fromNamespace': Expected to be non-empty")
	case from == imported.Namespace:
		route.Invalid = invalid("Validating 'spec.fromNamespace': Expected to be another namespace than the import's own")
	case !dialect.IsNamespaceName(from):
		route.Invalid = noMatch
	case !i.host.Cluster.Watches(from):
		route.Invalid = problem.Stall(problem.NotWatched, "namespace %s is out of reach; add it to --watch-namespaces", from)
	default:
		export, err := kube.Find[sharing.SecretExport](ctx, view, from, imported.Name)
		if err != nil {
			return nil, err
		}
		completeImport(route, imported, export)
	}
	return route, nil
}

var noMatch = problem.Wait(problem.NoConsent, "No matching export/secret")

// controlledBy gives a copy an ownerReference to its import. The garbage collector then deletes the two together, unless it is told to orphan the copy.
type controlledBy struct{ owned.Instance }

func (c controlledBy) Finish(content *owned.Content, _ *kube.Object) {
	content.Controller = c.ControllerReference()
}

func completeImport(route *deliver.Route, imported *sharing.SecretImport, export *sharing.SecretExport) {
	offer, _ := offerOf(export)
	route.Destinations = []deliver.Destination{{Name: imported.Name, Named: []string{imported.Namespace}}}
	route.Projection = deliver.Projection{Labels: inherited(imported.Labels, nil), Annotations: inherited(imported.Annotations, nil)}
	route.Policy = deliver.Policy{OnSourceMissing: deliver.Remove, OnRefusal: deliver.Remove, OnUnselected: deliver.Remove, Whole: true, Conceal: noMatch}
	route.Finisher = controlledBy{route.Instance}
	route.Suspended = imported.DeletionTimestamp != nil
	route.Recognize = func(target *kube.Meta) ([]string, bool) { return nil, route.IsNamedBy(target.Controller()) }
	route.Consent = func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		switch {
		case offer.permits(request.Namespace):
			return deliver.Grant{}, nil
		case offer.tooLarge != nil:
			// The selector may well permit it, so any copy stays. The import's owner is told noMatch.
			return deliver.Grant{}, problem.Retry(problem.TooLarge, "the export's selector cannot be evaluated")
		}
		return deliver.Grant{}, noMatch
	}
}

func (i imports) Report(ctx context.Context, s deliver.Status) (bool, error) {
	if s.Progressing || s.Route.Suspended || s.Skipped > 0 {
		return false, nil // secretgen's status has no condition for these states.
	}
	return dialect.UpdateStatus(ctx, i.host, s.Route.Instance, func(imported *sharing.SecretImport) {
		imported.Status = statusWith(imported.Generation, importFailure(s.Problem), caveatOf(s.Warnings))
	})
}

// importFailure begins the message of a failed call as secretgen-controller would.
func importFailure(p *problem.Problem) *problem.Problem {
	if p == nil || p.Reason != problem.APIError {
		return p
	}
	verb, _, _ := strings.Cut(p.Message, " ")
	words := map[string]string{"creating": "Creating imported", "reading": "Getting imported", "deleting": "Deleting associated"}
	return problem.Retry(p.Reason, "%s secret: %s", cmp.Or(words[verb], "Updating imported"), p.Message)
}
