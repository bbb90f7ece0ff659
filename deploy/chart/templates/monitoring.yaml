{{- $labels := merge (include "keyward.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: keyward, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson $labels }}}
spec:
  selector:
    matchLabels: { {{- include "keyward.labels" . -}} }
  podMetricsEndpoints: [{port: metrics}]
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: keyward, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson $labels }}}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: keyward-dashboard, namespace: {{ quote .Release.Namespace }}, labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}}
data:
  keyward.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
