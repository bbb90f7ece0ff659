{{- if .Values.admissionGuard }}
{{ .Files.Get "files/guard.yaml" | replace "SERVES_SECRETGEN" (has "secretgen" .Values.compat | toString) }}
{{- end }}
