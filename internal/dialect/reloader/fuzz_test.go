package reloader

import "testing"

func FuzzAnnotations(f *testing.F) {
	f.Add("secret."+domain+"reload", "db, *-config|other,(")
	f.Add("configmap."+domain+"reload", ".*")
	f.Add(excludeSecrets, "db,d.*")
	f.Add(domain+"search", "True")
	f.Add("deployment."+domain+"pause-period", "-5m")
	f.Add("deployment."+domain+"paused-at", "2026-01-02T03:04:05Z")
	f.Add("reloader.stakater.io/atuo", "true")
	f.Fuzz(func(t *testing.T, annotation, text string) {
		covered := scene{own: `"@auto": "true"`, spec: "paused: true"}
		w := covered.workload(t)
		annotations := w.GetAnnotations()
		annotations[annotation] = text
		w.SetAnnotations(annotations)
		request := covered.reloader(t).requestOf(w, nil)
		if request.Delay < 0 || request.Fault != "" && len(request.Warnings) == 0 {
			t.Errorf("the request is %+v", request)
		}
		for use := range request.Uses {
			if use.Object.Namespace != w.Ref.Namespace || !isSourceName(use.Object.Name) {
				t.Errorf("%s: %q follows %s", annotation, text, use.Object)
			}
		}
	})
}
