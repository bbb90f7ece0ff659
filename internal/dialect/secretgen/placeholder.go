package secretgen

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	placeholderAnnotation = prefix + "image-pull-secret"
	statusAnnotation      = prefix + "status"
	weightAnnotation      = prefix + "weight"
)

var placeholderAPI = owned.API{Dialect: name, Kind: string(kube.Secret)}

// placeholders are pull secrets that ask to be filled from every export that permits them.
type placeholders struct {
	dialect.Annotated
	host *dialect.Host
}

func installPlaceholders(h *dialect.Host) dialect.Starter {
	h.Deliver.Register(placeholderAPI, placeholders{host: h})
	return func(ctx context.Context) error {
		if err := h.Await(ctx, &sharing.SecretExport{}); err != nil {
			return err
		}
		known := dialect.NewAnnotatedOwners(h, name, []kube.Kind{kube.Secret}, func(meta *kube.Meta) (string, bool) { return "", isPlaceholder(meta) })
		var reach exportReach
		err := dialect.Watch(ctx, h, &sharing.SecretExport{}, dialect.Handlers[*sharing.SecretExport]{
			Changed: func(export *sharing.SecretExport) { refreshPlaceholders(known, export, reach.update(export)) },
			Deleted: func(export *sharing.SecretExport) { refreshPlaceholders(known, export, reach.remove(export)) },
		})
		if err != nil {
			return err
		}
		// No placeholder may be filled from an export before reach has seen it, or its withdrawal could be missed.
		known.Open()
		return dialect.Watch(ctx, h, &corev1.Namespace{}, dialect.Handlers[*corev1.Namespace]{
			Changed: func(namespace *corev1.Namespace) { known.RefreshIn(namespace.Name) },
		})
	}
}

// refreshPlaceholders charges the work to the export's namespace, so that its edits delay no other tenant.
func refreshPlaceholders(known *dialect.AnnotatedOwners, export *sharing.SecretExport, namespaces sets.Set[string]) {
	if namespaces.Has(everyNamespace) {
		known.RefreshAllFor(export.Namespace)
		return
	}
	for namespace := range namespaces {
		known.RefreshInFor(export.Namespace, namespace)
	}
}

func (p placeholders) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	target, err := view.Meta(ctx, owner.Self())
	if !isPlaceholder(target) {
		return nil, err
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, view, "", owner.Namespace)
	if namespace == nil {
		return nil, err
	}
	var exports sharing.SecretExportList
	if err := view.List(ctx, &exports, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return &deliver.Route{
		Instance:     dialect.InstanceOf(name, target),
		Source:       kube.Ref{Kind: kube.Secret},
		Combiner:     pullSecret{target.Ref, rankedSources(exports.Items, namespace, target.Ref), p.host.Cluster.Meta},
		Destinations: []deliver.Destination{{Name: owner.Name, Named: []string{owner.Namespace}}},
		// kapp keeps only the data and the status annotation, and would show a mark as drift.
		Policy: deliver.Policy{Unmarked: true, OnUnselected: deliver.Remove},
		Consent: func(request deliver.Request) (deliver.Grant, *problem.Problem) {
			if !isPlaceholder(request.Target) {
				return deliver.Grant{}, dialect.Withdrawn
			}
			return deliver.Grant{Invitation: placeholderAnnotation}, nil
		},
	}, nil
}

func isPlaceholder(meta *kube.Meta) bool {
	if meta == nil {
		return false
	}
	_, asks := meta.Annotations[placeholderAnnotation]
	return asks
}

// rankedSources returns the Secrets that are offered to a namespace. Where two have
// an entry for the same registry, the later one wins.
func rankedSources(exports []sharing.SecretExport, namespace *corev1.Namespace, self kube.Ref) []kube.Ref {
	type candidate struct {
		ref          kube.Ref
		weight       float64
		local, named int
	}
	var candidates []candidate
	for _, export := range exports {
		offer, _ := offerOf(&export)
		c := candidate{ref: kube.SecretRef(export.Namespace, export.Name)}
		if c.ref == self || !offer.permits(namespace) {
			continue
		}
		if weight, err := strconv.ParseFloat(export.Annotations[weightAnnotation], 64); err == nil && !math.IsNaN(weight) {
			c.weight = weight
		}
		if export.Namespace == namespace.Name {
			c.local = 1
		}
		if slices.Contains(offer.names, namespace.Name) {
			c.named = 1
		}
		candidates = append(candidates, c)
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), a.local-b.local, a.named-b.named, cmp.Compare(a.ref.Path(), b.ref.Path()))
	})
	var refs []kube.Ref
	for _, c := range candidates {
		refs = append(refs, c.ref)
	}
	return refs
}
