{{- /* The test copies Keyward's CRDs into files/. */}}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := merge $crd.metadata.annotations $.Values.crds.annotations }}
---
{{ toYaml $crd }}
{{- end }}
