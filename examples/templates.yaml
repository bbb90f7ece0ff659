# A URL that is made from a password and a YAML file, beside the values' own keys.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app, namespace: shop}
data:
  config.yaml: |
    db:
      host: db.example.test
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: app, namespace: shop}
spec:
  values:
    password: {password: {}}
    config: {configMapKeyRef: {name: app, key: config.yaml}}
  template:
    mergePolicy: Merge    # keeps the keys password and config, and adds url
    data:
      url: |-
        {{- $db := (fromYaml .config).db -}}
        postgres://app:{{ urlEncode .password }}@{{ $db.host }}:{{ get $db "port" | default 5432 }}
