package secretgen

import (
	"cmp"
	"context"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

var exportAPI = owned.API{Dialect: name, Kind: "SecretExport"}

// exports copy nothing themselves. Each is a route with no destinations, which
// has the engine follow its source and report on it.
type exports struct {
	host *dialect.Host
	dialect.CRD
}

func installExports(h *dialect.Host) dialect.Starter {
	e := exports{h, h.CRD(sharing.GroupVersion.Group, "secretexports")}
	h.Deliver.Register(exportAPI, e)
	dialect.CheckManifests(h, e.checkManifest)
	return dialect.Serve(h, h.Deliver, exportAPI, &sharing.SecretExport{}, nil)
}

func (exports) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	export, err := kube.Find[sharing.SecretExport](ctx, view, owner.Namespace, owner.Name)
	if export == nil {
		return nil, err
	}
	offered, faults := offerOf(export)
	return &deliver.Route{
		Instance: exportAPI.Instance(sharing.GroupVersion.String(), export),
		Source:   kube.SecretRef(export.Namespace, export.Name),
		Invalid:  cmp.Or(invalid(faults...), offered.tooLarge),
		Warnings: checkExport(export, offered),
		Review:   reviewExported,
	}, nil
}

// reviewExported warns on the export if its Secret has a CA's key. The imports show no such warning.
func reviewExported(_ context.Context, source *kube.Object) ([]*problem.Problem, error) {
	if source == nil {
		return nil, nil
	}
	return spec.CAKeyWarnings(source, deliver.Projection{}), nil
}

func (e exports) Report(ctx context.Context, s deliver.Status) (bool, error) {
	p, version := s.Problem, ""
	if p != nil && p.Reason == problem.TokenPending {
		p = nil // The export itself is in order, and only its imports wait.
	}
	source := e.host.Cluster.Meta(s.Route.Source)
	switch {
	case p != nil && p.Reason == problem.APIError:
		p = problem.Retry(p.Reason, "Getting exported secret: %s", p.Message)
	case p != nil && p.Reason != problem.SourceMissing:
	case source == nil:
		p = problem.Wait(problem.SourceMissing, "Missing exported secret")
	default:
		p = nil
		version = source.Version
	}
	return dialect.UpdateStatus(ctx, e.host, s.Route.Instance, func(export *sharing.SecretExport) {
		export.Status = sharing.SecretExportStatus{Status: statusWith(export.Generation, p, caveatOf(s.Warnings)), ObservedSecretResourceVersion: version}
	})
}
