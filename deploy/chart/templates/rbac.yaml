{{- $features := .Files.Get "files/features.yaml" | fromYaml }}
{{- $on := prepend .Values.compat "native" }}
{{- if .Values.restarts }}{{ $on = append $on "restarts" }}{{ end }}
{{- if .Values.accountJobs }}{{ $on = append $on "accountJobs" }}{{ end }}
{{- if and .Values.replicatorRoles (has "replicator" .Values.compat) }}{{ $on = append $on "replicatorRoles" }}{{ end }}
{{- $global := list }}
{{- $local := list }}
{{- $crds := list }}
{{- range $on }}
{{- $global = concat $global (dig . "global" list $features) }}
{{- $local = concat $local (dig . "local" list $features) }}
{{- range include "keyward.crdFiles" (list $ .) | fromJsonArray }}
{{- $crds = append $crds (base . | trimSuffix ".yaml" | splitList "_" | reverse | join ".") }}
{{- end }}
{{- end }}
{{- $global = append $global (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "resourceNames" $crds "verbs" (list "get")) }}
{{- $system := .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: keyward
  namespace: {{ quote $system }}
  labels: { {{- include "keyward.labels" . -}} }
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- if .Values.watchNamespaces }}
{{- range append .Values.watchNamespaces $system | uniq }}
{{- include "keyward.grant" (dict "name" "keyward-watch" "namespace" . "system" $system "rules" $local) }}
{{- end }}
{{- else }}
{{- $global = concat $global $local }}
{{- end }}
{{- include "keyward.grant" (dict "name" "keyward" "namespace" "" "system" $system "rules" $global) }}
{{- $lease := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "get" "create" "update") }}
{{- $settings := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list "keyward-settings") "verbs" (list "update") }}
{{- include "keyward.grant" (dict "name" "keyward" "namespace" $system "system" $system "rules" (list $lease $settings)) }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keyward-{{ $role }}
  labels: { {{- include "keyward.labels" . }}, rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"}
rules:
- {apiGroups: [keyward.dev], resources: [managedsecrets, secretdeliveries, stores], verbs: [{{ $verbs }}]}
{{- end }}
