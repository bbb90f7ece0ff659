# No image is published. `make push IMAGE=...` builds and pushes your own.
image: ""
imagePullSecrets: []

# One leads, and the others stand by with warm caches.
replicas: 2

# Other tools' manifests to serve: secretgen, replicator, reflector, configconnector, karmada, externalsecrets, reloader.
# reloader needs restarts, and takes its flags from extraArgs.
compat: []
# Their CRDs. ifMissing never replaces one that something else installed, and installs
# none where Helm cannot look, as under `helm template` and Argo CD. Or always, or never.
compatCRDs: ifMissing

# Serve only these namespaces, which must exist, with a Role in each and no cluster-wide right on Secrets.
watchNamespaces: []
# These deliver without consent. See docs/concepts/security.md.
trustedNamespaces: []
# Roll the workloads that ask for it.
restarts: true
# Serve accounts of the kind job, which takes the rights to create and delete Jobs.
accountJobs: false
# Replicate Roles and RoleBindings, which takes escalate and bind.
replicatorRoles: false
# Keep delivered keys through a GitOps sync. It needs MutatingAdmissionPolicy v1.
admissionGuard: false
# An HTTP proxy for AWS, Google and the listed HTTPS hosts. See docs/concepts/stores.md.
storeProxy:
  url: ""
  hosts: []
# A ClusterStore that keeps every generated value too, and this cluster's name there. See docs/guides/backup-store.md.
backupStore: ""
clusterName: ""
# Generate nothing, so that objects wait until their values are restored.
recovering: false
# More flags for `keyward run`.
extraArgs: []

# The controller keeps Go's soft memory limit at 90% of limits.memory. GOMEMLIMIT in env overrides that.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}
serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
env: []
nodeSelector: {}
tolerations: []
priorityClassName: ""

monitoring:
  # These two need the Prometheus operator's CRDs.
  podMonitor: false
  prometheusRule: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  labels: {}
