# A generated database password, a URL built from it, and a copy in the shop's namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: databases
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    keyward.dev/accept-from: databases # the receiver's consent
---
apiVersion: v1
kind: ConfigMap
metadata: {name: db, namespace: databases}
data:
  host: db.example.test
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: db, namespace: databases}
spec:
  values:
    password:
      password: {length: 32}
    host:
      configMapKeyRef: {name: db, key: host}
  template:
    data:
      url: "postgres://app:{{ urlEncode .password }}@{{ .host }}/app"
      hash: "{{ bcrypt .password }}"
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: db, namespace: databases}
spec:
  source: {name: db}
  keys:
    include: [url]
    rename: {url: DATABASE_URL}
  to:
  - namespaces: {names: [shop]}
    name: database
