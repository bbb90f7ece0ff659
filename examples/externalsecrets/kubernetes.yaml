# The namespace checkout reads one Secret of the namespace databases, with the rights of its own ServiceAccount.
# Keyward needs --compat externalsecrets and --externalsecrets-api-token-namespaces=checkout.
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader, namespace: checkout}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: read-orders, namespace: databases}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [orders], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: read-orders, namespace: databases}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-orders}
subjects:
  - {kind: ServiceAccount, name: reader, namespace: checkout}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: cluster, namespace: checkout}
spec:
  provider:
    kubernetes:
      remoteNamespace: databases
      server:
        url: kubernetes.default
        caProvider: {type: ConfigMap, name: kube-root-ca.crt, key: ca.crt}
      auth:
        serviceAccount: {name: reader}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: orders, namespace: checkout}
spec:
  secretStoreRef: {name: cluster}
  dataFrom:
    - extract: {key: orders}
