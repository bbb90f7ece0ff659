{{- /* They are templates so that they are upgraded, and are kept so that uninstalling deletes no object. */}}
{{- $sighted := lookup "v1" "Namespace" "" "kube-system" }}
{{- range $feature := prepend .Values.compat "native" }}
{{- range include "keyward.crdFiles" (list $ $feature) | fromJsonArray }}
{{- $crd := $.Files.Get . | fromYaml }}
{{- $wanted := or (eq $feature "native") (eq $.Values.compatCRDs "always") }}
{{- if and (not $wanted) $sighted (eq $.Values.compatCRDs "ifMissing") }}
{{- $there := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.metadata.name }}
{{- $route := lookup "apiregistration.k8s.io/v1" "APIService" "" (print (first $crd.spec.versions).name "." $crd.spec.group) }}
{{- $ours := and (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $there) $.Release.Name) (eq (dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $there) $.Release.Namespace) }}
{{- $wanted = or $ours (not (or $there (dig "spec" "service" "" $route))) }}
{{- end }}
{{- if $wanted }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
