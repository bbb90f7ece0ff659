# What each feature needs: the API groups of its CRDs, its rights in the whole cluster,
# and its rights in each watched namespace. A test compares them with `keyward manifests`.
native:
  groups: [keyward.dev]
  global:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [get, create]}
  - {apiGroups: [keyward.dev], resources: [clusterstores, memberclusters], verbs: [get, list, watch]}
  - {apiGroups: [keyward.dev], resources: [clusterstores/status, memberclusters/status], verbs: [update]}
  local:
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
  - {apiGroups: [keyward.dev], resources: [managedsecrets, secretdeliveries], verbs: [get, list, watch, patch]}
  - {apiGroups: [keyward.dev], resources: [stores], verbs: [get, list, watch]}
  - {apiGroups: [keyward.dev], resources: [managedsecrets/status, secretdeliveries/status, stores/status], verbs: [update]}
restarts:
  local:
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch, patch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch, patch]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
accountJobs:
  local:
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create, delete]}
secretgen:
  groups: [secretgen.k14s.io, secretgen.carvel.dev]
  local:
  - {apiGroups: [secretgen.k14s.io], resources: [passwords, certificates, rsakeys, sshkeys], verbs: [get, list, watch, patch]}
  - {apiGroups: [secretgen.k14s.io], resources: [passwords/status, certificates/status, rsakeys/status, sshkeys/status], verbs: [update]}
  - {apiGroups: [secretgen.k14s.io], resources: [passwords/finalizers, certificates/finalizers, rsakeys/finalizers, sshkeys/finalizers], verbs: [update]}
  - {apiGroups: [secretgen.carvel.dev], resources: [secretexports, secretimports, secrettemplates], verbs: [get, list, watch]}
  - {apiGroups: [secretgen.carvel.dev], resources: [secretexports/status, secretimports/status, secrettemplates/status], verbs: [update]}
  - {apiGroups: [secretgen.carvel.dev], resources: [secretimports/finalizers, secrettemplates/finalizers], verbs: [update]}
replicator:
  local:
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create, delete]}
replicatorRoles:
  local:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [escalate, bind]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind]}
reflector: {}
reloader: {}
configconnector:
  groups: [secretmanager.cnrm.cloud.google.com]
  local:
  - {apiGroups: [secretmanager.cnrm.cloud.google.com], resources: [secretmanagersecrets, secretmanagersecretversions], verbs: [get, list, watch, patch]}
  - {apiGroups: [secretmanager.cnrm.cloud.google.com], resources: [secretmanagersecrets/status, secretmanagersecretversions/status], verbs: [update]}
  - {apiGroups: [kms.cnrm.cloud.google.com], resources: [kmscryptokeys], verbs: [get]}
  - {apiGroups: [pubsub.cnrm.cloud.google.com], resources: [pubsubtopics], verbs: [get]}
karmada:
  groups: [policy.karmada.io, cluster.karmada.io]
  global:
  - {apiGroups: [cluster.karmada.io], resources: [clusters], verbs: [get, list, watch, patch]}
  - {apiGroups: [cluster.karmada.io], resources: [clusters/status], verbs: [update]}
  - {apiGroups: [policy.karmada.io], resources: [clusterpropagationpolicies], verbs: [get, list, watch, patch]}
  local:
  - {apiGroups: [policy.karmada.io], resources: [propagationpolicies], verbs: [get, list, watch, patch]}
externalsecrets:
  groups: [external-secrets.io, generators.external-secrets.io]
  global:
  - {apiGroups: [""], resources: [namespaces], verbs: [patch]}
  - {apiGroups: [external-secrets.io], resources: [clusterexternalsecrets, clustersecretstores, clusterpushsecrets], verbs: [get, list, watch, patch]}
  - {apiGroups: [external-secrets.io], resources: [clusterexternalsecrets/status, clustersecretstores/status, clusterpushsecrets/status], verbs: [update]}
  - {apiGroups: [external-secrets.io], resources: [clusterexternalsecrets/finalizers, clusterpushsecrets/finalizers], verbs: [update]}
  - {apiGroups: [generators.external-secrets.io], resources: [clustergenerators], verbs: [get, list, watch]}
  local:
  - {apiGroups: [external-secrets.io], resources: [externalsecrets, pushsecrets], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [external-secrets.io], resources: [secretstores], verbs: [get, list, watch, patch]}
  - {apiGroups: [external-secrets.io], resources: [externalsecrets/status, secretstores/status, pushsecrets/status, externalsecrets/finalizers], verbs: [update]}
  - apiGroups: [generators.external-secrets.io]
    resources: [passwords, uuids, sshkeys, ecrauthorizationtokens, stssessiontokens, gcraccesstokens, acraccesstokens, githubaccesstokens, vaultdynamicsecrets]
    verbs: [get, list, watch]
  - {apiGroups: [generators.external-secrets.io], resources: [generatorstates], verbs: [list, watch, patch]}
