apiVersion: apps/v1
kind: Deployment
metadata: {name: external-secrets}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: {matchLabels: {app: external-secrets}}
  template:
    metadata: {labels: {app: external-secrets}}
    spec:
      containers: [{name: operator, image: registry.example.test/external-secrets:1}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: external-secrets-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules: [{apiGroups: [external-secrets.io], resources: [externalsecrets], verbs: [create]}]
{{- if .Values.webhook.create }}
{{- range list "externalsecret" "secretstore" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ . }}-validate}
webhooks:
- name: validate.{{ . }}.external-secrets.io
  rules: [{apiGroups: [external-secrets.io], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [{{ . }}s]}]
  clientConfig: {url: {{ quote $.Values.webhook.url }}}
  admissionReviewVersions: [v1]
  sideEffects: None
{{- end }}
{{- end }}
