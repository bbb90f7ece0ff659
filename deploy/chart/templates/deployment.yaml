{{- $args := list (print "--system-namespace=" .Release.Namespace) }}
{{- range $flag, $items := dict "compat" .Values.compat "watch-namespaces" .Values.watchNamespaces "trusted-namespaces" .Values.trustedNamespaces }}
{{- with $items }}{{ $args = append $args (print "--" $flag "=" (join "," .)) }}{{ end }}
{{- end }}
{{- with .Values.storeProxy }}
{{- with .url }}{{ $args = append $args (print "--store-proxy=" .) }}{{ end }}
{{- with .hosts }}{{ $args = append $args (print "--store-proxy-hosts=" (join "," .)) }}{{ end }}
{{- end }}
{{- if ne (empty .Values.backupStore) (empty .Values.clusterName) }}{{ fail "set both backupStore and clusterName, or neither" }}{{ end }}
{{- with .Values.backupStore }}{{ $args = concat $args (list (print "--backup-store=" .) (print "--cluster-name=" $.Values.clusterName)) }}{{ end }}
{{- if .Values.accountJobs }}{{ $args = append $args "--account-jobs=true" }}{{ end }}
{{- if .Values.recovering }}{{ $args = append $args "--recovering=true" }}{{ end }}
{{- if and (has "reloader" .Values.compat) (not .Values.restarts) }}{{ fail "compat has reloader, which needs restarts: true" }}{{ end }}
{{- if not .Values.restarts }}{{ $args = append $args "--restarts=false" }}{{ end }}
{{- if and (has "replicator" .Values.compat) (not .Values.replicatorRoles) }}
{{- $args = concat $args (list "--replicate-roles=false" "--replicate-role-bindings=false") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: keyward
  namespace: {{ quote .Release.Namespace }}
  labels: { {{- include "keyward.labels" . -}} }
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: { {{- include "keyward.labels" . -}} }
  template:
    metadata:
      labels: {{ merge (include "keyward.labels" . | fromYaml) (.Values.podLabels | default dict) | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: keyward
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: { {{- include "keyward.labels" . -}} }
      containers:
      - name: keyward
        image: {{ required "set image to one that you have pushed, as `make push IMAGE=...` does" .Values.image | quote }}
        args: {{ concat (list "run") (sortAlpha $args) .Values.extraArgs | toJson }}
        {{- with .Values.env }}
        env: {{ toJson . }}
        {{- end }}
        ports: [{name: metrics, containerPort: 8080}, {name: health, containerPort: 8081}]
        livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5, failureThreshold: 6}
        readinessProbe: {httpGet: {path: /readyz, port: health}, timeoutSeconds: 5, failureThreshold: 3}
        resources: {{ toJson .Values.resources }}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keyward
  namespace: {{ quote .Release.Namespace }}
  labels: { {{- include "keyward.labels" . -}} }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { {{- include "keyward.labels" . -}} }
