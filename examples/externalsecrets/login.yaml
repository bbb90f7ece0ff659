# It needs --compat externalsecrets. The fake provider keeps its values in the manifest, so there is no server to set up.
apiVersion: v1
kind: Namespace
metadata: {name: orders}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: demo, namespace: orders}
spec:
  provider:
    fake:
      data:
      - {key: database, value: '{"host": "db.example.test", "user": "app"}'}
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: login, namespace: orders}
spec: {length: 24, symbols: 0}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: login, namespace: orders}
spec:
  secretStoreRef: {name: demo}
  dataFrom:
  - extract: {key: database}
  - sourceRef:
      generatorRef: {kind: Password, name: login}
  target:
    template:
      data:
        url: "postgres://{{ .user }}:{{ .password }}@{{ .host }}/app"
