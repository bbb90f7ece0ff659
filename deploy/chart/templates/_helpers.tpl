{{- define "keyward.labels" -}}
app.kubernetes.io/name: keyward
{{- end }}

{{/* The files of a feature's CRDs, as a JSON list. It takes the root and the feature's name. */}}
{{- define "keyward.crdFiles" -}}
{{- $root := first . }}
{{- $files := list }}
{{- range (get ($root.Files.Get "files/features.yaml" | fromYaml) (last .)).groups }}
{{- range $path, $_ := $root.Files.Glob (printf "files/crds/%s_*.yaml" .) }}
{{- $files = append $files $path }}
{{- end }}
{{- end }}
{{- toJson $files }}
{{- end }}

{{/* A role and its binding to the controller. With no namespace, both are cluster-wide. */}}
{{- define "keyward.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ $.name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: { {{- include "keyward.labels" . -}} }
{{- if eq . $kind }}
rules: {{- toYaml $.rules | nindent 0 }}
{{- else }}
subjects: [{kind: ServiceAccount, name: keyward, namespace: {{ quote $.system }}}]
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
{{- end }}
{{- end }}
{{- end }}
