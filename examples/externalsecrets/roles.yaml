# These let a namespace's viewers read External Secrets Operator's kinds, and its editors and admins write them,
# as the operator's chart does by default. Whoever can write an ExternalSecret can read from every store that the namespace may use.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: externalsecrets-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- apiGroups: [external-secrets.io]
  resources: [externalsecrets, secretstores, pushsecrets]
  verbs: [get, list, watch]
- apiGroups: [generators.external-secrets.io]
  resources: ["*"]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: externalsecrets-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
- apiGroups: [external-secrets.io]
  resources: [externalsecrets, secretstores, pushsecrets]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [generators.external-secrets.io]
  resources: [passwords, uuids, sshkeys, ecrauthorizationtokens, stssessiontokens, gcraccesstokens, acraccesstokens, githubaccesstokens, vaultdynamicsecrets]
  verbs: [create, update, patch, delete, deletecollection]
