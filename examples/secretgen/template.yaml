# Needs --compat secretgen. A CA, a certificate, and a template over a Secret and
# a ConfigMap, read with one account's rights.
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Certificate
metadata: {name: ca, namespace: billing}
spec: {isCA: true}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Certificate
metadata: {name: server, namespace: billing}
spec:
  caRef: {name: ca}
  alternativeNames: [ledger.example.test, 127.0.0.1]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: endpoint, namespace: billing}
data: {host: db.test}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader, namespace: billing}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: billing}
rules:
- {apiGroups: [""], resources: [secrets, configmaps], resourceNames: [server, endpoint], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: billing}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader, namespace: billing}]
---
apiVersion: secretgen.carvel.dev/v1alpha1
kind: SecretTemplate
metadata: {name: binding, namespace: billing}
spec:
  serviceAccountName: reader
  inputResources:
  - name: tls
    ref: {apiVersion: v1, kind: Secret, name: server}
  - name: where
    ref: {apiVersion: v1, kind: ConfigMap, name: endpoint}
  template:
    data:
      certificate: $(.tls.data.crt\.pem)
    stringData:
      url: https://$(.where.data.host)/
